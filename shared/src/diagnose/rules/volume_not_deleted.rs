use std::cell::LazyCell;

use rustc_hash::FxHashSet;

use super::prelude::*;
use crate::diagnose::evidence::failure::Failure;
use crate::diagnose::evidence::journal;

pub(super) const RULE: Rule = Rule {
    name: "volume-not-deleted",
    level: Level::Warning,
    summary: "A volume has lost its claim and should be deleted, but its provisioner fails or does not answer.",
    harm: "Its disk keeps its space and its price, and still holds data that were meant to be gone.",
    remedy: "Manual: get the provisioner running, or mend what its error names. Removing the volume \
        by force leaves the disk behind.",
    messages: &["VolumeFailedDelete", "failed to delete volume"],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

/// The minutes for which deleting may fail, as it does until the disk is detached.
const FAILING: i64 = 10;
/// The same without an error. Wiping a disk takes a while.
const SILENT: i64 = 60;

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let due =
        cx.cluster.objects.volumes.iter().filter(|it| it.is_released() && it.deletes_its_disk());
    // A claim that waits for it shows that it is still wanted.
    let wanted: LazyCell<FxHashSet<&Text>, _> =
        LazyCell::new(|| cx.unbound_claims().map(|it| &it.spec.volume_name).collect());
    let is_awaited = |volume: &Volume| {
        let named = volume.claim().and_then(|it| cx.cluster.claim(&it.namespace, &it.name));
        wanted.contains(volume.name())
            || named.is_some_and(|it| it.spec.volume_name == *volume.name())
    };
    due.filter(|it| !journal::is_scaffolding(*it) && !is_awaited(it))
        .filter_map(|volume| finding(cx, volume))
        .collect()
}

fn finding<'a>(cx: &Context<'a>, volume: &'a Volume) -> Option<Finding> {
    let (cluster, duty) = (cx.cluster, Duty::of_volume(cx.cluster, Operation::Delete, volume));
    let told = failure::in_events(
        duty.step,
        duty.driver,
        cluster.events_of(volume),
        &[Event::DELETE_FAILED],
    );
    let stated =
        volume.status.message.non_empty().map(|it| Failure::new(duty.step, duty.driver, it));
    let failure = failure::better(stated, || told.map(|(failure, _)| failure));
    let since = volume.status.last_phase_transition_time.or(told.and_then(|(_, first)| first));
    let outage = duty.outage_behind(failure);
    let patience = if failure.is_some() || outage.is_some() { FAILING } else { SILENT };
    if cx.is_within(patience, since.or(volume.metadata.creation_timestamp)) {
        return None;
    }
    let look = [commands::describe(volume)].into_iter().chain(duty.look());
    let (cause, fix) = match (outage, cluster.attachments_of(volume.name()).first(), failure) {
        _ if let Some(nodes) = pin::gone_nodes(cluster, volume) => (
            format!("it is on {}, which has left the cluster", words::listed(nodes)),
            Fix::manual(
                "if that machine is gone for good, delete the volume and remove its finalizers",
                look,
            ),
        ),
        (Some(outage), ..) => (outage.state, outage.fix),
        (_, Some(attachment), _) => (
            format!("it is still attached to {}", attachment.spec.node_name),
            Fix::look_at("get it unmounted and detached there", *attachment),
        ),
        (.., Some(failure))
            if let Some(helper) =
                failed_helper(&duty, volume).filter(|_| failure.meaning.is_open()) =>
        {
            (
                format!("its helper, {}, fails on {}", helper.reference(), helper.spec.node_name),
                Fix::manual(
                    "read that pod's log; often SELinux or a lack of privileges stops it",
                    [commands::logs(helper)],
                ),
            )
        }
        (.., Some(failure)) => (failure.says(), Fix::manual(failure.remedy(), look)),
        _ if !volume.metadata.annotations.contains(keys::PROVISIONED_BY) => (
            "no provisioner made it, so none deletes it".to_owned(),
            Fix::manual("delete the disk by hand, and then the volume", look),
        ),
        _ => (
            format!("{} has not answered", duty.who()),
            Fix::manual("check that the provisioner is installed and runs, and read its log", look),
        ),
    };
    let message = format!("It has been due for deletion{}, but {cause}.", cx.lasting(since));
    let data = Data::safe(
        "its claim is gone; to keep the data after all, set it to Retain before you mend this",
    );
    let finding = Finding::new(volume, message, data, fix).because(failure.map(|it| it.quote()));
    Some(duty.stalls(finding.because(duty.disk()), failure))
}

/// Provisioners of folders delete them by a pod that is named after the volume.
fn failed_helper<'a>(duty: &Duty<'a>, volume: &Volume) -> Option<&'a Pod> {
    let mut pods = duty.cluster.objects.pods.in_namespace(duty.pod()?.namespace());
    pods.find(|pod| pod.name().ends_with(volume.name().as_str()) && !pod.spec.node_name.is_empty())
}
