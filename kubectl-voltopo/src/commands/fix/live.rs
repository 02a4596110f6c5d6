//! `fix` on a cluster: finish what is half made, then plan, ask and apply once.

use anyhow::bail;
use voltopo::Snapshot;
use voltopo::plan::fixes::{self, Action, Agenda, Expectation, ProvedFix};
use voltopo::procedure::{Goal, Record};

use super::job::Job;
use crate::cluster::connection::Connection;
use crate::commands::Status;
use crate::engine::journal::Entry;
use crate::engine::{Consent, Engine, Error, Outcome, Progress, Receipt, Verdict};

impl Job<'_> {
    /// Says which cluster this is, before anything else.
    pub fn enter(
        &mut self,
        connection: &Connection,
        snapshot: &Snapshot,
    ) -> anyhow::Result<Engine> {
        self.console.show(|page| page.cluster(connection))?;
        if let Some(unread) = fixes::unread_required_kinds(snapshot) {
            bail!("no fix can be proved safe, since {unread}");
        }
        let limits = self.console.limits.clone();
        Ok(Engine::new(&self.source, connection, self.globals.namespace(), limits))
    }

    pub async fn fix_cluster(
        mut self,
        engine: &Engine,
        mut snapshot: Snapshot,
    ) -> anyhow::Result<Status> {
        let mut receipt = Receipt::default();
        let mut interrupted = engine.interrupted(&mut |it| self.console.progress(it)).await?;
        // `check` and the findings that are left say how to finish a move.
        interrupted.retain(|entry| entry.relocation.is_none());
        if !interrupted.is_empty() {
            if !self.may_resume(&interrupted)? {
                receipt.half_made = Some("An earlier run was interrupted.".to_owned());
                return self.end(&Agenda::default(), &receipt);
            }
            receipt = self.resume(engine, &interrupted).await?;
            snapshot = self.source.read(self.globals.namespace()).await?;
        } else if self.args.resume {
            self.console.say("Nothing is half made, unless by a run that is still going.")?;
        }
        if self.args.resume {
            return self.end(&Agenda::default(), &receipt);
        }

        let plan = || engine.plan(&snapshot, &self.selection, &self.settings);
        let (agenda, settings) = self.console.with_retries(plan).await?;
        let agenda = self.with_fences(agenda);
        self.settings = settings;
        self.show(&agenda, &snapshot)?;
        if agenda.proposals.is_empty() {
            return self.end(&agenda, &receipt);
        }
        let steps = agenda.steps();
        self.console.with_retries(|| engine.ensure_permitted(&steps)).await?;
        if self.args.consent.dry_run {
            receipt.outcomes = self.dry_run(engine, &agenda.proposals).await?;
        } else if self.confirm(&agenda)? {
            self.console.with_retries(|| engine.ensure_journal()).await?;
            receipt = self.apply(engine, &agenda.proposals).await?.after(receipt);
        } else {
            return Ok(Status::Findings);
        }
        self.end(&agenda, &receipt)
    }

    fn may_resume(&mut self, entries: &[Entry]) -> anyhow::Result<bool> {
        self.console.show(|page| entries.iter().try_for_each(|entry| page.interrupted(entry)))?;
        if self.args.consent.dry_run {
            self.console
                .say("Nothing else is planned until `fix` or `undo` has dealt with that.")?;
            return Ok(false);
        }
        self.console.confirm("Finish that first?")
    }

    /// Finishes what earlier runs left half made.
    async fn resume(&mut self, engine: &Engine, entries: &[Entry]) -> anyhow::Result<Receipt> {
        let (mut receipt, mut expected) = (Receipt::default(), Vec::<Expectation>::new());
        let consent = match (self.args.disruptive, self.args.resume) {
            (true, true) => Consent::Explicit,
            (true, false) => Consent::Disruptive,
            (false, _) => Consent::Confirmed,
        };
        for Entry { id, .. } in entries {
            let entry = self.console.recover(engine, id, Goal::Finish, consent).await?;
            receipt = Receipt::of(&entry).after(receipt);
            if entry.is_open() {
                let choices = self.console.choices(id);
                self.console.progress(Progress::Warning(choices.into()));
            } else {
                self.console.say(&format!("{id} is no longer half made."))?;
            }
            // Any other plan may have steps left, and is then planned and verified anew.
            let is_replacement = |it: &Record| matches!(it.step.action, Action::ReplaceVolume(_));
            let is_done = entry.writes.last().is_some_and(is_replacement)
                && entry.writes.last() == entry.made().last();
            expected.extend(entry.expectation.filter(|_| is_done));
        }
        let listener = &mut |it| self.console.progress(it);
        receipt.outcomes = engine.verify(&expected, &self.settings.options, listener).await;
        self.console.show(|page| page.outcomes(&receipt.outcomes))?;
        self.console.say("")?;
        Ok(receipt)
    }

    async fn dry_run(
        &mut self,
        engine: &Engine,
        proposals: &[ProvedFix],
    ) -> anyhow::Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for proposal in proposals {
            outcomes.push(match engine.dry_run(&Vec::from_iter(proposal.steps())).await {
                Ok(()) => Outcome::of(proposal, Verdict::Valid, "the server accepts every step"),
                Err(error @ Error::Connection(_)) => return Err(error.into()),
                Err(error) => Outcome::of(proposal, Verdict::Failed, error),
            });
        }
        self.console.show(|page| page.outcomes(&outcomes))?;
        self.console.say("This was a dry run. Nothing was changed.")?;
        Ok(outcomes)
    }
}
