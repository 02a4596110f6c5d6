//! CloudNativePG, which fills only the volumes that it has asked for, and guards its primary.

use itertools::Itertools;

use crate::objects::{Command, Kind, Pod, Ref, Resource};

const CLUSTER: &str = "cnpg.io/cluster";

pub(super) fn manages(object: &impl Resource) -> bool {
    object.meta().labels.contains(CLUSTER)
}

pub(super) fn is_primary(pod: &Pod) -> bool {
    let labels = &pod.metadata.labels;
    manages(pod) && ["cnpg.io/instanceRole", "role"].iter().any(|key| labels.has(key, "primary"))
}

/// The command that makes another instance the primary.
pub(super) fn promotion(instance: &Pod) -> Command {
    let cluster = instance.metadata.labels.get(CLUSTER).cloned().unwrap_or_default();
    Command::kubectl("cnpg promote").args([&cluster, instance.name(), "-n", instance.namespace()])
}

/// The command after which the operator joins a new instance, in place of one that has this claim.
pub(super) fn replacement(claim: &Ref, pods: &[&Pod]) -> Command {
    let named = |name| Ref::new(Kind::PersistentVolumeClaim, &claim.namespace, &name);
    let claims = pods.iter().flat_map(|pod| pod.claim_names()).map(named);
    let all = [claim.clone()].into_iter().chain(claims).chain(pods.iter().map(|it| it.reference()));
    let names = all.unique().map(|object| object.short());
    Command::kubectl("delete").args(names).args(["-n", &claim.namespace])
}
