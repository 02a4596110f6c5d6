//! What a new node must offer.

use itertools::Itertools;

use super::doubt::Doubt;
use super::sizing::Amounts;
use crate::model::cluster::{Driver, NodeSet};
use crate::model::pin;
use crate::model::placement::{Binding, Check, Constraint, Model, Mount, Placement, Source};
use crate::objects::{NodeSelector, Operator, Pod, Requirement, Resource};
use crate::{Text, keys};

/// What a volume asks of a new node, alone or with its pod.
#[derive(Clone, Default)]
pub struct Demand<'a> {
    /// Each must match. Those of volumes come first.
    pub selectors: Vec<NodeSelector>,
    pub pod: Option<&'a Pod>,
    pub(super) requests: Amounts,
    pub(super) drivers: Vec<&'a Driver<'a>>,
    pub(super) doubts: Vec<Doubt>,
    /// Why Karpenter would launch nothing for the pod, even from a pool that suits it.
    pub(super) refusal: Option<String>,
}

impl<'a> Demand<'a> {
    pub fn of_place(place: NodeSelector) -> Self {
        Self { selectors: vec![place], ..Self::default() }
    }

    /// What a pod asks for, wherever its volumes and peers are.
    pub fn of_pod_alone(model: &Model<'a>, placement: &Placement<'a>) -> Self {
        let pod = placement.pod;
        let devices = (!pod.spec.resource_claims.is_empty()).then_some(Doubt::Devices);
        Self {
            selectors: selectors_of(pod).collect(),
            pod: Some(pod),
            requests: model.requests_of(placement.id).cloned().collect(),
            drivers: Vec::new(),
            doubts: devices.into_iter().collect(),
            refusal: names_a_node(pod).then(|| {
                "is not asked, since Karpenter passes over a pod whose affinity names a node"
                    .to_owned()
            }),
        }
    }

    /// None if no new node would help the pod, whatever it were like.
    pub fn of_pod(model: &Model<'a>, placement: &Placement<'a>) -> Option<Self> {
        let cluster = model.cluster;
        let mut demand = Self::of_pod_alone(model, placement);
        let places: Option<Vec<_>> =
            placement.mounts.iter().map(|it| of_mount(model, it)).collect();
        demand.selectors.splice(..0, places?.into_iter().flatten());
        demand.drivers = placement.mounts.iter().filter_map(|it| it.driver(cluster)).collect();
        for constraint in &placement.constraints {
            let requirements = of_peers(model, placement, constraint)?.into_iter();
            demand.selectors.extend(requirements.map(|it| NodeSelector::all_of(vec![it])));
            if let Source::Spread(spread) = constraint.source {
                demand.doubts.extend(Doubt::of_spread(model, placement, spread));
            }
        }
        demand.allow_for_labels(model, placement);
        Some(demand)
    }

    /// The scheduler holds a pod to its volume's zone label. Karpenter knows only of an affinity.
    fn allow_for_labels(&mut self, model: &Model<'a>, placement: &Placement<'a>) {
        let volumes = placement.mounts.iter().filter_map(Mount::volume);
        let Some(volume) = volumes
            .into_iter()
            .find(|it| it.affinity().is_none() && it.zone_labels().next().is_some())
        else {
            return;
        };
        let labels = volume.zone_labels().filter(|it| it.key.ends_with("/zone"));
        self.doubts.extend(labels.map(Doubt::Label));
        let is_read = |source: &Source<'_>| {
            !matches!(source.check(), Some(Check::ZoneLabels | Check::Affinity))
        };
        if let Some(node) = placement.allowed_by(is_read).first() {
            self.refusal = Some(format!(
                "is not asked: Karpenter does not read the zone label of {}, and expects the pod on {}",
                volume.reference(),
                model.cluster.node(node).name()
            ));
        }
    }

    pub fn within(self, zone: &Text) -> Self {
        self.labelled(keys::ZONE, zone)
    }

    pub fn labelled(mut self, key: &str, value: &Text) -> Self {
        self.selectors.push(NodeSelector::all_of(vec![Requirement::one_of(key, [value.clone()])]));
        self
    }

    pub fn outside(mut self, zones: &[Text]) -> Self {
        let elsewhere =
            (!zones.is_empty()).then(|| Requirement::none_of(keys::ZONE, zones.to_vec()));
        self.selectors.extend(elsewhere.map(|it| NodeSelector::all_of(vec![it])));
        self
    }

    /// The labels and requests of one node for this and, but for its requests, another. None if
    /// their pods may need a node each.
    pub(super) fn shared_with(&self, other: &Self) -> Option<Self> {
        let keeps_apart = |pod: &Pod| {
            let terms = pod.spec.anti_affinity_terms().iter().map(|it| &it.topology_key);
            let spreads = pod.spec.required_spreads().map(|it| &it.topology_key);
            terms.chain(spreads).any(|key| key == keys::HOSTNAME)
                || pod.spec.containers.iter().any(|it| !it.ports.is_empty())
        };
        let selectors = self.selectors.iter().chain(&other.selectors).unique().cloned().collect();
        let shared = Self { selectors, requests: self.requests.clone(), ..other.clone() };
        (!self.pod.into_iter().chain(other.pod).any(keeps_apart)).then_some(shared)
    }
}

fn names_a_node(pod: &Pod) -> bool {
    let terms =
        pod.spec.required_node_affinity().into_iter().flat_map(|it| &it.node_selector_terms);
    terms.into_iter().any(|term| {
        !term.match_fields.is_empty()
            || term.match_expressions.iter().any(|it| it.key == keys::HOSTNAME)
    })
}

/// What a pod's own spec asks of a node's labels.
pub fn selectors_of(pod: &Pod) -> impl Iterator<Item = NodeSelector> {
    let labels = pod.spec.node_selector.iter();
    let labels = labels.map(|(key, value)| Requirement::one_of(key, [value.clone()]));
    let labels = labels.map(|it| NodeSelector::all_of(vec![it]));
    labels.chain(pod.spec.required_node_affinity().cloned())
}

/// Where a volume is or can be made, if that is not everywhere. None if a new node cannot have it.
fn of_mount(model: &Model<'_>, mount: &Mount<'_>) -> Option<Option<NodeSelector>> {
    let cluster = model.cluster;
    match mount.binding {
        Binding::Inline | Binding::Unknown { claim: None } => Some(None),
        Binding::Bound { volume, .. } => {
            let is_pinned = !pin::requirements(cluster, volume).is_empty()
                || cluster.strict_home(volume).is_some();
            (!is_pinned).then(|| cluster.demands(volume))
        }
        Binding::Delayed { class, selected: None, .. } if class.provisions() => {
            Some(class.topology())
        }
        _ => None,
    }
}

/// What other pods leave of the zones. None if they tie the pod to a node that exists.
fn of_peers(
    model: &Model<'_>,
    placement: &Placement<'_>,
    Constraint { source, allows }: &Constraint<'_>,
) -> Option<Vec<Requirement>> {
    let cluster = model.cluster;
    let values = |key: &str, nodes: &NodeSet| {
        Vec::from_iter(cluster.values(key, nodes).into_iter().cloned())
    };
    let avoided = |key: &Text, nodes: NodeSet| {
        let taken = Some(values(key, &nodes)).filter(|it| key != keys::HOSTNAME && !it.is_empty());
        Some(Vec::from_iter(taken.map(|values| Requirement::none_of(key, values))))
    };
    match source {
        Source::Avoids(key, _) | Source::AvoidedBy(key, _) => {
            avoided(key, cluster.all_nodes() - allows)
        }
        Source::Spread(spread) if spread.topology_key == keys::HOSTNAME => Some(Vec::new()),
        Source::Spread(spread) => {
            let key = spread.topology_key.clone();
            let mut wanted = avoided(&key, &placement.candidates - allows)?;
            wanted.push(Requirement { key, operator: Operator::Exists, values: Vec::new() });
            Some(wanted)
        }
        Source::PodAffinity => {
            let keys = placement.pod.spec.affinity_terms().iter().map(|term| &term.topology_key);
            let beside = |key: &Text| Requirement::one_of(key, values(key, allows));
            keys.map(|key| (key != keys::HOSTNAME && !allows.is_empty()).then(|| beside(key)))
                .collect()
        }
        Source::Mount(_, Check::Exclusive | Check::SinglePod) | Source::Assigned => None,
        _ => Some(Vec::new()),
    }
}
