//! What a new node must offer.

use std::borrow::Cow;

use crate::model::cluster::{Driver, NodeSet};
use crate::model::pin;
use crate::model::placement::{Binding, Check, Constraint, Model, Mount, Placement, Source};
use crate::objects::{NodeSelector, Pod, Requirement, Resources};
use crate::{Text, keys};

/// What a volume asks of a new node, alone or with its pod.
#[derive(Default)]
pub struct Demand<'a> {
    /// Each must match. Those of volumes come first.
    pub selectors: Vec<NodeSelector>,
    pub pod: Option<&'a Pod>,
    pub requests: Cow<'a, Resources>,
    pub drivers: Vec<&'a Driver<'a>>,
}

impl<'a> Demand<'a> {
    pub fn of_place(place: NodeSelector) -> Self {
        Self { selectors: vec![place], ..Self::default() }
    }

    /// None if no new node would help the pod, whatever it were like.
    pub fn of_pod(model: &Model<'a>, placement: &Placement<'a>) -> Option<Self> {
        let cluster = model.cluster;
        let mut selectors = Vec::new();
        for mount in &placement.mounts {
            selectors.extend(of_mount(model, mount)?);
        }
        selectors.extend(selectors_of(placement.pod));
        for constraint in &placement.constraints {
            let requirements = of_peers(model, placement, constraint)?.into_iter();
            selectors.extend(requirements.map(|it| NodeSelector::all_of(vec![it])));
        }
        let drivers = placement.mounts.iter().filter_map(|mount| mount.driver(cluster)).collect();
        let requests = model.requests_of(placement.id);
        Some(Self { selectors, pod: Some(placement.pod), requests, drivers })
    }

    pub fn outside(mut self, zones: &[Text]) -> Self {
        let elsewhere =
            (!zones.is_empty()).then(|| Requirement::none_of(keys::ZONE, zones.to_vec()));
        self.selectors.extend(elsewhere.map(|it| NodeSelector::all_of(vec![it])));
        self
    }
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
        Source::Spread(spread) => avoided(&spread.topology_key, &placement.candidates - allows),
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
