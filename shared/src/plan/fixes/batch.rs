//! Fixes that cannot affect one another, and so share one trial.

use rustc_hash::FxHashMap;

use super::{Action, Effect, Plan, Step};
use crate::diagnose::analysis::Finding;
use crate::model::cluster::Cluster;
use crate::objects::{Kind, Ref, Resource};

/// Any one finding, or several whose footprints have nothing in common.
#[derive(Default)]
pub(super) struct Batch<'f> {
    pub members: Vec<Member<'f>>,
    /// The member in whose footprint an object lies.
    owners: FxHashMap<Ref, usize>,
}

#[derive(Clone)]
pub(super) struct Member<'f> {
    /// Its place among the findings that were grouped.
    pub index: usize,
    pub finding: &'f Finding,
    footprint: Vec<Ref>,
}

impl<'f> Batch<'f> {
    pub fn of_one(index: usize, finding: &'f Finding) -> Self {
        Self::from_iter([Member { index, finding, footprint: Vec::new() }])
    }

    /// As few batches as keep the order of any two findings whose plans may touch.
    pub fn group(
        cluster: &Cluster<'_>,
        findings: impl IntoIterator<Item = (usize, &'f Finding)>,
    ) -> Vec<Self> {
        let mut groups: Vec<Vec<Member<'f>>> = Vec::new();
        // The first group that may take any object, and each object that an earlier one has.
        let (mut floor, mut free_from) = (0, FxHashMap::<Ref, usize>::default());
        for (index, finding) in findings {
            let footprint =
                finding.fix.plan.as_ref().and_then(|it| footprint(cluster, finding, it));
            let place = match &footprint {
                Some(objects) => {
                    objects.iter().filter_map(|it| free_from.get(it)).fold(floor, |a, b| a.max(*b))
                }
                None => groups.len(),
            };
            if footprint.is_none() {
                floor = place + 1;
            }
            let footprint = footprint.unwrap_or_default();
            free_from.extend(footprint.iter().map(|object| (object.clone(), place + 1)));
            let member = Member { index, finding, footprint };
            match groups.get_mut(place) {
                Some(group) => group.push(member),
                None => groups.push(vec![member]),
            }
        }
        groups.into_iter().map(Self::from_iter).collect()
    }

    pub fn len(&self) -> usize {
        self.members.len()
    }

    /// The one member whose plan can change an object.
    pub fn owner(&self, object: &Ref) -> Option<usize> {
        if self.len() == 1 { Some(0) } else { self.owners.get(object).copied() }
    }

    /// Whether a member may stay with this plan in place of its own.
    pub fn admits(&self, cluster: &Cluster<'_>, member: usize, plan: &Plan) -> bool {
        let is_within = |objects: Vec<Ref>| objects.iter().all(|it| self.owner(it) == Some(member));
        let finding = self.members.get(member).map(|it| it.finding);
        self.len() == 1
            || finding.and_then(|it| footprint(cluster, it, plan)).is_some_and(is_within)
    }
}

impl<'f> FromIterator<Member<'f>> for Batch<'f> {
    fn from_iter<I: IntoIterator<Item = Member<'f>>>(members: I) -> Self {
        let mut batch = Self::default();
        for member in members {
            let place = batch.len();
            batch.owners.extend(member.footprint.iter().map(|object| (object.clone(), place)));
            batch.members.push(member);
        }
        batch
    }
}

/// The pods, claims and volumes on which a plan can have an effect. None if it can have one on any
/// other, as a change to a node or a class has, or a pod that leaves its node.
fn footprint(cluster: &Cluster<'_>, finding: &Finding, plan: &Plan) -> Option<Vec<Ref>> {
    let is_storage = |object: &&Ref| {
        matches!(
            object.known_kind(),
            Some(Kind::Pod | Kind::PersistentVolumeClaim | Kind::PersistentVolume)
        )
    };
    let mut objects: Vec<Ref> = finding.objects().filter(is_storage).cloned().collect();
    for step in &plan.steps {
        let claim = claim_of(cluster, step)?;
        let users =
            cluster.users_of(&claim.namespace, &claim.name).iter().map(|id| cluster.pod(*id));
        let is_own = |effect: &Effect| matches!(effect, Effect::Changed(object, _) if *object == claim || *object == step.object);
        // A claim that binds under a pod with a node can take one of that node's attach slots.
        let is_placed = users.clone().any(|pod| !pod.spec.node_name.is_empty());
        if !step.assumes.iter().all(|effect| is_own(effect) && !is_placed) {
            return None;
        }
        objects.extend(users.map(Resource::reference));
        objects.extend([step.object.clone(), claim.clone()]);
    }
    Some(objects)
}

/// The claim that a step changes, or for which its volume is reserved before and after.
fn claim_of(cluster: &Cluster<'_>, step: &Step) -> Option<Ref> {
    let (Action::Patch(patch) | Action::PatchForGood(patch) | Action::ReplaceVolume(patch)) =
        &step.action
    else {
        return None;
    };
    match step.object.known_kind()? {
        Kind::PersistentVolumeClaim => patch.get("spec").is_none().then(|| step.object.clone()),
        Kind::PersistentVolume => {
            let keeps_claim = patch.pointer("/spec/claimRef").is_none_or(|it| {
                it.is_object() && it.get("name").is_none() && it.get("namespace").is_none()
            });
            cluster.volume(&step.object.name)?.claim().filter(|_| keeps_claim)
        }
        _ => None,
    }
}
