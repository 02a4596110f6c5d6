//! One object's page: what `explain` prints, with every object in it a link.

use std::sync::Arc;

use voltopo::diagnose::explain::{Explainer, Explanation, Link, NodeGroup};
use voltopo::objects::Ref;

use super::phrases::{heading, link_from};
use super::{Cause, Document, Entry, Subject, Survey, Tone};

/// A group with more nodes than this is one line, and not a link for each.
const LINKED_NODES: usize = 3;
/// How many findings a page tells in full.
const TOLD: usize = 20;

impl Survey<'_, '_> {
    pub(super) fn object_page(&mut self, object: &Ref) -> Document {
        let mut page = Document::new(Tone::Strong.of(object.to_string()));
        let findings = match Explainer::new(self.model, self.report).explain(object) {
            Some(explanation) => {
                explain(&mut page, &explanation);
                explanation.findings
            }
            None => {
                page.say("Objects of this kind have no chain to explain.");
                let findings = self.report.findings.iter().filter(|it| it.concerns(object));
                findings.cloned().map(Arc::new).collect()
            }
        };
        page.cause = findings.first().map(|worst| Cause::of(worst));
        for finding in findings.iter().take(TOLD) {
            page.blank();
            page.say(heading(finding).linking(Subject::Finding(Cause::of(finding))));
            self.tell(&mut page, finding);
        }
        if findings.len() > TOLD {
            page.blank();
            page.say(format!("The Findings view has {} more.", findings.len() - TOLD));
        }
        page
    }
}

fn explain(page: &mut Document, explanation: &Explanation) {
    let chained = |Link { depth, object, detail }: &Link| {
        let mut entry = link_from(&explanation.object.namespace, object, detail);
        let branch = depth.checked_sub(1).map(|above| format!("{}└ ", "  ".repeat(above)));
        entry.phrase.0.insert(0, (Tone::Faint, branch.unwrap_or_default().into()));
        entry
    };
    let said = explanation.placement.iter().filter_map(|pod| pod.scheduler_message.as_deref());
    page.say(explanation.verdict.as_str());
    page.field("chain", explanation.chain.iter().map(chained));
    page.field("nodes", explanation.nodes.iter().flat_map(group));
    page.field("unblock", explanation.unblock.iter().map(String::as_str));
    page.field("said", said);
}

fn group(NodeGroup { usable, reason, nodes, .. }: &NodeGroup) -> Vec<Entry> {
    let mark = || if *usable { Tone::Good } else { Tone::Error }.marked("");
    if nodes.len() > LINKED_NODES {
        return vec![mark().plain(format!("{nodes}: {reason}")).into()];
    }
    let rest = if *usable { reason.as_str() } else { "likewise" };
    let reasons = [reason.as_str()].into_iter().chain(std::iter::repeat(rest));
    let linked = nodes.iter().zip(reasons).map(|(name, reason)| {
        let phrase = mark().and(Tone::Accent, name.clone()).plain(format!("  {reason}"));
        phrase.linking(Subject::node(name))
    });
    linked.collect()
}
