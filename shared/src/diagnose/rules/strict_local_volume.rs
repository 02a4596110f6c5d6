use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "strict-local-volume",
    level: Level::ErrorOrWarning,
    summary: "A strict-local Longhorn volume is on a node that its pod does not have, or cannot get.",
    harm: "Such a volume has one replica, and attaches only on the node that holds it. It has no \
        affinity, so the scheduler sends its pod to any node, where it stays in ContainerCreating.",
    remedy: "Manual: bring the pod back to that node, or have Longhorn copy the volume elsewhere.",
    messages: &["moving a strict-local volume to another node is not supported"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, volume) = (cx.cluster, mount.volume()?);
    let (home, others) = (cluster.strict_home(volume)?, case.usable_but_for(&[Check::Exclusive]));
    let there = cluster.nodes_named([home]);
    if others.is_empty() || others.intersects(&there) {
        return None;
    }
    let (data, fix) = if there.is_empty() {
        let data = Data::at_risk(format!("its only replica is on {home}, which is gone"));
        let summary = format!("bring {home} back with its disk, or restore a backup in Longhorn");
        (data, Fix::manual(summary, [Command::kubectl("get backups.longhorn.io -A")]))
    } else {
        let summary = format!(
            "let the pod run on {home} and keep it there with a nodeSelector, or set another \
             dataLocality in Longhorn while the volume is detached"
        );
        (
            Data::intact_on(home),
            Fix::manual(summary, there.first().map(|it| commands::describe(cluster.node(it)))),
        )
    };
    let pod = match case.is_starting() {
        true => format!("Its pod was sent to {}.", case.pod.spec.node_name),
        false => "Its pod cannot be scheduled there.".to_owned(),
    };
    let message =
        format!("It is a strict-local Longhorn volume, which attaches only on {home}. {pod}");
    let obstacles = if case.is_starting() { Vec::new() } else { cx.obstacles(case, &there) };
    Some(Finding::new(volume, message, data, fix).because(obstacles))
}
