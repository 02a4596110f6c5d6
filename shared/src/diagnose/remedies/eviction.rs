//! The annotation that lets the autoscaler evict pods with local volumes.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde_json::json;

use super::steps::annotation;
use crate::diagnose::finding::{Action, Effect, Plan, Step};
use crate::keys;
use crate::model::cluster::Cluster;
use crate::objects::{Kind, Pod, Ref, Resource};

pub fn by_owner<'a, T>(
    cluster: &Cluster<'a>,
    pods: impl Iterator<Item = (&'a Pod, T)>,
) -> BTreeMap<Ref, (Vec<&'a Pod>, T)> {
    let mut owners = BTreeMap::new();
    for (pod, detail) in pods {
        owners.entry(cluster.owner_of(pod)).or_insert_with(|| (Vec::new(), detail)).0.push(pod);
    }
    owners
}

/// The value of the annotation that covers every local volume of these pods.
pub fn full_list(pods: &[&Pod]) -> String {
    let local =
        pods.iter().flat_map(|pod| &pod.spec.volumes).filter(|volume| volume.is_local_storage());
    local.map(|volume| &volume.name).unique().join(",")
}

/// Sets the annotation in the template, and on the pods themselves where no rollout follows.
pub fn annotate(cluster: &Cluster<'_>, pods: &[&Pod]) -> Plan {
    let value = full_list(pods);
    let patch = annotation(keys::SAFE_TO_EVICT_VOLUMES, Some(&value));
    let summary =
        |object: &Ref| format!("set safe-to-evict-local-volumes to {value:?} in {object}");
    let on_pods = pods
        .iter()
        .map(|pod| Step::new(*pod, Action::Patch(patch.clone()), summary(&pod.reference())));
    let lost =
        "The autoscaler may then evict these pods, and what they keep in those volumes is lost.";

    // A Job's template cannot be changed.
    let Some(workload) =
        pods.first().and_then(|pod| cluster.workload_of(pod)).filter(|it| it.kind != Kind::Job)
    else {
        return on_pods.collect::<Plan>().caveat(lost);
    };
    let action = Action::Patch(json!({"spec": {"template": patch}}));
    let template = Step::new(workload, action, summary(&workload.reference()));
    if matches!(workload.kind, Kind::Deployment | Kind::StatefulSet)
        && pods.iter().all(|pod| workload.rolls_out_to(pod))
    {
        let replaced = pods.iter().map(|pod| Effect::Changed(pod.reference(), patch.clone()));
        Plan::from(template.assuming(replaced))
            .caveat("The workload's pods are replaced in a rollout.")
            .caveat(lost)
    } else {
        [template].into_iter().chain(on_pods).collect::<Plan>().caveat(lost)
    }
}
