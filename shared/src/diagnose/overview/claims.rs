//! Each claim with the place of its disk, as `volumes` and the dashboard show it.

use itertools::Itertools;
use serde::Serialize;

use crate::Text;
use crate::diagnose::evidence::failure;
use crate::model::cluster::Cluster;
use crate::model::placement::Binding;
use crate::model::{pin, places};
use crate::objects::{AccessMode, Claim, Kind, Quantity, Resource, Usage, Volume};

/// One claim, and what stands behind it. What it lacks, or what could not be read, is `None`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct ClaimOverview {
    pub namespace: Text,
    pub name: Text,
    /// `Bound`, `Pending`, `Lost` or `Terminating`.
    pub status: &'static str,
    /// Where its disk can be used. `None` while it has no volume that could be read.
    pub place: Option<Place>,
    pub class: Option<Text>,
    /// The size of its volume, or else what it asks for.
    pub size: Quantity,
    /// How full it is, if an agent or its kubelet has told.
    pub usage: Option<Usage>,
    pub access_modes: Vec<AccessMode>,
    /// The driver of its volume, or the provisioner that is to make one.
    pub driver: Option<Text>,
    pub volume: Option<Text>,
    /// The driver's or the cloud's name for the disk, or its path on its node.
    #[serde(rename = "diskID")]
    pub disk_id: Option<Text>,
    pub pods: Option<Vec<Text>>,
}

/// Where a volume says that its disk is. Without any of these, every node may use it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Place {
    /// The nodes that it names, which need not exist.
    pub nodes: Vec<Text>,
    /// The zones that it names, or else those of the nodes that can use it.
    pub zones: Vec<Text>,
    /// All that it demands of a node.
    pub affinity: Option<String>,
}

impl ClaimOverview {
    pub fn of<'a>(cluster: &'a Cluster<'a>, claim: &'a Claim) -> Self {
        let name = claim.spec.volume_name.non_empty();
        let volume = name.and_then(|name| cluster.volume(name));
        let driver = match volume {
            Some(volume) => cluster.driver_of_volume(volume).map(|driver| &driver.name),
            None if cluster.class_of(claim).is_some_and(|class| !class.provisions()) => None,
            None => failure::provisioner_of(cluster, claim),
        };
        let users = cluster.users_of(claim.namespace(), claim.name()).iter().dedup();
        let pods = users.map(|pod| cluster.pod(*pod).name().clone());
        let sees_pods = cluster.would_see(Kind::Pod, claim.namespace(), &Text::EMPTY);
        Self {
            namespace: claim.namespace().clone(),
            name: claim.name().clone(),
            status: Self::status(cluster, claim),
            place: volume.map(|volume| Place::of(cluster, volume)),
            class: claim.class_name().filter(|name| !name.is_empty()).cloned(),
            size: cluster.size_of(claim),
            usage: cluster.usage(claim).cloned(),
            access_modes: claim.spec.access_modes.clone(),
            driver: driver.cloned(),
            volume: name.cloned(),
            disk_id: volume.and_then(Volume::disk_id),
            pods: sees_pods.then(|| pods.collect()),
        }
    }

    pub(crate) fn status<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> &'static str {
        match claim {
            _ if claim.metadata.is_terminating() => "Terminating",
            _ if matches!(Binding::of_claim(cluster, claim), Binding::Lost { .. }) => "Lost",
            _ if claim.is_bound() => "Bound",
            _ => "Pending",
        }
    }
}

impl Place {
    pub fn of(cluster: &Cluster<'_>, volume: &Volume) -> Self {
        let Some(demands) = cluster.demands(volume) else { return Self::default() };
        let zones = demands.listings().filter(|it| places::is_zone(cluster, &it.key));
        let mut zones = zones.flat_map(|it| &it.values).cloned().collect_vec();
        if zones.is_empty() {
            let reach = cluster.reach(volume);
            zones.extend(
                reach
                    .iter()
                    .filter_map(|node| cluster.zone_of(cluster.node(node)))
                    .unique()
                    .cloned(),
            );
        }
        let nodes = pin::requirements(cluster, volume).into_iter().flat_map(|it| &it.values);
        Self {
            nodes: nodes.cloned().sorted().dedup().collect(),
            zones: zones.into_iter().sorted().dedup().collect(),
            affinity: Some(demands.to_string()),
        }
    }

    /// The narrowest of its parts, as one word.
    pub fn word(&self) -> String {
        match (&self.nodes[..], &self.zones[..], &self.affinity) {
            ([_, ..], ..) => self.nodes.iter().join(","),
            (_, [_, ..], _) => self.zones.iter().join(","),
            (.., Some(affinity)) => affinity.replace(", ", ",").replace(' ', "_"),
            (.., None) => "anywhere".to_owned(),
        }
    }
}
