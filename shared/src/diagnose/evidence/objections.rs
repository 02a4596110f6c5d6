//! Holds a driver's error against the objects, which can speak against it or add to it.

use jiff::SignedDuration;

use super::failure::Failure;
use crate::diagnose::finding::{Data, Words};
use crate::drivers::errors::Cause;
use crate::model::cluster::{Cluster, Controller, Sidecar};
use crate::model::placement::Mount;
use crate::objects::{Pod, PodState, Resource, Volume};
use crate::{Text, keys, words};

/// What to make of an error in attaching or mounting.
pub struct Reading {
    /// The obstacle, to follow a colon.
    pub says: String,
    pub remedy: Words,
    pub data: Data,
}

pub fn read<'a>(cluster: &Cluster<'a>, mount: &Mount<'a>, failure: Failure<'_>) -> Reading {
    let objection = mount.volume().and_then(|volume| match failure.cause() {
        Cause::Damaged => never_mounted(cluster, mount, volume),
        Cause::Gone => in_use(cluster, mount, volume),
        _ if failure.cause() == Cause::Setup || failure.meaning.is_open() => {
            moved_server(cluster, volume)
        }
        _ => None,
    });
    let elsewhere = || works_elsewhere(cluster, mount, failure);
    objection.or_else(elsewhere).unwrap_or_else(|| failure.into())
}

impl From<Failure<'_>> for Reading {
    fn from(failure: Failure<'_>) -> Self {
        Self { says: failure.says(), remedy: failure.remedy(), data: failure.data() }
    }
}

/// A volume that was made empty for this very pod has had no chance to be damaged.
fn never_mounted(cluster: &Cluster<'_>, mount: &Mount<'_>, volume: &Volume) -> Option<Reading> {
    let (made, pod) = (volume.metadata.creation_timestamp?, mount.pod);
    let is_new = pod.metadata.creation_timestamp?.duration_since(made)
        < SignedDuration::from_secs(10)
        && volume.metadata.annotations.contains(keys::PROVISIONED_BY)
        && mount.claim().is_some_and(|claim| {
            claim.source().is_none() && volume.name().ends_with(claim.metadata.uid.as_str())
        })
        && !pod.is_restarting()
        && cluster.pods_of_volume(volume).all(|user| user.state() != PodState::Running);
    let node = cluster.objects.nodes.named(&pod.spec.node_name);
    let kernel = node.and_then(|it| it.status.node_info.kernel_version.non_empty());
    let kernel = kernel.map(|it| format!(" ({it})")).unwrap_or_default();
    is_new.then(|| Reading {
        says: format!(
            "it is new and was never mounted, so it is not damaged. The node's kernel{kernel} is too \
             old for the file system that the driver made, or a mount option is wrong"
        ),
        remedy: "read dmesg on the node; use nodes with a newer kernel, or correct fsType, mkfs or \
            mountOptions in the class and make the claim again"
            .into(),
        data: Data::safe("the volume is new, and holds no data yet"),
    })
}

/// A shared volume that another node has mounted points to this node, though an old mount can outlast a fault.
fn works_elsewhere(
    cluster: &Cluster<'_>,
    mount: &Mount<'_>,
    failure: Failure<'_>,
) -> Option<Reading> {
    let (volume, nodes) =
        (mount.volume().filter(|it| !it.is_single_node())?, &cluster.objects.nodes);
    let here = nodes.named(&mount.pod.spec.node_name)?;
    let is_proof = |it: &&Pod| {
        it.is_ready() && it.state() == PodState::Running && it.spec.node_name != *here.name()
    };
    let newest = cluster
        .pods_of_volume(volume)
        .filter(is_proof)
        .max_by_key(|it| it.metadata.creation_timestamp)?;
    let there = nodes.named(&newest.spec.node_name)?;
    let own = here
        .metadata
        .labels
        .iter()
        .filter(|(key, value)| there.label(key) != Some(value) && *value != here.name());
    let (info, other) = (&here.status.node_info, &there.status.node_info);
    let system = [(&info.os_image, &other.os_image), (&info.kernel_version, &other.kernel_version)];
    let system =
        system.into_iter().filter(|(own, other)| own != other).map(|(own, _)| own.to_string());
    let differences =
        words::any_listed(system.chain(own.map(|(key, value)| format!("{key}={value}"))));
    let differs = differences.map(|it| format!("; unlike that, {} has {it}", here.name()));
    let differs = differs.unwrap_or_default();
    Some(Reading {
        says: format!("{}. It is mounted on {}{differs}", failure.says(), there.name()),
        remedy: format!("if a new pod mounts it on {} too, the fault is in {}, so keep the pod off that; otherwise {}", there.name(), here.name(), failure.remedy()).into(),
        data: Data::intact(),
    })
}

fn in_use(cluster: &Cluster<'_>, mount: &Mount<'_>, volume: &Volume) -> Option<Reading> {
    let user = cluster
        .pods_of_volume(volume)
        .find(|it| it.is_ready() && it.state() == PodState::Running)?;
    Some(Reading {
        says: format!(
            "the backend says that something is not found, but {} has the disk on {}, so that is most likely the machine",
            user.short(),
            user.spec.node_name
        ),
        remedy: format!(
            "check that the provider knows {} by the ID in its CSINode",
            mount.pod.spec.node_name
        )
        .into(),
        data: Data::intact(),
    })
}

/// A volume keeps the address with which it was made, whatever its provisioner is told later.
fn moved_server<'a>(cluster: &Cluster<'a>, volume: &Volume) -> Option<Reading> {
    let (old, new) = (volume.server()?, new_server(cluster, volume)?);
    Some(Reading {
        says: format!("it names the server {old}, while its class now makes volumes on {new}"),
        remedy: format!(
            "if the data have moved there, retain the volume and make it again with {new}, since the \
             address cannot be changed; otherwise bring {old} back"
        )
        .into(),
        data: Data::intact(),
    })
}

/// Where a volume's class now makes volumes, if that is another server.
pub fn new_server<'a>(cluster: &Cluster<'a>, volume: &Volume) -> Option<&'a Text> {
    let (old, class) = (volume.server()?, cluster.objects.classes.named(volume.class_name())?);
    let of_provisioner = || -> Option<&'a Text> {
        let Controller::Running(pod) =
            cluster.controller(&class.provisioner, Sidecar::Provisioner)?
        else {
            return None;
        };
        pod.spec.volumes.iter().find_map(|it| Some(&it.nfs.as_ref()?.server))
    };
    class.parameters.get("server").or_else(of_provisioner).filter(|new| *new != old)
}
