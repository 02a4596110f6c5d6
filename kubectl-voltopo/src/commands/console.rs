//! What `fix`, `move` and `undo` share: asking first, telling progress, and stopping at a safe point.

use std::io::{self, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Context, bail};
use jiff::{SignedDuration, Timestamp};
use tokio::time::timeout;
use voltopo::Text;
use voltopo::procedure::Goal;

use super::values::duration;
use crate::engine::journal::Entry;
use crate::engine::{self, Engine, Limits, MoveSettings, Progress};
use crate::signals::Signals;
use crate::source::{Flags, Source};
use crate::view::fixes::{RESUME, original};
use crate::view::{Output, Page, note};

/// What a shell reports for a process that Ctrl-C ended.
const INTERRUPTED: i32 = 130;
/// `timeout` signals both its child and their group, and means it once.
const ECHO: Duration = Duration::from_millis(20);
const UNWRITABLE: &str = "could not write to standard output";

#[derive(clap::Args)]
pub struct WriteArgs {
    /// Do not ask for confirmation
    #[arg(short, long)]
    pub yes: bool,

    /// Have the server validate the changes, and make none
    #[arg(long)]
    pub dry_run: bool,

    /// How long to wait for each thing that the cluster must do, and for it to come back
    /// [default: 2m, or 10m for a move]
    #[arg(long, value_name = "DURATION", value_parser = duration)]
    timeout: Option<SignedDuration>,
}

impl WriteArgs {
    pub fn timeout(&self, is_move: bool) -> Duration {
        let usual = if is_move { MoveSettings::TIMEOUT } else { Limits::default().timeout };
        self.timeout.map_or(usual, SignedDuration::unsigned_abs)
    }
}

pub struct Console {
    pub out: Output,
    pub limits: Limits,
    /// Every warning so far, for the outputs that are data.
    pub warnings: Vec<Text>,
    pub has_written: bool,
    flags: Flags,
    yes: bool,
    is_text: bool,
    is_writing: Arc<AtomicBool>,
}

/// While this lives, the first signal only asks the work to stop.
pub struct Writing {
    flag: Arc<AtomicBool>,
    before: bool,
}

impl Console {
    pub fn new(source: &Source, consent: &WriteArgs, is_text: bool) -> anyhow::Result<Self> {
        let limits = Limits::new(consent.timeout(false));
        let (flags, is_writing) = (source.flags(), Arc::<AtomicBool>::default());
        let signals = Signals::new().context("could not listen for Ctrl-C")?;
        tokio::spawn(handle_signals(signals, limits.clone(), is_writing.clone(), flags.clone()));
        let (out, yes, warnings) = (Output::stdout(), consent.yes, Vec::new());
        Ok(Self { out, limits, warnings, flags, yes, is_text, has_written: false, is_writing })
    }

    /// Writes text for people at once, unless the output is data.
    pub fn show(&mut self, text: impl FnOnce(&mut Page) -> io::Result<()>) -> anyhow::Result<()> {
        let mut page = Page::new(&mut self.out, Timestamp::now(), self.flags.clone());
        if self.is_text {
            text(&mut page).context(UNWRITABLE)?;
        }
        self.flush()
    }

    pub fn flush(&mut self) -> anyhow::Result<()> {
        self.out.flush().context(UNWRITABLE)
    }

    pub fn say(&mut self, sentence: &str) -> anyhow::Result<()> {
        self.show(|page| page.out.hanging("", 0, sentence))
    }

    /// A command in backquotes that reaches the same cluster.
    pub fn command(&self, command: &str) -> String {
        format!("`{}`", self.flags.complete(command))
    }

    /// Whether the user could both read a plan and answer.
    pub fn can_confirm(&self) -> bool {
        self.yes || self.is_text && io::stdin().is_terminal() && io::stdout().is_terminal()
    }

    pub fn confirm(&mut self, question: &str) -> anyhow::Result<bool> {
        if !self.can_confirm() {
            let why = if self.is_text { "there is no terminal to ask on" } else { "-o cannot ask" };
            bail!(
                "nothing was changed, since {why}. Add --yes to go ahead, or --dry-run to validate"
            );
        }
        let agreed = self.yes || !self.limits.is_interrupted() && self.ask(question)?;
        if !agreed {
            self.say(if self.has_written {
                "Nothing more was changed."
            } else {
                "Nothing was changed."
            })?;
        }
        Ok(agreed)
    }

    fn ask(&mut self, question: &str) -> anyhow::Result<bool> {
        self.show(|page| write!(page.out, "{question} [y/N] "))?;
        let mut answer = String::new();
        io::stdin().read_line(&mut answer).context("could not read the answer")?;
        Ok(matches!(answer.trim().to_lowercase().as_str(), "y" | "yes"))
    }

    pub fn writing(&self) -> Writing {
        Writing {
            flag: self.is_writing.clone(),
            before: self.is_writing.swap(true, Ordering::Relaxed),
        }
    }

    pub fn progress(&mut self, progress: Progress) {
        // A half-made step matters more than a line that cannot be shown.
        self.show(|page| page.progress(&progress)).ok();
        match progress {
            Progress::Wrote(_) => self.has_written = true,
            Progress::Original(object, manifest) if !self.is_text => {
                original(&object, &manifest).for_each(|line| note(&line));
            }
            Progress::Waiting(_) | Progress::Copied(_) | Progress::Original(..) => {}
            Progress::Warning(warning) => self.warnings.push(warning),
        }
    }

    /// Outlasts an outage, for work that changes nothing.
    pub async fn with_retries<T, F>(&mut self, work: impl FnMut() -> F) -> Result<T, engine::Error>
    where
        F: Future<Output = Result<T, engine::Error>>,
    {
        self.limits.clone().with_retries(&mut |progress| self.progress(progress), work).await
    }

    /// Brings an interrupted entry to an end, unless that takes more consent.
    pub async fn recover(
        &mut self,
        engine: &Engine,
        id: &str,
        goal: Goal,
        consent: engine::Consent,
    ) -> anyhow::Result<Entry> {
        let _writing = self.writing();
        let again = self.command(&match goal {
            Goal::Make | Goal::Finish => RESUME.to_owned(),
            Goal::Revert => format!("kubectl voltopo undo {id}"),
        });
        let place = engine.journal().await?.whereabouts(id);
        engine.recover(id, goal, consent, &mut |it| self.progress(it)).await.with_context(|| {
            format!(
                "{id} is still half made; {again} tries again, and its originals are in {place}"
            )
        })
    }

    /// What a person can do about an entry that was left open.
    pub fn choices(&self, id: &str) -> String {
        let finish = self.command(&format!("{RESUME} --disruptive"));
        let forget = self.command(&format!("kubectl voltopo undo {id} --forget"));
        format!("{finish} makes it again; {forget} leaves it so for good")
    }
}

impl Drop for Writing {
    fn drop(&mut self) {
        self.flag.store(self.before, Ordering::Relaxed);
    }
}

async fn handle_signals(
    mut signals: Signals,
    limits: Limits,
    is_writing: Arc<AtomicBool>,
    flags: Flags,
) {
    signals.next().await;
    if is_writing.load(Ordering::Relaxed) {
        limits.interrupt();
        timeout(ECHO, signals.next()).await.ok();
        writeln!(io::stderr(), "\nStopping at the next safe point. Ctrl-C again stops now.").ok();
        signals.next().await;
        let check = flags.complete("kubectl voltopo undo --list");
        writeln!(
            io::stderr(),
            "\nA step may be half made. Run this again to finish it, or see `{check}`."
        )
        .ok();
    }
    std::process::exit(INTERRUPTED);
}
