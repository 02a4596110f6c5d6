//! The command line. Each command's own flags are in its file under `commands`.

use clap::{CommandFactory, Parser, Subcommand};

use crate::commands::{
    Globals, Status, agent, check, dashboard, explain, fix, nodes, rules, simulate, snapshot, undo,
};

const AFTER_HELP: &str = "\
Examples:
  kubectl voltopo                       The live dashboard
  kubectl voltopo check --demo          Try it on the example cluster
  kubectl voltopo check                 Everything that is stuck, or will be
  kubectl voltopo explain pod/db-0 -n app

Exit status: 0 clean, 1 findings at or above --fail-on, 2 could not run.";

/// Finds, explains and repairs conflicts between volumes, storage classes, CSI drivers and nodes
#[derive(Parser)]
#[command(name = "kubectl-voltopo", bin_name = "kubectl voltopo", version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    #[command(subcommand)]
    command: Option<Command>,

    #[command(flatten)]
    globals: Globals,
}

#[derive(Subcommand)]
enum Command {
    Check(check::Args),
    Dashboard(dashboard::Args),
    Explain(explain::Args),
    Fix(fix::Args),
    Undo(undo::Args),
    Simulate(simulate::Args),
    Nodes(nodes::Args),
    Snapshot(snapshot::Args),
    Agent(agent::Args),
    Rules(rules::Args),
}

impl Cli {
    pub async fn run(self) -> anyhow::Result<Status> {
        let globals = &self.globals;
        match self.command {
            Some(Command::Check(args)) => args.run(globals).await,
            Some(Command::Dashboard(args)) => args.run(globals).await,
            Some(Command::Explain(args)) => args.run(globals).await,
            Some(Command::Fix(args)) => args.run(globals).await,
            Some(Command::Undo(args)) => args.run(globals).await,
            Some(Command::Simulate(args)) => args.run(globals).await,
            Some(Command::Nodes(args)) => args.run(globals).await,
            Some(Command::Snapshot(args)) => args.run(globals).await,
            Some(Command::Agent(args)) => args.run(globals).await,
            Some(Command::Rules(args)) => args.run(),
            None if dashboard::has_terminal() => dashboard::Args::default().run(globals).await,
            None => {
                Self::command().print_help()?;
                Ok(Status::Clean)
            }
        }
    }
}
