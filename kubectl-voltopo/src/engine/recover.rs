//! Ends what an interrupted run left half made, as far as that is provably ours to touch.

use voltopo::procedure::{Doubt, Goal, Procedure, Record, Recovery};

use super::journal::Entry;
use super::limits::Retry;
use super::outcome::Listener;
use super::run::Run;
use super::{Engine, Error, step};

/// How much a person has agreed to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Consent {
    /// Nobody is watching.
    Unattended,
    /// The interrupted run was shown, and is to be brought to an end.
    Confirmed,
    /// Also where that brings back a volume which nothing needs.
    Disruptive,
    /// This recovery was asked for by itself, even against what someone else has done.
    Explicit,
}

impl Consent {
    fn settles(self, doubt: &Doubt) -> bool {
        self >= match doubt {
            Doubt::Deleter(_) => Self::Confirmed,
            Doubt::ClaimGone(_) => Self::Disruptive,
            Doubt::StillNeeded(_) => Self::Explicit,
        }
    }
}

impl Engine {
    /// The entries that their process left open, or none while some run is alive.
    pub async fn interrupted(&self, listener: Listener<'_>) -> Result<Vec<Entry>, Error> {
        let mut retry = Retry::default();
        loop {
            match async { self.journal().await?.interrupted(&self.limits, listener).await }.await {
                Err(error) => retry.wait_if_transient(error, &self.limits, listener).await?,
                found => return found,
            }
        }
    }

    /// Looks at the journal's Lease, so that a holder which has died since is known for dead sooner.
    pub async fn note_the_lease(&self) -> Result<(), Error> {
        self.journal().await?.note_the_lease().await
    }

    /// What would keep [`Self::recover`] from ending an entry. It writes nothing.
    pub async fn doubt(&self, entry: &Entry, consent: Consent) -> Result<Option<Doubt>, Error> {
        Ok(match self.assess(entry.in_flight()).await? {
            Recovery::Ask(doubt) if !consent.settles(&doubt) => Some(doubt),
            _ => None,
        })
    }

    /// Brings an entry's half-made step to an end and closes it, or says why it stays open. Steps
    /// that it had not begun are left to a new plan, since their proof is stale.
    pub async fn recover(
        &self,
        id: &str,
        goal: Goal,
        consent: Consent,
        listener: Listener<'_>,
    ) -> Result<Entry, Error> {
        self.end(id, Some((goal, consent)), listener).await
    }

    /// Closes an entry, and leaves whatever it half made as it is.
    pub async fn abandon(&self, id: &str, listener: Listener<'_>) -> Result<Entry, Error> {
        self.end(id, None, listener).await
    }

    async fn end(
        &self,
        id: &str,
        recovery: Option<(Goal, Consent)>,
        listener: Listener<'_>,
    ) -> Result<Entry, Error> {
        let journal = self.journal().await?;
        let lock = journal.lock(&self.limits, listener).await?;
        let result = async {
            // Another run may have dealt with it while we waited.
            let entry = self.limits.with_retries(listener, || journal.entry(id)).await?;
            let mut run = Run::new(self, &lock, entry, listener);
            match recovery {
                Some((goal, consent)) => self.resume(&mut run, goal, consent).await?,
                None => leave(&mut run),
            }
            run.close().await.map(|()| run.entry)
        };
        let result = result.await;
        lock.release().await;
        result
    }

    async fn resume(&self, run: &mut Run<'_>, goal: Goal, consent: Consent) -> Result<(), Error> {
        let record = run.entry.in_flight();
        let recovery = self.limits.with_retries(run.listener, || self.assess(record)).await?;
        match recovery {
            Recovery::Ask(doubt) if !consent.settles(&doubt) => run.warn(doubt),
            Recovery::Leave(notice) => {
                run.warn(notice);
                leave(run);
            }
            Recovery::Ask(Doubt::Deleter(object)) => {
                run.warn(format!(
                    "the server no longer knows who deleted {object}; it is taken to be this run"
                ));
                step::finish(run, goal).await?;
            }
            Recovery::Proceed | Recovery::Ask(_) => step::finish(run, goal).await?,
        }
        Ok(())
    }

    async fn assess(&self, record: Option<&Record>) -> Result<Recovery, Error> {
        let Some((record, after)) = record.and_then(|it| Some((it, it.deleted_after()?))) else {
            return Ok(Recovery::Proceed);
        };
        let history = self.api.history(&record.step.object, after, |_| false).await?;
        Ok(self.api.ask(|seen| record.recovery(seen, &history)).await?.0)
    }
}

fn leave(run: &mut Run<'_>) {
    fn abandon(procedure: Option<&mut impl Procedure>) {
        procedure.filter(|it| it.outcome().is_none()).into_iter().for_each(|it| it.conclude(false));
    }

    abandon(run.entry.writes.last_mut());
    abandon(run.entry.relocation.as_mut());
}
