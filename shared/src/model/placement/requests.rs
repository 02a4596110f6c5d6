//! What a pod asks of a node, as component-helpers' `PodRequests` adds it up.

use std::borrow::Cow;
use std::collections::BTreeMap;

use crate::model::cluster::Cluster;
use crate::objects::{Container, Node, Pod, PodSpec, Quantity, Resources};
use crate::{Text, Version};

type Sums<'a> = BTreeMap<&'a Text, Quantity>;

/// What a pod asks of a node, or its replacement would. A resize does not change its template.
pub(crate) fn requests<'a>(cluster: &Cluster<'a>, pod: &'a Pod) -> Cow<'a, Resources> {
    let before_resize = |container: &Container| {
        let held = pod.held_by(container)?;
        let mut originals =
            cluster.template_of(pod).into_iter().flat_map(|it| &*it.spec.containers);
        let original = originals.find(|it| it.name == container.name);
        original.map(|it| &it.resources.requests).or(pod.has_infeasible_resize().then_some(held))
    };
    total(&pod.spec, cluster.version, before_resize, None)
}

/// What a pod takes of the node that it has. From 1.33 that allows for a resize under way.
pub(super) fn holdings(pod: &Pod, version: Version) -> Cow<'_, Resources> {
    let held = |it: &Container| pod.held_by(it).filter(|_| version >= Version::minor(33));
    let as_a_whole = pod.status.resources.as_ref().filter(|_| version >= Version::minor(36));
    total(&pod.spec, version, held, as_a_whole.map(|it| &it.requests))
}

/// `instead` and `as_a_whole` override what the spec says of a container and of the pod.
fn total<'a>(
    spec: &'a PodSpec,
    version: Version,
    instead: impl Fn(&Container) -> Option<&'a Resources>,
    as_a_whole: Option<&Resources>,
) -> Cow<'a, Resources> {
    let of = |container: &'a Container| instead(container).unwrap_or(&container.resources.requests);
    let pod_level = &spec.resources.requests;
    if let [only] = spec.containers.as_slice()
        && spec.init_containers.is_empty()
        && spec.overhead.is_empty()
        && pod_level.is_empty()
    {
        return Cow::Borrowed(of(only));
    }

    let (mut total, mut sidecars, mut init_peak) = (Sums::new(), Sums::new(), Sums::new());
    spec.containers.iter().for_each(|container| add(&mut total, of(container)));
    for init in &spec.init_containers {
        let mut running = sidecars.clone();
        add(&mut running, of(init));
        raise(&mut init_peak, &running);
        if init.is_sidecar() && version >= Version::minor(29) {
            add(&mut total, of(init));
            sidecars = running;
        }
    }
    raise(&mut total, &init_peak);
    if version >= Version::minor(34) {
        let amount = |name| as_a_whole.unwrap_or(pod_level).get(name).copied().unwrap_or_default();
        total.extend(pod_level.iter().map(|(name, _)| (name, amount(name))));
    }
    add(&mut total, &spec.overhead);
    Cow::Owned(total.into_iter().map(|(name, amount)| (name.clone(), amount)).collect())
}

/// An amount as the scheduler counts it: CPU in thousandths, all else in whole units.
pub(super) fn counted(name: &str, amount: Quantity) -> Quantity {
    if name == "cpu" { amount } else { amount.round_up() }
}

fn add<'a>(sums: &mut Sums<'a>, more: &'a Resources) {
    for (name, amount) in more.iter() {
        let sum = sums.entry(name).or_default();
        *sum = *sum + *amount;
    }
}

fn raise<'a>(sums: &mut Sums<'a>, floor: &Sums<'a>) {
    for (name, amount) in floor {
        let sum = sums.entry(name).or_default();
        *sum = (*sum).max(*amount);
    }
}

/// Whether something other than a node must supply an extended resource to a pod: a DRA driver,
/// or a scheduler extender. A waiting pod shows that only if no node lists it.
pub(super) fn is_unlisted(cluster: &Cluster<'_>, pod: &Pod, resource: &str) -> bool {
    let lacks = |node: &Node| {
        let allocatable = &node.status.allocatable;
        !allocatable.is_empty() && allocatable.get(resource).is_none_or(|it| *it == Quantity::ZERO)
    };
    resource.contains('/')
        && match cluster.node_id(&pod.spec.node_name) {
            Some(node) => lacks(cluster.node(node)),
            None => cluster.objects.nodes.iter().all(lacks),
        }
}
