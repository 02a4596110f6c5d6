use super::prelude::*;
use crate::objects::{MountState, PodPhase, ReportStatus, VolumeMode};

pub(super) const RULE: Rule = Rule {
    name: "volume-not-mounted",
    level: Level::Error,
    summary: "A running pod's CSI volume is a plain folder, so the pod writes to the node's own disk.",
    harm: "A plugin without mount propagation, or with the wrong kubelet folder, mounts the volume \
        where only it can see, and reports success. The pod seems to work, and all that it writes is \
        deleted with the pod.",
    remedy: "Manual: copy the data out of the pod first. Then give the plugin the kubelet's real \
        folder with Bidirectional propagation, and only then restart the pod.",
    needs: &[Kind::Node],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let suspect = cluster.reports().filter(|(_, report)| {
        report.mounts.iter().any(|mount| mount.state == MountState::NotMounted)
    });
    let pods = suspect.flat_map(|(node, report)| {
        cx.model.pods_on(node).iter().map(move |pod| (cluster.pod(*pod), report))
    });
    let running = pods
        .filter(|(pod, _)| pod.status.phase == PodPhase::Running && !pod.metadata.is_terminating());
    running
        .flat_map(|(pod, report)| {
            Mount::all(cluster, pod).filter_map(move |mount| finding(pod, &mount, report))
        })
        .collect()
}

fn finding(pod: &Pod, mount: &Mount<'_>, report: &ReportStatus) -> Option<Finding> {
    let volume =
        mount.volume().filter(|volume| volume.spec.volume_mode == VolumeMode::Filesystem)?;
    let seen = report
        .mount(&pod.metadata.uid, volume.name())
        .filter(|seen| seen.state == MountState::NotMounted)?;
    let folder = format!(
        "{}/pods/{}/volumes/kubernetes.io~csi/{}/mount",
        report.kubelet.dir,
        pod.metadata.uid,
        volume.name()
    );
    let steps = [
        comment("do not delete or restart the pod before its data is copied out"),
        kubectl("exec", pod, &["--", "df", "-h"]),
    ];
    let fix =
        Fix::manual("copy the data out, mend the plugin's mounts, then restart the pod", steps);
    let message = format!(
        "{} is not mounted on {}, so the pod writes to the node's own disk.",
        mount.title(),
        pod.spec.node_name
    );
    let data =
        Data::at_risk("what the pod has written is not on the volume, and goes when the pod does");
    let finding = Finding::new(pod, message, data, fix);
    let affected = mount.claim_ref().into_iter().chain([volume.reference()]);
    Some(
        finding
            .because([format!("{folder} is a plain folder")])
            .affecting(affected)
            .not_before(seen.since),
    )
}
