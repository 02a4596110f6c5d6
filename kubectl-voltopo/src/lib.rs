//! `kubectl voltopo`: finds, explains and repairs volume topology conflicts.
//!
//! This library is internal: it is the program behind `main.rs`, and may change in any release.
//!
//! ```text
//! cli -> commands, dashboard, serve -> view -> engine -> source -> cluster
//! ```
#![doc(hidden)]

mod agent;
mod cli;
mod cluster;
mod commands;
mod dashboard;
mod engine;
mod help;
mod serve;
mod signals;
mod source;
mod tips;
mod view;

use std::io::Write;
use std::process::ExitCode;
use std::{panic, thread};

use clap::{CommandFactory, FromArgMatches};

use self::cli::Cli;
use self::commands::Status;
use self::view::Tone;

/// What Linux and macOS give the first thread. Windows gives it an eighth, too little for deep YAML.
const STACK_BYTES: usize = 8 << 20;

/// Runs the command line of this process.
pub fn main() -> ExitCode {
    let parse_and_run = || run(parse().unwrap_or_else(|error| tips::add(error).exit()));
    match with_full_stack(parse_and_run) {
        Ok(Status::Clean) => ExitCode::SUCCESS,
        Ok(Status::Findings) => ExitCode::from(1),
        Err(error) => {
            let message = format!("{error:#}");
            let lines = itertools::join(message.lines().map(voltopo::printable), "\n");
            // With standard error gone there is nobody left to tell.
            let _ = writeln!(anstream::stderr(), "{} {lines}", Tone::Error.of("error:").painted());
            ExitCode::from(2)
        }
    }
}

fn parse() -> Result<Cli, clap::Error> {
    let mut command = help::hide_unused(Cli::command());
    let matches = command.try_get_matches_from_mut(std::env::args_os())?;
    help::refuse_unused(&mut command, &matches)?;
    Cli::from_arg_matches(&matches).map_err(|error| error.format(&mut command))
}

fn with_full_stack(work: fn() -> anyhow::Result<Status>) -> anyhow::Result<Status> {
    let thread = thread::Builder::new().name("main".to_owned()).stack_size(STACK_BYTES);
    thread.spawn(work)?.join().unwrap_or_else(|cause| panic::resume_unwind(cause))
}

fn run(cli: Cli) -> anyhow::Result<Status> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let status = runtime.block_on(cli.run());
    // A stuck name lookup or credential plugin must not hold up the exit.
    runtime.shutdown_background();
    status
}
