//! The links of a chain, each with its state in a few words.

use itertools::Itertools;

use super::Link;
use crate::diagnose::overview::ClaimOverview;
use crate::model::cluster::{Cluster, Driver};
use crate::model::placement::{Binding, Mount};
use crate::objects::{Attachment, Claim, Class, Kind, Pod, Quantity, Ref, Resource, Volume};
use crate::{Text, words};

/// A pod's volume, and all behind it.
pub(super) fn of_mount<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>) -> Vec<Link> {
    let Some(object) = mount.claim_ref() else {
        let link = mount.driver(cluster).map(|driver| of_driver(cluster, driver, 0));
        let name = &mount.source.name;
        let inline =
            |it: Link| Link { detail: format!("inline volume {name}; {}", it.detail), ..it };
        return link.map(inline).into_iter().collect();
    };
    let detail = match (mount.binding, mount.claim()) {
        (Binding::Missing, _) => "does not exist".to_owned(),
        (_, Some(claim)) => claim_detail(cluster, claim),
        (_, None) => "not read, or made with the pod".to_owned(),
    };
    let behind = mount.claim().map(|claim| behind_claim(cluster, claim, 1)).unwrap_or_default();
    [Link { depth: 0, object, detail }].into_iter().chain(behind).collect()
}

/// A claim's volume, class and driver, each a level below the last.
pub(super) fn behind_claim<'a>(cluster: &Cluster<'a>, claim: &'a Claim, depth: usize) -> Vec<Link> {
    let absent = |kind, name, depth| of_missing(cluster, Ref::cluster_scoped(kind, name), depth);
    let volume = claim.spec.volume_name.non_empty().map(|name| match cluster.volume(name) {
        Some(volume) => of_volume(cluster, volume, depth),
        None => absent(Kind::PersistentVolume, name, depth),
    });
    let mut links = Vec::from_iter(volume);
    let named = claim.class_name().filter(|name| !name.is_empty() && !claim.is_bound());
    links.extend(match cluster.class_of(claim) {
        Some(class) => Some(of_class(class, depth + links.len())),
        None => named.map(|name| absent(Kind::StorageClass, name, depth + links.len())),
    });
    let driver = Binding::of_claim(cluster, claim).driver(cluster);
    links.extend(driver.map(|driver| of_driver(cluster, driver, depth + links.len())));
    links
}

pub(super) fn of_driver(cluster: &Cluster<'_>, driver: &Driver<'_>, depth: usize) -> Link {
    Link::new(depth, driver.reference(), driver_detail(cluster, driver))
}

pub(super) fn of_pod(pod: &Pod, depth: usize) -> Link {
    let place = match pod.spec.node_name.as_str() {
        "" => String::new(),
        node => format!(" on {node}"),
    };
    Link::new(depth, pod.reference(), format!("{}{place}", pod_status(pod)))
}

pub(super) fn pod_status(pod: &Pod) -> String {
    if pod.metadata.is_terminating() {
        "Terminating".to_owned()
    } else if pod.is_restarting() {
        pod.waiting_status().to_owned()
    } else {
        format!("{:?}", pod.status.phase)
    }
}

pub(super) fn of_claim<'a>(cluster: &Cluster<'a>, claim: &'a Claim, depth: usize) -> Link {
    Link::new(depth, claim.reference(), claim_detail(cluster, claim))
}

pub(super) fn of_volume(cluster: &Cluster<'_>, volume: &Volume, depth: usize) -> Link {
    Link::new(depth, volume.reference(), volume_detail(cluster, volume))
}

pub(super) fn of_class(class: &Class, depth: usize) -> Link {
    Link::new(depth, class.reference(), class_detail(class))
}

pub(super) fn of_attachment(attachment: &Attachment, depth: usize) -> Link {
    Link::new(depth, attachment.reference(), attachment_detail(attachment))
}

pub(super) fn of_node(cluster: &Cluster<'_>, name: &Text, depth: usize) -> Link {
    let object = Ref::cluster_scoped(Kind::Node, name);
    let Some(node) = cluster.objects.nodes.named(name) else {
        return of_missing(cluster, object, depth);
    };
    let zone = cluster.zone_of(node).map(|zone| format!(", zone {zone}")).unwrap_or_default();
    Link::new(
        depth,
        object,
        format!("{}{zone}", if node.is_ready() { "Ready" } else { "NotReady" }),
    )
}

pub(super) fn of_missing(cluster: &Cluster<'_>, object: Ref, depth: usize) -> Link {
    let detail = absence(cluster, &object);
    Link::new(depth, object, detail)
}

/// Why an object is not in the snapshot.
pub(super) fn absence(cluster: &Cluster<'_>, object: &Ref) -> &'static str {
    let would_see = |kind| cluster.would_see(kind, &object.namespace, &object.name);
    if object.known_kind().is_some_and(would_see) { "does not exist" } else { "could not be read" }
}

pub(super) fn attachment_detail(attachment: &Attachment) -> String {
    let (spec, status) = (&attachment.spec, &attachment.status);
    let state = match (attachment.metadata.is_terminating(), status.attached) {
        (true, _) => "is being detached from",
        (false, true) => "is attached to",
        (false, false) => "waits to be attached to",
    };
    let volume = match spec.source.persistent_volume_name.as_str() {
        "" => "an inline volume".to_owned(),
        name => format!("pv/{name}"),
    };
    let errors = status.attach_error.iter().chain(&status.detach_error);
    let errors: String = errors.map(|error| format!("; {}", error.message)).collect();
    format!("{volume} {state} {}{errors}", spec.node_name)
}

pub(super) fn claim_detail<'a>(cluster: &Cluster<'a>, claim: &'a Claim) -> String {
    let state = match (ClaimOverview::status(cluster, claim), claim.selected_node()) {
        ("Pending", Some(node)) => format!("Pending, sent to {node}"),
        (status, _) => status.to_owned(),
    };
    let class = match claim.class_name() {
        None if !claim.is_bound() => ", names no class",
        Some(name) if name.is_empty() && !claim.is_bound() => ", class \"\"",
        _ => "",
    };
    let real = claim
        .size_before_growth()
        .or_else(|| Some(cluster.volume(&claim.spec.volume_name)?.size()));
    let size = match real.filter(|real| *real != claim.size() && *real != Quantity::ZERO) {
        Some(real) => format!("has {real} and asks for {}", claim.size()),
        None => claim.size().to_string(),
    };
    let usage = cluster.usage(claim).map(|usage| format!("; {usage}")).unwrap_or_default();
    format!("{state}, {size}, {:?}{class}{usage}", claim.spec.access_modes.iter().format(" "))
}

pub(super) fn volume_detail(cluster: &Cluster<'_>, volume: &Volume) -> String {
    let place = cluster
        .demands(volume)
        .map_or_else(|| "no affinity".to_owned(), |demands| demands.to_string());
    let migrated = cluster.effective_affinity(volume).as_deref() != volume.affinity();
    let note = if migrated { " (as CSI migration rewrites it)" } else { "" };
    let disk = volume
        .disk_id()
        .filter(|id| id != volume.name())
        .map(|id| format!("; disk {id}"))
        .unwrap_or_default();
    format!("{place}{note}; policy {}{disk}", volume.spec.persistent_volume_reclaim_policy)
}

pub(super) fn class_detail(class: &Class) -> String {
    let topology =
        class.topology().map(|topology| format!(", allows {topology}")).unwrap_or_default();
    format!("{:?}, {}{topology}", class.volume_binding_mode, class.provisioner)
}

fn driver_detail(cluster: &Cluster<'_>, driver: &Driver<'_>) -> String {
    if !cluster.sees(Kind::CSINode) || !cluster.sees(Kind::Node) {
        return "where it runs could not be read".to_owned();
    }
    let keys = if driver.keys.is_empty() {
        "no topology".to_owned()
    } else {
        format!("reports {}", words::listed(driver.keys.keys()))
    };
    match driver.registered.len() {
        0 => "on no node".to_owned(),
        nodes => {
            format!("on {nodes} of {}; {keys}", words::count(cluster.all_nodes().len(), "node"))
        }
    }
}
