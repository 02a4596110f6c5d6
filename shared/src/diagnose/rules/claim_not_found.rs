use super::prelude::*;
use crate::diagnose::evidence::quota;

pub(super) const RULE: Rule = Rule {
    name: "claim-not-found",
    level: Level::Error,
    summary: "A pod names a claim that does not exist, is being deleted, or is not its own.",
    harm: "The scheduler refuses the pod outright. A claim must be in the pod's namespace. One that \
        is being deleted admits no new pod, and an ephemeral volume's claim must have been made for \
        that very pod.",
    remedy: "Manual: correct the name in the pod's template, or create the claim.",
    messages: &[
        "persistentvolumeclaim \"NAME\" not found",
        "persistentvolumeclaim \"NAME\" is being deleted",
        "waiting for ephemeral volume controller to create the persistentvolumeclaim",
        "was not created for pod NAME (pod is not owner)",
    ],
    diagnosis: Some(Diagnosis::Mount(Stage::Claim, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    match mount.binding {
        Binding::Missing => Some(missing(cx, mount, mount.claim_ref()?)),
        Binding::Terminating { claim } => Some(terminating(cx, claim)),
        Binding::Foreign { claim } => {
            let message = format!(
                "It exists, but was not made for pod/{}, whose ephemeral volume needs the name.",
                case.pod.name()
            );
            let fix = Fix::look_at(
                "rename the pod's volume, or remove the claim if it is left over",
                claim,
            );
            let data = Data::safe("the claim may hold another workload's data");
            Some(Finding::new(claim, message, data, fix))
        }
        _ => None,
    }
}

fn missing<'a>(cx: &Context<'a>, mount: &Mount<'a>, claim: Ref) -> Finding {
    let list = Command::kubectl("get pvc -n").args([&claim.namespace]);
    if mount.source.ephemeral.is_some() {
        let fix = Fix::look_at("see what refuses the claim, such as a quota", mount.pod);
        let message = "The ephemeral volume controller has not created it.";
        return Finding::new(claim, message, Data::no_volume_yet(), fix);
    }
    let claims = &cx.cluster.objects.claims;
    let others = claims.in_namespace(&claim.namespace).map(Resource::name);
    let hint = match near_miss::name(claims, &claim.namespace, &claim.name) {
        Some(near) => format!("did you mean {near}?"),
        None => format!("the claims in {}: {}", claim.namespace, words::some_of(others)),
    };
    let earlier = cx.model.volumes_naming(&claim.namespace, &claim.name);
    let data = match earlier.iter().find(|volume| volume.is_released()) {
        Some(volume) if volume.deletes_its_disk() => {
            Data::at_risk(format!("{} held its data, and is due for deletion", volume.reference()))
        }
        Some(volume) => Data::safe(format!(
            "{} still holds the data of an earlier claim of this name",
            volume.reference()
        )),
        None => Data::no_volume_yet(),
    };
    let message = format!("No claim {} exists in namespace {}.", claim.name, claim.namespace);
    let excess = quota::used_up(cx.cluster, &claim.namespace);
    let summary = "correct the claim's name in the pod, or create the claim";
    let kept =
        earlier.iter().filter(|it| it.is_released() && !it.deletes_its_disk()).exactly_one().ok();
    let fix = match &excess {
        None if let Some(volume) = kept => {
            let back = Command::voltopo("move").on(&claim).args(["--to-volume", volume.name()]);
            Fix::manual("make the claim again on the volume that it had", [back])
        }
        Some(excess) => {
            let summary = format!(
                "{summary}; quota {} would refuse it, so raise that first",
                excess.quota.name()
            );
            Fix::manual(summary, [list, commands::describe(excess.quota)])
        }
        None => Fix::manual(summary, [list]),
    };
    let full = excess.map(|it| format!("{} has no {} left", it.quota.short(), it.resource));
    Finding::new(claim.clone(), message, data, fix).because([hint]).because(full)
}

fn terminating<'a>(cx: &Context<'a>, claim: &'a Claim) -> Finding {
    let cluster = cx.cluster;
    let volume = cluster.volume(&claim.spec.volume_name);
    let hold = holds::of_claim(cluster, claim);
    let data = holds::data_behind(cluster, claim);
    let by_hand = hold.fix.steps().map(|step| step.by_hand().commented()).collect_vec();
    let steps = volume
        .into_iter()
        .flat_map(commands::retain)
        .chain(by_hand)
        .chain(hold.fix.commands.clone());
    let fix = Fix::manual(
        "a deletion cannot be cancelled: keep the disk, let the claim go, and make it again",
        steps,
    );
    let fix = volume.filter(|_| claim.is_bound()).map_or(fix.clone(), |volume| Fix {
        commands: commands::retain(volume),
        ..holds::undelete(claim, volume)
    });
    Finding::new(claim, "It is being deleted, so no new pod may use it.", data, fix)
        .because([hold.obstacle])
        .not_before(claim.metadata.deletion_timestamp)
}
