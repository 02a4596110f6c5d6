//! The runs of `fix` that write to no cluster.

use voltopo::Snapshot;
use voltopo::analysis::Summary;
use voltopo::repair::Agenda;
use voltopo::words::count;

use super::job::Job;
use crate::commands::Status;
use crate::render::patches;
use crate::repair::{Fixer, Receipt};

impl Job<'_> {
    fn plan(&self, snapshot: &Snapshot) -> Agenda {
        Agenda::plan(snapshot, &self.selection, &self.terms)
    }

    pub fn print_patches(mut self, snapshot: &Snapshot) -> anyhow::Result<Status> {
        let (agenda, flags) = (self.plan(snapshot), self.source.flags());
        match &self.args.output_dir {
            Some(folder) => patches::save(&mut self.console.out, &agenda, &flags, folder)?,
            None => patches::print(&mut self.console.out, &agenda, &flags)?,
        }
        let status = self.status(&agenda, &Receipt::default());
        self.console.out.finish().map(|()| status)
    }

    pub fn print_plans(mut self, snapshot: &Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(snapshot);
        self.show(&agenda, snapshot)?;
        if !agenda.proposals.is_empty() {
            self.console.say("These plans come from files. No cluster was touched.")?;
        }
        self.end(&agenda, &Receipt::default())
    }

    pub async fn fix_example(mut self, snapshot: Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(&snapshot);
        self.show(&agenda, &snapshot)?;
        if agenda.proposals.is_empty() {
            return self.end(&agenda, &Receipt::default());
        }
        if self.args.consent.dry_run || !self.console.can_confirm() {
            self.console.say("Nothing was changed. --yes repairs the example in memory.")?;
            return self.end(&agenda, &Receipt::default());
        }
        if !self.confirm(&agenda)? {
            return Ok(Status::Findings);
        }
        let fixer = Fixer::demo(snapshot);
        let receipt = self.apply(&fixer, &agenda.proposals).await?;
        let Summary { errors, warnings, .. } = self.summary(&fixer.snapshot().await?);
        let left = format!("{} and {}", count(errors, "error"), count(warnings, "warning"));
        self.console.say(&format!("The example is left with {left}, in memory only."))?;
        self.end(&agenda, &receipt)
    }
}
