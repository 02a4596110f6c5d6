//! The Topology view: a grid of workloads by zones, or by nodes, with a cell for each replica.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use voltopo::Text;
use voltopo::diagnose::analysis::{Finding, Severity};
use voltopo::model::cluster::{NodeId, NodeSet};
use voltopo::objects::{Kind, Quantity, Ref, Resource};

use super::moves::Words;
use super::phrases::qualified;
use super::replicas::{Pin, Replica, Workloads};
use super::{Cell, Item, Pane, Place, Row, Spot, Subject, Survey, Table, Tone, nodes};
use crate::engine::Kept;
use crate::view::Document;

/// A workload with more replicas in one place must not push all others off the screen.
const MOST_LINES: usize = 6;

const READY: &str = "●";
const STARTING: &str = "◐";
const UNUSED: &str = "○";
const MOVING: &str = "→";

/// The columns. One more, after the last, is for what is on no node.
struct Axis {
    zones: Vec<(Place, NodeSet)>,
    /// The position of each node among all, and that of its zone.
    positions: HashMap<NodeId, (usize, usize)>,
    /// Whether there is more than one. Nodes without a label are in none.
    has_zones: bool,
    is_by_node: bool,
}

impl Axis {
    fn nowhere(&self) -> usize {
        if self.is_by_node { self.positions.len() } else { self.zones.len() }
    }

    /// That of a disk, or else of the node that uses it.
    fn column(&self, pin: Pin, user: Option<NodeId>) -> usize {
        let node = match pin {
            Pin::Zone(zone) if !self.is_by_node => return zone,
            Pin::Node(node) => Some(node),
            Pin::Free | Pin::Zone(_) => user,
            Pin::Stranded => None,
        };
        match node.and_then(|node| self.positions.get(&node)) {
            Some((own, _)) if self.is_by_node => *own,
            Some((_, zone)) => *zone,
            None => self.nowhere(),
        }
    }

    /// The zone with which a disk is lost, or where there are no zones, the node.
    fn fate(&self, pin: Pin) -> Option<usize> {
        let has_zones = self.has_zones;
        match pin {
            Pin::Zone(zone) => has_zones.then_some(zone),
            Pin::Node(node) => {
                self.positions.get(&node).map(|(own, zone)| if has_zones { *zone } else { *own })
            }
            Pin::Free | Pin::Stranded => None,
        }
    }
}

impl<'s, 'a> Survey<'s, 'a> {
    pub(super) fn grid(&self) -> Table {
        let zones = self.zones();
        let workloads = self.workloads(&zones);
        let axis = self.axis(zones, &workloads);
        let mut lines = workloads.iter().map(|(it, own)| self.lines(it, own, &axis)).collect_vec();
        lines.sort_by_key(|lines| {
            let exposure = |row: &Row| row.cells.get(1).map(|cell| cell.rank);
            Reverse(lines.first().map(|row| (row.item.severity(), exposure(row))))
        });
        let mut columns = self.columns(&axis);
        let rows = self.totals(&columns, &workloads, &axis);
        let rows = rows.into_iter().chain(lines.into_iter().flatten()).collect_vec();
        if rows.iter().flat_map(|row| &row.spots).all(|spot| spot.place < axis.nowhere()) {
            columns.pop();
        }
        let places = columns.into_iter().map(|column| column.title).collect();
        let titles = ["WORKLOAD", if axis.has_zones { "ONE ZONE" } else { "ONE NODE" }];
        let kinds = [Kind::Node, Kind::Pod, Kind::PersistentVolume, Kind::PersistentVolumeClaim];
        Table { places, ..Table::in_order(titles, rows) }
            .unless(self.unread(&kinds), "The cluster has no nodes.")
    }

    fn axis(&self, zones: Vec<(Place, NodeSet)>, workloads: &Workloads<'a>) -> Axis {
        let nodes =
            zones.iter().enumerate().flat_map(|(at, (_, it))| it.iter().map(move |it| (it, at)));
        let positions = nodes.enumerate().map(|(at, (node, zone))| (node, (at, zone))).collect();
        let replicas = || workloads.values().flatten();
        let local = replicas().filter(|it| matches!(it.pin(), Pin::Node(_))).count();
        let has_zones = zones.iter().filter(|(place, _)| *place != Place::Unlabelled).count() > 1;
        let is_by_node = !has_zones || 2 * local > replicas().count();
        Axis { zones, positions, has_zones, is_by_node }
    }

    fn columns(&self, axis: &Axis) -> Vec<Column> {
        let mut columns = Vec::new();
        for (place, nodes) in &axis.zones {
            if !axis.is_by_node {
                let (item, nodes) = (Item::new(Subject::Zone(place.clone()), None), nodes.iter());
                columns.push(Column {
                    title: place.to_string().into(),
                    item,
                    nodes: nodes.collect(),
                });
                continue;
            }
            columns.extend(nodes.iter().map(|id| {
                let node = self.cluster.node(id).reference();
                let item = Item::new(Subject::Object(node.clone()), self.trouble(&node));
                Column { title: node.name, item, nodes: vec![id] }
            }));
        }
        let title = if self.cluster.sees(Kind::Node) { "(no node)" } else { "(unknown)" }.into();
        columns.push(Column { title, item: Item::new(Subject::Stranded, None), nodes: Vec::new() });
        columns
    }

    fn totals(&self, columns: &[Column], workloads: &Workloads<'a>, axis: &Axis) -> Vec<Row> {
        let nodes = columns.iter().enumerate().filter(|(_, column)| !column.nodes.is_empty());
        let nodes = nodes.map(|(at, column)| (at, self.health(&column.nodes))).collect();
        let disks = workloads.values().flatten().flat_map(|replica| {
            let pinned = replica.disks.iter().filter(|(_, pin)| *pin != Pin::Free);
            pinned.map(|(volume, pin)| (axis.column(*pin, replica.node), *volume))
        });
        let disks = disks.unique_by(|(_, volume)| volume.name());
        let kept = Kept::all(self.cluster.snapshot, &[]).into_iter();
        let kept = kept.filter(|it| self.in_scope(&it.claim.namespace)).filter_map(|disk| {
            let pin = self.pin(self.cluster.volume(&disk.volume)?, &axis.zones);
            Some((axis.column(pin, None), disk.size))
        });
        let lines: [(&str, BTreeMap<usize, Cell>); 3] = [
            ("nodes", nodes),
            ("disks", sums(disks.map(|(column, volume)| (column, volume.size())))),
            ("kept disks", sums(kept)),
        ];
        let spot = |(place, lead): (usize, Cell)| {
            let item = columns.get(place)?.item.clone();
            Some(Spot { place, item, lead, percent: None, detail: Text::EMPTY })
        };
        let row = |(line, (label, cells)): (usize, (&str, BTreeMap<usize, Cell>))| Row {
            spots: cells.into_iter().filter_map(spot).collect(),
            line,
            ..Row::new(Subject::Totals, None, vec![Cell::new(Tone::Faint, label)])
        };
        lines.into_iter().filter(|(_, cells)| !cells.is_empty()).enumerate().map(row).collect()
    }

    fn health(&self, ids: &[NodeId]) -> Cell {
        let ailments = ids.iter().filter_map(|id| nodes::ailment(self.cluster.node(*id)));
        match (ids.len(), &ailments.collect_vec()[..]) {
            (all, []) => Cell::new(Tone::Faint, format!("{all} up")),
            (1, [ailment]) => Cell::new(Tone::Warning, *ailment),
            (all, some @ [ailment, ..]) if some.iter().all_equal() => {
                Cell::new(Tone::Warning, format!("{}/{all} {ailment}", some.len()))
            }
            (all, some) => Cell::new(Tone::Warning, format!("{} of {all} open", all - some.len())),
        }
    }

    fn lines(&self, workload: &Ref, replicas: &[Replica<'a>], axis: &Axis) -> Vec<Row> {
        let troubles =
            replicas.iter().filter_map(|it| self.worst(it)).chain(self.trouble(workload));
        let cells = vec![Cell::plain(qualified(workload)), self.exposure(replicas, axis)];
        let subject = || Subject::Object(workload.clone());
        let mut lines = vec![Row::new(subject(), troubles.max_by_key(|it| it.severity), cells)];
        let spots = replicas.iter().filter_map(|it| self.spot(it, axis.column(it.pin(), it.node)));
        let by_place = spots.into_group_map_by(|spot| spot.place).into_iter();
        for (place, mut spots) in by_place.sorted_by_key(|(place, _)| *place) {
            if spots.len() > MOST_LINES {
                spots.sort_by_key(|it| Reverse((it.item.severity(), it.lead.rank, it.percent)));
                let rest = spots.drain(MOST_LINES - 1..).count();
                let (item, detail) = (Item::new(subject(), None), Text::EMPTY);
                let lead = Cell::new(Tone::Faint, format!("and {rest} more"));
                spots.push(Spot { place, item, lead, percent: None, detail });
            }
            for (line, spot) in spots.into_iter().enumerate() {
                if line == lines.len() {
                    lines.push(Row { line, ..Row::new(subject(), None, Vec::new()) });
                }
                lines[line].spots.push(spot);
            }
        }
        lines.iter_mut().for_each(|line| line.spots.shrink_to_fit());
        lines
    }

    /// How many of the replicas that have a place would go with one zone, if that is most of them.
    fn exposure(&self, replicas: &[Replica<'a>], axis: &Axis) -> Cell {
        let wanted = replicas.iter().filter(|it| it.pod.is_some() || self.progress(it).is_some());
        let placed = wanted.clone().filter(|it| axis.column(it.pin(), it.node) < axis.nowhere());
        let fates = placed.clone().filter_map(|it| axis.fate(it.pin())).counts();
        let (lost, all) = (fates.into_values().max().unwrap_or(0), placed.count());
        match wanted.count() {
            _ if 2 * lost <= all => Cell::default(),
            1 => Cell::new(Tone::Faint, "  1 of 1").ranked(1),
            _ => Cell::new(Tone::Warning, format!("▲ {lost} of {all}")).ranked(100 * lost / all),
        }
    }

    fn spot(&self, replica: &Replica<'a>, place: usize) -> Option<Spot> {
        let Replica { pod, claims, .. } = replica;
        let object = pod.map(Resource::reference).or(claims.first().map(|it| it.reference()))?;
        let (trouble, progress) = (self.worst(replica), self.progress(replica));
        let (tone, mark) = match (trouble.map(|it| it.severity), pod) {
            (severity, _) if severity != Some(Severity::Error) && progress.is_some() => {
                (Tone::Accent, MOVING)
            }
            (Some(severity @ (Severity::Error | Severity::Warning)), _) => {
                (severity.into(), Tone::from(severity).mark())
            }
            (_, Some(pod)) if pod.is_ready() => (Tone::Good, READY),
            (_, Some(_)) => (Tone::Warning, STARTING),
            (_, None) => (Tone::Faint, UNUSED),
        };
        let size =
            claims.iter().fold(Quantity::ZERO, |sum, claim| sum + self.cluster.size_of(claim));
        let lead = Cell::new(tone, format!("{mark}{:>6}", size.roughly()));
        let detail = match (progress, replica.node) {
            (Some(progress), _) => progress.to_string().into(),
            (None, Some(id)) => {
                format!("{} on {}", object.name, self.cluster.node(id).name()).into()
            }
            (None, None) => object.name.clone(),
        };
        Some(Spot {
            place,
            item: Item::new(Subject::Object(object), trouble),
            lead: lead.ranked(usize::from(mark != READY)),
            percent: claims.iter().filter_map(|it| Some(self.cluster.usage(it)?.percent())).max(),
            detail,
        })
    }

    fn worst(&self, replica: &Replica<'a>) -> Option<&'s Finding> {
        let of_claims = replica.claims.iter().filter_map(|claim| self.claim_trouble(claim));
        let of_pod = replica.pod.and_then(|pod| self.trouble(&pod.reference()));
        of_claims.chain(of_pod).max_by_key(|finding| finding.severity)
    }

    fn progress(&self, replica: &Replica<'a>) -> Option<&Words> {
        replica.claims.iter().find_map(|claim| self.moves.progress(&claim.reference()))
    }
}

struct Column {
    title: Text,
    item: Item,
    nodes: Vec<NodeId>,
}

/// How many disks each column has, and their size.
fn sums(disks: impl Iterator<Item = (usize, Quantity)>) -> BTreeMap<usize, Cell> {
    let sum = |sizes: Vec<Quantity>| {
        let size = sizes.iter().fold(Quantity::ZERO, |sum, size| sum + *size);
        Cell::new(Tone::Faint, format!("{} ({})", sizes.len(), size.roughly()))
    };
    disks.into_group_map().into_iter().map(|(column, sizes)| (column, sum(sizes))).collect()
}

pub fn legend() -> Pane {
    let marks = [
        (Tone::Good, READY, "ready"),
        (Tone::Warning, STARTING, "not ready"),
        (Tone::Faint, UNUSED, "no pod"),
        (Tone::Accent, MOVING, "moving"),
        (Tone::Warning, Tone::Warning.mark(), "warning"),
        (Tone::Error, Tone::Error.mark(), "error"),
    ];
    let marks = marks.map(|(tone, mark, what)| tone.of(mark).plain(format!(" {what}")));
    let mut page = Document::default();
    page.field("cell", ["a replica where its disk is, with its size and how full it is"]);
    page.field("state", [super::Phrase::joined(marks, "  ")]);
    page.field("▲ 3 of 3", ["so many of its replicas would go down with one zone, or one node"]);
    Pane::new(Tone::Strong.of("Reading the grid"), page)
}
