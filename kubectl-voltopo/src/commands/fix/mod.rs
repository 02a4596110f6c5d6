//! `fix`: finish what is half made, then plan, show, confirm, apply and verify.

mod args;
mod selection;
mod watch;

use std::io::Write;

use anyhow::{Result, ensure};
use jiff::SignedDuration;
use voltopo::Snapshot;
use voltopo::diagnose::analysis::{Finding, Summary};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::plan::fixes::{Agenda, FixSettings, Selection};
use voltopo::procedure::Goal;
use voltopo::words::{self, count};

pub use self::args::Args;
use self::args::Format;
use super::console::Console;
use super::{Globals, Status};
use crate::engine::journal::Entry;
use crate::engine::{Consent, Error, Findings, Fixes, Intent, Plan, Resumption};
use crate::source::Origin;
use crate::view::patches::{self, Commands};
use crate::{signals, view};

struct FixCommand<'a> {
    args: &'a Args,
    globals: &'a Globals,
    console: Console,
    selection: Selection,
    settings: FixSettings,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> Result<Status> {
        self.validate()?;
        let (source, mut snapshot) = globals.read().await?;
        let is_live = matches!(source.origin, Origin::Live(_));
        ensure!(is_live || !self.watch, "--watch needs a live cluster, not files or the example");
        ensure!(is_live || !self.resume, "--resume needs a live cluster, not files or the example");
        if !self.resume && self.output != Format::Patch {
            source.read_last_words(&mut snapshot, &globals.options().scope).await;
        }
        let format = match self.output {
            Format::Text => view::Format::Text,
            Format::Json | Format::Patch => view::Format::Json,
            Format::Yaml => view::Format::Yaml,
        };
        let command = FixCommand {
            args: &self,
            globals,
            selection: selection::of(&self, globals, &source, &snapshot)?,
            console: Console::new(
                source,
                Some(&snapshot),
                globals.namespace(),
                &self.consent,
                format,
            )?,
            settings: FixSettings {
                options: globals.options(),
                disruptive: self.disruptive,
                // Patches are for the very source that a tool reconciles from.
                force_managed: self.force_managed || self.output == Format::Patch,
                ..FixSettings::default()
            },
        };
        match self.output {
            Format::Patch => command.print_patches(&snapshot),
            _ if self.watch => command.watch(&snapshot).await,
            _ => command.once(snapshot).await,
        }
    }
}

impl FixCommand<'_> {
    async fn once(mut self, mut snapshot: Snapshot) -> Result<Status> {
        signals::survive_hangup()?;
        self.console.name_the_cluster()?;
        let nothing = Plan::Fixes(Fixes::default());
        // `check` and the findings that are left say how to finish a move.
        let interrupted = self.console.interrupted(Entry::is_fix).await?;
        if !interrupted.is_empty() {
            match self.console.resume(&interrupted, &self.resumption()).await? {
                Some(receipt) => self.console.report(receipt)?,
                None => return self.console.end(&nothing),
            }
            snapshot = self.globals.read_again(&self.console.source).await?;
        } else if self.args.resume {
            self.console.say("Nothing is half made, unless by a run that is still going.")?;
        }
        if self.args.resume {
            return self.console.end(&nothing);
        }

        let powered_off =
            self.args.powered_off.iter().map(|it| super::target::node_name(it)).collect();
        let findings = Findings::Selected { selection: self.selection.clone(), powered_off };
        let intent = Intent::Fix(snapshot.clone(), findings, self.settings.clone());
        let planned = match self.console.prepare(intent).await {
            Err(Error::Unfenced(why)) => {
                view::note(&format!("Nothing was changed: {why}."));
                return Ok(Status::Findings);
            }
            planned => planned?,
        };
        let is_waiting = self.note_settling(&snapshot)?;
        self.console.again = self.args.again(self.globals);
        self.console.carry_out(&planned).await?;
        let mut is_denied = false;
        if let Plan::Fixes(Fixes { agenda, .. }) = &*planned.plan {
            self.say_what_is_left(agenda, &snapshot).await?;
            is_denied = self.is_denied(agenda, is_waiting);
        }
        let status = self.console.end(&planned.plan)?;
        Ok(if is_denied { Status::Findings } else { status })
    }

    fn print_patches(mut self, snapshot: &Snapshot) -> Result<Status> {
        let agenda = Agenda::plan(snapshot, &self.selection, &self.settings);
        let (rest, forced) = (self.args.again(self.globals), self.args.forced(self.globals));
        let commands = Commands { flags: self.console.source.flags(), rest, forced };
        let is_waiting = self.note_settling(snapshot)?;
        let out = &mut self.console.out;
        self.console.warnings.iter().try_for_each(|warning| writeln!(out, "# {warning}"))?;
        match &self.args.output_dir {
            Some(folder) => patches::save(out, &agenda, &commands, folder)?,
            None => patches::print(out, &agenda, &commands)?,
        }
        let status =
            if self.is_denied(&agenda, is_waiting) { Status::Findings } else { Status::Clean };
        self.console.out.finish().map(|()| status)
    }

    fn resumption(&self) -> Resumption {
        let consent = match (self.args.disruptive, self.args.resume) {
            (true, true) => Consent::Explicit,
            (true, false) => Consent::Disruptive,
            (false, _) => Consent::Confirmed,
        };
        Resumption { goal: Goal::Finish, consent, options: self.globals.options() }
    }

    /// Tells of each finding that was named and is too young to be fixed, and returns whether there is one.
    fn note_settling(&mut self, snapshot: &Snapshot) -> Result<bool> {
        let grace = self.settings.options.grace;
        if self.selection == Selection::default() || grace.is_zero() {
            return Ok(false);
        }
        let mut at_once = self.console.source.clone();
        at_once.grace = Some(SignedDuration::ZERO);
        let now = at_once.flags().complete(&self.args.again(self.globals));
        let settling = self.selection.settling(snapshot, &self.settings);
        for finding in &settling {
            let age = finding.since().map(|since| words::age(since, snapshot.taken));
            let age = age.map_or("new".to_owned(), |age| format!("{age} old"));
            let why =
                format!("it is {age}, and may yet pass by itself within the grace of {grace:#}");
            self.console.show(|page| page.settling(finding, &why, &now))?;
            let Finding { rule, object, .. } = finding;
            let warning = format!("waiting with {rule} on {object}: {why}. `{now}` does not wait");
            self.console.warnings.push(warning.into());
        }
        Ok(!settling.is_empty())
    }

    async fn say_what_is_left(&mut self, agenda: &Agenda, snapshot: &Snapshot) -> Result<()> {
        let options = &self.settings.options;
        let summary =
            |it| voltopo::plan::check(&mut Model::new(&Cluster::new(it)), options).summary;
        if agenda.proposals.is_empty() {
            return self.console.show(|page| page.nothing_to_fix(agenda, &summary(snapshot)));
        }
        if !matches!(self.console.source.origin, Origin::Demo)
            || self.console.receipt.outcomes.is_empty()
        {
            return Ok(());
        }
        let healed = self.console.engine.snapshot().await?;
        let Summary { errors, warnings, .. } = summary(&healed);
        let left = format!("{} and {}", count(errors, "error"), count(warnings, "warning"));
        let scope =
            self.globals.namespace().map(|it| format!(" in namespace {it}")).unwrap_or_default();
        self.console.say(format!("The example is left with {left}{scope}, in memory only."))
    }

    /// Whoever names what to fix, and gets no fix, must not take that for success.
    fn is_denied(&self, agenda: &Agenda, is_waiting: bool) -> bool {
        self.selection != Selection::default()
            && agenda.proposals.is_empty()
            && (is_waiting || !agenda.withheld.is_empty())
    }
}
