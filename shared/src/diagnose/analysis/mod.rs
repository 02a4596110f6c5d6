//! From a cluster to its findings.
//!
//! Each pod that is stuck or has no usable node is diagnosed, and each rule then scans for what
//! will break later. Findings with one cause are merged.

mod agents;
mod comparison;
mod diagnosis;
mod ledger;
mod parts;
mod report;
mod scope;

use jiff::SignedDuration;
use rustc_hash::FxHashSet;

pub(crate) use self::diagnosis::{Basis, diagnose};
use self::ledger::Ledger;
pub(crate) use self::ledger::{finish, is_annotated};
pub(crate) use self::parts::MOUNTS_AT_ONCE;
pub use self::report::{Report, Summary};
pub use self::scope::Scope;
use crate::Text;
use crate::diagnose::evidence::{Context, failure, journal, restore};
pub use crate::diagnose::finding::{Blocked, Data, Finding, FindingKey, Log, Severity, Stall};
use crate::diagnose::rules;
use crate::model::cluster::PodId;
use crate::model::placement::{Binding, Model, Placement};
use crate::model::successor;
use crate::objects::{Kind, PodState, Resource};

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Options {
    /// How long a new node, pod or claim may settle before it is reported.
    pub grace: SignedDuration,
    pub scope: Scope,
    pub ignore: Vec<Text>,
}

/// Is given each pod's findings before they are merged, and may search for better fixes.
pub(crate) type Improve<'i, 'a> = &'i mut dyn FnMut(&mut Model<'a>, &Placement<'a>, &mut [Finding]);

/// Runs every rule. The model is as it was afterwards.
pub(crate) fn analyse<'a>(
    model: &mut Model<'a>,
    options: &Options,
    basis: Basis,
    improve: Improve<'_, 'a>,
) -> Report {
    fill(Ledger::new(model.cluster, options), model, basis, improve)
}

/// The findings that follow from the objects alone, whatever a grace, a scope or an annotation
/// would keep quiet.
pub(crate) fn everything(model: &mut Model<'_>) -> Vec<Finding> {
    let options = Options::default();
    let mut ledger = Ledger::new(model.cluster, &options);
    ledger.obeys_annotations = false;
    fill(ledger, model, Basis::Model, &mut |_, _, _| ()).findings
}

fn fill<'a>(
    mut ledger: Ledger<'_>,
    model: &mut Model<'a>,
    basis: Basis,
    improve: Improve<'_, 'a>,
) -> Report {
    let cluster = model.cluster;
    // A move that is alive is progress.
    let in_transit = match basis {
        Basis::Observation => journal::in_transit(cluster),
        Basis::Model => FxHashSet::default(),
    };
    let mut diagnosed = in_transit.clone();
    let judged = cluster
        .pods_with_storage()
        .filter(|(_, pod)| !pod.metadata.is_terminating() && pod.spec.scheduling_gates.is_empty());
    // First all the cheap looks: each moves a pod, and would spoil what full placements remember.
    let doubtful: Vec<_> = judged.filter(|(id, _)| is_in_doubt(model, *id)).collect();
    for (id, pod) in doubtful {
        if journal::is_scaffolding(pod) || in_transit.contains(&pod.reference()) {
            continue;
        }
        let placement = model.assess(id);
        let mut findings = diagnose(basis, model, &placement);
        improve(model, &placement, &mut findings);
        if findings.is_empty() {
            ledger.unexplained(pod, unexplained(model, &placement));
        }
        diagnosed.extend(findings.iter().flat_map(Finding::objects).cloned());
        findings.into_iter().for_each(|finding| ledger.diagnosed(finding));
    }
    let context = Context::new(model, ledger.options.grace);
    let idle = context.unbound_claims().filter(|claim| !diagnosed.contains(&claim.reference()));
    let idle = idle.filter(|claim| !journal::is_scaffolding(*claim));
    for claim in idle.filter(|claim| restore::progress(cluster, claim).is_none()) {
        let finding = diagnosis::diagnose_unbound_claim(&context, claim);
        finding.into_iter().for_each(|finding| ledger.scanned(finding));
    }
    for rule in rules::ALL.iter().filter(|rule| basis == Basis::Observation || !rule.is_observed) {
        let found = rule.scan(&context);
        let found = found.filter(|it| !rule.is_observed || !in_transit.contains(&it.object));
        found.for_each(|finding| ledger.scanned(finding));
    }
    ledger.into_report(model)
}

/// False if a cheap look shows that there is nothing to say about a pod.
fn is_in_doubt(model: &mut Model<'_>, id: PodId) -> bool {
    let (cluster, pod) = (model.cluster, model.cluster.pod(id));
    match (pod.state(), model.location(id)) {
        // One finding about the node stands for all of its pods.
        (_, Some(node)) if cluster.unreachable_nodes.contains(node) => false,
        // The platform behind a virtual node places its pods itself.
        (PodState::Running, Some(node)) => {
            pod.spec.uses_default_scheduler()
                && !cluster.node(node).is_virtual()
                && !model.fits(id, node)
        }
        (PodState::Running, None) => false,
        // Its node is gone, and the pod soon will be.
        (PodState::Starting, None) => !cluster.sees(Kind::Node),
        _ => true,
    }
}

/// Why a stuck pod that no rule speaks about cannot be called healthy either.
fn unexplained(model: &Model<'_>, placement: &Placement<'_>) -> Option<String> {
    let (cluster, pod) = (model.cluster, placement.pod);
    if pod.state() != PodState::Waiting {
        let is_ignored = pod.state() == PodState::Starting && !pod.is_acknowledged();
        let node = &pod.spec.node_name;
        return is_ignored
            .then(|| format!("it is Pending, and the kubelet on {node} has said nothing of it"));
    }
    if !pod.spec.uses_default_scheduler() {
        let scheduler = &pod.spec.scheduler_name;
        return Some(format!("it waits for scheduler {scheduler}, whose rules are not known"));
    }
    if let Some(why) = successor::beyond_the_model(pod) {
        return Some(format!("it waits, and {why}"));
    }
    if let Some(resource) = model.unlisted_request(placement.id) {
        return Some(format!("it waits, and asks for {resource}, which no node lists"));
    }
    let said = pod.scheduler_message().map(|message| format!("; the scheduler says: {message}"));
    let unread =
        placement.mounts.iter().any(|mount| matches!(mount.binding, Binding::Unknown { .. }));
    let doubt = if unread || !cluster.sees(Kind::Node) {
        "finding out why needs the nodes and its volumes, which could not be read"
    } else if failure::scheduler_blames_volumes(pod) && !placement.usable().is_empty() {
        "its volumes now fit a node, but the scheduler has yet to try again"
    } else {
        return None;
    };
    Some(format!("it is Pending, and {doubt}{}", said.unwrap_or_default()))
}
