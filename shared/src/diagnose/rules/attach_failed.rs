use super::prelude::*;
use crate::diagnose::evidence::failure::Failure;
use crate::diagnose::evidence::objections::{self, Reading};
use crate::diagnose::remedies::rescheduling;
use crate::drivers::errors::Cause;

pub(super) const RULE: Rule = Rule {
    name: "attach-failed",
    level: Level::Error,
    summary: "A pod has its node, but the backend refuses to attach its volume there, or never answers.",
    harm: "The scheduler knows nothing of disk types, machine types or a limit that is lower than \
        advertised, nor the zone of a volume without affinity. The pod stays in ContainerCreating on \
        that node, and is never moved.",
    remedy: "Disruptive: restart the pod, once something keeps it off a node that cannot take its \
        disk. Otherwise manual: each known error comes with its own remedy.",
    messages: &[
        "AttachVolume.Attach failed for volume",
        "timed out waiting for external-attacher of NAME CSI driver to attach volume",
    ],
    diagnosis: Some(Diagnosis::Mount(Stage::Attach, diagnose)),
    cures: &[Cure::OtherNode],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, node) = (cx.cluster, case.mounting_on(cx.cluster)?);
    let attachment = failure::attachment(cluster, mount);
    let failure = failure::of_attaching(cluster, mount);
    let needs_one = mount.driver(cluster).is_none_or(|driver| driver.attaches());
    let is_pending =
        attachment.is_some_and(|it| !it.status.attached && needs_one && case.pod.is_acknowledged());
    if failure.is_none() && !is_pending {
        return None;
    }
    let duty = Duty::of_mount(cluster, Operation::Attach, mount);
    let object = mount.claim_ref().unwrap_or_else(|| case.pod.reference());
    let look =
        commands::describe(attachment.map_or_else(|| case.pod.reference(), Resource::reference));
    let look = [look].into_iter().chain(duty.look());
    let own = || match failure {
        Some(failure) => {
            let Reading { says, remedy, data } = objections::read(cluster, mount, failure);
            let general =
                || (format!("It cannot be attached to {node}: {says}."), Fix::manual(remedy, look));
            let (message, fix) = particular(cx, mount, failure).unwrap_or_else(general);
            Finding::new(object, message, data, fix).because([failure.quote()])
        }
        None => {
            let message =
                format!("It is not attached to {node}, and {} has given no answer.", duty.who());
            let advice = "check that the driver's controller runs its attacher, and read its log";
            let asked = attachment.and_then(|it| it.metadata.creation_timestamp);
            Finding::new(
                object,
                message,
                Data::intact(),
                duty.or_restart(asked, Fix::manual(advice, look)),
            )
        }
    };
    let finding =
        duty.undone(failure, Data::intact()).unwrap_or_else(|| duty.stalls(own(), failure));
    let finding_is_of_volume = mount.claim_ref().is_some_and(|claim| claim == finding.object);
    let undeclared =
        mount.driver(cluster).filter(|it| it.object.is_none() && cluster.sees(Kind::CSIDriver));
    let undeclared = undeclared.filter(|_| failure.is_none_or(|it| it.is_vague())).map(|driver| {
        format!("{} has no CSIDriver object; if it needs no attach, create that again", driver.name)
    });
    let unplaced =
        mount.volume().and_then(|it| it.metadata.annotations.get(keys::LONGHORN_SCHEDULING_ERROR));
    let unplaced = unplaced
        .filter(|why| !why.is_empty())
        .map(|why| format!("Longhorn cannot place its replicas: {why}"));
    Some(
        finding
            .because(undeclared.into_iter().chain(unplaced))
            .because(duty.disk().filter(|_| finding_is_of_volume))
            .not_before(attachment.and_then(|it| it.metadata.creation_timestamp)),
    )
}

/// The message and fix for an error to which the cluster's own objects add something.
fn particular(cx: &Context<'_>, mount: &Mount<'_>, failure: Failure<'_>) -> Option<Problem> {
    let (pod, volume) = (mount.pod, mount.volume()?);
    let node = cx.cluster.objects.nodes.named(&pod.spec.node_name)?;
    match failure.cause() {
        Cause::WrongZone => wrong_zone(cx, pod, volume, node, failure.text),
        Cause::DiskType => wrong_machine(cx, pod, volume, node),
        Cause::AttachLimit => node_is_full(cx, pod, volume, node),
        _ => None,
    }
}

fn wrong_zone(
    cx: &Context<'_>,
    pod: &Pod,
    volume: &Volume,
    node: &Node,
    error: &str,
) -> Option<Problem> {
    let (cluster, here) = (cx.cluster, node.zone()?);
    let driver = cluster.driver_of_volume(volume)?;
    let key = *places::telling_keys(cluster, driver, &driver.registered).first()?;
    // Azure names a zone by the number that ends its label.
    let number = error.split_once("Disk zone: '").and_then(|(_, rest)| rest.split('\'').next());
    let is_named = |zone: &&Text| match number {
        Some(number) => zone.rsplit('-').next() == Some(number),
        None => *zone != here && error.contains(zone.as_str()),
    };
    let zone =
        cluster.values(key, &driver.registered).into_iter().filter(is_named).exactly_one().ok()?;
    let message =
        format!("Its disk is in {zone}, but its pod was sent to {} in {here}.", node.name());
    if volume.affinity().is_some() {
        let summary = format!(
            "retain the disk, make {} again with affinity for {zone}, and restart the pod",
            volume.reference()
        );
        let steps = commands::retain(volume).into_iter().chain([commands::show(volume)]);
        return Some((message, Fix::manual(summary, steps)));
    }
    let pin = steps::pin(volume, &NodeSelector::all_of(vec![places::tie(cluster, key, zone)]));
    let summary = format!(
        "give the volume affinity for {zone}, which cannot be changed later, and restart the pod"
    );
    let fix = match rescheduling::comes_back(cluster, pod) && volume.is_single_node() {
        true => Fix::disruptive(
            summary,
            Plan::from_iter([pin, rescheduling::step(cluster, pod, "restart")]),
        ),
        false => Fix::manual(summary, [pin.by_hand(), commands::restart(pod)]),
    };
    Some((message, fix))
}

fn wrong_machine(cx: &Context<'_>, pod: &Pod, volume: &Volume, node: &Node) -> Option<Problem> {
    let (cluster, machine) = (cx.cluster, node.label(keys::INSTANCE_TYPE)?);
    let class = cluster.objects.classes.named(volume.class_name());
    let parameters = class.map(|it| &it.parameters);
    let kind = parameters.and_then(|it| it.get("type").or(it.get("skuName")).or(it.get("skuname")));
    let disk = kind.map_or("this type of disk".to_owned(), |kind| format!("{kind} disks"));
    let message = format!("{} is a {machine} machine, which cannot attach {disk}.", node.name());
    let others = cluster.reach(volume) - &cluster.with_label(keys::INSTANCE_TYPE, [machine]);
    let others = class.into_iter().fold(others, |nodes, it| cluster.taking_disks_of(it, nodes));
    let hint = others.first().map(|other| {
        let found = cluster.labels_found([keys::INSTANCE_TYPE], &cluster.set_of([other]));
        comment(format!("{} reaches the disk too, and has {found}", cluster.node(other).name()))
    });
    let summary = format!(
        "keep the pod off {machine} machines with a nodeSelector, or move the data to a class whose disks they take"
    );
    let list = Command::kubectl("get nodes -L").args([keys::INSTANCE_TYPE]);
    let steps = [list]
        .into_iter()
        .chain(hint)
        .chain([comment("once the pod's template is changed:"), commands::restart(pod)]);
    Some((message, Fix::manual(summary, steps)))
}

fn node_is_full(cx: &Context<'_>, pod: &Pod, volume: &Volume, node: &Node) -> Option<Problem> {
    let (cluster, name) = (cx.cluster, node.name());
    let driver = &cluster.driver_of_volume(volume)?.name;
    let attachments = cluster.attachments_to(name).iter();
    let attached =
        attachments.filter(|it| it.status.attached && it.spec.attacher == *driver).count();
    let advertised = cluster.attach_limit(cluster.node_id(name)?, driver);
    let advertised =
        advertised.map_or("no limit".to_owned(), |limit| format!("a limit of {limit}"));
    let message =
        format!("{name} can attach no more disks. It has {attached}, and advertises {advertised}.");
    let summary = "move the pod to another node; then lower the driver's attach limit, since network \
        interfaces and other disks take slots too";
    let steps = commands::restart_elsewhere(pod);
    Some((message, Fix::manual(summary, steps)))
}
