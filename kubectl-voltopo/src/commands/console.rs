//! The one way in which `fix`, `move`, `resize` and `undo` show a plan, ask, and have it carried out.

use std::collections::BTreeMap;
use std::io::{self, IsTerminal, Write};

use anyhow::{Context, Result, bail};
use jiff::{SignedDuration, Timestamp};
use voltopo::objects::volume_move::ClaimStatus;
use voltopo::objects::{Command, Ref};
use voltopo::plan::fixes::Expectation;
use voltopo::{Snapshot, Text};

use super::Status;
use super::interrupts::Interrupts;
use super::values::duration;
use crate::engine::journal::Entry;
use crate::engine::{
    Deadline, Engine, Error, Intent, Plan, Planned, Progress, Receipt, Resumption,
};
use crate::source::{Origin, Source};
use crate::view::{self, Data, Document, Format, Output, Tone};

const UNWRITABLE: &str = "could not write to standard output";

#[derive(Clone, clap::Args)]
pub struct WriteArgs {
    /// Do not ask for confirmation
    #[arg(short, long)]
    pub yes: bool,

    /// Have the server validate the changes, and make none
    #[arg(long)]
    pub dry_run: bool,

    /// Why this is done, such as a ticket's number, for the journal
    #[arg(long, value_name = "TEXT")]
    pub reason: Option<Text>,

    /// How long to wait for each thing that the cluster must do, and for it to come back
    /// [default: 2m, or 10m for a move or a resize]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<SignedDuration>,
}

pub struct Console {
    pub out: Output,
    pub source: Source,
    pub engine: Engine,
    pub interrupts: Interrupts,
    /// All that has been done, and every warning, for the outputs that are data.
    pub receipt: Receipt,
    pub warnings: Vec<Text>,
    /// What takes up the same work after a fix has failed.
    pub again: Command,
    args: WriteArgs,
    format: Format,
    /// What has been shown so far, if it is to be written as Markdown in the end.
    ticket: Option<Document>,
    moved: BTreeMap<Ref, ClaimStatus>,
    has_written: bool,
    is_declined: bool,
}

impl Console {
    pub fn new(
        source: Source,
        snapshot: Option<&Snapshot>,
        namespace: Option<&Text>,
        args: &WriteArgs,
        format: Format,
    ) -> Result<Self> {
        let deadline = Deadline::new(args.timeout.map(SignedDuration::unsigned_abs));
        Ok(Self {
            out: Output::stdout(),
            interrupts: Interrupts::listen(deadline.clone(), source.flags())?,
            engine: Engine::new(&source, snapshot, namespace, deadline)
                .because(args.reason.as_ref()),
            source,
            receipt: Receipt::default(),
            warnings: Vec::new(),
            again: Command::voltopo("fix"),
            args: args.clone(),
            format,
            ticket: None,
            moved: BTreeMap::new(),
            has_written: false,
            is_declined: false,
        })
    }

    /// Has it end in one Markdown document. Since that cannot ask, it is a dry run without `--yes`.
    pub fn for_a_ticket(&mut self) {
        self.ticket = Some(Document { is_for_a_ticket: true, ..self.blank() });
        self.args.dry_run |= !self.args.yes;
    }

    pub fn blank(&self) -> Document {
        Document::new(Timestamp::now(), self.source.flags())
    }

    /// Writes text for people at once, unless the output is data.
    pub fn show(&mut self, write: impl FnOnce(&mut Document)) -> Result<()> {
        if let Some(ticket) = &mut self.ticket {
            write(ticket);
        } else if self.format == Format::Text {
            let document = self.blank().with(write);
            self.out.print(&document).context(UNWRITABLE)?;
        }
        self.out.flush().context(UNWRITABLE)
    }

    /// The same for what is of use only while it happens.
    pub fn show_in_passing(&mut self, write: impl FnOnce(&mut Document)) {
        match self.ticket {
            Some(_) => note_all(&self.blank().with(write)),
            // A half-made step matters more than a line that cannot be shown.
            None => drop(self.show(write)),
        }
    }

    pub fn say(&mut self, sentence: impl AsRef<str>) -> Result<()> {
        self.show(|page| page.say(sentence))
    }

    /// A command in backquotes that reaches the same cluster.
    pub fn command(&self, command: &Command) -> String {
        self.source.flags().quote(command)
    }

    /// Says which cluster this is, before anything else.
    pub fn name_the_cluster(&mut self) -> Result<()> {
        match self.source.origin.clone() {
            Origin::Live(connection) => self.show(|page| page.cluster(&connection)),
            Origin::Files | Origin::Demo => Ok(()),
        }
    }

    pub fn progress(&mut self, progress: Progress) {
        self.show_in_passing(|page| page.progress(&progress));
        match progress.bare() {
            Progress::Wrote(_) => self.has_written = true,
            Progress::Warning(warning) => self.warnings.push(warning.clone()),
            Progress::Standing(claims) => {
                self.moved.extend(claims.iter().map(|it| (it.claim(), it.clone())))
            }
            Progress::Original(..) if self.format != Format::Text => {
                note_all(&Document::default().with(|page| page.progress(&progress)));
            }
            _ => {}
        }
    }

    /// Outlasts an outage, for a question that changes nothing.
    pub async fn ask<T>(
        &mut self,
        question: impl AsyncFn(&Engine) -> Result<T, Error>,
    ) -> Result<T, Error> {
        let engine = self.engine.clone();
        engine.deadline.with_retries(&mut |it| self.progress(it), || question(&engine)).await
    }

    pub async fn prepare(&mut self, intent: Intent) -> Result<Planned, Error> {
        self.ask(async |engine| engine.prepare(intent.clone()).await).await
    }

    pub async fn interrupted(
        &mut self,
        is_wanted: impl Fn(&Entry) -> bool + Sync,
    ) -> Result<Vec<Entry>> {
        Ok(self.engine.clone().interrupted(is_wanted, &mut |it| self.progress(it)).await?)
    }

    /// Shows interrupted runs, and brings them to an end. `None` if the user would rather not.
    pub async fn resume(&mut self, entries: &[Entry], how: &Resumption) -> Result<Option<Receipt>> {
        self.show(|page| entries.iter().for_each(|entry| page.interrupted(entry)))?;
        if self.args.dry_run {
            self.say("Nothing else is planned until that has been finished or undone.")?;
        } else if self.confirm("Bring that to an end first?")? {
            let _writing = self.interrupts.defer();
            return Ok(Some(
                self.engine.clone().resume(entries, how, &mut |it| self.progress(it)).await?,
            ));
        }
        self.receipt.run.half_made = Some("An earlier run was interrupted.".to_owned());
        Ok(None)
    }

    /// Shows what a resumption came to, which then counts towards the exit status.
    pub fn report(&mut self, receipt: Receipt) -> Result<()> {
        self.show(|page| {
            page.outcomes(&receipt.outcomes);
            page.blank();
        })?;
        self.receipt.add(receipt);
        Ok(())
    }

    /// Shows a plan, and has it carried out if the user agrees.
    pub async fn carry_out(&mut self, Planned { plan, prepared }: &Planned) -> Result<()> {
        self.show(|page| page.plan(plan))?;
        let prepared = match prepared {
            Ok(Some(prepared)) => prepared,
            Ok(None) => return Ok(()),
            Err(Error::FromFiles) => {
                return self.say("This plan comes from files. No cluster was touched.");
            }
            Err(error) => return Err(error.clone().into()),
        };
        let is_example = matches!(self.source.origin, Origin::Demo);
        if is_example && (self.args.dry_run || !self.can_confirm()) {
            return self.say("Nothing was changed. --yes changes the example in memory.");
        } else if self.args.dry_run {
            let receipt = self.engine.dry_run(prepared).await?;
            self.show(|page| page.outcomes(&receipt.outcomes))?;
            self.receipt.add(receipt);
            return self.say("This was a dry run. Nothing was changed.");
        }
        if plan.changes_anything() {
            // Without a way to ask, the plan is still written as data before that is an error.
            if !self.can_confirm() {
                self.write_data(plan)?;
            }
            if !self.confirm(&view::question(plan, self.source.title()))? {
                return Ok(());
            }
        }
        let _writing = self.interrupts.defer();
        let receipt = self.engine.clone().apply(prepared, &mut |it| self.progress(it)).await?;
        let again = self.again.clone();
        self.show(|page| page.receipt(&receipt, &again))?;
        self.receipt.add(receipt);
        Ok(())
    }

    /// Waits for what an earlier run has asked for.
    pub async fn observe(&mut self, expectations: Vec<Expectation>) -> Result<()> {
        if self.has_held_back() {
            return Ok(());
        }
        match self.engine.clone().observe(expectations, &mut |it| self.progress(it)).await {
            Some(receipt) => self.report(receipt),
            None => self.say("That has been asked for already, and is not done yet."),
        }
    }

    pub fn confirm(&mut self, question: &str) -> Result<bool> {
        if !self.can_confirm() {
            let why = if self.format == Format::Text {
                "there is no terminal to ask on"
            } else {
                "-o cannot ask"
            };
            bail!(
                "nothing was changed, since {why}. Add --yes to go ahead, or --dry-run to validate"
            );
        }
        let agreed =
            self.args.yes || !self.engine.deadline.is_interrupted() && self.prompt(question)?;
        if !agreed {
            self.is_declined = true;
            self.say(if self.has_written {
                "Nothing more was changed."
            } else {
                "Nothing was changed."
            })?;
        }
        Ok(agreed)
    }

    /// Whether it is live, and the user has agreed to all so far.
    pub fn may_have_changed_a_cluster(&self) -> bool {
        matches!(self.source.origin, Origin::Live(_)) && !self.has_held_back()
    }

    /// Whether the user has asked for a dry run, or has said no.
    pub fn has_held_back(&self) -> bool {
        self.args.dry_run || self.is_declined
    }

    pub fn end(mut self, plan: &Plan) -> Result<Status> {
        self.write_ticket()?;
        self.write_data(plan)?;
        let is_whole = self.receipt.succeeded() && !plan.refuses_anything() && !self.is_declined;
        Ok(if is_whole { Status::Clean } else { Status::Findings })
    }

    /// Whether the user could both read a plan and answer.
    fn can_confirm(&self) -> bool {
        let has_terminal = io::stdin().is_terminal() && io::stdout().is_terminal();
        self.args.yes || self.format == Format::Text && has_terminal
    }

    fn prompt(&mut self, question: &str) -> Result<bool> {
        write!(self.out, "{question} [y/N] ")
            .and_then(|()| self.out.flush())
            .context(UNWRITABLE)?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).context("could not read the answer")?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn write_ticket(&mut self) -> Result<()> {
        let Some(mut ticket) = self.ticket.take() else { return Ok(()) };
        if !self.moved.is_empty() {
            ticket.heading(Tone::Info.of("report"), "times are UTC");
            ticket.move_report(self.moved.values());
        }
        ticket.field("warning", &self.warnings);
        let why = self.args.reason.as_ref().map(|reason| format!(": {reason}")).unwrap_or_default();
        let text = ticket.markdown(&format!("Volume moves{why}"));
        writeln!(self.out, "{text}").and_then(|()| self.out.flush()).context(UNWRITABLE)
    }

    fn write_data(&self, plan: &Plan) -> Result<()> {
        let data = Data::new(self.source.context(), plan, &self.receipt, &self.warnings);
        // The text has been shown as it came.
        view::answer(self.format, &data, self.blank(), |_| {})
    }
}

fn note_all(lines: &Document) {
    lines.entries.iter().for_each(|line| view::note(&line.phrase.text()));
}
