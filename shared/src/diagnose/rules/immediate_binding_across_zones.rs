use super::prelude::*;
use crate::model::provisioner;

pub(super) const RULE: Rule = Rule {
    name: "immediate-binding-across-zones",
    level: Level::Warning,
    summary: "An Immediate class makes volumes in one of several places before any pod is considered.",
    harm: "The provisioner picks a zone without knowing the pod's affinity, its other volumes or \
        where there is room. The pod must then follow its volume, and often cannot. A class that \
        the platform ships and nothing uses is only reported as info.",
    remedy: "Disruptive: the binding mode cannot be patched, so the class is deleted and created \
        again as WaitForFirstConsumer. Volumes that exist stay where they are.",
    messages: AFFINITY_CONFLICT,
    needs: &[Kind::Node, Kind::CSINode],
    scan: Some(|cx| cx.of_classes(finding)),
    ..Rule::BLANK
};

fn finding<'a>(cx: &Context<'a>, class: &'a Class) -> Option<Finding> {
    let cluster = cx.cluster;
    let (keys, nodes) = provisioner::chance(cluster, class)?;
    let patch = json!({"volumeBindingMode": "WaitForFirstConsumer"});
    let what = format!("recreate {} as WaitForFirstConsumer", class.reference());
    let step = Step::new(class, Action::Recreate(patch), what);
    let plan = Plan::from(step)
        .caveat("Existing volumes do not move: a pod that one of them strands stays stranded.");
    let fix = Fix::disruptive(
        "recreate the class as WaitForFirstConsumer; existing volumes do not move",
        plan,
    );

    let evidence = format!(
        "volumeBindingMode is Immediate, and its nodes span {}",
        cluster.labels_found(&keys, &nodes)
    );
    let message =
        "Its volumes are placed before their pods are, and may land where those cannot run.";
    let finding = Finding::new(class, message, Data::new_volumes_only(), fix).because([evidence]);
    let used = class.is_default()
        || cluster.objects.claims.iter().any(|claim| claim.class_name() == Some(class.name()));
    Some(if class.metadata.is_add_on() && !used { finding.into_info() } else { finding })
}
