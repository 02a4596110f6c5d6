//! Virtual machines whose eviction KubeVirt refuses, with no budget to show it.

use super::{Reason, Stuck};
use crate::Gap;
use crate::model::cluster::Cluster;
use crate::model::placement::Mount;
use crate::objects::{AccessMode, Kind, Pod, Resource};

/// The refusal to evict a machine that must migrate and cannot, or a gap if that cannot be told.
pub(super) fn refusal(cluster: &Cluster<'_>, pod: &Pod) -> Option<Result<Stuck, Gap>> {
    let owner = pod.metadata.controller_of_kind(Kind::VirtualMachineInstance)?;
    let mut claims = Mount::all(cluster, pod).filter_map(|mount| mount.claim());
    let unshared =
        claims.find(|claim| !claim.spec.access_modes.contains(&AccessMode::ReadWriteMany));
    let Some(machine) = cluster.objects.virtual_machines.get(pod.namespace(), &owner.name) else {
        let reason = format!(
            "{} keeps it from migrating, and its VirtualMachineInstance could not be read to tell whether it must",
            unshared?.short()
        );
        return Some(Err(Gap::of_object(pod.reference(), reason).decisive()));
    };
    let migratable = machine.status.conditions.first();
    if machine.spec.eviction_strategy != "LiveMigrate"
        || migratable.map_or(unshared.is_none(), |condition| condition.status == "True")
    {
        return None;
    }
    let (why, remedy) = match unshared {
        Some(claim) => (
            format!("{} is not ReadWriteMany", claim.short()),
            ", or move the disk to shared storage",
        ),
        None => (format!("it cannot ({})", migratable?.reason), ""),
    };
    let cause = format!(
        "KubeVirt refuses to evict {}: it must live-migrate, but {why}. Set its evictionStrategy to \
         LiveMigrateIfPossible, which shuts it down instead{remedy}.",
        owner.name
    );
    let by = unshared.map(Resource::reference);
    Some(Ok(Stuck { by, ..Stuck::pod(pod, Reason::Migration, cause) }))
}
