//! The command line.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::Context;
use tokio::net::TcpListener;
use voltopo::flags::{self, Listen};
use voltopo::{Text, words};

use crate::csi::CallPolicy;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

const AFTER_HELP: &str = "\
The cluster is the one in KUBECONFIG, or else the one that the agent's pod runs in.

Exit status: 0 after --once or SIGTERM, 2 could not run.";

/// Reports what CSI drivers and volumes are really on this node
#[derive(Debug, clap::Parser)]
#[command(version, after_help = AFTER_HELP, max_term_width = 100)]
pub struct Cli {
    /// The Node to report on
    #[arg(long, env = "NODE_NAME", value_name = "NAME", value_parser = node_name, required_unless_present = "once")]
    pub node_name: Option<Text>,

    /// The kubelet's root folder, as the host names it [default: found on the host]
    #[arg(long, env = "KUBELET_DIR", value_name = "PATH")]
    pub kubelet_dir: Option<PathBuf>,

    /// Where the host's root folder is mounted
    #[arg(long, env = "HOST_ROOT", value_name = "PATH", default_value = "/")]
    pub host_root: PathBuf,

    /// Where to serve /metrics, /healthz and /readyz
    #[arg(long, env = "LISTEN", value_name = "[IP]:PORT", default_value = ":9847")]
    listen: Listen,

    /// How often to ping the drivers and look at the mounts
    #[arg(long, env = "INTERVAL", value_name = "DURATION", default_value = "2s")]
    #[arg(value_parser = |text: &str| duration(text, Duration::from_millis(100)))]
    pub interval: Duration,

    /// How often to call Probe on a driver that is ready
    #[arg(long, env = "PROBE_INTERVAL", value_name = "DURATION", default_value = "5m")]
    #[arg(value_parser = |text: &str| duration(text, Duration::from_millis(100)))]
    probe_interval: Duration,

    /// How long a driver that is not registered is left to the kubelet
    #[arg(long, env = "REGISTRATION_WAIT", value_name = "DURATION", default_value = "2m")]
    #[arg(value_parser = |text: &str| duration(text, Duration::ZERO))]
    registration_wait: Duration,

    /// More drivers whose NodeGetInfo is harmless, and may be called while they are registered
    #[arg(long, env = "NODE_INFO", value_name = "DRIVER", value_delimiter = ',')]
    node_info: Vec<String>,

    /// How often to write the report while nothing changes
    #[arg(long, env = "HEARTBEAT", value_name = "DURATION", default_value = "10m")]
    #[arg(value_parser = |text: &str| duration(text, Duration::from_secs(1)))]
    pub heartbeat: Duration,

    /// The least level to log: error, warn, info or debug
    #[arg(long, env = "LOG_LEVEL", value_name = "LEVEL", default_value = "info")]
    pub log_level: tracing::Level,

    /// Make every call to every driver, print the report as JSON and exit; contacts no cluster
    #[arg(long)]
    pub once: bool,
}

impl Cli {
    pub fn call_policy(&self) -> CallPolicy {
        CallPolicy {
            // One look ends when no call is due.
            probe_interval: if self.once { DAY } else { self.probe_interval },
            registration_wait: self.registration_wait,
            trusted: self.node_info.iter().map(|name| name.trim().into()).collect(),
            is_on_request: self.once,
        }
    }

    pub async fn bind(&self) -> anyhow::Result<TcpListener> {
        let Listen(addresses) = &self.listen;
        TcpListener::bind(addresses.as_slice()).await.with_context(|| {
            format!("cannot listen on {}; choose another --listen", words::listed(addresses))
        })
    }
}

fn node_name(text: &str) -> Result<Text, &'static str> {
    let fits = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'-');
    let begins_well = text.starts_with(|first: char| first.is_ascii_alphanumeric());
    (begins_well && text.len() <= 253 && text.bytes().all(fits))
        .then(|| text.into())
        .ok_or("expected a name that `kubectl get nodes` lists")
}

fn duration(text: &str, least: Duration) -> Result<Duration, String> {
    let parsed = flags::duration(text).ok().and_then(|signed| signed.try_into().ok());
    parsed
        .filter(|duration| (least..=DAY).contains(duration))
        .ok_or_else(|| format!("expected a duration such as 5s or 10m, from {least:?} to 24h"))
}
