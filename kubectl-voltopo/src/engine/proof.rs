//! Keeps the proof of a fix fresh while its steps are made.
//!
//! No write rests on a watch, which can stall without a sign: each proof is of new lists.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

use tokio::time::Instant;
use voltopo::objects::Kind;
use voltopo::plan::fixes::{self, Change, FixSettings, ProvedFix, Step};
use voltopo::{Snapshot, Text};

use super::live_cluster::off_thread;
use super::{Error, LiveCluster};

/// For how long steps on objects of one kind, such as the labels of many nodes, share a proof.
const LIFETIME: Duration = Duration::from_secs(2);

/// A proposal as it is proved now, unless its finding has gone.
type Fresh = Result<Option<ProvedFix>, Error>;

/// Goes through the proposals of one run.
pub(super) struct Proof {
    agreed: Arc<[ProvedFix]>,
    pub settings: FixSettings,
    /// The place of the proposal that is being made.
    current: usize,
    /// Its changes that have been made, then the one that is being made.
    pub begun: Vec<Change>,
    /// What the last proof said of later proposals, by their places.
    ahead: BTreeMap<usize, Fresh>,
    /// When that proof ended, and the kind that has been written on it.
    proved: Instant,
    used_for: Option<Text>,
}

impl Proof {
    pub fn new(agreed: &[ProvedFix], settings: &FixSettings) -> Self {
        let (agreed, settings, proved) = (agreed.into(), settings.clone(), Instant::now());
        let (current, begun, ahead, used_for) = Default::default();
        Self { agreed, settings, current, begun, ahead, proved, used_for }
    }

    /// Goes on to the next proposal.
    pub fn advance(&mut self) {
        self.current += 1;
        self.begun.clear();
    }

    /// The current proposal. Only the first attempt at it may rest on its predecessor's proof.
    pub async fn fresh(&mut self, cluster: &LiveCluster) -> Fresh {
        match self.ahead.remove(&self.current).filter(|_| self.proved.elapsed() <= LIFETIME) {
            Some(fresh) => fresh,
            None => self.again(cluster).await,
        }
    }

    async fn again(&mut self, cluster: &LiveCluster) -> Fresh {
        self.ahead.clear();
        // Half a plan can hide its finding, so the proof is of the cluster without our own changes.
        let mut snapshot = cluster.read(Kind::ALL).await?;
        snapshot.objects.extend(self.begun.iter().rev().map(|change| change.before.clone()));
        let (agreed, current, settings) =
            (self.agreed.clone(), self.current, self.settings.clone());
        let left = move || replan(&snapshot, agreed.get(current..).unwrap_or_default(), &settings);
        self.ahead = (current..).zip(off_thread(left).await?).collect();
        (self.proved, self.used_for) = (Instant::now(), None);
        self.ahead.remove(&current).unwrap_or(Ok(None))
    }

    /// Fails unless a step is still called for.
    pub async fn renew(&mut self, cluster: &LiveCluster, step: &Step) -> Result<(), Error> {
        let is_other_kind = self.used_for.as_ref().is_some_and(|kind| *kind != step.object.kind);
        if is_other_kind || self.proved.elapsed() > LIFETIME {
            let fresh = self.again(cluster).await?.ok_or(Error::Unneeded)?;
            // A replacement may be made as a patch.
            let change = (&step.object, step.action.patch());
            if !fresh.steps().any(|it| (&it.object, it.action.patch()) == change) {
                return Err(Error::Conflict(step.object.clone()));
            }
        }
        self.used_for = Some(step.object.kind.clone());
        Ok(())
    }
}

/// The first of some proposals, and those that share its proof, as they are on these objects.
pub(super) fn replan(
    snapshot: &Snapshot,
    agreed: &[ProvedFix],
    settings: &FixSettings,
) -> Vec<Fresh> {
    let proved = fixes::prove_leading(snapshot, agreed, settings).into_iter().zip(agreed);
    proved
        .map(|(fresh, agreed)| match fresh.transpose() {
            Ok(fresh) => fresh.map(|fresh| as_agreed(fresh, agreed)).transpose(),
            Err(withheld) => Err(Error::Withheld(withheld.reason.into())),
        })
        .collect()
}

/// A proposal may ask for nothing that the agreed one does not show.
fn as_agreed(fresh: ProvedFix, agreed: &ProvedFix) -> Result<ProvedFix, Error> {
    let is_agreed = |change: &&Change| agreed.changes.iter().any(|it| it.is_like(change));
    match fresh.changes.iter().find(|change| !is_agreed(change)) {
        Some(other) if agreed.steps().any(|step| *step == other.step) => {
            Err(Error::Contested(other.step.object.clone()))
        }
        Some(other) => Err(Error::OtherStep(other.step.summary.as_str().into())),
        None => Ok(fresh),
    }
}
