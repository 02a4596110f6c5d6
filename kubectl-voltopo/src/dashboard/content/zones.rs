//! The zones, and the pages of one zone and of the volumes that no node can use.

use std::fmt;

use itertools::Itertools;
use voltopo::Text;
use voltopo::model::cluster::{Cluster, NodeSet};
use voltopo::objects::{Kind, Node, Ref, Resource, Volume};
use voltopo::words::count;

use super::phrases::link;
use super::{Pane, Survey, Tone};
use crate::view::{Document, Entry};

/// The narrowest place that a node's labels name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Zone(Text),
    Region(Text),
    Unlabelled,
}

impl<'a> Survey<'_, 'a> {
    pub(super) fn zones(&self) -> Vec<(Place, NodeSet)> {
        self.cluster.nodes_by(|node| Some(Place::of(self.cluster, node))).into_iter().collect()
    }

    pub(super) fn zone_page(&self, place: &Place) -> Pane {
        let (title, nodes) = (Tone::Strong.of(place.to_string()), self.nodes_in(place));
        if nodes.is_empty() {
            return Pane::saying(title, "It has no nodes any more.");
        }
        let pods = nodes.iter().flat_map(|node| self.model.pods_on(node));
        let pods = pods.filter(|pod| self.in_scope(self.cluster.pod(**pod).namespace()));
        let (pinned, shared): (Vec<_>, Vec<_>) = self
            .claimed_volumes()
            .filter(|volume| self.cluster.serving(volume).intersects(&nodes))
            .partition(|volume| self.cluster.serving(volume).is_subset(&nodes));
        let mut page = Document::default();
        page.say(format!(
            "{} with {}. {} can be used here alone, and {} elsewhere too.",
            count(nodes.len(), "node"),
            count(pods.count(), "pod"),
            count(pinned.len(), "volume"),
            shared.len()
        ));
        let drivers = self.cluster.drivers().filter(|_| self.cluster.sees(Kind::CSINode));
        let drivers = drivers.map(|driver| {
            let with = (&driver.registered & &nodes).len();
            let object = Ref::cluster_scoped(Kind::CSIDriver, &driver.name);
            link(&object, &format!("on {with} of {}", count(nodes.len(), "node")))
        });
        page.field("drivers", drivers);
        let pinned = pinned.iter().map(|volume| {
            link(&volume.reference(), &volume.claim().map_or_else(String::new, |it| it.to_string()))
        });
        page.field("pinned", pinned);
        let node = |name: &Text| {
            Entry::linking(Tone::Accent.of(name.clone()), &Ref::cluster_scoped(Kind::Node, name))
        };
        page.field("nodes", self.cluster.names(&nodes).map(node));
        Pane::new(title, page)
    }

    pub(super) fn stranded_page(&self) -> Pane {
        let is_stranded =
            |it: &&Volume| self.cluster.sees(Kind::Node) && self.cluster.serving(it).is_empty();
        let stranded = self.claimed_volumes().filter(is_stranded).collect_vec();
        let verdict = match stranded.len() {
            0 if !self.cluster.sees(Kind::Node) => "Not checked: nodes cannot be read.".to_owned(),
            0 => "Every claimed volume has a node that can use it.".to_owned(),
            some => format!("No node can use {}.", count(some, "claimed volume")),
        };
        let why = |volume: &&Volume| {
            let wants =
                self.cluster.demands(volume).filter(|_| self.cluster.reach(volume).is_empty());
            let why = wants.map_or("its driver runs on none of its nodes".to_owned(), |wants| {
                format!("wants {wants}")
            });
            link(&volume.reference(), &why)
        };
        let mut page = Document::default();
        page.say(verdict);
        page.field("volumes", stranded.iter().map(why));
        Pane::new(Tone::Strong.of("on no node"), page)
    }

    pub(super) fn nodes_in(&self, place: &Place) -> NodeSet {
        self.cluster.nodes_where(|node| Place::of(self.cluster, node) == *place)
    }

    fn claimed_volumes(&self) -> impl Iterator<Item = &'a Volume> {
        self.volumes_in_scope().filter(|volume| self.cluster.claim_of(volume).is_some())
    }
}

impl Place {
    fn of<'a>(cluster: &Cluster<'a>, node: &'a Node) -> Self {
        let region = || node.region().cloned().map_or(Self::Unlabelled, Self::Region);
        cluster.zone_of(node).cloned().map_or_else(region, Self::Zone)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Zone(zone) => write!(f, "{zone}"),
            Self::Region(region) => write!(f, "{region} (no zone)"),
            Self::Unlabelled => write!(f, "(no zone)"),
        }
    }
}
