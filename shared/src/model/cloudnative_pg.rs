//! CloudNativePG, which fills only the volumes that it has asked for, and guards its primary.

use itertools::Itertools;

use crate::objects::{Command, Kind, Pod, Ref, Resource};

/// With its group, since many operators have a `Cluster`.
pub const KIND: &str = "Cluster.postgresql.cnpg.io";
pub(crate) const CLUSTER: &str = "cnpg.io/cluster";

pub(crate) fn manages(object: &impl Resource) -> bool {
    object.meta().labels.contains(CLUSTER)
}

pub(crate) fn is_primary(pod: &Pod) -> bool {
    let labels = &pod.metadata.labels;
    manages(pod) && ["cnpg.io/instanceRole", "role"].iter().any(|key| labels.has(key, "primary"))
}

/// The Cluster that a pod is the primary of.
pub(crate) fn led_by(pod: &Pod) -> Option<Ref> {
    let name = pod.metadata.labels.get(CLUSTER).filter(|_| is_primary(pod))?.clone();
    Some(Ref { kind: KIND.into(), namespace: pod.namespace().clone(), name })
}

/// The command after which the operator joins a new instance, in place of one that has this claim.
pub(crate) fn replacement(claim: &Ref, pods: &[&Pod]) -> Command {
    let named = |name| Ref::new(Kind::PersistentVolumeClaim, &claim.namespace, &name);
    let claims = pods.iter().flat_map(|pod| pod.claim_names()).map(named);
    let all = [claim.clone()].into_iter().chain(claims).chain(pods.iter().map(|it| it.reference()));
    let names = all.unique().map(|object| object.short());
    Command::kubectl("delete").args(names).args(["-n", &claim.namespace])
}
