//! The out-of-service taint, for a machine that the user knows to be off.
//!
//! No analysis plans it: on a machine that still runs, it lets two nodes write to one disk.

use itertools::Itertools;
use serde_json::json;

use super::proof::Analysed;
use super::{Action, Effect, Expectation, FixSettings, Plan, ProvedFix, Step, change, hazards};
use crate::diagnose::evidence::agent;
use crate::diagnose::remedies::rescheduling;
use crate::diagnose::rules;
use crate::model::cluster::Cluster;
use crate::model::placement::Model;
use crate::objects::{Kind, Node, Pod, Ref, Resource, Taint, kubectl};
use crate::whatif::scheduler;
use crate::{Snapshot, Text, keys, words};

const RULE: &str = rules::node_unreachable::RULE.name;

/// Marks a node as out of service, or says why not. The caller must know that its machine is off.
pub fn fence(snapshot: &Snapshot, name: &Text) -> Result<ProvedFix, String> {
    hazards::unread_required_kinds(snapshot).map_or(Ok(()), Err)?;
    let node = snapshot.objects.nodes.named(name).ok_or(format!("there is no node {name}"))?;
    sign_of_life(snapshot, node).map_or(Ok(()), Err)?;
    if node.is_out_of_service() {
        return Err(format!("{name} has the out-of-service taint already"));
    }
    let findings = Analysed::new(snapshot.clone()).reported(&FixSettings::default());
    let finding = findings.into_iter().find(|it| it.rule == RULE && it.object == node.reference());
    let mut finding = finding.ok_or(format!("no pod or volume waits for {name}"))?;

    let (cluster, taint) = (Cluster::new(snapshot), Taint::out_of_service());
    let here = cluster.pods().map(|(_, pod)| pod).filter(|pod| pod.spec.node_name == *name);
    let (staying, leaving): (Vec<&Pod>, Vec<&Pod>) =
        here.partition(|pod| taint.is_tolerated_by(&pod.spec.tolerations));
    let is_blocked = |pod: &Pod| finding.stops(&pod.reference());
    let fates = leaving.iter().flat_map(|pod| {
        match is_blocked(pod) && pod.metadata.controller().is_some() {
            true => rescheduling::successor(&cluster, pod),
            false => vec![Effect::Gone(pod.reference())],
        }
    });
    let detached = cluster.attachments_to(name).iter().map(|it| Effect::Gone(it.reference()));
    let patch = json!({"spec": {"taints": node.spec.taints.iter().chain([&taint]).collect_vec()}});
    let summary =
        format!("mark {name} as out of service, which deletes its pods and detaches their volumes");
    let step =
        Step::new(node, Action::PatchForGood(patch), &summary).assuming(fates.chain(detached));

    let mut expected = snapshot.clone();
    let changes = change::write(&mut expected, std::slice::from_ref(&step))?;
    change::assume(&mut expected, std::slice::from_ref(&step))?;
    let (pods, held) = placed(&expected, finding.blocks.iter().map(|it| it.pod.clone()));

    let bare =
        leaving.iter().filter(|pod| pod.metadata.controller().is_none()).map(|it| it.reference());
    let tolerant = staying.iter().filter(|pod| pod.needs_storage()).map(|it| it.reference());
    let remarks = [
        ("Nothing will make this again", bare.collect_vec()),
        ("This tolerates the taint, and keeps its volumes", tolerant.collect()),
        ("No other node can take this", held),
    ];
    let remarks = remarks.iter().filter(|(_, pods)| !pods.is_empty());
    let remarks =
        remarks.map(|(what, pods)| format!("{what}: {}.", words::listed(pods))).collect_vec();
    let danger = format!(
        "If {name} still runs, or starts with its disks attached elsewhere and its old mounts, they can be corrupted."
    );
    let lease = "Its Lease is read from the cluster just before, and must have lapsed.".to_owned();
    let caveats = [danger, lease].into_iter().chain(remarks.iter().cloned()).collect();
    let expectation = Expectation {
        size: None,
        rule: RULE.into(),
        object: node.reference(),
        pods,
        claims: Vec::new(),
        remarks,
    };
    (finding.fix.summary, finding.fix.plan) = (summary.into(), Some(Plan::from(step)));
    Ok(ProvedFix { finding, changes, caveats, expectation })
}

pub fn is_fence(step: &Step) -> bool {
    let taints = step.action.patch().and_then(|it| it["spec"]["taints"].as_array());
    taints.is_some_and(|all| all.iter().any(|it| it["key"] == keys::OUT_OF_SERVICE))
}

fn sign_of_life(snapshot: &Snapshot, node: &Node) -> Option<String> {
    let name = node.name();
    if !node.is_unreachable() {
        let state = if node.is_ready() { "is Ready" } else { "still reports" };
        return Some(format!("{name} {state}, so its machine runs"));
    }
    let forget = kubectl("delete", Ref::cluster_scoped(Kind::NodeReport, name), &[]);
    let sign = agent::outlives_kubelet(snapshot, node)?;
    Some(format!("{sign}. If it has been switched off since, run `{forget}` first"))
}

/// The pods that get a node, and those that do not.
fn placed(snapshot: &Snapshot, pods: impl Iterator<Item = Ref>) -> (Vec<Ref>, Vec<Ref>) {
    let cluster = Cluster::new(snapshot);
    let mut model = Model::new(&cluster);
    let (mut freed, mut held) = (Vec::new(), Vec::new());
    for pod in pods {
        let Some(id) = cluster.find_pod(&pod) else { continue };
        let alive = model.assess(id).usable() - &cluster.unreachable_nodes;
        match scheduler::seat(&mut model, id, alive) {
            Some(_) => freed.push(pod),
            None => held.push(pod),
        }
    }
    (freed, held)
}
