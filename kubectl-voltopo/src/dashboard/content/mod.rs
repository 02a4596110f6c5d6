//! What the dashboard says about a cluster, as owned data that knows nothing of a screen.

mod classes;
mod findings;
mod grid;
mod journal;
mod moves;
mod nodes;
mod pane;
mod phrases;
mod replicas;
mod table;
mod volumes;
mod zones;

use std::collections::{BTreeSet, HashMap};

use voltopo::diagnose::analysis::{Finding, Options, Report, Severity, Summary};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::{Gap, Text};

pub use self::journal::Journal;
use self::moves::Moves;
pub use self::pane::Pane;
pub use self::table::{Cell, Item, Row, Spot, Table};
use self::zones::Place;
use crate::source::Flags;
use crate::view::Link;
pub use crate::view::{Cause, Phrase, Tone};

/// The views, in the order of their number keys.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Tab {
    #[default]
    Findings,
    Topology,
    Nodes,
    Volumes,
    Classes,
    Journal,
}

impl Tab {
    pub const ALL: [Self; 6] =
        [Self::Findings, Self::Topology, Self::Nodes, Self::Volumes, Self::Classes, Self::Journal];
}

/// What a row or a link stands for. It outlives any one snapshot, so a selection can hold on to it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Subject {
    Finding(Box<Cause>),
    NotChecked(Box<Gap>),
    Object(Ref),
    Zone(Place),
    Stranded,
    /// The first lines of the grid.
    Totals,
    /// The journal's entry with this ID.
    Run(Text),
    /// What draining a node or a zone would do.
    Drain(Box<Self>),
}

/// Some views of one moment.
pub struct Board {
    pub summary: Summary,
    /// None if the nodes or their reports could not be read.
    pub agents: Option<Agents>,
    pub moving: usize,
    pub namespaces: Vec<Text>,
    pub tables: Vec<(Tab, Table)>,
}

/// How many nodes have a current report, of those that can run the agent.
#[derive(Clone, Copy)]
pub struct Agents {
    pub reporting: usize,
    pub expected: usize,
}

/// Answers the dashboard's questions about one snapshot.
pub struct Survey<'s, 'a> {
    model: &'s mut Model<'a>,
    cluster: &'a Cluster<'a>,
    report: &'s Report,
    options: &'s Options,
    flags: &'s Flags,
    /// For each object, the worst error or warning that concerns it.
    troubles: HashMap<&'s Ref, &'s Finding>,
    moves: Moves,
}

impl<'s, 'a> Survey<'s, 'a> {
    pub fn new(
        model: &'s mut Model<'a>,
        report: &'s Report,
        options: &'s Options,
        flags: &'s Flags,
    ) -> Self {
        let worst_last = report.findings.iter().rev().filter(|it| it.severity > Severity::Info);
        let troubles = worst_last.flat_map(|it| it.objects().map(move |object| (object, it)));
        let (cluster, troubles) = (model.cluster, troubles.collect());
        Self {
            cluster,
            model,
            report,
            options,
            flags,
            troubles,
            moves: Moves::of(cluster.snapshot),
        }
    }

    pub fn board(&self, tabs: &[Tab], journal: &Journal) -> Board {
        let table = |tab: Tab| match tab {
            Tab::Findings => self.findings(),
            Tab::Topology => self.grid(),
            Tab::Nodes => self.nodes(),
            Tab::Volumes => self.volumes(),
            Tab::Classes => self.classes(),
            Tab::Journal => journal.table(self.cluster.snapshot.taken),
        };
        Board {
            summary: self.report.summary.clone(),
            agents: self.agents(),
            moving: self.moves.claims().filter(|it| self.in_scope(&it.namespace)).count(),
            namespaces: self.namespaces(),
            tables: tabs.iter().map(|tab| (*tab, table(*tab))).collect(),
        }
    }

    pub fn pane(&mut self, subject: &Subject, journal: &Journal, doubts: &[Gap]) -> Pane {
        match subject {
            Subject::Finding(cause) => self.finding_page(cause),
            Subject::NotChecked(gap) => findings::gap_page(gap),
            Subject::Object(object) => self.object_pane(object),
            Subject::Zone(place) => self.zone_page(place),
            Subject::Run(id) => journal.page(id),
            Subject::Stranded => self.stranded_page(),
            Subject::Totals => grid::legend(),
            Subject::Drain(nodes) => self.drain_pane(nodes, doubts),
        }
    }

    fn namespaces(&self) -> Vec<Text> {
        let objects = self.cluster.objects;
        let mut names: BTreeSet<&Text> = objects.namespaces.iter().map(Resource::name).collect();
        names.extend(objects.pods.iter().map(Resource::namespace));
        names.extend(objects.claims.iter().map(Resource::namespace));
        names.into_iter().cloned().collect()
    }

    fn in_scope(&self, namespace: &Text) -> bool {
        self.options.scope.namespace.as_ref().is_none_or(|chosen| chosen == namespace)
    }

    fn trouble(&self, object: &Ref) -> Option<&'s Finding> {
        self.troubles.get(object).copied()
    }

    fn row(&self, object: Ref, cells: Vec<Cell>) -> Row {
        let trouble = self.trouble(&object);
        Row::new(Subject::Object(object), trouble, cells)
    }

    /// Which of the kinds that a view rests on could not be read, and why.
    fn unread(&self, kinds: &[Kind]) -> Option<String> {
        let whole_kinds = self.cluster.snapshot.gaps.iter().filter(|gap| gap.object.is_none());
        let gaps = whole_kinds.filter_map(|gap| Some((gap.kind?, &gap.reason)));
        let (kinds, reasons): (Vec<_>, Vec<_>) =
            gaps.filter(|(kind, _)| kinds.contains(kind)).unzip();
        let names = voltopo::words::listed(kinds.iter().map(|kind| kind.plural()));
        reasons.first().map(|reason| format!("Not checked, {names}: {reason}"))
    }
}

impl Subject {
    /// The drain of this, if it is a node or a zone.
    pub fn drain(&self) -> Option<Self> {
        let has_nodes = match self {
            Self::Object(object) => object.known_kind() == Some(Kind::Node),
            other => matches!(other, Self::Zone(_)),
        };
        has_nodes.then(|| Self::Drain(Box::new(self.clone())))
    }
}

impl From<Link> for Subject {
    fn from(link: Link) -> Self {
        match link {
            Link::Object(object) => Self::Object(object),
            Link::Finding(cause) => Self::Finding(cause.into()),
        }
    }
}
