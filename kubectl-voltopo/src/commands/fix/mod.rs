//! `fix`: plan, show, confirm, apply, verify.

mod selection;
mod watch;

use std::path::PathBuf;

use anyhow::{bail, ensure};
use itertools::Itertools;
use jiff::SignedDuration;
use voltopo::analysis::{self, Summary};
use voltopo::cluster::Cluster;
use voltopo::placement::Model;
use voltopo::repair::{self, Action, Agenda, Expectation, Proposal, Selection, Terms};
use voltopo::words::{count, quoted};
use voltopo::{Snapshot, Text};

use super::console::{Consent, Console};
use super::globals::{duration, rule_name};
use super::{Globals, Status};
use crate::connection::Connection;
use crate::render::{self, fixes, patches};
use crate::repair::journal::Journal;
use crate::repair::{Api, Direction, Error, Fixer, Outcome, Receipt, Verdict, preflight};
use crate::source::{Origin, Source, live};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo fix --demo                 Repair the example cluster in memory
  kubectl voltopo fix                        Every safe fix, after confirmation
  kubectl voltopo fix pod/db-0 -n app --disruptive --dry-run
  kubectl voltopo fix -o patch               The changes, for a Git repository
  kubectl voltopo fix --watch --yes

Exit status: 0 fixed or nothing to fix, 1 a fix failed, was not verified or was not made,
2 could not run.";

/// Repair what can be repaired without risking data
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Only the findings that concern these objects
    #[arg(value_name = "TYPE/NAME")]
    targets: Vec<String>,

    /// Only these rules' findings
    #[arg(long = "rule", value_name = "NAME", value_delimiter = ',', value_parser = rule_name)]
    rules: Vec<Text>,

    /// Also make fixes that recreate an object, restart a pod, or rest on your judgement
    #[arg(long)]
    disruptive: bool,

    /// Also change objects that Argo CD, Flux or an operator would revert
    #[arg(long)]
    force_managed: bool,

    #[command(flatten)]
    consent: Consent,

    /// Keep applying safe fixes as findings outlast the grace
    #[arg(long, requires = "yes", conflicts_with_all = ["disruptive", "dry_run"])]
    watch: bool,

    /// The least time between two fixes of --watch
    #[arg(long, value_name = "DURATION", default_value = "10s", value_parser = duration, requires = "watch")]
    interval: SignedDuration,

    /// Output format; patch prints the changes to commit, and makes none
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,

    /// With -o patch, write one file for each object into this folder
    #[arg(long, value_name = "PATH")]
    output_dir: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Yaml,
    Patch,
}

/// One run of the command.
struct Job<'a> {
    args: &'a Args,
    globals: &'a Globals,
    source: Source,
    console: Console,
    selection: Selection,
    terms: Terms,
}

impl Args {
    pub async fn run(self, globals: &Globals) -> anyhow::Result<Status> {
        let is_patch = self.output == Format::Patch;
        ensure!(is_patch || self.output_dir.is_none(), "--output-dir goes with -o patch");
        ensure!(
            !self.watch || matches!(self.output, Format::Text | Format::Json),
            "--watch writes text, or with -o json one line for each fix"
        );
        let (source, snapshot) = globals.read().await?;
        let job = Job {
            args: &self,
            globals,
            console: Console::new(&source, &self.consent, self.output == Format::Text)?,
            selection: selection::of(&self, globals, &source, &snapshot)?,
            terms: Terms {
                options: globals.options(),
                disruptive: self.disruptive,
                force_managed: self.force_managed || is_patch,
                ..Terms::default()
            },
            source,
        };
        match job.source.origin.clone() {
            _ if is_patch => job.print_patches(&snapshot),
            Origin::Live(connection) => job.fix_cluster(&connection, snapshot).await,
            _ if self.watch => bail!("--watch needs a live cluster, not files or the example"),
            Origin::Files => job.print_plans(&snapshot),
            Origin::Demo => job.fix_example(snapshot).await,
        }
    }
}

impl Job<'_> {
    fn plan(&self, snapshot: &Snapshot) -> Agenda {
        Agenda::plan(snapshot, &self.selection, &self.terms)
    }

    fn print_patches(mut self, snapshot: &Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(snapshot);
        match &self.args.output_dir {
            Some(folder) => patches::save(&mut self.console.out, &agenda, folder)?,
            None => patches::print(&mut self.console.out, &agenda)?,
        }
        let status = self.status(&agenda, &Receipt::default());
        self.console.out.finish().map(|()| status)
    }

    fn print_plans(mut self, snapshot: &Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(snapshot);
        self.show(&agenda, snapshot)?;
        if !agenda.proposals.is_empty() {
            self.console.say("These plans come from files. No cluster was touched.")?;
        }
        self.end(&agenda, &Receipt::default())
    }

    async fn fix_example(mut self, snapshot: Snapshot) -> anyhow::Result<Status> {
        let agenda = self.plan(&snapshot);
        self.show(&agenda, &snapshot)?;
        let mut receipt = Receipt::default();
        if agenda.proposals.is_empty() {
            return self.end(&agenda, &receipt);
        } else if self.args.consent.dry_run || !self.console.can_confirm() {
            self.console.say("Nothing was changed. --yes repairs the example in memory.")?;
        } else if self.confirm(&agenda)? {
            let fixer = Fixer::demo(snapshot);
            receipt = self.apply(&fixer, &agenda.proposals).await?;
            let Summary { errors, warnings, .. } = self.summary(&fixer.snapshot().await?);
            let left = format!("{} and {}", count(errors, "error"), count(warnings, "warning"));
            self.console.say(&format!("The example is left with {left}, in memory only."))?;
        }
        self.end(&agenda, &receipt)
    }

    async fn fix_cluster(
        mut self,
        connection: &Connection,
        mut snapshot: Snapshot,
    ) -> anyhow::Result<Status> {
        let api = Api::new(connection);
        self.console.show(|page| page.cluster(connection))?;
        if let Some(unread) = repair::blind_spot(&snapshot) {
            bail!("no fix can be proved safe, since {unread}");
        }
        let journal = Journal::of(&api).await?;
        if self.args.watch {
            return self.watch(connection, &api, &journal).await;
        }
        let mut receipt = Receipt::default();
        if !journal.interrupted()?.is_empty() {
            let Some(outcomes) = self.resume(connection, &api, &journal).await? else {
                receipt.half_made = Some("An earlier run was interrupted.".to_owned());
                return self.end(&Agenda::default(), &receipt);
            };
            receipt.outcomes = outcomes;
            snapshot = self.source.read(self.globals.namespace()).await?;
        }

        let agenda = preflight::agenda(&api, &snapshot, &self.selection, &mut self.terms).await?;
        self.show(&agenda, &snapshot)?;
        if agenda.proposals.is_empty() {
            return self.end(&agenda, &receipt);
        }
        preflight::permissions(&api, &preflight::steps(&agenda.proposals)).await?;
        if self.args.consent.dry_run {
            receipt.outcomes = self.rehearse(&api, &agenda.proposals).await?;
        } else if self.confirm(&agenda)? {
            let resumed = receipt.outcomes;
            receipt = self.apply(&self.fixer(connection), &agenda.proposals).await?;
            receipt.outcomes.extend(resumed);
        } else {
            return Ok(Status::Findings);
        }
        self.end(&agenda, &receipt)
    }

    /// Finishes what earlier runs left half made. `None` if the user would rather not.
    async fn resume(
        &mut self,
        connection: &Connection,
        api: &Api,
        journal: &Journal,
    ) -> anyhow::Result<Option<Vec<Outcome>>> {
        let entries = journal.interrupted()?;
        self.console.show(|page| entries.iter().try_for_each(|entry| page.interrupted(entry)))?;
        if self.args.consent.dry_run {
            self.console
                .say("Nothing else is planned until `fix` or `undo` has dealt with that.")?;
            return Ok(None);
        }
        if !self.console.confirm("Finish that first?")? {
            return Ok(None);
        }
        let mut expected = Vec::<Expectation>::new();
        for entry in &entries {
            let warnings = self.console.warnings.len();
            let entry = self.console.recover((api, journal), entry, Direction::Forward).await?;
            // Any other plan may have steps left, and is then planned and verified anew.
            let replaced = (entry.made().last())
                .is_some_and(|write| matches!(write.step.action, Action::ReplaceVolume(_)));
            let is_done = replaced && self.console.warnings.len() == warnings;
            expected.extend(entry.expectation.filter(|_| is_done));
        }
        let mut outcomes = Vec::new();
        if !expected.is_empty() {
            let (fixer, listener) = (self.fixer(connection), &mut |it| self.console.progress(it));
            outcomes = fixer.verify(&expected, &self.terms.options, listener).await;
            self.console.show(|page| page.outcomes(&outcomes))?;
        }
        self.console.say("")?;
        Ok(Some(outcomes))
    }

    fn fixer(&self, connection: &Connection) -> Fixer {
        let views = live::watch(connection, self.globals.namespace());
        let mut fixer = Fixer::live(&self.source, connection, views);
        fixer.limits = self.console.limits.clone();
        fixer
    }

    fn show(&mut self, agenda: &Agenda, snapshot: &Snapshot) -> anyhow::Result<()> {
        self.console.show(|page| page.agenda(agenda))?;
        if !agenda.proposals.is_empty() {
            return Ok(());
        }
        let summary = self.summary(snapshot);
        self.console.show(|page| page.nothing_to_fix(agenda, &summary))
    }

    fn summary(&self, snapshot: &Snapshot) -> Summary {
        analysis::analyse(&mut Model::new(&Cluster::new(snapshot)), &self.terms.options).summary
    }

    fn confirm(&mut self, agenda: &Agenda) -> anyhow::Result<bool> {
        if !self.console.can_confirm() {
            self.write_data(agenda, &Receipt::default())?;
        }
        let place = match &self.source.origin {
            Origin::Live(connection) => connection.context().unwrap_or(connection.server()),
            Origin::Files | Origin::Demo => "the example",
        };
        let fixes = count(agenda.proposals.len(), "fix");
        self.console.confirm(&format!("Apply {fixes} to {place}?"))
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

    async fn apply(&mut self, fixer: &Fixer, proposals: &[Proposal]) -> anyhow::Result<Receipt> {
        let writing = self.console.writing();
        let receipt = fixer.apply(proposals, &self.terms, |it| self.console.progress(it)).await;
        drop(writing);
        let again = self.command_line();
        self.console.show(|page| page.receipt(&receipt, &again))?;
        Ok(receipt)
    }

    /// The command that takes up the same work again.
    fn command_line(&self) -> String {
        let args = self.args;
        let mut words =
            args.targets.iter().map(|it| voltopo::printable(it).into_owned()).collect_vec();
        words.extend(
            self.globals.namespace().into_iter().flat_map(|it| ["-n".into(), it.to_string()]),
        );
        words.extend(args.rules.iter().map(|rule| format!("--rule={rule}")));
        words.extend(self.terms.options.ignore.iter().map(|rule| format!("--ignore={rule}")));
        words.extend(self.terms.options.grace.is_zero().then(|| "--grace=0s".into()));
        words.extend(args.disruptive.then(|| "--disruptive".into()));
        words.extend(args.force_managed.then(|| "--force-managed".into()));
        ["kubectl voltopo fix".into()]
            .into_iter()
            .chain(words.iter().map(|it| quoted(it)))
            .join(" ")
    }

    fn write_data(&mut self, agenda: &Agenda, receipt: &Receipt) -> anyhow::Result<()> {
        let Console { out, warnings, .. } = &mut self.console;
        let document = fixes::Document::new(&self.source, agenda, receipt, warnings);
        match self.args.output {
            Format::Json => render::json(out, &document)?,
            Format::Yaml => render::yaml(out, &document)?,
            Format::Text | Format::Patch => {}
        }
        self.console.show(|_| Ok(()))
    }

    /// Whoever names what to fix, and gets no fix, must not take that for success.
    fn status(&self, agenda: &Agenda, receipt: &Receipt) -> Status {
        let is_denied = self.selection != Selection::default()
            && agenda.proposals.is_empty()
            && !agenda.withheld.is_empty();
        if receipt.succeeded() && !is_denied { Status::Clean } else { Status::Findings }
    }

    fn end(mut self, agenda: &Agenda, receipt: &Receipt) -> anyhow::Result<Status> {
        self.write_data(agenda, receipt)?;
        Ok(self.status(agenda, receipt))
    }
}
