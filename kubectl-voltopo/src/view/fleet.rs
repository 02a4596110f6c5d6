//! The text of `agent status`.

use voltopo::objects::{Command, kubectl};
use voltopo::{Text, words};

use super::{Document, Phrase};
use crate::agent::Fleet;

impl Document {
    pub fn fleet(&mut self, fleet: &Fleet) {
        if fleet.is_absent() {
            let install =
                self.flags.quote(&Command::voltopo("agent install").args(["--image", "IMAGE"]));
            return self.say(format!("The agent is not installed. Run {install}."));
        }
        let now = self.now;
        let cell = |text: &Option<Text>| Phrase::from(text.as_deref().unwrap_or("-"));
        let rows = fleet.nodes.iter().map(|node| {
            let beat = node.agent.heartbeat.map(|beat| words::age(beat, now).into());
            let known = [&node.pod, &beat, &node.agent.version, &node.problems].map(cell);
            [node.name.as_str().into(), node.agent.state.to_string().into()]
                .into_iter()
                .chain(known)
                .collect()
        });
        self.table(["NODE", "REPORT", "POD", "HEARTBEAT", "VERSION", "PROBLEMS"], rows);
        self.blank();
        let all = words::count(fleet.nodes.len(), "node");
        self.say(format!("{} of {all} with a fresh report.", fleet.reporting()));
        match (&fleet.daemon_set, &fleet.silent_pod) {
            (None, _) => self.say("No DaemonSet of the agent was found."),
            (_, Some(pod)) => {
                let logs = self.flags.quote(&kubectl("logs", pod, &[]));
                self.say(format!("If a pod runs and does not report, see its log: {logs}."));
            }
            (Some(daemon_set), None) if !fleet.is_complete() => {
                let events = self.flags.quote(&kubectl("describe", daemon_set, &[]));
                self.say(format!("For why a node has no pod, see {events}."));
            }
            (Some(_), None) => {}
        }
    }
}
