//! Why a node does not let go of a volume that no pod uses there.

use super::commands;
use super::duty::{Duty, Outage};
use crate::diagnose::evidence::failure;
use crate::diagnose::finding::{Data, Effect, Finding, Fix};
use crate::drivers::errors::{Cause, Operation};
use crate::model::cluster::Cluster;
use crate::objects::{Attachment, Command, Ref, Resource};

/// A finding that opens with `lead`. The attachment is deleted only once the kubelet has unmounted
/// the volume, so that tells whose step it is.
pub fn stalled<'a>(
    cluster: &'a Cluster<'a>,
    attachment: &'a Attachment,
    object: Ref,
    lead: &str,
    data: Data,
) -> Finding {
    let (node, failure) = (&attachment.spec.node_name, failure::of_detaching(attachment));
    let is_unmounted = attachment.metadata.is_terminating() || failure.is_some();
    let step = if is_unmounted { Operation::Detach } else { Operation::Unmount };
    let duty = Duty::of_attachment(cluster, step, attachment);
    let look = [commands::describe(attachment)].into_iter().chain(duty.look());
    let (cause, fix) = match (failure, duty.outage_behind(failure)) {
        (_, Some(Outage { state, mut fix, .. })) => {
            let last = fix.plan.as_mut().and_then(|plan| plan.steps.last_mut());
            last.into_iter()
                .for_each(|step| step.assumes.push(Effect::Gone(attachment.reference())));
            (format!("Nothing {} it: {state}.", duty.verb()), fix)
        }
        (Some(failure), _) => {
            (format!("Detaching fails: {}.", failure.says()), Fix::manual(failure.remedy(), look))
        }
        _ if is_unmounted => {
            let summary =
                "read the attacher's log; if it is silent about this volume, restart its pod";
            (
                format!("{} was asked to detach it, and has not answered.", duty.who()),
                duty.or_restart(attachment.metadata.deletion_timestamp, Fix::manual(summary, look)),
            )
        }
        _ => {
            let kubelet =
                Command::comment(format!("on {node}: journalctl -u kubelet | grep -i unmount"));
            let summary = "read the logs of the node plugin and the kubelet there";
            (
                "No detach was asked for, so the kubelet there has not unmounted it.".to_owned(),
                Fix::manual(summary, look.chain([kubelet])),
            )
        }
    };
    let data = match failure.map(|it| it.cause()) {
        Some(Cause::Gone) => Data::at_risk("see at the provider whether the disk still exists"),
        _ => data,
    };
    let finding = Finding::new(object, format!("{lead} {cause}"), data, fix)
        .because(failure.map(|it| it.quote()))
        .because(duty.disk())
        .not_before(attachment.metadata.deletion_timestamp);
    duty.stalls(finding, failure)
}
