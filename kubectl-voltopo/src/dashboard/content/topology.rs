//! The Topology view: a card for each zone, and one for the volumes that no zone can use.

use std::collections::BTreeMap;
use std::fmt;

use itertools::Itertools;
use voltopo::Text;
use voltopo::model::cluster::{NodeId, NodeSet};
use voltopo::objects::{Kind, Node, Ref, Resource, Volume};
use voltopo::words::count;

use super::phrases::{link, qualified};
use super::{Cell, Gauge, Group, Pane, Row, Subject, Survey, Table, Tone};
use crate::view::{Document, Entry};

/// The narrowest place that a node's well-known labels name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Zone(Text),
    Region(Text),
    Unlabelled,
}

struct Zone<'a> {
    place: Place,
    nodes: NodeSet,
    pods: usize,
    /// The claimed volumes that only these nodes can use.
    pinned: Vec<&'a Volume>,
    /// How many more they share with other zones.
    shared: usize,
}

struct Map<'a> {
    zones: Vec<Zone<'a>>,
    /// The claimed volumes that no node can use.
    stranded: Vec<&'a Volume>,
}

impl<'a> Survey<'_, 'a> {
    pub(super) fn topology(&self) -> Table {
        let Map { zones, stranded } = self.map();
        let most = |of: fn(&Zone<'_>) -> usize| zones.iter().map(of).max().unwrap_or(0);
        let (most_pods, most_volumes) =
            (most(|it| it.pods), most(|it| it.pinned.len() + it.shared));
        let (mut rows, mut groups) = (Vec::new(), Vec::new());
        let mut card = |group: Group, of_card: Vec<Row>| {
            rows.extend(of_card.into_iter().map(|row| Row { group: groups.len(), ..row }));
            groups.push(group);
        };
        if !stranded.is_empty() {
            let heading = heading(Subject::Stranded, "✗ stranded", count(stranded.len(), "volume"));
            let volumes = stranded.iter().map(|volume| self.stranded_row(volume));
            let group = Group { is_alarming: true, gauges: Vec::new() };
            card(group, [heading].into_iter().chain(volumes).collect());
        }
        for Zone { place, nodes, pods, pinned, shared } in &zones {
            let size = count(nodes.len(), "node");
            let heading = heading(Subject::Zone(place.clone()), &place.to_string(), size);
            let gauges = vec![
                Gauge { label: "pods", value: *pods, most: most_pods },
                Gauge { label: "volumes", value: pinned.len() + shared, most: most_volumes },
            ];
            let nodes = nodes.iter().map(|node| self.map_row(node));
            card(
                Group { is_alarming: false, gauges },
                [heading].into_iter().chain(nodes).collect(),
            );
        }
        let kinds = [Kind::Node, Kind::Pod, Kind::PersistentVolume, Kind::PersistentVolumeClaim];
        Table { groups, ..Table::new(["NAME", "PODS", "VOLUMES"], rows) }
            .unless(self.unread(&kinds), "The cluster has no nodes.")
    }

    pub(super) fn zone_page(&self, place: &Place) -> Pane {
        let title = Tone::Strong.of(place.to_string());
        let Some(zone) = self.map().zones.into_iter().find(|zone| zone.place == *place) else {
            return Pane::saying(title, "It has no nodes any more.");
        };
        let mut page = Document::default();
        page.say(format!(
            "{} with {}. {} can be used here alone, and {} elsewhere too.",
            count(zone.nodes.len(), "node"),
            count(zone.pods, "pod"),
            count(zone.pinned.len(), "volume"),
            zone.shared
        ));
        let drivers = self.cluster.drivers().filter(|_| self.cluster.sees(Kind::CSINode));
        let drivers = drivers.map(|driver| {
            let with = (&driver.registered & &zone.nodes).len();
            let object = Ref::cluster_scoped(Kind::CSIDriver, &driver.name);
            link(&object, &format!("on {with} of {}", count(zone.nodes.len(), "node")))
        });
        page.field("drivers", drivers);
        let pinned = zone.pinned.iter().map(|volume| {
            link(&volume.reference(), &volume.claim().map_or_else(String::new, |it| it.to_string()))
        });
        page.field("pinned", pinned);
        let node = |name: &Text| {
            Entry::linking(Tone::Accent.of(name.clone()), &Ref::cluster_scoped(Kind::Node, name))
        };
        page.field("nodes", self.cluster.names(&zone.nodes).map(node));
        Pane::new(title, page)
    }

    pub(super) fn stranded_page(&self) -> Pane {
        let stranded = self.map().stranded;
        let verdict = match stranded.len() {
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
        Pane::new(Tone::Error.marked("stranded"), page)
    }

    pub(super) fn nodes_in(&self, place: &Place) -> NodeSet {
        self.cluster.nodes_where(|node| Place::of(node) == *place)
    }

    /// How many pods in scope a node has, and how many claims they name.
    fn load(&self, node: NodeId) -> (usize, usize) {
        let pods = self.model.pods_on(node).iter().map(|pod| self.cluster.pod(*pod));
        let pods: Vec<_> = pods.filter(|pod| self.in_scope(pod.namespace())).collect();
        let claims = pods.iter().flat_map(|pod| pod.claim_names().map(|it| (pod.namespace(), it)));
        (pods.len(), claims.unique().count())
    }

    fn map(&self) -> Map<'a> {
        let cluster = self.cluster;
        let mut places: BTreeMap<Place, NodeSet> = BTreeMap::new();
        for node in cluster.all_nodes().iter() {
            let place = Place::of(cluster.node(node));
            places.entry(place).or_insert_with(|| cluster.no_nodes()).set(node, true);
        }
        let zone = |(place, nodes): (Place, NodeSet)| {
            let pods = nodes.iter().flat_map(|node| self.model.pods_on(node));
            let pods = pods.filter(|pod| self.in_scope(cluster.pod(**pod).namespace())).count();
            Zone { place, nodes, pods, pinned: Vec::new(), shared: 0 }
        };
        let mut map = Map { zones: places.into_iter().map(zone).collect(), stranded: Vec::new() };
        for volume in self.volumes_in_scope().filter(|volume| cluster.claim_of(volume).is_some()) {
            let serving = self.serving(volume);
            if serving.is_empty() && cluster.sees(Kind::Node) {
                map.stranded.push(volume);
            }
            for zone in map.zones.iter_mut().filter(|zone| zone.nodes.intersects(&serving)) {
                if serving.is_subset(&zone.nodes) {
                    zone.pinned.push(volume);
                } else {
                    zone.shared += 1;
                }
            }
        }
        map
    }

    fn map_row(&self, id: NodeId) -> Row {
        let node = self.cluster.node(id);
        let (pods, volumes) = self.load(id);
        let name = match super::nodes::ailment(node) {
            Some(ailment) => Cell::new(Tone::Warning, format!("{} ({ailment})", node.name())),
            None => Cell::plain(node.name().clone()),
        };
        let cells = vec![name, counted(pods, "pod"), counted(volumes, "vol")];
        self.row(node.reference(), cells)
    }

    fn stranded_row(&self, volume: &Volume) -> Row {
        let object = volume.reference();
        let name = qualified(&volume.claim().unwrap_or_else(|| object.clone()));
        self.row(object, vec![Cell::plain(name)])
    }
}

fn heading(subject: Subject, title: &str, size: String) -> Row {
    Row::new(subject, None, vec![Cell::plain(title), Cell::plain(size)])
}

fn counted(number: usize, noun: &str) -> Cell {
    Cell::new(Tone::Faint, count(number, noun)).ranked(number)
}

impl Place {
    fn of(node: &Node) -> Self {
        let region = || node.region().cloned().map_or(Self::Unlabelled, Self::Region);
        node.zone().cloned().map_or_else(region, Self::Zone)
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
