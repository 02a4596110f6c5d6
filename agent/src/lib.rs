//! `voltopo-agent`: reports what is really on one node.
//!
//! ```text
//! host (files), csi (sockets) -> inspector -+          +-> cluster::publisher -> NodeReport
//! cluster::follow (Node, CSINode) ----------+-> facts -+
//! cluster::survey (local volumes) ----------+          +-> server -> metrics, health
//! ```
#![doc(hidden)]

mod cli;
mod clock;
mod cluster;
mod csi;
mod facts;
mod host;
mod inspector;
mod metrics;
mod server;

use std::io::{self, Write};
use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result};
use clap::Parser;
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::watch;
use tracing::{Level, info};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;
use voltopo::objects::{Meta, NodeReport, Object};

use self::cli::Cli;
pub use self::csi::Connection;
use self::facts::Facts;
use self::host::Folders;
pub use self::host::{Host, Mounts};
use self::inspector::Inspector;

const VERSION: &str = env!("CARGO_PKG_VERSION");

pub fn main() -> ExitCode {
    match run(&Cli::parse()) {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            // With standard error gone there is nobody left to tell.
            let _ = writeln!(io::stderr(), "error: {}", voltopo::printable(&format!("{error:#}")));
            ExitCode::from(2)
        }
    }
}

fn run(cli: &Cli) -> Result<()> {
    let host = Host::at(&cli.host_root).with_context(|| {
        format!("cannot use {} as the host's root; correct --host-root", cli.host_root.display())
    })?;
    let kubelet_dir = cli.kubelet_dir.as_ref().map(std::path::absolute).transpose()?;
    let inspector = Inspector::new(host.clone(), kubelet_dir, cli.call_policy());

    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let outcome = if cli.once {
        runtime.block_on(print_once(cli, inspector))
    } else {
        start_logging(cli.log_level);
        runtime.block_on(until_stopped(serve(cli, host, inspector)))
    };
    // A thread that is stuck in a hung mount must not hold up the exit.
    runtime.shutdown_background();
    outcome
}

async fn print_once(cli: &Cli, mut inspector: Inspector) -> Result<()> {
    let facts = Facts {
        findings: Some(inspector.look_once().await),
        folders: Some(Folders::unknown("--once reads no volumes from the cluster")),
        ..Facts::default()
    };
    let mut status = facts.status(cli.heartbeat).unwrap_or_default();
    status.heartbeat = Some(clock::now());
    let name = cli.node_name.clone().unwrap_or_else(|| "localhost".into());
    let report = NodeReport { metadata: Meta { name, ..Meta::default() }, status };
    let text = serde_json::to_string_pretty(&Object::NodeReport(Arc::new(report)))?;
    match writeln!(io::stdout(), "{text}") {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        written => written.context("could not write to standard output"),
    }
}

async fn serve(cli: &Cli, host: Host, inspector: Inspector) -> Result<()> {
    let node = cli.node_name.as_ref().context("--node-name is missing")?;
    let api = cluster::Api::connect().await?;
    let listener = cli.bind().await?;
    info!(version = VERSION, %node, listen = %listener.local_addr()?, "started");

    let facts = watch::Sender::new(Facts::default());
    tokio::select! {
        outcome = server::serve(listener, facts.subscribe(), cli.interval) => Ok(outcome?),
        never = inspector.run(cli.interval, &facts) => match never {},
        never = cluster::run(&api, node, &host, cli.heartbeat, &facts) => match never {},
    }
}

/// The report is left in place, so that a restart of the agent is no gap in it.
async fn until_stopped(work: impl Future<Output = Result<()>>) -> Result<()> {
    let (mut terminate, mut interrupt) =
        (signal(SignalKind::terminate())?, signal(SignalKind::interrupt())?);
    tokio::select! {
        outcome = work => return outcome,
        _ = terminate.recv() => {}
        _ = interrupt.recv() => {}
    }
    info!("stopped");
    Ok(())
}

fn start_logging(level: Level) {
    let lines = tracing_subscriber::fmt::layer().json().flatten_event(true).with_target(false);
    // Libraries would only repeat the failures that the agent logs itself.
    let own = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
    let lines = lines.with_writer(io::stderr).log_internal_errors(false);
    tracing_subscriber::registry().with(lines).with(own).init();
}
