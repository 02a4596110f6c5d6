//! `mover`: what runs in a copy's helper pods. It is not for people, and may change in any release.

use std::path::PathBuf;
use std::time::Duration;

use voltopo_mover::helper::{self, Role, Settings};

use super::Status;
use crate::signals::Signals;

/// A helper that nobody steers lets go of its volume before the hold lapses.
const PATIENCE: Duration = Duration::from_secs(100);
const MARGIN: Duration = Duration::from_secs(3);

#[derive(clap::Subcommand)]
pub enum Command {
    Send { volume: PathBuf },
    Receive { volume: PathBuf },
    Connect { socket: PathBuf },
}

impl Command {
    pub async fn run(self) -> anyhow::Result<Status> {
        let (role, volume) = match self {
            Self::Send { volume } => (Role::Sender, volume),
            Self::Receive { volume } => (Role::Receiver, volume),
            Self::Connect { socket } => {
                helper::bridge(&socket)?;
                return Ok(Status::Clean);
            }
        };
        let settings =
            Settings { role, volume, folder: ".".into(), patience: PATIENCE, margin: MARGIN };
        helper::run(settings, Signals::new()?.next()).await?;
        Ok(Status::Clean)
    }
}
