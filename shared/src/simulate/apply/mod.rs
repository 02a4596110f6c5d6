//! What applying manifests would break or mend.
//!
//! ```text
//! manifests, operators -> merge (the server) -> rollout (the controllers) -> drivers (the kubelets)
//!     -> binding (the provisioners) -> placing
//!                                  '-> findings, against those before; classes, pools
//! ```

mod binding;
mod classes;
mod drivers;
mod manifests;
mod merge;
mod operators;
mod placing;
mod pools;
mod rollout;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use itertools::Itertools;
use jiff::SignedDuration;
use serde::Serialize;

pub use self::manifests::{Manifests, Review};
use self::rollout::Rollout;
use super::outcome::severity;
use super::{Left, Moved, Reason, Stuck, gaps};
use crate::diagnose::analysis::{self, Finding, Options, Scope, Severity};
use crate::diagnose::rules;
use crate::model::cluster::Cluster;
use crate::model::expand::{self, Replica};
use crate::model::placement::Model;
use crate::model::provisioner::is_imagined;
use crate::objects::{Kind, Object, Objects, Pod, Ref, Resource};
use crate::plan::cures;
use crate::{Gap, Snapshot};

/// A warning in a cluster, where the pods still run. A change that brings it about is an error,
/// since the nodes drift away with no further step by anyone.
const POOL_DROPS_ZONE: &str = rules::node_pool_drops_zone::RULE.name;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Applied {
    /// The new pods that no node could take.
    pub stranded: Vec<Stuck>,
    /// The new pods that find no room, and the objects that the server would refuse to change.
    pub blocked: Vec<Stuck>,
    /// The new pods that find a node.
    pub moved: Vec<Moved>,
    /// The new pods that are stuck in place of old ones that were.
    pub left: Vec<Left>,
    /// The other findings that the change brings about or makes worse.
    pub broken: Vec<Finding>,
    pub mended: Vec<Finding>,
    /// Never to be taken for safe.
    pub not_checked: Vec<Gap>,
}

impl Applied {
    pub fn severity(&self) -> Option<Severity> {
        let stuck = !self.stranded.is_empty() || !self.blocked.is_empty();
        let doubtful =
            !self.not_checked.is_empty() || self.moved.iter().any(|it| it.risk.is_some());
        severity(stuck, doubtful).max(self.broken.iter().map(|finding| finding.severity).max())
    }
}

/// For each pod and claim that a change makes, the manifest that it comes from.
type Sources = BTreeMap<Ref, Ref>;

/// `remade` are pods that an operator makes again under their old names.
fn play(
    snapshot: &Snapshot,
    manifests: &Objects,
    remade: &[Arc<Pod>],
    options: &Options,
) -> (Applied, Sources) {
    let before = Cluster::new(snapshot);
    let mut applied = Applied::default();
    let mut changed = snapshot.clone();
    let accepted = store(&mut changed, manifests, &mut applied.blocked);
    let rollouts = roll_out(&before, &mut changed, &accepted, remade);
    applied.not_checked = unread(&before, manifests, &rollouts);
    applied.not_checked.extend(drivers::register(&before, &mut changed, &accepted));
    let bound = binding::bind_immediate(&before, &Cluster::new(&changed));
    changed.objects.extend(bound);

    let mut model_before = Model::new(&before);
    placing::place(
        &mut model_before,
        &mut Model::new(&Cluster::new(&changed)),
        &rollouts,
        &mut applied,
    );
    for rollout in rollouts.iter().filter(|rollout| rollout.surges) {
        rollout.old.iter().for_each(|pod| delete(&before, &mut changed.objects, before.pod(*pod)));
    }

    // What the change makes is new by definition, so no grace can apply.
    let options = Options {
        grace: SignedDuration::ZERO,
        scope: Scope::default(),
        ignore: options.ignore.clone(),
    };
    let after = Cluster::new(&changed);
    let was = findings(&mut model_before, &options);
    let mut model_after = Model::new(&after);
    let mut is = findings(&mut model_after, &options);
    applied.not_checked.extend(classes::unproven(&before, &after));
    let foreseen = classes::without_provisioner(&before, &after).into_iter();
    for finding in foreseen.filter(|it| !is_ignored(&after, it, &options)) {
        let cause = (finding.rule, finding.object.clone());
        if is.get(&cause).is_none_or(|known| known.severity < finding.severity) {
            is.insert(cause, finding);
        }
    }
    applied.compare(&after, was, is);
    let abandoned = pools::abandoned(&model_before, &model_after, &applied.broken);
    applied.broken.extend(abandoned.into_iter().filter(|it| !is_ignored(&after, it, &options)));
    applied.broken.sort_by_key(|finding| std::cmp::Reverse(finding.severity));
    (applied, rollouts.iter().flat_map(Rollout::sources).collect())
}

/// What could not be read of the cluster. It decides only about a change that touches storage.
fn unread(cluster: &Cluster<'_>, manifests: &Objects, rollouts: &[Rollout]) -> Vec<Gap> {
    let storage = [Kind::PersistentVolumeClaim, Kind::PersistentVolume, Kind::StorageClass];
    let has_storage = rollouts.iter().any(Rollout::needs_storage)
        || storage.into_iter().any(|kind| manifests.count(kind) > 0);
    let weigh = |gap: Gap| {
        let is_decisive = has_storage && gap.can_hide_a_fault(false);
        gap.decisive_if(is_decisive)
    };
    let of_pools = (cluster.snapshot.gaps.iter())
        .filter(|gap| gap.kind == Some(Kind::NodePool) && !manifests.node_pools.is_empty());
    let general = gaps(cluster, &[Kind::PodDisruptionBudget]).into_iter().map(weigh);
    general.chain(of_pools.cloned().map(Gap::decisive)).collect()
}

/// Does what the server does. Returns the objects that it accepted.
fn store(snapshot: &mut Snapshot, manifests: &Objects, refused: &mut Vec<Stuck>) -> Vec<Object> {
    let mut accepted = Vec::new();
    for manifest in manifests.iter() {
        let reference = manifest.reference();
        let stored = match snapshot.objects.get(&reference) {
            Some(live) => merge::updated(&live, manifest),
            None => Ok(merge::created(manifest, snapshot.taken)),
        };
        match stored {
            Ok(object) => accepted.push(object),
            Err(field) => {
                let cause = format!(
                    "The server refuses to change {field}; the live object stays as it is."
                );
                refused.push(Stuck::new(reference, Reason::Immutable, cause));
            }
        }
    }
    snapshot.objects.extend(accepted.iter().cloned());
    accepted
}

/// Does what admission and the workload controllers do, but keeps the old pods that outlast a new one.
fn roll_out(
    before: &Cluster<'_>,
    snapshot: &mut Snapshot,
    accepted: &[Object],
    remade: &[Arc<Pod>],
) -> Vec<Rollout> {
    let stored = snapshot.clone();
    let after = Cluster::new(&stored);
    let mut rollouts = remade.iter().map(|pod| Rollout::of_pod(before, &after, pod)).collect_vec();
    for object in accepted {
        let is_new = before.objects.get(&object.reference()).is_none();
        match (object, stored.objects.find_workload(&object.reference())) {
            (_, Some(workload)) => rollouts.push(Rollout::of(before, &after, workload)),
            (Object::Pod(pod), _) if is_new => rollouts.push(Rollout::of_pod(before, &after, pod)),
            (Object::PersistentVolumeClaim(claim), _) if is_new => {
                let claim = expand::admitted(&after, (**claim).clone());
                snapshot.objects.insert(Object::PersistentVolumeClaim(Arc::new(claim)));
            }
            _ => {}
        }
    }
    for rollout in &rollouts {
        let gone = rollout.old.iter().filter(|_| !rollout.surges);
        gone.for_each(|pod| delete(before, &mut snapshot.objects, before.pod(*pod)));
        snapshot.objects.extend(rollout.new.iter().cloned().flat_map(Replica::into_objects));
    }
    rollouts
}

/// Takes a pod away, with the attachments that it has on its node.
fn delete(before: &Cluster<'_>, objects: &mut Objects, pod: &Pod) {
    objects.remove(&pod.reference());
    // A successor of the same name has no node yet.
    let is_gone = |it: &Pod| {
        objects.pods.get(it.namespace(), it.name()).is_none_or(|it| it.spec.node_name.is_empty())
    };
    for attachment in before.attachments_freed_by(pod, is_gone) {
        objects.remove(&attachment);
    }
}

/// A finding's rule and object. A pod stands for its workload, since a rollout renames it.
type Identity = (&'static str, Ref);

fn findings(model: &mut Model<'_>, options: &Options) -> BTreeMap<Identity, Finding> {
    let cluster = model.cluster;
    let all = cures::predict(model, options).into_iter();
    let real = all.filter(|it| it.severity > Severity::Info && !is_imagined(&it.object.name));
    real.rev().map(|finding| ((finding.rule, subject(cluster, &finding.object)), finding)).collect()
}

/// Whether a flag or an annotation silences a finding that no analysis has seen.
fn is_ignored(cluster: &Cluster<'_>, finding: &Finding, options: &Options) -> bool {
    options.ignore.iter().any(|rule| rule == finding.rule)
        || finding.objects().any(|object| analysis::is_annotated(cluster, object, finding.rule))
}

fn subject(cluster: &Cluster<'_>, object: &Ref) -> Ref {
    let pod = cluster.objects.pods.find(object).filter(|_| object.kind == Kind::Pod.name());
    pod.map_or_else(|| object.clone(), |pod| cluster.owner_of(pod))
}

impl Applied {
    fn compare(
        &mut self,
        after: &Cluster<'_>,
        mut was: BTreeMap<Identity, Finding>,
        is: BTreeMap<Identity, Finding>,
    ) {
        let stuck = self.stranded.iter().chain(&self.blocked).map(|it| &it.object);
        let stuck: BTreeSet<&Ref> = stuck.chain(self.left.iter().map(|it| &it.pod)).collect();
        let placed: BTreeSet<&Ref> = self.moved.iter().map(|it| &it.pod).collect();
        // The analysis takes each new pod alone, and what became of it among the others is known.
        let told = |finding: &Finding| {
            !finding.blocks.is_empty()
                && finding
                    .blocks
                    .iter()
                    .all(|it| stuck.contains(&it.pod) || placed.contains(&it.pod))
        };
        let is_volume = |it: &Ref| it.known_kind() == Some(Kind::PersistentVolume);
        for (cause, mut finding) in is {
            let is_doom = finding.rule == POOL_DROPS_ZONE;
            let worse = was.remove(&cause).is_none_or(|old| {
                let mut volumes = finding.affects.iter().filter(|it| is_volume(it));
                old.severity < finding.severity
                    || is_doom && volumes.any(|it| !old.affects.contains(it))
            });
            if is_doom {
                finding.severity = Severity::Error;
            }
            self.broken.extend((worse && !told(&finding)).then_some(finding));
        }

        // A workload that is stuck for a new reason has not been mended.
        let still_stuck: BTreeSet<Ref> =
            stuck.iter().map(|object| subject(after, object)).collect();
        let mended = was.into_iter().filter(|((_, subject), _)| !still_stuck.contains(subject));
        self.mended = mended.map(|(_, finding)| finding).collect_vec();
    }
}
