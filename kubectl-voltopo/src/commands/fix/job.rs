//! What every kind of `fix` does: plan, show, ask, apply, and end with a status.

use itertools::Itertools;
use jiff::SignedDuration;
use voltopo::Snapshot;
use voltopo::diagnose::analysis::{Finding, Summary};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan;
use voltopo::plan::fixes::{self, Agenda, FixSettings, ProvedFix, Selection};
use voltopo::words::{self, count};

use super::args::{Args, Format};
use super::selection;
use crate::commands::console::Console;
use crate::commands::{Globals, Status};
use crate::engine::{Engine, Receipt};
use crate::source::Source;
use crate::view;

/// One run of the command.
pub(super) struct Job<'a> {
    pub args: &'a Args,
    pub globals: &'a Globals,
    pub source: Source,
    pub console: Console,
    pub selection: Selection,
    pub settings: FixSettings,
    /// For the nodes that the user states to be off.
    fences: Vec<ProvedFix>,
    /// Whether something that was named has yet to outlast the grace.
    is_waiting: bool,
}

impl<'a> Job<'a> {
    pub fn new(
        args: &'a Args,
        globals: &'a Globals,
        source: Source,
        snapshot: &Snapshot,
    ) -> anyhow::Result<Self> {
        let console = Console::new(&source, &args.consent, args.output == Format::Text)?;
        let selection = selection::of(args, globals, &source, snapshot)?;
        let settings = FixSettings {
            options: globals.options(),
            disruptive: args.disruptive,
            // Patches are for the very source that a tool reconciles from.
            force_managed: args.force_managed || args.output == Format::Patch,
            ..FixSettings::default()
        };
        Ok(Self {
            args,
            globals,
            source,
            console,
            selection,
            settings,
            fences: Vec::new(),
            is_waiting: false,
        })
    }

    /// Plans what `--powered-off` asks for, or says why nothing is done.
    pub fn plan_fences(&mut self, snapshot: &Snapshot) -> Result<(), String> {
        let nodes = self.args.powered_off.iter().map(|word| selection::node_name(word)).unique();
        self.fences = nodes.map(|node| fixes::fence(snapshot, &node)).try_collect()?;
        Ok(())
    }

    pub fn with_fences(&self, mut agenda: Agenda) -> Agenda {
        let is_fenced = |it: &Finding| {
            self.fences
                .iter()
                .any(|fence| (fence.finding.rule, &fence.finding.object) == (it.rule, &it.object))
        };
        agenda.withheld.retain(|it| !is_fenced(&it.finding));
        agenda.proposals.splice(..0, self.fences.iter().cloned());
        agenda
    }

    pub fn show(&mut self, agenda: &Agenda, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.note_settling(snapshot)?;
        self.console.show(|page| page.agenda(agenda))?;
        if !agenda.proposals.is_empty() {
            return Ok(());
        }
        let summary = self.summary(snapshot);
        self.console.show(|page| page.nothing_to_fix(agenda, &summary))
    }

    /// Says of each finding that was named, and is too young to be fixed, that it is waited for.
    pub fn note_settling(&mut self, snapshot: &Snapshot) -> anyhow::Result<()> {
        let grace = self.settings.options.grace;
        if self.selection == Selection::default() || grace.is_zero() {
            return Ok(());
        }
        let mut at_once = self.source.clone();
        at_once.grace = Some(SignedDuration::ZERO);
        let now = at_once.flags().complete(&self.args.again(self.globals));
        for finding in self.selection.settling(snapshot, &self.settings) {
            let age = finding.since().map(|since| words::age(since, snapshot.taken));
            let age = age.map_or("new".to_owned(), |age| format!("{age} old"));
            let why =
                format!("it is {age}, and may yet pass by itself within the grace of {grace:#}");
            self.console.show(|page| page.settling(&finding, &why, &now))?;
            let Finding { rule, object, .. } = finding;
            let warning = format!("waiting with {rule} on {object}: {why}. `{now}` does not wait");
            self.console.warnings.push(warning.into());
            self.is_waiting = true;
        }
        Ok(())
    }

    pub fn summary(&self, snapshot: &Snapshot) -> Summary {
        plan::check(&mut Model::new(&Cluster::new(snapshot)), &self.settings.options).summary
    }

    /// Without a way to ask, the plan is still written as data before that is an error.
    pub fn confirm(&mut self, agenda: &Agenda) -> anyhow::Result<bool> {
        if !self.console.can_confirm() {
            self.write_data(agenda, &Receipt::default())?;
        }
        let place = self.source.title();
        let fixes = count(agenda.proposals.len(), "fix");
        self.console.confirm(&format!("Apply {fixes} to {place}?"))
    }

    pub async fn apply(
        &mut self,
        engine: &Engine,
        proposals: &[ProvedFix],
    ) -> anyhow::Result<Receipt> {
        let writing = self.console.writing();
        let receipt = engine.apply(proposals, &self.settings, |it| self.console.progress(it)).await;
        drop(writing);
        self.show_receipt(&receipt).map(|()| receipt)
    }

    pub fn show_receipt(&mut self, receipt: &Receipt) -> anyhow::Result<()> {
        let again = self.args.again(self.globals);
        self.console.show(|page| page.receipt(receipt, &again))
    }

    fn write_data(&mut self, agenda: &Agenda, receipt: &Receipt) -> anyhow::Result<()> {
        let Console { out, warnings, .. } = &mut self.console;
        let document = view::fixes::Document::new(&self.source, agenda, receipt, warnings);
        match self.args.output {
            Format::Json => view::json(out, &document)?,
            Format::Yaml => view::yaml(out, &document)?,
            Format::Text | Format::Patch => {}
        }
        self.console.flush()
    }

    /// Whoever names what to fix, and gets no fix, must not take that for success.
    pub fn status(&self, agenda: &Agenda, receipt: &Receipt) -> Status {
        let is_denied = self.selection != Selection::default()
            && agenda.proposals.is_empty()
            && (self.is_waiting || !agenda.withheld.is_empty());
        if receipt.succeeded() && !is_denied { Status::Clean } else { Status::Findings }
    }

    pub fn end(mut self, agenda: &Agenda, receipt: &Receipt) -> anyhow::Result<Status> {
        self.write_data(agenda, receipt)?;
        Ok(self.status(agenda, receipt))
    }
}
