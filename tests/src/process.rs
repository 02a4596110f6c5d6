//! Child processes and scratch folders that do not outlive the test.

use std::ffi::OsStr;
use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::thread;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use tempfile::TempDir;

use crate::wait::{wait_for, wait_until};

/// Runs a shell command if the test process dies without running its destructors.
///
/// The shell blocks on a pipe that only this process writes to, so it wakes even after SIGKILL.
struct Janitor(Child);

impl Janitor {
    fn hire(chore: &str, argument: impl AsRef<OsStr>) -> Result<Self> {
        let shell = Command::new("sh")
            .args(["-c", &format!("read -r _; {chore}"), "janitor"])
            .arg(argument)
            .stdin(Stdio::piped())
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            // Out of reach of the Ctrl-C that it is there to clean up after.
            .process_group(0)
            .spawn();
        shell.map(Self).context("starting sh")
    }
}

impl Drop for Janitor {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// A temporary folder.
pub(crate) struct Scratch {
    folder: TempDir,
    _janitor: Janitor,
}

impl Scratch {
    pub(crate) fn new() -> Result<Self> {
        let folder = TempDir::with_prefix("voltopo-test-")?;
        // The pause lets the processes that write there die first.
        let janitor = Janitor::hire(r#"sleep 1; rm -rf "$1""#, folder.path())?;
        Ok(Self { folder, _janitor: janitor })
    }

    pub(crate) fn path(&self) -> &Path {
        self.folder.path()
    }
}

/// A running program, killed when dropped.
pub struct Process {
    name: String,
    child: Child,
    janitor: Option<Janitor>,
    home: Scratch,
}

impl Process {
    /// Starts `command` with its output going to files in `home`.
    pub(crate) fn spawn(mut command: Command, home: Scratch) -> Result<Self> {
        let name = PathBuf::from(command.get_program()).display().to_string();
        command.stdout(File::create(home.path().join("stdout"))?);
        command.stderr(File::create(home.path().join("stderr"))?);
        let child = command.spawn().with_context(|| format!("starting {name}"))?;
        let mut process = Self { name, child, janitor: None, home };
        process.janitor = Some(Janitor::hire(r#"kill -9 "$1""#, process.id().to_string())?);
        Ok(process)
    }

    /// The folder that it runs in.
    pub fn folder(&self) -> &Path {
        self.home.path()
    }

    /// The process id.
    pub fn id(&self) -> u32 {
        self.child.id()
    }

    /// What it has written to standard output so far.
    pub fn stdout(&self) -> Result<String> {
        self.output("stdout")
    }

    /// What it has written to standard error so far.
    pub fn stderr(&self) -> Result<String> {
        self.output("stderr")
    }

    /// Waits until `text` appears on either output. Fails if the program exits without it.
    pub fn wait_for_output(&mut self, text: &str) -> Result<()> {
        wait_until(&format!("{} to print {text:?}", self.name), || {
            let status = self.status()?;
            let seen = self.stderr()?.contains(text) || self.stdout()?.contains(text);
            match status {
                Some(status) if !seen => bail!("it ended with {status}:\n{}", self.last_words()),
                _ => Ok(seen),
            }
        })
    }

    /// Sends a signal, named as for `kill -s`.
    pub fn signal(&mut self, signal: &str) -> Result<()> {
        ensure!(self.status()?.is_none(), "{} has already ended", self.name);
        send_signal(self.id(), signal)
    }

    /// Waits for the program to exit by itself.
    pub fn finish(mut self) -> Result<Outcome> {
        let status = wait_for(&format!("{} to exit", self.name), || self.status())
            .with_context(|| self.last_words())?;
        let code = status.code().with_context(|| format!("{} ended with {status}", self.name))?;
        Ok(Outcome { code, stdout: self.stdout()?, stderr: self.stderr()? })
    }

    pub(crate) fn status(&mut self) -> Result<Option<ExitStatus>> {
        let status = self.child.try_wait()?;
        if status.is_some() {
            // The id is now free for another process to take.
            self.janitor = None;
        }
        Ok(status)
    }

    fn output(&self, stream: &str) -> Result<String> {
        Ok(String::from_utf8_lossy(&fs::read(self.home.path().join(stream))?).into_owned())
    }

    pub(crate) fn last_words(&self) -> String {
        let log = self.stderr().unwrap_or_default();
        let skipped = log.lines().count().saturating_sub(10);
        log.lines().skip(skipped).collect::<Vec<_>>().join("\n")
    }
}

impl Drop for Process {
    #[expect(clippy::print_stderr, reason = "the test runner captures only these macros")]
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("--- the last lines from {}\n{}", self.name, self.last_words());
        }
        let _ = self.child.kill();
        self.janitor = None;
        let _ = self.child.wait();
    }
}

pub(crate) fn send_signal(process: u32, signal: &str) -> Result<()> {
    let kill = format!("kill -s {signal} {process}");
    ensure!(Command::new("sh").args(["-c", &kill]).status()?.success(), "`{kill}` failed");
    Ok(())
}

/// How a program ended.
#[derive(Debug)]
pub struct Outcome {
    /// The exit code.
    pub code: i32,
    /// Everything written to standard output.
    pub stdout: String,
    /// Everything written to standard error.
    pub stderr: String,
}

impl Outcome {
    /// Fails, showing the output, unless the exit code is `code`.
    pub fn expect_code(self, code: i32) -> Result<Self> {
        let Self { code: found, stdout, stderr } = &self;
        ensure!(*found == code, "exit code {found}, expected {code}\n{stdout}\n{stderr}");
        Ok(self)
    }

    /// Standard output, parsed.
    pub fn json(&self) -> Result<Value> {
        let Self { code, stdout, stderr } = self;
        serde_json::from_str(stdout)
            .with_context(|| format!("not JSON, with exit code {code}\n{stdout}\n{stderr}"))
    }
}
