//! A fix and its aftermath, played out in memory.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Action, ProvedFix, Step, change};
use crate::model::cluster::{Cluster, NodeId};
use crate::model::placement::{Check, Model};
use crate::objects::{Claim, Class, Kind, NodeSelector, Ref, Requirement, Resource, Volume};
use crate::{Snapshot, keys};

/// The cluster after a fix, once its controllers, scheduler and kubelets have done their part.
pub fn simulate(snapshot: &Snapshot, proposal: &ProvedFix) -> Result<Snapshot, String> {
    let steps: Vec<Step> = proposal.changes.iter().map(|change| change.step.clone()).collect();
    let mut after = snapshot.clone();
    change::write(&mut after, &steps)?;
    change::assume(&mut after, &steps)?;
    let evicted = steps.iter().filter(|it| it.action == Action::RestartPod).map(|it| &it.object);
    let is_waiting = |it: &&Ref| {
        after
            .objects
            .pods
            .get(&it.namespace, &it.name)
            .is_some_and(|it| it.spec.node_name.is_empty())
    };
    let evicted = evicted.filter(is_waiting).collect_vec();
    for pod in proposal.expectation.pods.iter().chain(evicted).unique() {
        for (object, patch) in start(&after, pod).unwrap_or_default() {
            change::merge(&mut after, &object, &patch)?;
        }
    }
    Ok(after)
}

/// The patches that run a pod on its first usable node.
fn start(snapshot: &Snapshot, pod: &Ref) -> Option<Vec<(Ref, Value)>> {
    let cluster = Cluster::new(snapshot);
    let mut model = Model::new(&cluster);
    let id = cluster.pod_id(&pod.namespace, &pod.name)?;
    let placement = model.assess(id);
    let node = placement.allowed_by(|source| source.check() != Some(Check::Claim)).first()?;
    model.assign(id, node);

    let unbound = placement.mounts.iter().filter_map(|mount| mount.binding.awaiting_class());
    let mut existing = model.taken_by(id).to_vec();
    let bindings = unbound.flat_map(|(claim, class)| {
        let taken = existing.iter().position(|volume| volume.class_name() == class.name());
        bind(&cluster, claim, class, taken.map(|index| existing.remove(index)), node)
    });
    let status = json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]});
    let running = json!({"spec": {"nodeName": cluster.node(node).name()}, "status": status});
    Some(bindings.chain([(pod.clone(), running)]).collect())
}

/// Binds a claim to an existing volume, or to a new one at the node's place.
fn bind(
    cluster: &Cluster<'_>,
    claim: &Claim,
    class: &Class,
    existing: Option<&Volume>,
    node: NodeId,
) -> [(Ref, Value); 2] {
    let made = || format!("pvc-{}-{}", claim.namespace(), claim.name()).into();
    let name = existing.map_or_else(made, |volume| volume.name().clone());
    let mut spec = match existing {
        Some(_) => json!({}),
        None => {
            let driver = cluster.driver_of_class(class);
            let keys = driver.iter().flat_map(|driver| driver.place_keys());
            let label =
                |key| Some(Requirement::one_of(key, [cluster.node(node).label(key)?.clone()]));
            let place = keys.map(|key| key.as_str()).filter_map(label).collect_vec();
            json!({
                "accessModes": claim.spec.access_modes,
                "capacity": claim.spec.resources.requests,
                "csi": driver.map(|driver| json!({"driver": driver.name, "volumeHandle": name})),
                "nodeAffinity": (!place.is_empty()).then(|| json!({"required": NodeSelector::all_of(place)})),
                "persistentVolumeReclaimPolicy": class.reclaim_policy,
                "storageClassName": class.name(),
            })
        }
    };
    spec["claimRef"] =
        json!({"namespace": claim.namespace(), "name": claim.name(), "uid": claim.metadata.uid});
    let status = json!({"phase": "Bound"});
    let metadata = json!({"annotations": {keys::BIND_COMPLETED: "yes"}});
    [
        (
            Ref::cluster_scoped(Kind::PersistentVolume, &name),
            json!({"spec": spec, "status": status}),
        ),
        (
            claim.reference(),
            json!({"metadata": metadata, "spec": {"volumeName": name}, "status": status}),
        ),
    ]
}
