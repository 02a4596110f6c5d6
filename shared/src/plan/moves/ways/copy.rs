//! A copy of the files, between a helper pod at the old volume and one on the new node.

use serde::{Deserialize, Serialize};

use super::{Carries, Method, Outage, Way, snapshot};
use crate::model::cluster::{Cluster, NodeId};
use crate::model::copies;
use crate::model::growth;
use crate::objects::{Pod, PodState, Resource, Usage, Volume};
use crate::plan::moves::change::Change;
use crate::plan::moves::search::Candidate;
use crate::plan::moves::{Obstacle, Transfer};
use crate::{Text, keys, words};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ByCopy {
    pub source_node: Text,
}

impl Way for ByCopy {
    fn name(&self) -> &'static str {
        "by copy"
    }

    fn describe(&self, _: &Transfer) -> String {
        format!("by copy from {}", self.source_node)
    }

    fn carries(&self) -> Carries {
        Carries::Files
    }

    fn outage(&self, transfer: &Transfer) -> Option<Outage> {
        let name = transfer.claim.short();
        let size = match &transfer.usage {
            Some(usage) => format!("about {}", words::bytes(usage.used_bytes)),
            None => format!("up to {}", transfer.size),
        };
        Some(match (transfer.recipe.mounts_once, transfer.recipe.is_read_whole) {
            (true, _) => Outage::Cold(format!(
                "{name} cannot be mounted twice, so all of it, {size}, is copied during the stop"
            )),
            (false, true) => Outage::Warm(format!(
                "{name} is copied beforehand, but ALL of it, {size}, is read again during the stop"
            )),
            (false, false) => Outage::Warm(format!(
                "{name} is copied beforehand; the files that have changed are read again during the stop"
            )),
        })
    }

    fn outage_in_short(&self, transfer: &Transfer) -> &'static str {
        match (transfer.recipe.mounts_once, transfer.recipe.is_read_whole) {
            (true, _) => "until ALL data are copied",
            (false, true) => "until ALL data are read again",
            (false, false) => "until the files that have changed since the last pass are copied",
        }
    }

    fn review(
        &self,
        change: Change<'_, '_>,
        _: &[&Pod],
        is_forced: bool,
    ) -> Result<Vec<String>, Obstacle> {
        let namespace = change.cluster.objects.namespaces.named(change.claim.namespace());
        let restricted =
            namespace.filter(|it| it.metadata.labels.has(keys::POD_SECURITY, "restricted"));
        if let Some(namespace) = restricted.filter(|_| !is_forced) {
            return Err(Obstacle::Restricted { namespace: namespace.reference() });
        }
        let name = change.claim.short();
        let why = snapshot::objection(change).filter(|_| snapshot::is_possible(change));
        let why = why.map(|why| format!("{name} is copied, since a snapshot {why}."));
        let full =
            change.cluster.usage(change.claim).filter(|it| it.percent() >= Usage::NEARLY_FULL);
        let full = full.map(|usage| format!("{name} has {usage}. If the copy does not fit, the move is rolled back; grow the claim first."));
        Ok(why.into_iter().chain(full).collect())
    }

    /// It reads where the pod is now.
    fn refreshed(&self, change: Change<'_, '_>) -> Result<Option<Method>, Obstacle> {
        let source_node = change.cluster.node(source(change)?).name().clone();
        Ok(Some(Method::Copy(Self { source_node })))
    }
}

/// Narrows a candidate to where a copy works. The helpers are Linux pods.
pub fn offer<'a>(
    cluster: &Cluster<'a>,
    candidate: Candidate<'a>,
) -> Result<Candidate<'a>, Obstacle> {
    let change = candidate.change(cluster);
    let source = cluster.node(source(change)?);
    let linux = &candidate.nodes - &cluster.with_label(keys::OS, [&"windows".into()]);
    if source.runs_windows() || linux.is_empty() && !candidate.nodes.is_empty() {
        let has_snapshots = snapshot::is_possible(change);
        return Err(Obstacle::Windows { claim: change.claim.reference(), has_snapshots });
    }
    let method = Method::Copy(ByCopy { source_node: source.name().clone() });
    Ok(Candidate { method, nodes: linux, ..candidate })
}

fn source(change: Change<'_, '_>) -> Result<NodeId, Obstacle> {
    let node = change.volume.and_then(|volume| source_node(change.cluster, volume));
    node.ok_or_else(|| Obstacle::Unreachable(change.claim.reference()))
}

/// A node on which a helper pod would see the volume's data.
fn source_node(cluster: &Cluster<'_>, volume: &Volume) -> Option<NodeId> {
    let users = cluster.pods_of_volume(volume);
    let mut in_use = users.filter(|pod| pod.state() == PodState::Running);
    let is_working = |node: &NodeId| cluster.node(*node).is_ready();
    if let Some(node) = in_use.find_map(|pod| cluster.node_id(&pod.spec.node_name)) {
        return Some(node).filter(is_working);
    }
    // A folder or a disk of that name on the wrong node would be copied without complaint.
    if copies::differs_by_node(cluster, volume) {
        return None;
    }
    let home = cluster.strict_home(volume).map(|node| cluster.nodes_named([node]));
    let serving = home.unwrap_or_else(|| cluster.serving(volume));
    let real = serving.iter().filter(|node| !growth::is_new(cluster.node(*node)));
    real.filter(is_working).min_by_key(|node| cluster.node(*node).runs_windows())
}
