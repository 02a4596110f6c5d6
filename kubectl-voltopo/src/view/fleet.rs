//! The text of `agent status`.

use std::io::{self, Write};

use voltopo::objects::kubectl;
use voltopo::{Text, words};

use super::{Page, table};
use crate::agent::Fleet;

impl Page<'_> {
    pub fn fleet(&mut self, fleet: &Fleet) -> io::Result<()> {
        if fleet.is_absent() {
            let install = self.flags.complete("kubectl voltopo agent install --image IMAGE");
            return writeln!(self.out, "The agent is not installed. Run `{install}`.");
        }
        let cell = |text: &Option<Text>| text.as_deref().unwrap_or("-").to_owned();
        let rows = fleet.nodes.iter().map(|node| {
            let beat = node.agent.heartbeat.map(|beat| words::age(beat, self.now).into());
            let known = [&node.pod, &beat, &node.agent.version, &node.problems].map(cell);
            [node.name.to_string(), node.agent.state.to_string()].into_iter().chain(known).collect()
        });
        let rows: Vec<_> = rows.collect();
        let headings = ["NODE", "REPORT", "POD", "HEARTBEAT", "VERSION", "PROBLEMS"];
        table::write(self.out, &headings.map(String::from), &rows)?;

        let (reporting, all) = (fleet.reporting(), words::count(fleet.nodes.len(), "node"));
        writeln!(self.out, "\n{reporting} of {all} with a fresh report.")?;
        match (&fleet.daemon_set, &fleet.silent_pod) {
            (None, _) => writeln!(self.out, "No DaemonSet of the agent was found."),
            (_, Some(pod)) => {
                let logs = self.flags.complete(&kubectl("logs", pod, &[]));
                writeln!(self.out, "If a pod runs and does not report, see its log: `{logs}`.")
            }
            (Some(daemon_set), None) if !fleet.is_complete() => {
                let events = self.flags.complete(&kubectl("describe", daemon_set, &[]));
                writeln!(self.out, "For why a node has no pod, see `{events}`.")
            }
            (Some(_), None) => Ok(()),
        }
    }
}
