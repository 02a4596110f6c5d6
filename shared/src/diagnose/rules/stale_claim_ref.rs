use super::prelude::*;
use crate::model::placement::{Mismatch, mismatches};

pub(super) const RULE: Rule = Rule {
    name: "stale-claim-ref",
    level: Level::ErrorOrWarning,
    summary: "A released volume is still reserved for an earlier claim of the same name.",
    harm: "A volume remembers its claim by UID. A claim that is deleted and made again has a new \
        UID, so the volume stays Released and the claim stays Pending.",
    remedy: "Disruptive: drop the old UID, so that the new claim gets the volume with its old data. \
        That is offered only under policy Retain and with no provisioner's finalizer, since \
        otherwise the disk may be on its way to deletion.",
    messages: &[
        "volume \"NAME\" already bound to a different claim.",
        "pod has unbound immediate PersistentVolumeClaims",
    ],
    diagnosis: Some(Diagnosis::Claim(Stage::Claim, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(
    cx: &Context<'a>,
    binding: Binding<'a>,
    case: Option<&Case<'a>>,
) -> Option<Finding> {
    let has_no_other = |claim| {
        case.is_some_and(|case| !case.with_existing_volume(claim).intersects(&case.otherwise))
    };
    let (claim, class) = match binding {
        Binding::Immediate { claim, class }
            if !statics::is_about_to_bind(cx, claim) || !claim.spec.volume_name.is_empty() =>
        {
            (claim, class)
        }
        Binding::Delayed { claim, class, .. } if has_no_other(claim) => (claim, Some(class)),
        _ => return None,
    };
    // A class that provisions gives the claim a new volume, and the old one is just retained.
    let wanted = |volume: &&Volume| match &claim.spec.volume_name {
        name if !name.is_empty() => name == volume.name(),
        _ => {
            class.is_none_or(|class| !class.provisions())
                && *volume.class_name() == statics::class_name(cx, claim)
                && mismatches(volume, claim).all(|mismatch| mismatch == Mismatch::Reserved)
        }
    };
    let mut naming = cx.model.volumes_naming(claim.namespace(), claim.name()).iter().copied();
    let volume = naming.find(|volume| !volume.is_reserved_for(claim) && wanted(volume))?;

    let old = volume.spec.claim_ref.as_ref().map(|old| &old.uid)?;
    let evidence =
        format!("its claimRef has UID {old}; {} has UID {}", claim.reference(), claim.metadata.uid);
    let message = format!(
        "It is {:?}, and reserved for an earlier claim named {}.",
        volume.phase(),
        claim.name()
    );
    let (data, fix) = if is_kept(volume) {
        let action = Action::PatchForGood(
            json!({"spec": {"claimRef": {"uid": null, "resourceVersion": null}}}),
        );
        let step = Step::new(volume, action, "drop the old claim's UID");
        let plan = Plan::from(step.assuming(bound(claim, volume)))
            .caveat("The new claim gets the earlier claim's data.");
        (
            Data::safe("the earlier claim's data is still on the volume"),
            Fix::disruptive("drop the old UID, so that the claim binds this volume", plan),
        )
    } else {
        let steps = commands::retain(volume).into_iter().chain([commands::describe(volume)]);
        (
            Data::at_risk("the volume is marked for deletion, and its disk may be gone"),
            Fix::manual("retain the volume, and check that its disk still exists", steps),
        )
    };
    Some(Finding::new(volume, message, data, fix).because([evidence]))
}

/// What the volume controller does once the old UID is gone.
fn bound(claim: &Claim, volume: &Volume) -> [Effect; 2] {
    let status = json!({"phase": "Bound"});
    let of_claim = json!({"metadata": {"annotations": {keys::BIND_COMPLETED: "yes"}}, "spec": {"volumeName": volume.name()}, "status": status});
    let of_volume = json!({"spec": {"claimRef": {"uid": claim.metadata.uid}}, "status": status});
    [Effect::Changed(claim.reference(), of_claim), Effect::Changed(volume.reference(), of_volume)]
}

fn is_kept(volume: &Volume) -> bool {
    !volume.deletes_its_disk()
        && !volume.has_deletion_finalizer()
        && !volume.metadata.is_terminating()
}
