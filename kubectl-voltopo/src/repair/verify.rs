//! Watches for what a fix should bring about.

use std::collections::BTreeMap;
use std::time::Duration;

use tokio::time::Instant;
use voltopo::analysis::Options;
use voltopo::objects::Ref;
use voltopo::repair::{self, Expectation, Observation};

use super::fixer::off_thread;
use super::outcome::Listener;
use super::touch::touch;
use super::{Api, Error, Fixer, Outcome, Progress, Verdict};

/// The scheduler can miss a repair. A claim that it overlooks for this long is touched.
const FIRST_TOUCH: Duration = Duration::from_secs(2);
const NEXT_TOUCH: Duration = Duration::from_secs(15);

impl Fixer {
    /// Waits until every expectation is met or the time is up, and says what was seen.
    pub async fn verify(
        &self,
        expectations: &[Expectation],
        options: &Options,
        listener: Listener<'_>,
    ) -> Vec<Outcome> {
        let since = Instant::now();
        let mut due = BTreeMap::new();
        let mut is_announced = false;
        loop {
            let observations = self.observe(expectations, options).await.unwrap_or_else(|error| {
                let unseen = Observation { awaited: vec![error.to_string()], ..<_>::default() };
                vec![unseen; expectations.len()]
            });
            let is_met = observations.iter().all(|it| it.awaited.is_empty());
            if !is_met && !std::mem::replace(&mut is_announced, true) {
                listener(Progress::Waiting("the cluster to act on it".into()));
            }
            if is_met || self.limits.pause(since, "").await.is_err() {
                return expectations.iter().zip(observations).map(outcome).collect();
            }
            if let Some(api) = self.api() {
                let overlooked = observations.into_iter().flat_map(|it| it.overlooked).collect();
                wake(api, overlooked, &mut due, listener).await;
            }
        }
    }

    async fn observe(
        &self,
        expectations: &[Expectation],
        options: &Options,
    ) -> Result<Vec<Observation>, Error> {
        let snapshot = self.snapshot().await?;
        let (expectations, options) = (expectations.to_vec(), options.clone());
        off_thread(move || repair::observe(&snapshot, &options, &expectations)).await
    }
}

async fn wake(
    api: &Api,
    claims: Vec<Ref>,
    due: &mut BTreeMap<Ref, Instant>,
    listener: Listener<'_>,
) {
    for claim in claims {
        let due = due.entry(claim.clone()).or_insert_with(|| Instant::now() + FIRST_TOUCH);
        if *due <= Instant::now() {
            *due = Instant::now() + NEXT_TOUCH;
            listener(match touch(api, &claim).await {
                Ok(()) => {
                    Progress::Wrote(format!("touch {claim}, to have it looked at again").into())
                }
                Err(error) => Progress::Warning(error.to_string().into()),
            });
        }
    }
}

fn outcome((expected, observed): (&Expectation, Observation)) -> Outcome {
    let verdict = if observed.awaited.is_empty() { Verdict::Fixed } else { Verdict::Unverified };
    let details = observed.awaited.into_iter().chain(observed.seen).map(Into::into).collect();
    Outcome { rule: expected.rule.clone(), object: expected.object.clone(), verdict, details }
}
