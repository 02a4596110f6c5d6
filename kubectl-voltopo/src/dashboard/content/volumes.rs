//! The Volumes view: each claim's chain in a row, then the volumes that have no claim.

use voltopo::Text;
use voltopo::diagnose::analysis::Finding;
use voltopo::diagnose::overview::{ClaimOverview, Place};
use voltopo::model::cluster::NodeSet;
use voltopo::model::placement::Binding;
use voltopo::objects::{Claim, Kind, Quantity, Resource, Volume};

use super::phrases::qualified;
use super::{Cell, Row, Subject, Survey, Table, Tone};

const TITLES: [&str; 11] = [
    "CLAIM",
    "SIZE",
    "USED",
    "STATUS",
    "ZONE/NODE",
    "NODES",
    "POD",
    "VOLUME",
    "CLASS",
    "DRIVER",
    "FINDING",
];

impl<'s, 'a> Survey<'s, 'a> {
    pub(super) fn volumes(&self) -> Table {
        let objects = self.cluster.objects;
        let claims = objects.claims.iter().filter(|claim| self.in_scope(claim.namespace()));
        let unclaimed = self.volumes_in_scope().filter(|it| self.cluster.claim_of(it).is_none());
        let rows = claims.map(|claim| self.claim_row(claim));
        let rows = rows.chain(unclaimed.map(|volume| self.unclaimed_row(volume))).collect();
        let kinds =
            [Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::Node, Kind::CSINode];
        Table::new(TITLES, rows).unless(self.unread(&kinds), "There are no claims or volumes here.")
    }

    pub(super) fn volumes_in_scope(&self) -> impl Iterator<Item = &'a Volume> {
        self.cluster.objects.volumes.iter().filter(|volume| {
            let claim = volume.spec.claim_ref.as_ref();
            self.in_scope(claim.map_or(&Text::EMPTY, |claim| &claim.namespace))
        })
    }

    /// How many of all nodes these are, if that can be known.
    pub(super) fn coverage(&self, nodes: &NodeSet) -> Cell {
        if !self.cluster.sees(Kind::Node) || !self.cluster.sees(Kind::CSINode) {
            return Cell::unknown();
        }
        Cell::share(nodes.len(), self.cluster.all_nodes().len())
    }

    /// The worst finding about a claim or its volume.
    pub(super) fn claim_trouble(&self, claim: &Claim) -> Option<&'s Finding> {
        let volume = self.cluster.volume(&claim.spec.volume_name).map(Resource::reference);
        let objects = volume.into_iter().chain([claim.reference()]);
        objects.filter_map(|it| self.trouble(&it)).max_by_key(|finding| finding.severity)
    }

    fn claim_row(&self, claim: &'a Claim) -> Row {
        let cluster = self.cluster;
        let binding = Binding::of_claim(cluster, claim);
        let nodes = match (binding, binding.awaiting_class()) {
            (Binding::Bound { volume, .. }, _) => self.coverage(&self.cluster.serving(volume)),
            (Binding::Unknown { .. }, _) => Cell::unknown(),
            (_, Some((_, class))) if class.provisions() => self.coverage(&cluster.served_by(class)),
            _ => Cell::new(Tone::Faint, "-"),
        };
        let (object, overview) = (claim.reference(), ClaimOverview::of(cluster, claim));
        let status = match (self.moves.progress(&object), overview.status) {
            // Its stage and time alone, or it would push the other columns out of sight.
            (Some(progress), _) => Cell::new(Tone::Accent, progress.stage.clone()),
            (None, status @ "Bound") => Cell::plain(status),
            (None, status @ "Lost") => Cell::new(Tone::Error, status),
            (None, status) => Cell::new(Tone::Warning, status),
        };
        let pods = match overview.pods.as_deref() {
            None => Cell::unknown(),
            Some([]) => Cell::default(),
            Some([only]) => Cell::plain(only.clone()),
            Some([first, rest @ ..]) => Cell::plain(format!("{first} +{}", rest.len())),
        };
        let trouble = self.claim_trouble(claim);
        let cells = vec![
            Cell::plain(qualified(&object)),
            size(overview.size),
            overview.usage.map_or_else(Cell::unknown, |it| Cell::percent(it.percent())),
            status,
            overview.place.map(|place| Cell::plain(place.word())).unwrap_or_default(),
            nodes,
            pods,
            Cell::plain(overview.volume.unwrap_or_default()),
            Cell::plain(overview.class.unwrap_or_default()),
            Cell::plain(overview.driver.unwrap_or_default()),
            Cell::rule(trouble),
        ];
        Row::new(Subject::Object(object), trouble, cells)
    }

    fn unclaimed_row(&self, volume: &Volume) -> Row {
        let object = volume.reference();
        let trouble = self.trouble(&object);
        let driver = self.cluster.driver_of_volume(volume);
        let cells = vec![
            Cell::new(Tone::Faint, volume.claim().as_ref().map_or("(none)".to_owned(), qualified)),
            size(volume.size()),
            Cell::default(),
            Cell::plain(format!("{:?}", volume.phase())),
            Cell::plain(Place::of(self.cluster, volume).word()),
            self.coverage(&self.cluster.serving(volume)),
            Cell::default(),
            Cell::plain(volume.name().clone()),
            Cell::plain(volume.class_name().clone()),
            Cell::plain(driver.map(|driver| driver.name.clone()).unwrap_or_default()),
            Cell::rule(trouble),
        ];
        Row::new(Subject::Object(object), trouble, cells)
    }
}

fn size(size: Quantity) -> Cell {
    Cell::plain(size.to_string()).ranked(size.units())
}
