//! `fix` on a cluster: finish what is half made, then plan, ask and apply once.

use anyhow::bail;
use voltopo::Snapshot;
use voltopo::repair::{self, Action, Agenda, Expectation, Proposal};

use super::job::Job;
use crate::commands::Status;
use crate::connection::Connection;
use crate::repair::journal::{Entry, Journal};
use crate::repair::{Api, Direction, Error, Fixer, Outcome, Receipt, Verdict, preflight};
use crate::source::live;

/// A cluster that fixes can be proved on, with its journal.
pub(super) struct Site {
    connection: Connection,
    pub api: Api,
    pub journal: Journal,
}

impl Job<'_> {
    /// Says which cluster this is, before anything else.
    pub async fn enter(
        &mut self,
        connection: Connection,
        snapshot: &Snapshot,
    ) -> anyhow::Result<Site> {
        self.console.show(|page| page.cluster(&connection))?;
        if let Some(unread) = repair::blind_spot(snapshot) {
            bail!("no fix can be proved safe, since {unread}");
        }
        let api = Api::new(&connection);
        Ok(Site { journal: Journal::of(&api).await?, api, connection })
    }

    pub async fn fix_cluster(
        mut self,
        site: &Site,
        mut snapshot: Snapshot,
    ) -> anyhow::Result<Status> {
        let mut receipt = Receipt::default();
        let interrupted = site.journal.interrupted()?;
        if !interrupted.is_empty() {
            if !self.may_resume(&interrupted)? {
                receipt.half_made = Some("An earlier run was interrupted.".to_owned());
                return self.end(&Agenda::default(), &receipt);
            }
            receipt = self.resume(site, &interrupted).await?;
            snapshot = self.source.read(self.globals.namespace()).await?;
        }

        let agenda =
            preflight::agenda(&site.api, &snapshot, &self.selection, &mut self.terms).await?;
        self.show(&agenda, &snapshot)?;
        if agenda.proposals.is_empty() {
            return self.end(&agenda, &receipt);
        }
        preflight::permissions(&site.api, &preflight::steps(&agenda.proposals)).await?;
        if self.args.consent.dry_run {
            receipt.outcomes = self.rehearse(&site.api, &agenda.proposals).await?;
        } else if self.confirm(&agenda)? {
            receipt = self.apply(&self.fixer(site), &agenda.proposals).await?.after(receipt);
        } else {
            return Ok(Status::Findings);
        }
        self.end(&agenda, &receipt)
    }

    pub fn fixer(&self, site: &Site) -> Fixer {
        let views = live::watch(&site.connection, self.globals.namespace());
        let mut fixer = Fixer::live(&self.source, &site.connection, views);
        fixer.limits = self.console.limits.clone();
        fixer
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
    async fn resume(&mut self, site: &Site, entries: &[Entry]) -> anyhow::Result<Receipt> {
        let (mut receipt, mut expected) = (Receipt::default(), Vec::<Expectation>::new());
        for entry in entries {
            let warnings = self.console.warnings.len();
            let entry =
                self.console.recover(&site.api, &site.journal, entry, Direction::Forward).await?;
            receipt = Receipt::of(&entry).after(receipt);
            // Any other plan may have steps left, and is then planned and verified anew.
            let replaced = (entry.made().last())
                .is_some_and(|write| matches!(write.step.action, Action::ReplaceVolume(_)));
            let is_done = replaced && self.console.warnings.len() == warnings;
            expected.extend(entry.expectation.filter(|_| is_done));
        }
        if !expected.is_empty() {
            let (fixer, listener) = (self.fixer(site), &mut |it| self.console.progress(it));
            receipt.outcomes = fixer.verify(&expected, &self.terms.options, listener).await;
            self.console.show(|page| page.outcomes(&receipt.outcomes))?;
        }
        self.console.say("")?;
        Ok(receipt)
    }

    async fn rehearse(
        &mut self,
        api: &Api,
        proposals: &[Proposal],
    ) -> anyhow::Result<Vec<Outcome>> {
        let mut outcomes = Vec::new();
        for proposal in proposals {
            outcomes.push(match preflight::rehearse_all(api, proposal).await {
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
