//! The Classes view: where each class can make a volume that can then be mounted.

use itertools::Itertools;
use voltopo::model::cluster::NodeSet;
use voltopo::objects::{Class, Kind, Resource};

use super::{Cell, Row, Subject, Survey, Table, Tone};

const TITLES: [&str; 8] =
    ["CLASS", "COVERAGE", "NODES", "ZONES", "BINDING", "CLAIMS", "PROVISIONER", "FINDING"];
const BAR: usize = 10;

impl Survey<'_, '_> {
    pub(super) fn classes(&self) -> Table {
        let cluster = self.cluster;
        let claims = cluster.objects.claims.iter().filter(|claim| self.in_scope(claim.namespace()));
        let claims = claims.filter_map(|claim| cluster.class_of(claim)).counts_by(Resource::name);
        let row = |class: &Class| self.class_row(class, claims.get(class.name()).copied());
        Table::new(TITLES, cluster.objects.classes.iter().map(row).collect()).unless(
            self.unread(&[Kind::StorageClass, Kind::Node, Kind::CSINode]),
            "There are no storage classes, so only existing volumes can be claimed.",
        )
    }

    fn class_row(&self, class: &Class, claims: Option<usize>) -> Row {
        let cluster = self.cluster;
        let (served, all) = (cluster.served_by(class), cluster.all_nodes());
        let zones = |nodes: &NodeSet| {
            nodes.iter().filter_map(|node| cluster.zone_of(cluster.node(node))).unique().count()
        };
        let is_known = cluster.sees(Kind::Node) && cluster.sees(Kind::CSINode);
        let [bar, nodes, zones] = match zones(all) {
            _ if !class.provisions() => {
                [Cell::new(Tone::Faint, "static"), Cell::default(), Cell::default()]
            }
            _ if !is_known => [Cell::unknown(), Cell::unknown(), Cell::unknown()],
            every => [
                bar(served.len(), all.len()),
                self.coverage(&served),
                if every == 0 { Cell::default() } else { Cell::share(zones(&served), every) },
            ],
        };
        let object = class.reference();
        let trouble = self.trouble(&object);
        let is_default = cluster.default_class().is_some_and(|it| it.name() == class.name());
        let default = if is_default { " (default)" } else { "" };
        let cells = vec![
            Cell::plain(format!("{}{default}", class.name())),
            bar,
            nodes,
            zones,
            Cell::plain(format!("{:?}", class.volume_binding_mode)),
            Cell::number(claims.unwrap_or(0)),
            Cell::plain(class.provisioner.clone()),
            Cell::rule(trouble),
        ];
        Row::new(Subject::Object(object), trouble, cells)
    }
}

/// Only all nodes fill the bar, and only none leave it empty.
fn bar(some: usize, all: usize) -> Cell {
    let full = (some * BAR).checked_div(all).unwrap_or(0).max(some.min(1));
    Cell::new(Tone::Accent, format!("{:·<BAR$}", "━".repeat(full))).ranked(some)
}
