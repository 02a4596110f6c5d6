//! Applies what the user agreed to, for as long as it is still true.

use std::time::Duration;

use tokio::sync::watch;
use tokio::time::sleep;
use voltopo::Snapshot;
use voltopo::repair::{self, Change, Expectation, Proposal, Terms};

use super::journal::Journal;
use super::outcome::Listener;
use super::{Api, Error, Limits, Outcome, Progress, Receipt, Run, Verdict, api, preflight, step};
use crate::connection::Connection;
use crate::source::Source;
use crate::source::live::{State, View};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(120);
/// The pauses before planning again, in which the view catches up with what got in the way.
const RETRIES: [Duration; 5] = {
    let ms = Duration::from_millis;
    [ms(200), ms(300), ms(500), ms(1000), ms(2000)]
};

/// Fixes a live cluster or the example. Cheap to clone and to send to a task.
#[derive(Clone)]
pub struct Fixer {
    pub limits: Limits,
    views: watch::Receiver<View>,
    subject: Subject,
}

#[derive(Clone)]
enum Subject {
    Live(Api, Box<Source>),
    Demo(watch::Sender<View>),
}

/// What is left to verify after a proposal's writes. Nothing, if its finding had gone.
type Written = Result<Option<Expectation>, Error>;

impl Fixer {
    /// `views` must follow the same cluster: every fix is proved again on the newest one.
    pub fn live(source: &Source, connection: &Connection, views: watch::Receiver<View>) -> Self {
        let subject = Subject::Live(Api::new(connection), Box::new(source.clone()));
        Self { limits: Limits::new(DEFAULT_TIMEOUT), views, subject }
    }

    /// Fixes a snapshot in memory. [`Self::views`] shows it heal.
    pub fn demo(snapshot: Snapshot) -> Self {
        let (sender, views) =
            watch::channel(View { snapshot: Some(snapshot), state: State::Fresh });
        // Nothing in the example changes by waiting.
        Self { limits: Limits::new(Duration::ZERO), views, subject: Subject::Demo(sender) }
    }

    pub fn views(&self) -> watch::Receiver<View> {
        self.views.clone()
    }

    /// Makes the proposals in order under one journal entry, and then verifies them.
    ///
    /// Each is planned and proved again first, and is made only if that asks for nothing which the
    /// proposal does not show.
    pub async fn apply(
        &self,
        proposals: &[Proposal],
        terms: &Terms,
        mut listener: impl FnMut(Progress) + Send,
    ) -> Receipt {
        let mut receipt = Receipt::default();
        let written = match &self.subject {
            Subject::Live(api, _) => {
                self.write_all(api, proposals, terms, &mut receipt, &mut listener).await
            }
            Subject::Demo(views) => {
                Ok(proposals.iter().map(|it| play(views, it, terms, &mut listener)).collect())
            }
        };
        let written = written.unwrap_or_else(|error| vec![Err(error)]);
        let expected: Vec<_> = written.iter().flatten().flatten().cloned().collect();
        let mut verified = match expected.is_empty() {
            true => Vec::new().into_iter(),
            false => self.verify(&expected, &terms.options, &mut listener).await.into_iter(),
        };
        let outcome = |(index, proposal): (usize, &Proposal)| {
            let (verdict, detail) = match written.get(index) {
                Some(Ok(Some(_))) => return verified.next(),
                Some(Ok(None)) => (Verdict::Unneeded, "the finding had gone already".to_owned()),
                Some(Err(error)) => (Verdict::Failed, error.to_string()),
                None => (Verdict::Failed, "not begun, after the failure before it".to_owned()),
            };
            Some(Outcome::of(proposal, verdict, detail))
        };
        receipt.outcomes = proposals.iter().enumerate().filter_map(outcome).collect();
        receipt
    }

    async fn write_all(
        &self,
        api: &Api,
        proposals: &[Proposal],
        terms: &Terms,
        receipt: &mut Receipt,
        listener: Listener<'_>,
    ) -> Result<Vec<Written>, Error> {
        let (steps, mut terms) = (preflight::steps(proposals), terms.clone());
        preflight::permissions(api, &steps).await?;
        preflight::learn_managers(api, &steps, &mut terms).await?;
        let journal = Journal::of(api).await?;
        let mut run = Run::start(api, &journal, &self.limits, listener).await?;
        let mut written = Vec::new();
        for proposal in proposals {
            let result = self.write(&mut run, proposal, &terms).await;
            let ends = result.as_ref().is_err_and(Error::ends_the_run);
            written.push(result);
            if ends || run.entry.in_flight().is_some() {
                break;
            }
        }
        if let Err(error) = run.close() {
            run.warn(error.to_string());
        }
        *receipt = Receipt::of(&run.entry);
        Ok(written)
    }

    /// A conflict means reading and planning again, never overwriting.
    async fn write(&self, run: &mut Run<'_>, agreed: &Proposal, terms: &Terms) -> Written {
        let made_before = run.entry.made().count();
        let mut retries = RETRIES.into_iter();
        loop {
            let (snapshot, proposal, terms) =
                (self.snapshot().await?, agreed.clone(), terms.clone());
            let attempt = match off_thread(move || replan(&snapshot, &proposal, &terms)).await? {
                Ok(Some(fresh)) => make(run, fresh).await.map(Some),
                Ok(None) => {
                    let is_begun = run.entry.made().count() > made_before;
                    Ok(is_begun.then(|| agreed.expectation.clone()))
                }
                Err(error) => Err(error),
            };
            let may_pass = matches!(attempt, Err(Error::Conflict(_) | Error::Outdated(_)));
            match retries.next().filter(|_| may_pass && run.entry.in_flight().is_none()) {
                Some(pause) => sleep(pause).await,
                None => return attempt,
            }
        }
    }

    /// The cluster as it is now. A view that has lost its server is no ground to act on.
    pub async fn snapshot(&self) -> Result<Snapshot, Error> {
        let mut views = self.views();
        let loaded = views.wait_for(|view| !matches!(view.state, State::Loading(_))).await;
        let View { snapshot, state } = loaded.map_err(|_| Error::Interrupted)?.clone();
        match (state, snapshot, &self.subject) {
            (State::Stale { reason, .. } | State::Failed(reason), ..) => Err(reason.into()),
            (_, Some(snapshot), Subject::Live(_, source)) => Ok(source.as_asked(snapshot)),
            (_, snapshot, _) => snapshot.ok_or(Error::Interrupted),
        }
    }

    pub(super) fn api(&self) -> Option<&Api> {
        match &self.subject {
            Subject::Live(api, _) => Some(api),
            Subject::Demo(_) => None,
        }
    }
}

/// The proposal as it is proved on these objects, unless its finding has gone.
fn replan(
    snapshot: &Snapshot,
    agreed: &Proposal,
    terms: &Terms,
) -> Result<Option<Proposal>, Error> {
    let Some(fresh) = repair::prove_again(snapshot, agreed, terms) else { return Ok(None) };
    let fresh = fresh.map_err(|withheld| Error::Outdated(withheld.reason.to_string()))?;
    let is_agreed = |change: &&Change| agreed.changes.iter().any(|it| it.is_like(change));
    match fresh.changes.iter().find(|change| !is_agreed(change)) {
        Some(other) => Err(Error::Outdated(format!("it would now {}", other.step.summary))),
        None => Ok(Some(fresh)),
    }
}

async fn make(run: &mut Run<'_>, proposal: Proposal) -> Result<Expectation, Error> {
    preflight::rehearse_all(run.api, &proposal).await?;
    run.entry.expectation = Some(proposal.expectation.clone());
    for Change { step, before, .. } in &proposal.changes {
        let read = run.api.get(&step.object).await?;
        let is_as_proved =
            api::kind(&step.object)?.decode(&read).is_ok_and(|now| now.says_the_same(before));
        if !is_as_proved {
            return Err(Error::Conflict(step.object.clone()));
        }
        step::make(run, step, read).await?;
    }
    Ok(proposal.expectation)
}

fn play(
    views: &watch::Sender<View>,
    agreed: &Proposal,
    terms: &Terms,
    listener: Listener<'_>,
) -> Written {
    let snapshot = views.borrow().snapshot.clone().unwrap_or_default();
    let Some(fresh) = replan(&snapshot, agreed, terms)? else { return Ok(None) };
    let healed = repair::simulate(&snapshot, &fresh).map_err(Error::Declined)?;
    fresh.changes.iter().for_each(|it| listener(Progress::Wrote(it.step.summary.as_str().into())));
    views.send_modify(|view| view.snapshot = Some(healed));
    Ok(Some(fresh.expectation))
}

/// Analysing a large cluster takes too long for a thread that also serves the watches.
pub(super) async fn off_thread<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Error::Declined(error.to_string()))
}
