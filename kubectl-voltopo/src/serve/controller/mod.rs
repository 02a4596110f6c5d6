//! What `serve` writes to the cluster when it is asked to, and only while it leads.
//!
//! ```text
//! analyses -+-> events -> writer -> Events on pods and claims
//!             +-> paths  -> writer -> an annotation on each NodeReport
//!             +-> fixes  -> the engine, within the bounds
//! VolumeMoves --> moves  -> the engine
//! ```

mod events;
mod fixes;
pub mod moves;
mod paths;
mod writer;

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use futures::future::{OptionFuture, join};
use tokio::sync::{Notify, watch};
use tokio::time::sleep;
use voltopo::Text;
use voltopo::diagnose::analysis::Options;
use voltopo::objects::Kind;
use voltopo::plan::fixes::FixSettings;

use self::events::Events;
use self::moves::{MoveStats, Mover};
use self::paths::Paths;
use self::writer::keep_writing;
use super::Analyses;
use crate::cluster::connection::Connection;
use crate::engine::Progress;
use crate::engine::unattended::{Bounds, Mandate, SkipReason, Unattended};
use crate::engine::{Engine, Held, Leases, Objects, Verdict};
use crate::source::Flags;
use crate::view::Document;
use crate::view::note;
use jiff::Timestamp;

const LEASE: &str = "voltopo-controller";
const CAMPAIGN: Duration = Duration::from_secs(2);

/// What this replica has done, for the metrics.
#[derive(Clone, Default)]
pub struct Stats {
    pub is_leader: bool,
    pub fixes: HashMap<Verdict, u64>,
    /// Why the safe fixes that it could make now are not made.
    pub skipped: Vec<SkipReason>,
    /// By the kind of object, and whether they succeeded.
    pub writes: HashMap<(Kind, bool), u64>,
    pub moves: MoveStats,
}

pub struct Controller {
    /// How often an Event is written again, if Events are written.
    pub event_refresh: Option<Duration>,
    pub fixes: Option<Bounds>,
    pub mover: Option<Mover>,
    pub tells_agents: bool,
    pub lease_namespace: Text,
    pub connection: Connection,
    pub engine: Engine,
    pub options: Options,
    pub analyses: Analyses,
    pub analyse_again: Arc<Notify>,
    pub stats: watch::Sender<Stats>,
}

impl Controller {
    /// Leads whenever it can, until the engine is interrupted.
    pub async fn run(&self) {
        let settings = FixSettings { options: self.options.clone(), ..FixSettings::default() };
        let mandate = self.fixes.clone().map(Mandate::Controller);
        let mut fixer = mandate.map(|mandate| Unattended::new(&self.engine, mandate, settings));
        let holder = Leases::new_holder();
        loop {
            let lease = tokio::select! {
                biased;
                () = self.engine.deadline.interruption() => return,
                lease = self.win(&holder) => lease,
            };
            note(&format!("Leading as {holder}"));
            self.stats.send_modify(|stats| stats.is_leader = true);
            // A fix that is cut off here is in the journal, as after a kill.
            tokio::select! {
                biased;
                () = lease.lapse() => note("No longer leading: the Lease could not be renewed"),
                () = self.lead(fixer.as_mut()) => lease.release().await,
            }
            self.stats.send_modify(|stats| {
                (stats.is_leader, stats.skipped, stats.moves.phases) = Default::default()
            });
        }
    }

    async fn win(&self, holder: &str) -> Held {
        // Only a replica that has analysed the cluster is of any use as the leader.
        self.analyses.clone().wait_for(Option::is_some).await.ok();
        let leases = Leases::new(&self.connection, &self.lease_namespace, LEASE);
        let mut is_failing = false;
        loop {
            match leases.take(holder, &Objects::ALL, &[]).await {
                Ok(Ok(lease)) => return lease,
                Ok(Err(_leader)) => is_failing = false,
                Err(_) if std::mem::replace(&mut is_failing, true) => {}
                Err(error) => {
                    note(&format!("warning: without the Lease nothing is written: {error}"))
                }
            }
            if self.fixes.is_some() {
                self.engine.note_the_locks().await.ok();
            }
            if let Some(mover) = &self.mover {
                mover.engine.note_the_locks().await.ok();
            }
            sleep(CAMPAIGN).await;
        }
    }

    /// Ends at the first safe point after an interruption.
    async fn lead(&self, fixer: Option<&mut Unattended>) {
        let events = async {
            let refresh = self.event_refresh?;
            Some(keep_writing(self, Events::resume(&self.connection, refresh).await).await)
        };
        let fixes = async {
            match fixer {
                Some(fixer) => self.keep_fixing(fixer).await,
                None => self.engine.deadline.interruption().await,
            }
        };
        let stop = self.engine.deadline.interruption();
        let moves = OptionFuture::from(self.mover.as_ref().map(|it| it.lead(&self.stats, stop)));
        tokio::select! {
            Some(never) = events => match never {},
            never = keep_writing(self, Paths::default()), if self.tells_agents => match never {},
            _ = join(fixes, moves) => {}
        }
    }
}

fn log(progress: &Progress) {
    let lines =
        Document::new(Timestamp::now(), Flags::default()).with(|page| page.progress(progress));
    lines.entries.iter().for_each(|line| note(line.phrase.text().trim_start()));
}
