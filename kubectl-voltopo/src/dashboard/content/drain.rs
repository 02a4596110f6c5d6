//! What draining a node or a zone would do, as `simulate drain` tells it.

use voltopo::model::cluster::NodeSet;
use voltopo::simulate::{Outcome, Simulator, Stuck};
use voltopo::words::{self, count};

use super::phrases::{gap_subject, link};
use super::{Document, Phrase, Subject, Survey, Tone};

impl Survey<'_, '_> {
    pub(super) fn drain_page(&mut self, subject: &Subject) -> Document {
        let (name, nodes) = self.drained(subject);
        let title = Tone::Strong.of(format!("drain {name}")).and(Tone::Faint, "  (simulated)");
        if nodes.is_empty() {
            return Document::saying(title, "Not checked: no such node can be seen.");
        }
        let mut outcome = Simulator::new(self.model).drain(&nodes);
        if let Some(namespace) = &self.options.scope.namespace {
            outcome.narrow(namespace);
        }
        let mut page = Document::saying(title, verdict(&outcome));
        let stuck = |it: &Stuck| {
            let evidence = it.evidence.iter().map(|line| format!(" {line}."));
            link(&it.object, &format!("{}{}", it.cause, evidence.collect::<String>()))
        };
        let Outcome { stranded, blocked, data, moved, left, not_checked, .. } = &outcome;
        let risks = moved.iter().filter_map(|it| Some((&it.pod, it.risk.as_ref()?)));
        let flags = Some(&outcome.drain_flags).filter(|flags| !flags.is_empty());
        page.field("stranded", stranded.iter().map(stuck));
        page.field("blocked", blocked.iter().map(stuck));
        page.field("data", data.iter().map(|it| link(&it.object, &it.cause)));
        page.field("at risk", risks.map(|(pod, risk)| link(pod, risk)));
        page.field(
            "unknown",
            not_checked.iter().map(|it| format!("{}: {}", gap_subject(it), it.reason)),
        );
        page.field("needs", flags.map(|flags| format!("kubectl drain {}", flags.join(" "))));
        page.field(
            "moves",
            moved.iter().map(|it| link(&it.pod, &format!("could go to {}", it.node))),
        );
        page.field("left", left.iter().map(|it| link(&it.pod, it.cause)));
        if !moved.is_empty() {
            page.blank();
            page.say(
                Tone::Faint
                    .of("This is one possible outcome; the scheduler may choose other nodes."),
            );
        }
        page
    }

    fn drained(&self, subject: &Subject) -> (String, NodeSet) {
        match subject {
            Subject::Zone(place) => (place.to_string(), self.nodes_in(place)),
            Subject::Object(node) => {
                (node.name.to_string(), self.cluster.nodes_named([&node.name]))
            }
            _ => (String::new(), self.cluster.no_nodes()),
        }
    }
}

fn verdict(outcome: &Outcome) -> Phrase {
    let counts = [
        (outcome.stranded.len(), "pod", "stranded"),
        (outcome.blocked_pods(), "pod", "blocked"),
        (outcome.data.len(), "volume", "out of reach"),
        (outcome.moved.iter().filter(|it| it.risk.is_some()).count(), "pod", "at risk"),
        (outcome.elsewhere, "problem", "in other namespaces"),
    ];
    let found = counts.iter().filter(|(number, ..)| *number > 0);
    let found: Vec<_> =
        found.map(|(number, noun, what)| format!("{} {what}", count(*number, noun))).collect();
    let verdict = match (found.is_empty(), outcome.not_checked.is_empty()) {
        (true, true) => Tone::Good.marked("Safe to drain"),
        (true, false) => Tone::Warning.marked("Incomplete: no harm in what could be checked"),
        (false, _) => {
            outcome.severity().map_or(Tone::Warning, Tone::from).marked(words::listed(found))
        }
    };
    verdict.plain(format!("; {} would move.", count(outcome.moved.len(), "pod")))
}
