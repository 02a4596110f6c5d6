//! `kubectl voltopo`: finds, explains and repairs volume topology conflicts.
//!
//! ```text
//! cli -> commands -> source (connection, files) -> the voltopo library -> render
//! ```

mod agent;
mod cli;
mod commands;
mod connection;
mod dashboard;
mod render;
mod repair;
mod serve;
mod signals;
mod source;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use self::cli::Cli;
use self::commands::Status;
use self::render::style::{self, Paint};

/// Reading a cluster is millions of small allocations on several threads, which musl serialises.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    match run(cli) {
        Ok(Status::Clean) => ExitCode::SUCCESS,
        Ok(Status::Findings) => ExitCode::from(1),
        Err(error) => {
            let message = format!("{error:#}");
            let lines = itertools::join(message.lines().map(voltopo::printable), "\n");
            // With standard error gone there is nobody left to tell.
            let _ = writeln!(anstream::stderr(), "{} {lines}", "error:".paint(style::ERROR));
            ExitCode::from(2)
        }
    }
}

fn run(cli: Cli) -> anyhow::Result<Status> {
    let runtime =
        tokio::runtime::Builder::new_multi_thread().worker_threads(2).enable_all().build()?;
    let status = runtime.block_on(cli.run());
    // A stuck name lookup or credential plugin must not hold up the exit.
    runtime.shutdown_background();
    status
}
