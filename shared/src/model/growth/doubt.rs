//! Where Karpenter reads a pod otherwise than the scheduler does.

use itertools::Itertools;

use super::shape::Shape;
use crate::model::cluster::NodeSet;
use crate::model::placement::{Matcher, Model, Placement};
use crate::objects::{Requirement, Resource, SpreadConstraint};
use crate::{Text, keys};

/// What keeps a pool's "could" from being certain.
#[derive(Clone)]
pub enum Doubt {
    /// A volume's zone label, which it does not read.
    Label(Requirement),
    /// The places that are full for a spread constraint once an empty place counts.
    Spread {
        key: Text,
        full: Vec<Text>,
    },
    Devices,
}

impl Doubt {
    /// In words, if it holds for a pool and the shape that the demand leaves of it.
    pub fn about(&self, pool: &Shape, shape: &Shape) -> Option<String> {
        match self {
            Self::Label(label) => {
                let places = pool.values(&label.key);
                let is_bound = places.is_some_and(|it| it.iter().all(|it| label.accepts(Some(it))));
                (!is_bound).then(|| {
                    "may add it in another zone, since Karpenter reads a volume's affinity and not \
                     its zone label"
                        .to_owned()
                })
            }
            Self::Spread { key, full } => {
                let is_full = shape.values(key)?.iter().all(|place| full.contains(place));
                is_full.then(|| {
                    format!(
                        "may refuse for the pod's spread over {key}, in which Karpenter also counts \
                         the places that have no node"
                    )
                })
            }
            Self::Devices => {
                Some("is not known to have the devices that the pod claims".to_owned())
            }
        }
    }

    pub fn of_spread(
        model: &Model<'_>,
        placement: &Placement<'_>,
        spread: &SpreadConstraint,
    ) -> Option<Self> {
        let (cluster, key) = (model.cluster, &spread.topology_key);
        // Replicas that a pool has spread before show which zones it has.
        let has_empty_place = |pool| match Shape::of(cluster, pool).values(key) {
            Some(places) => places.iter().any(|it| cluster.with_label(key, [*it]).is_empty()),
            None => cluster.with_label(keys::NODE_POOL, [pool.name()]).is_empty(),
        };
        if key == keys::HOSTNAME || !cluster.objects.node_pools.iter().any(has_empty_place) {
            return None;
        }
        let matcher = Matcher::of_spread(placement.pod, spread);
        let is_full = |nodes: NodeSet| {
            let pods = nodes.iter().flat_map(|node| model.pods_on(node));
            let mut peers = pods.filter(|id| {
                let pod = cluster.pod(**id);
                **id != placement.id
                    && !pod.metadata.is_terminating()
                    && matcher.matches(cluster, pod)
            });
            peers.nth(spread.max_skew.saturating_sub(1)).is_some()
        };
        let places = cluster.values(key, &placement.joint_reach()).into_iter();
        let full =
            places.filter(|it| is_full(cluster.with_label(key, [*it]))).cloned().collect_vec();
        Some(Self::Spread { key: key.clone(), full })
    }
}
