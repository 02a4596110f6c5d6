//! A document in a frame, and the panes that say what a command would.

use itertools::Itertools;
use voltopo::Gap;
use voltopo::diagnose::explain::Explainer;
use voltopo::model::cluster::{Cluster, NodeSet};
use voltopo::model::placement::Model;
use voltopo::objects::{Ref, Resource};
use voltopo::simulate::Simulator;

use super::{Cause, Subject, Survey};
use crate::view::{Document, Entry, Form, Link, Phrase, Tone};

/// How many values a field lists before it counts the rest.
const LISTED: usize = 200;
/// Each is wrapped anew whenever the cluster changes.
const MOST_ENTRIES: usize = 2000;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pane {
    pub title: Phrase,
    pub entries: Vec<Entry>,
    /// The first finding that it tells of, which is the worst.
    pub cause: Option<Cause>,
}

impl Pane {
    pub fn new(title: impl Into<Phrase>, document: Document) -> Self {
        let cause = document.entries.iter().find_map(|entry| match entry.link.as_ref()? {
            Link::Finding(cause) => Some(cause.clone()),
            Link::Object(_) => None,
        });
        let more = |rest: usize| Entry::from(Tone::Faint.of(format!("and {rest} more")));
        let mut entries = Vec::new();
        for run in
            document.entries.chunk_by(|one, next| one.label().is_some() && one.form == next.form)
        {
            entries.extend(run.iter().take(LISTED).cloned());
            if let Some(next) = run.get(LISTED) {
                entries.push(Entry { form: next.form.clone(), ..more(run.len() - LISTED) });
            }
        }
        entries.pop_if(|last| last.phrase.is_empty());
        if entries.len() > MOST_ENTRIES {
            let rest = entries.drain(MOST_ENTRIES..).count();
            entries.push(more(rest));
        }
        Self { title: title.into(), entries, cause }
    }

    /// The document's first heading takes the place of this title.
    pub fn headed(title: impl Into<Phrase>, document: Document) -> Self {
        let mut pane = Self::new(title, document);
        if pane.entries.first().is_some_and(|first| first.form == Form::Heading) {
            pane.title = pane.entries.remove(0).phrase;
        }
        pane
    }

    /// A pane of one paragraph.
    pub fn saying(title: impl Into<Phrase>, text: impl Into<Entry>) -> Self {
        Self { title: title.into(), entries: vec![text.into()], cause: None }
    }
}

impl Survey<'_, '_> {
    pub(super) fn blank(&self) -> Document {
        Document { is_pane: true, ..Document::new(self.cluster.snapshot.taken, self.flags.clone()) }
    }

    pub(super) fn object_pane(&mut self, object: &Ref) -> Pane {
        let mut page = self.blank();
        match Explainer::new(self.model, self.report).explain(object) {
            Some(explanation) => page.explanations(&[explanation], &[]),
            None => {
                page.say("Objects of this kind have no chain to explain.");
                page.blank();
                let findings = self.report.findings.iter().filter(|it| it.concerns(object));
                findings.for_each(|finding| page.finding(finding));
            }
        }
        let mut pane = Pane::headed(Tone::Strong.of(object.to_string()), page);
        pane.entries.splice(..0, self.blank().with(|page| self.moves_of(object, page)).entries);
        pane
    }

    /// Those of a claim, or of the claims of a pod or a workload.
    fn moves_of(&self, object: &Ref, page: &mut Document) {
        if self.moves.claims().all(|claim| claim.namespace != object.namespace) {
            return;
        }
        let own = self.cluster.claims_by_name(object).into_values().flatten();
        for claim in own.map(Resource::reference).unique() {
            let line = |progress| {
                Tone::Accent.of(format!("{progress}")).plain(format!("  {}", claim.short()))
            };
            page.field("move", self.moves.progress(&claim).map(line));
        }
    }

    pub(super) fn drain_pane(&mut self, subject: &Subject, doubts: &[Gap]) -> Pane {
        let (name, nodes): (String, NodeSet) = match subject {
            Subject::Zone(place) => (place.to_string(), self.nodes_in(place)),
            Subject::Object(node) => {
                (node.name.to_string(), self.cluster.nodes_named([&node.name]))
            }
            _ => (String::new(), self.cluster.no_nodes()),
        };
        let title = Tone::Strong.of(format!("drain {name}")).and(Tone::Faint, "  (simulated)");
        if nodes.is_empty() {
            return Pane::saying(title, "Not checked: no such node can be seen.");
        }
        let mut outcome = match doubts {
            [] => Simulator::new(self.model).drain(&nodes),
            _ => {
                let mut doubted = self.cluster.snapshot.clone();
                doubted.gaps.extend_from_slice(doubts);
                Simulator::new(&mut Model::new(&Cluster::new(&doubted))).drain(&nodes)
            }
        };
        if let Some(namespace) = &self.options.scope.namespace {
            outcome.narrow(namespace);
        }
        Pane::new(title, self.blank().with(|page| page.outcome(&outcome)))
    }
}
