//! The runs of `fix` that write to no cluster.

use std::io::Write;

use voltopo::Snapshot;
use voltopo::diagnose::analysis::Summary;
use voltopo::plan::fixes::Agenda;
use voltopo::words::count;

use super::job::Job;
use crate::commands::Status;
use crate::engine::{InMemoryCluster, Receipt};
use crate::view::patches::{self, Commands};

impl Job<'_> {
    fn plan(&self, snapshot: &Snapshot) -> Agenda {
        self.with_fences(Agenda::plan(snapshot, &self.selection, &self.settings))
    }

    pub fn print_patches(mut self, snapshot: &Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(snapshot);
        let (rest, forced) = (self.args.again(self.globals), self.args.forced(self.globals));
        let commands = Commands { flags: self.source.flags(), rest, forced };
        self.note_settling(snapshot)?;
        let out = &mut self.console.out;
        self.console.warnings.iter().try_for_each(|warning| writeln!(out, "# {warning}"))?;
        match &self.args.output_dir {
            Some(folder) => patches::save(out, &agenda, &commands, folder)?,
            None => patches::print(out, &agenda, &commands)?,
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

    pub fn fix_example(mut self, snapshot: Snapshot) -> anyhow::Result<Status> {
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
        let example = InMemoryCluster::new(snapshot);
        let receipt =
            example.apply(&agenda.proposals, &self.settings, |it| self.console.progress(it));
        self.show_receipt(&receipt)?;
        let Summary { errors, warnings, .. } = self.summary(&example.snapshot());
        let left = format!("{} and {}", count(errors, "error"), count(warnings, "warning"));
        let scope =
            self.globals.namespace().map(|it| format!(" in namespace {it}")).unwrap_or_default();
        self.console.say(&format!("The example is left with {left}{scope}, in memory only."))?;
        self.end(&agenda, &receipt)
    }
}
