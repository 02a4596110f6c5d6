use super::prelude::*;
use crate::model::cluster::Sidecar;

pub(super) const RULE: Rule = Rule {
    name: "csi-driver-object-missing",
    level: Level::Error,
    summary: "A pod waits for an attachment that nothing will make, because the CSIDriver object is gone.",
    harm: "A driver of file shares or local disks says attachRequired: false in its CSIDriver. \
        Without that object Kubernetes asks for an attachment, and the driver has no attacher. \
        Uninstalling an add-on can take the object with it.",
    remedy: "Manual: create the CSIDriver again from the driver's manifests, and restart the pod.",
    messages: &["timed out waiting for external-attacher of NAME CSI driver to attach volume"],
    needs: &[Kind::CSIDriver],
    diagnosis: Some(Diagnosis::Mount(Stage::Attach, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, node) = (cx.cluster, case.mounting_on(cx.cluster)?);
    let driver = mount.driver(cluster).filter(|driver| driver.object.is_none())?;
    let is_unanswered = match failure::attachment(cluster, mount) {
        Some(attachment) => !attachment.status.attached && attachment.status.attach_error.is_none(),
        None => failure::of_attaching(cluster, mount).is_some_and(|it| it.is_vague()),
    };
    let has_attacher = || cluster.controller(&driver.name, Sidecar::Attacher).is_some();
    // An unknown driver may have an attacher out of sight.
    if !is_unanswered || !driver.profile.never_attaches || has_attacher() {
        return None;
    }
    let name = &driver.name;
    let message = format!(
        "The CSIDriver object {name} is missing, so Kubernetes waits for an attach that this driver never does."
    );
    let summary = format!(
        "create CSIDriver {name} again from the driver's manifests, with attachRequired: false; then restart the pod"
    );
    let steps = [
        Command::kubectl("get csidrivers"),
        comment("once it is there:"),
        commands::restart(case.pod),
    ];
    let is_virtual = cluster.objects.nodes.named(node).is_some_and(Node::is_virtual);
    let fix = Fix::manual(summary, steps);
    let finding = Finding::new(driver.reference(), message, Data::intact(), fix);
    Some(finding.because(
        is_virtual.then(|| format!("{node} mounts these volumes itself, and needs no DaemonSet")),
    ))
}
