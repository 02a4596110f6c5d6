//! A resize: several plans in turn, each of which a front end shows and asks about.

use itertools::Itertools;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Claim, Quantity, Ref, Resource};
use voltopo::plan::fixes::resize::{self, Way};
use voltopo::plan::fixes::{Expectation, FixSettings, Selection};
use voltopo::plan::moves;

use super::{Findings, Intent, MoveSettings, Receipt};
use crate::source::Source;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    Grow,
    Wait,
    /// Only a wait shows whether a driver needs that.
    Restart,
    Move,
    Template,
}

pub enum Turn {
    Plan(Phase, Box<Intent>),
    /// For claims that an earlier run has set growing.
    Wait(Vec<Expectation>),
}

#[derive(Clone)]
pub struct Resizing {
    pub claims: Vec<Ref>,
    growing: Vec<Ref>,
    /// Those of them for which nothing is left to write.
    under_way: Vec<Ref>,
    moving: Vec<Ref>,
    size: Quantity,
    settings: MoveSettings,
    left: std::slice::Iter<'static, Phase>,
}

impl Resizing {
    pub fn new(
        cluster: &Cluster<'_>,
        claims: &[&Claim],
        size: Quantity,
        settings: MoveSettings,
    ) -> Self {
        let by = |way| {
            let chosen = claims.iter().filter(|it| resize::way(cluster, it, size) == way);
            chosen.map(|it| it.reference()).collect()
        };
        let growing: Vec<Ref> = by(Way::InPlace);
        let is_under_way = |claim: &&Ref| {
            cluster.objects.claims.find(claim).is_some_and(|it| it.size() == size)
                && !resize::needs_restart(cluster, claim)
        };
        Self {
            under_way: growing.iter().filter(is_under_way).cloned().collect(),
            claims: claims.iter().map(|it| it.reference()).collect(),
            growing,
            moving: by(Way::Move),
            size,
            settings,
            left: [Phase::Grow, Phase::Wait, Phase::Restart, Phase::Move, Phase::Template].iter(),
        }
    }

    /// Whether every claim had the size from the start.
    pub fn is_needless(&self) -> bool {
        self.growing.is_empty() && self.moving.is_empty()
    }

    /// What to do next, given the `receipt` so far.
    pub async fn next(
        &mut self,
        source: &Source,
        snapshot: &Snapshot,
        receipt: &Receipt,
    ) -> Option<Turn> {
        loop {
            let phase = *self.left.next()?;
            let intent = match phase {
                Phase::Grow => self.growth(snapshot, self.growing.clone()),
                Phase::Wait if self.under_way.is_empty() => None,
                Phase::Wait => {
                    let sizes = self.under_way.iter().map(|it| resize::expectation(it, self.size));
                    return Some(Turn::Wait(sizes.collect()));
                }
                Phase::Restart if receipt.succeeded() => None,
                Phase::Restart => {
                    let cluster = Cluster::new(snapshot);
                    let offline =
                        self.growing.iter().filter(|it| resize::needs_restart(&cluster, it));
                    self.growth(snapshot, offline.cloned().collect())
                }
                Phase::Move => self.moves(source, snapshot.clone()).await,
                Phase::Template if !receipt.succeeded() => None,
                Phase::Template => {
                    Intent::templates(snapshot, &self.claims, self.settings.waivers.force_managed)
                }
            };
            if let Some(intent) = intent {
                return Some(Turn::Plan(phase, intent.into()));
            }
        }
    }

    fn growth(&self, snapshot: &Snapshot, claims: Vec<Ref>) -> Option<Intent> {
        let settings = disruptive(self.settings.waivers.force_managed);
        (!claims.is_empty())
            .then(|| Intent::Fix(snapshot.clone(), Findings::Resize(claims, self.size), settings))
    }

    async fn moves(&self, source: &Source, mut snapshot: Snapshot) -> Option<Intent> {
        // A shrink must rest on the claim's own kubelet, and on what it says now.
        for (namespace, names) in
            self.moving.iter().map(|it| (&it.namespace, &it.name)).into_group_map()
        {
            source.read_usage_of(&mut snapshot, Some(namespace), names.into_iter()).await;
        }
        let request = moves::Request {
            selection: moves::Selection { objects: self.moving.clone(), ..Default::default() },
            preferences: moves::Preferences { size: Some(self.size), ..Default::default() },
            waivers: self.settings.waivers,
            ..moves::Request::default()
        };
        (!self.moving.is_empty())
            .then(|| Intent::Move(snapshot, request.into(), self.settings.clone()))
    }
}

impl Intent {
    /// Has the claim templates of StatefulSets follow these claims, if any set has made them.
    pub fn templates(snapshot: &Snapshot, claims: &[Ref], force_managed: bool) -> Option<Self> {
        let objects = resize::sets_of(&Cluster::new(snapshot), claims);
        if objects.is_empty() {
            return None;
        }
        let selection = Selection { objects, rules: vec![resize::TEMPLATE_RULE.into()] };
        let findings = Findings::Selected { selection, powered_off: Vec::new() };
        Some(Self::Fix(snapshot.clone(), findings, disruptive(force_managed)))
    }
}

fn disruptive(force_managed: bool) -> FixSettings {
    FixSettings { disruptive: true, force_managed, ..FixSettings::default() }
}
