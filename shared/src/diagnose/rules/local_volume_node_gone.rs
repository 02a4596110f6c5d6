use super::prelude::*;
use crate::model::cloudnative_pg::{self, CLUSTER};

pub(crate) const RULE: Rule = Rule {
    name: "local-volume-node-gone",
    level: Level::ErrorOrWarning,
    summary: "A volume is pinned to one node, and no node has that name or hostname.",
    harm: "The data is on that machine's disk and nowhere else. The pod cannot run anywhere, and no \
        new node will help unless it is the same machine under the same name.",
    remedy: "Manual: bring the machine back under its name. If it is gone for good, so is the data: \
        the claim must be made again and filled from a replica or a backup.",
    messages: AFFINITY_CONFLICT,
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, |cx, _, mount| finding(cx, mount.volume()?))),
    scan: Some(|cx| cx.of_stranded(finding)),
    cures: &[Cure::Move],
    ..Rule::BLANK
};

fn finding(cx: &Context<'_>, volume: &Volume) -> Option<Finding> {
    let names = words::listed(pin::gone_nodes(cx.cluster, volume)?);
    if pin::new_home(cx.cluster, volume).is_some() {
        return None;
    }
    let unwatched = volume.local_path().is_some()
        && cx.cluster.all_nodes().iter().any(|node| cx.cluster.report(node).is_none());
    let open =
        unwatched.then(|| agent::would_tell("whether the folder is on a node that was renamed"));
    let place = volume.local_path().map(|path| format!(" in {path}")).unwrap_or_default();
    let replica = replica(cx, volume);
    let start_afresh = volume.claim().into_iter().flat_map(|claim| {
        let delete = match &replica {
            Some((pod, _)) => cloudnative_pg::replacement(&claim, &[pod]),
            None => kubectl("delete", &claim, &["--wait=false"]),
        };
        let when = "only if the machine is gone for good: start afresh with an EMPTY volume";
        [comment(when), delete.commented()]
    });
    let steps = commands::retain(volume)
        .into_iter()
        .chain([commands::describe(volume)])
        .chain(start_afresh);
    let (fix, data) = match &replica {
        Some((_, peers)) => {
            let summary = format!(
                "unless {names} comes back, delete the claim and the pod, and the operator clones the instance again"
            );
            let note = format!(
                "this copy is on {names}{place}; {peers} ready, and should hold the same data"
            );
            (Fix::manual(summary, steps), Data::at_risk(note))
        }
        None if let Some(only) = renamed(cx, volume)
            && let Some(affinity) = pin::repointed(cx.cluster, volume, only) =>
        {
            let name = only.name();
            let summary = format!(
                "if {name}, the only node, is that machine renamed, point the volume at it; otherwise bring {names} back"
            );
            let doubt = format!(
                "Make sure that the data are on {name}{place}. If they are not, the pod may start on an empty folder."
            );
            let fix = Fix::disruptive(
                summary,
                steps::replace(volume, &affinity).caveat(doubt).when_named(),
            );
            (fix, Data::at_risk(format!("the only copy is on {names}{place}")))
        }
        None => (
            Fix::manual(format!("bring {names} back, or give up the data and restore it"), steps),
            Data::at_risk(format!("the only copy is on {names}{place}")),
        ),
    };
    let wants = volume
        .affinity()
        .map(|affinity| format!("it wants {}", cx.cluster.unmet(affinity, cx.cluster.all_nodes())));
    let message = format!("It lives on {names}, which has left the cluster.");
    Some(Finding::new(volume, message, data, fix).because(wants).because(open).once_settled(volume))
}

/// The only node, unless its agent has looked for the folder, or it is older than the volume.
fn renamed<'a>(cx: &Context<'a>, volume: &Volume) -> Option<&'a Node> {
    let id = cx
        .cluster
        .all_nodes()
        .iter()
        .exactly_one()
        .ok()
        .filter(|id| cx.cluster.report(*id).is_none())?;
    let node = cx.cluster.node(id);
    let is_older = node
        .metadata
        .creation_timestamp
        .zip(volume.metadata.creation_timestamp)
        .is_some_and(|(node, volume)| node < volume);
    (volume.local_path().is_some() && !is_older).then_some(node)
}

/// The CloudNativePG standby that has this volume, and how many others are ready, the primary among them.
fn replica<'a>(cx: &Context<'a>, volume: &Volume) -> Option<(&'a Pod, String)> {
    let pod = cx.cluster.pods_of_volume(volume).next()?;
    let database = pod.metadata.labels.get(CLUSTER)?;
    let instances = cx.cluster.objects.pods.starting_with(pod.namespace(), database);
    let ready: Vec<_> =
        instances.filter(|it| it.metadata.labels.has(CLUSTER, database) && it.is_ready()).collect();
    let has_primary = ready.iter().any(|it| cloudnative_pg::is_primary(it));
    let verb = if ready.len() == 1 { "is" } else { "are" };
    has_primary
        .then(|| (pod, format!("{} {verb}", words::listed(ready.iter().map(|it| it.name())))))
}
