use super::prelude::*;
use crate::diagnose::evidence::failure::Failure;
use crate::drivers::errors;
use crate::objects::Condition;

pub(super) const RULE: Rule = Rule {
    name: "modify-failed",
    level: Level::Error,
    summary: "A bound claim names a VolumeAttributesClass that its volume has not been given.",
    harm: "The claim's spec shows the new class while the disk keeps its old speed or type. Where \
        nothing shows how long it has waited, this is a warning.",
    remedy: "Manual: create the class, get the resizer running, or name a class that the backend takes.",
    messages: &["VolumeModifyFailed", "ModifyVolumeError"],
    scan: Some(|cx| cx.cluster.objects.claims.iter().filter_map(|it| finding(cx, it)).collect()),
    is_observed: true,
    ..Rule::BLANK
};

/// The minutes that a backend may take.
const PATIENCE: i64 = 60;

fn finding<'a>(cx: &Context<'a>, claim: &'a Claim) -> Option<Finding> {
    let (cluster, wanted) = (cx.cluster, claim.spec.volume_attributes_class_name.non_empty()?);
    let (duty, current) = (
        Duty::of_claim(cluster, Operation::Modify, claim),
        &claim.status.current_volume_attributes_class_name,
    );
    let is_given = duty.volume.is_some_and(|it| it.spec.volume_attributes_class_name == *wanted);
    if current == wanted || is_given || !claim.is_bound() || claim.metadata.is_terminating() {
        return None;
    }
    let events = cluster.events_of(claim).filter(|it| failure::is_recent(cluster, it));
    let told = failure::in_events(duty.step, duty.driver, events, &[Event::MODIFY_FAILED]);
    let status = claim.status.modify_volume_status.as_ref().map_or("", |it| &it.status);
    let is_refusal = |it: &&Condition| {
        errors::code_of(&it.message).is_some() || status == "Infeasible" && !it.message.is_empty()
    };
    let error = claim
        .condition("ModifyVolumeError")
        .or(claim.condition("ModifyingVolume").filter(is_refusal));
    let stated = error.map(|it| Failure::new(duty.step, duty.driver, &it.message));
    let failure = failure::better(stated, || told.map(|(failure, _)| failure));
    let began = error.or(claim.condition("ModifyingVolume")).and_then(|it| it.last_transition_time);
    let since = told.and_then(|(_, first)| first).or(began);

    let class = Ref::cluster_scoped(Kind::VolumeAttributesClass, wanted);
    let is_in_tree = duty.volume.is_some_and(|it| it.spec.csi.is_none());
    let outage = duty.outage_behind(failure);
    let look = [commands::describe(claim)].into_iter().chain(duty.look());
    let (mut is_sure, mut evidence) = (true, None);
    let (cause, fix) = match (outage, failure) {
        (outage, _) if is_in_tree => {
            evidence = outage.map(|it| format!("nothing can be resized meanwhile: {}", it.state));
            let summary = "an in-tree volume cannot be modified, even once migrated: make it again as a CSI \
                volume. If the resizer crashes on it, upgrade that sidecar";
            ("its volume is not a CSI volume".to_owned(), Fix::manual(summary, look))
        }
        _ if failure::is_missing(cluster, claim, &class) => (
            "that class does not exist".to_owned(),
            Fix::look_at(format!("create it with driverName {}", duty.who()), claim),
        ),
        (Some(outage), _) => (outage.state, outage.fix),
        (_, Some(failure))
            if status == "Infeasible" || !failure.is_vague() && !failure.is_progress() =>
        {
            (failure.says(), Fix::manual(failure.remedy(), look))
        }
        _ if status == "Infeasible" => (
            "the driver has refused it".to_owned(),
            Fix::manual("name a class whose parameters the backend takes", look),
        ),
        _ if cx.is_within(PATIENCE, since) => return None,
        _ => {
            is_sure = since.is_some();
            let summary = "check that the resizer runs with the VolumeAttributesClass feature, and read its log";
            (
                format!("{} has not applied it{}", duty.who(), cx.lasting(since)),
                Fix::manual(summary, look),
            )
        }
    };
    let has = current.non_empty().map_or("none", Text::as_str);
    let message = format!("It asks for VolumeAttributesClass {wanted} and has {has}: {cause}.");
    let finding = Finding::new(claim, message, Data::intact(), fix)
        .because(evidence)
        .because(failure.map(|it| it.quote()))
        .affecting(cx.claim_and_pods(claim))
        .not_before(since);
    let finding = duty.stalls(finding, failure);
    Some(if is_sure { finding } else { finding.into_warning() })
}
