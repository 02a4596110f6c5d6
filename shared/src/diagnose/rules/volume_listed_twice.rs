use super::prelude::*;
use crate::drivers;

pub(super) const RULE: Rule = Rule {
    name: "volume-listed-twice",
    level: Level::Error,
    summary: "A pod that does not start lists one claim twice, or two volumes that have one volumeHandle.",
    harm: "The kubelet knows a CSI volume by its driver and handle. It mounts the two as one, and \
        waits for ever for the other, often without an event.",
    remedy: "Disruptive: have the template list the claim once and mount it twice. Manual for two \
        volumes: give each its own handle.",
    messages: &["Unable to attach or mount volumes: unmounted volumes"],
    diagnosis: Some(Diagnosis::Mount(Stage::Mount, diagnose)),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (pod, claim) = (case.pod, mount.claim()?);
    case.mounting_on(cx.cluster)?;
    let is_same = |other: &&Mount<'a>| match (handle(mount), mount.volume()) {
        (Some(own), _) => handle(other) == Some(own),
        // Local volumes and NFS shares are known by their names in the pod.
        (None, Some(_)) => false,
        (None, None) => {
            failure::driver_of(cx.cluster, mount).is_some_and(|it| drivers::is_csi_name(it))
                && other.claim().is_some_and(|it| it.name() == claim.name())
        }
    };
    let first = case.placement.mounts.iter().take(mount.index).find(is_same)?;
    if first.claim_ref() == mount.claim_ref() {
        let (a, b) = (&first.source.name, &mount.source.name);
        let message = format!(
            "It lists {} twice, as {a} and {b}. The kubelet mounts one, and waits for ever for the other.",
            mount.title()
        );
        let summary =
            format!("remove volume {b} from the pod's spec, and point its volumeMounts at {a}");
        let fix = match template::list_claim_once(cx.cluster, pod, first.source, mount.source) {
            Some(plan) => Fix::disruptive(summary, plan),
            None => Fix::manual(summary.clone(), obstacles::edit(cx.cluster, pod, &summary)),
        };
        return Some(Finding::new(pod, message, Data::intact(), fix));
    }
    let (a, b, (_, handle)) = (first.volume()?, mount.volume()?, handle(mount)?);
    let message = format!(
        "{} and {} have the same volumeHandle, {handle}. The kubelet mounts one, and waits for ever for the other.",
        a.reference(),
        b.reference()
    );
    let summary = format!(
        "make {} again with a volumeHandle of its own; if both mean one disk, use one claim",
        b.reference()
    );
    let steps = [a, b].into_iter().flat_map(commands::retain).unique().chain([commands::show(b)]);
    let data = if a.deletes_its_disk() || b.deletes_its_disk() {
        Data::at_risk("deleting either claim can destroy the disk that both volumes name")
    } else {
        Data::intact()
    };
    let finding = Finding::new(b, message, data, Fix::manual(summary, steps));
    Some(finding.affecting(first.claim_ref()).affecting([a.reference()]))
}

fn handle<'a>(mount: &Mount<'a>) -> Option<(&'a Text, &'a Text)> {
    let csi = mount.volume()?.spec.csi.as_deref().filter(|csi| !csi.volume_handle.is_empty())?;
    Some((&csi.driver, &csi.volume_handle))
}
