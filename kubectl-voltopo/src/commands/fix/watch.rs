//! `fix --watch`: one safe fix at a time, for as long as it runs.

use std::io::Write;
use std::time::Duration;

use anyhow::{Result, bail};
use tokio::time::{Instant, sleep};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Finding;
use voltopo::plan::fixes::{self, Agenda, Reason, Selection};

use super::FixCommand;
use super::args::Format;
use crate::commands::Status;
use crate::engine::Progress;
use crate::engine::unattended::{Debounce, Mandate, News, REST_FACTOR, SkipReason, Unattended};
use crate::view::Data;

/// Findings outlast the grace without any change, so the cluster is also looked at this often.
const TICK: Duration = Duration::from_secs(5);

impl FixCommand<'_> {
    pub(super) async fn watch(mut self, first: &Snapshot) -> Result<Status> {
        self.console.name_the_cluster()?;
        if let Some(unread) = fixes::unread_required_kinds(first) {
            bail!("no fix can be proved safe, since {unread}");
        }
        let engine = self.console.engine.clone();
        let is_narrowed =
            self.globals.namespace().is_some() || self.selection != Selection::default();
        let mut fixer =
            Unattended::new(&engine, Mandate::Watch { is_narrowed }, self.settings.clone());
        let (mut views, mut last_error) = (engine.views(), None);
        let mut debounce = Debounce::default();
        engine.snapshot().await?;
        self.console.say("Watching for safe fixes. Ctrl-C ends it.")?;
        let _writing = self.console.interrupts.defer();
        while !engine.deadline.is_interrupted() {
            views.mark_unchanged();
            let began = Instant::now();
            let round =
                self.round(&mut fixer, &mut debounce).await.map_err(|error| format!("{error:#}"));
            let error = round.as_ref().err().cloned();
            if let Some(new) = error.as_ref().filter(|_| error != last_error) {
                self.console.progress(Progress::Warning(new.as_str().into()));
            }
            last_error = error;
            let warnings = std::mem::take(&mut self.console.warnings);
            if !warnings.is_empty() {
                self.line(&serde_json::json!({"warnings": warnings}))?;
            }
            let rest = match round {
                Ok(Some(fixed)) => {
                    self.args.interval.unsigned_abs().saturating_sub(fixed.elapsed())
                }
                _ => began.elapsed() * REST_FACTOR,
            };
            let pause = async {
                sleep(rest).await;
                tokio::time::timeout(TICK, views.changed()).await.ok();
            };
            tokio::select! {
                () = pause => {}
                () = engine.deadline.interruption() => {}
            }
        }
        Ok(if self.console.receipt.succeeded() { Status::Clean } else { Status::Findings })
    }

    /// Returns when a fix began, if one was made.
    async fn round(
        &mut self,
        fixer: &mut Unattended,
        debounce: &mut Debounce,
    ) -> Result<Option<Instant>> {
        fixer.resume(&mut |news| drop(self.tell(news))).await?;
        let snapshot = self.console.engine.snapshot().await?;
        if let Some(unread) = fixes::unread_required_kinds(&snapshot) {
            bail!("nothing is fixed: {unread}");
        }
        let Agenda { proposals, withheld } =
            Agenda::plan(&snapshot, &self.selection, &self.settings);
        let doubtful = withheld
            .iter()
            .filter(|it| matches!(it.reason, Reason::Managed(..) | Reason::Unproved(_)));
        let findings = proposals.iter().map(|it| &it.finding).chain(doubtful.map(|it| &it.finding));
        let seen = findings.clone().map(|it| (it.key(), it.since()));
        debounce.observe(seen, snapshot.taken, self.settings.options.grace);
        let findings = findings.filter(|it| debounce.has_lasted(&it.key()));
        let mut began = None;
        let tell = &mut |news: News<'_>| {
            if matches!(news, News::Making(_)) {
                began = Some(Instant::now());
            }
            // A fix matters more than a line that cannot be shown.
            self.tell(news).ok();
        };
        fixer.fix_one(&snapshot, findings, tell).await;
        Ok(began)
    }

    fn tell(&mut self, news: News<'_>) -> Result<()> {
        match news {
            News::Progress(progress) => self.console.progress(progress),
            News::Resuming(entry) => self.console.show(|page| page.interrupted(entry))?,
            News::Skipping(Finding { rule, object, .. }, (reason, why)) => {
                let warning = match reason {
                    SkipReason::Undone | SkipReason::Repeated => {
                        format!("giving up on {object}: {why}")
                    }
                    _ => format!("{rule} on {object} is not fixed: {why}"),
                };
                self.console.progress(Progress::Warning(warning.into()));
            }
            News::Making(plan) => self.console.show(|page| {
                page.blank();
                page.plan(plan);
            })?,
            News::Made(plan, receipt) => {
                if !receipt.succeeded() {
                    self.console.receipt = receipt.clone();
                }
                let again = self.args.again(self.globals);
                self.console.show(|page| page.receipt(receipt, &again))?;
                let (warnings, source) =
                    (std::mem::take(&mut self.console.warnings), self.console.source.clone());
                self.line(&Data::new(source.context(), plan, receipt, &warnings))?;
            }
        }
        Ok(())
    }

    fn line(&mut self, data: &impl serde::Serialize) -> Result<()> {
        if self.args.output == Format::Json {
            writeln!(self.console.out, "{}", serde_json::to_string(data)?)?;
        }
        Ok(self.console.out.flush()?)
    }
}
