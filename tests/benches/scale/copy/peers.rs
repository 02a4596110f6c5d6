//! The two that are compared, each over loopback.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio::runtime::Runtime;
use voltopo_mover::protocol::{Pass, Report, STEERING};
use voltopo_mover::steering::{Errand, Line, State, Steering};
use voltopo_tests::{Process, Program, free_port, wait_until};

use super::meter::Load;
use crate::measure::megabytes;

/// rsync through an SSH server of its own, with AES-GCM.
pub struct Rsync {
    shell: String,
    _server: Process,
    _keys: TempDir,
}

impl Rsync {
    pub fn start() -> Result<Self> {
        let (keys, port) = (tempfile::tempdir()?, free_port()?);
        let key = keys.path().join("key").display().to_string();
        run(Command::new("ssh-keygen").args(["-q", "-t", "ed25519", "-N", "", "-f", &key]))?;
        // A server that root starts wants this, and another cannot make it.
        fs::create_dir_all("/run/sshd").ok();
        let settings = [
            format!("ListenAddress=127.0.0.1:{port}"),
            format!("AuthorizedKeysFile={key}.pub"),
            "StrictModes=no".to_owned(),
            "PidFile=none".to_owned(),
        ];
        let server = Program::at("/usr/sbin/sshd")?.args(["-De", "-f/dev/null", "-h", &key]);
        let mut server = server.args(settings.map(|it| format!("-o{it}"))).spawn()?;
        server.wait_for_output("Server listening")?;
        let shell = format!(
            "ssh -q -F none -p {port} -i {key} -c aes128-gcm@openssh.com \
             -oStrictHostKeyChecking=no -oUserKnownHostsFile=/dev/null"
        );
        Ok(Self { shell, _server: server, _keys: keys })
    }

    /// With a sync, since the mover's passes end with one.
    pub fn pass(&self, flags: &str, from: &Path, to: &Path) -> Result<Load> {
        let from = if from.is_dir() { from.join("") } else { from.to_owned() };
        Load::of(|| {
            let mut rsync = Command::new("rsync");
            rsync.args(flags.split(' ')).args(["-e", &self.shell]).arg(from);
            run(rsync.arg(format!("127.0.0.1:{}", to.display())))?;
            run(&mut Command::new("sync"))
        })
    }
}

/// The real helpers, as processes.
pub struct Mover {
    steering: Steering,
    errand: Errand,
    helpers: [Process; 2],
    runtime: Runtime,
}

impl Mover {
    pub fn start(from: &Path, to: &Path, bytes: u64) -> Result<Self> {
        let start = |role, volume| Program::plugin()?.args(["mover", role]).arg(volume).spawn();
        let (helpers, runtime) = ([start("send", from)?, start("receive", to)?], Runtime::new()?);
        let line = |helper: &Process| {
            let socket: PathBuf = helper.folder().join(STEERING);
            wait_until("a helper", || Ok(socket.exists()))?;
            runtime.block_on(async {
                anyhow::Ok(Line::open(UnixStream::connect(socket).await?).await?)
            })
        };
        let errand = Errand {
            attempt: 1,
            address: Some(Ipv4Addr::LOCALHOST.into()),
            bytes,
            is_lenient: false,
            may_write: true,
            pass: None,
            patience: Duration::from_secs(600),
        };
        let steering = Steering::new(Some(line(&helpers[0])?), line(&helpers[1])?);
        let mut mover = Self { steering, errand, helpers, runtime };
        mover.finish().map(|_| mover)
    }

    /// What the first pass costs with its read-back, and without.
    pub fn first_pass(&mut self) -> Result<(Load, Load)> {
        let mut read_back = Duration::ZERO;
        let (whole, reading) = Load::with_reading(self.helpers[1].id(), || {
            self.pass(false).map(|report| read_back = report.read_back)
        })?;
        let seconds = whole.seconds - read_back.as_secs_f64();
        Ok((whole, Load { seconds, cpu_seconds: whole.cpu_seconds - reading }))
    }

    pub fn pass(&mut self, is_last: bool) -> Result<Report> {
        let number = self.errand.pass.map_or(0, |pass| pass.number + 1);
        self.errand.pass = Some(Pass { attempt: 1, number, is_last });
        match self.finish()? {
            State::Passed(report) => Ok(report),
            other => bail!("{other:?}"),
        }
    }

    /// The higher of the helpers' peaks.
    pub fn megabytes(&self) -> Result<f64> {
        let peak = |it: &Process| {
            megabytes(&fs::read_to_string(format!("/proc/{}/status", it.id()))?, "VmHWM")
        };
        Ok(peak(&self.helpers[0])?.max(peak(&self.helpers[1])?))
    }

    fn finish(&mut self) -> Result<State> {
        self.steering.begin();
        self.runtime.block_on(async {
            loop {
                match self.steering.steer(&self.errand)? {
                    State::Working(_) | State::NeedsRelay => self.steering.news().await,
                    done => return Ok(done),
                }
            }
        })
    }
}

pub fn run(command: &mut Command) -> Result<()> {
    let output = command.output()?;
    ensure!(output.status.success(), "{command:?}: {}", String::from_utf8_lossy(&output.stderr));
    Ok(())
}
