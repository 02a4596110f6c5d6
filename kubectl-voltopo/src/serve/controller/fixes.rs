//! Makes safe fixes as analyses come in, and logs them.

use std::sync::Arc;

use tokio::time::Instant;
use voltopo::diagnose::analysis::Finding;
use voltopo::words;

use super::{Controller, log};
use crate::engine::Plan;
use crate::engine::unattended::{News, Unattended};
use crate::serve::Analysis;
use crate::view::note;

impl Controller {
    /// Ends at the first safe point after an interruption.
    pub(super) async fn keep_fixing(&self, fixer: &mut Unattended) {
        let (mut analyses, mut since) = (self.analyses.clone(), None);
        fixer.may_be_half_made = true;
        loop {
            // One that began before the last fix ended would still have its finding.
            let is_new =
                |it: &Option<Arc<Analysis>>| it.as_ref().is_some_and(|it| Some(it.began) > since);
            let latest = tokio::select! {
                biased;
                () = self.engine.deadline.interruption() => return,
                Ok(new) = analyses.wait_for(is_new) => new.clone(),
            };
            let Some(Analysis { snapshot, report, debounce, .. }) = latest.as_deref() else {
                continue;
            };
            // What cannot be finished is told of by the fixes that it holds up.
            fixer.resume(&mut |news| self.log(news)).await.ok();
            let lasting = report.findings.iter().filter(|it| debounce.has_lasted(&it.key()));
            if fixer.fix_one(snapshot, lasting, &mut |news| self.log(news)).await {
                // The next fix needs a new analysis, and the cluster may now be at rest.
                self.analyse_again.notify_one();
            }
            self.stats.send_modify(|stats| stats.skipped = fixer.skipped());
            since = Some(Instant::now());
        }
    }

    fn log(&self, news: News<'_>) {
        match news {
            News::Progress(progress) => log(&progress),
            News::Resuming(entry) => {
                note(&format!("Finishing run {}, which was interrupted", entry.id))
            }
            News::Skipping(Finding { rule, object, .. }, (_, why)) => {
                note(&format!("Not fixing {rule} on {object}: {why}"));
            }
            News::Making(Plan::Fixes(fixes)) => {
                for Finding { rule, object, fix, .. } in
                    fixes.agenda.proposals.iter().map(|it| &it.finding)
                {
                    note(&format!("Fixing {rule} on {object}: {}", fix.summary));
                }
            }
            News::Made(_, receipt) => {
                let run =
                    receipt.run.id.as_ref().map(|id| format!(" (run {id})")).unwrap_or_default();
                for outcome in &receipt.outcomes {
                    note(&format!(
                        "{:?}{run}: {}",
                        outcome.verdict,
                        words::listed(&outcome.details)
                    ));
                    self.stats
                        .send_modify(|stats| *stats.fixes.entry(outcome.verdict).or_default() += 1);
                }
            }
            News::Making(_) => {}
        }
    }
}
