//! Two helpers in this process, and their steering.

use std::fs;
use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use tempfile::TempDir;
use tokio::net::UnixStream;
use tokio::time::sleep;
use tokio_util::task::AbortOnDropHandle;
use voltopo_mover::helper::{self, Role, Settings};
use voltopo_mover::protocol::{Pass, RELAY, Report, STEERING};
use voltopo_mover::steering::{Errand, Error, Line, State, Steering};

/// Above the tick of the kernel's clock for files.
pub const MARGIN: Duration = Duration::from_millis(30);

pub struct Pair {
    pub source: PathBuf,
    pub target: PathBuf,
    pub errand: Errand,
    pub steering: Steering,
    helpers: [Helper; 2],
    passes: u64,
    _folder: TempDir,
}

/// It runs on a runtime of its own, so that its end cuts every stream as a process's would.
pub struct Helper {
    folder: TempDir,
    kill: Option<tokio::sync::oneshot::Sender<()>>,
    thread: Option<std::thread::JoinHandle<()>>,
}

impl Helper {
    pub fn start(role: Role, volume: &Path, patience: Duration) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let settings = Settings {
            role,
            volume: volume.to_owned(),
            folder: folder.path().to_owned(),
            patience,
            margin: MARGIN,
        };
        let (kill, killed) = tokio::sync::oneshot::channel();
        let thread = std::thread::spawn(move || {
            let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
            let killed = async { drop(killed.await) };
            runtime.unwrap().block_on(helper::run(settings, killed)).unwrap();
        });
        Self { folder, kill: Some(kill), thread: Some(thread) }
    }

    pub fn has_ended(&self) -> bool {
        self.thread.as_ref().unwrap().is_finished()
    }

    pub async fn connect(&self, socket: &str) -> UnixStream {
        loop {
            match UnixStream::connect(self.folder.path().join(socket)).await {
                Ok(stream) => return stream,
                Err(_) => sleep(Duration::from_millis(2)).await,
            }
        }
    }

    pub async fn line(&self) -> Line {
        Line::open(self.connect(STEERING).await).await.unwrap()
    }

    /// It has the helper's statuses, and its orders get lost.
    pub async fn deaf_line(&self) -> Line {
        let stream = tokio::io::join(self.connect(STEERING).await, tokio::io::sink());
        Line::open(stream).await.unwrap()
    }

    fn stop(&mut self) {
        self.kill.take();
        self.thread.take().into_iter().for_each(|thread| thread.join().unwrap());
    }
}

impl Drop for Helper {
    fn drop(&mut self) {
        self.stop();
    }
}

const PATIENCE: Duration = Duration::from_secs(100);

impl Pair {
    pub async fn of_folders() -> Self {
        Self::new(|source, target| {
            fs::create_dir(source).unwrap();
            fs::create_dir(target).unwrap();
        })
        .await
    }

    /// `make` is given the paths of the source and the target.
    pub async fn new(make: impl FnOnce(&Path, &Path)) -> Self {
        // The usual folder may be in memory, where no file is trusted to be unchanged.
        let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
        let [source, target] = ["source", "target"].map(|name| folder.path().join(name));
        make(&source, &target);
        let helpers = [
            Helper::start(Role::Sender, &source, PATIENCE),
            Helper::start(Role::Receiver, &target, PATIENCE),
        ];
        let steering = Steering::new(Some(helpers[0].line().await), helpers[1].line().await);
        let errand = Errand {
            attempt: 1,
            address: Some(Ipv4Addr::LOCALHOST.into()),
            bytes: 0,
            is_lenient: false,
            may_write: true,
            pass: None,
            patience: PATIENCE,
        };
        Self { source, target, errand, steering, helpers, passes: 0, _folder: folder }
    }

    pub fn receiver(&self) -> &Helper {
        &self.helpers[1]
    }

    pub async fn restart(&mut self, role: Role) {
        let (at, volume) = if role == Role::Sender { (0, &self.source) } else { (1, &self.target) };
        self.helpers[at].stop();
        self.helpers[at] = Helper::start(role, volume, PATIENCE);
        self.reconnect().await;
    }

    /// Returns the steering that was.
    pub async fn reconnect(&mut self) -> Steering {
        let (sender, receiver) = (self.helpers[0].line().await, self.helpers[1].line().await);
        std::mem::replace(&mut self.steering, Steering::new(Some(sender), receiver))
    }

    pub fn order_pass(&mut self, is_last: bool) {
        self.passes += 1;
        self.errand.pass =
            Some(Pass { attempt: self.errand.attempt, number: self.passes, is_last });
    }

    /// Steers until the errand is done.
    pub async fn finish(&mut self) -> Result<State, Error> {
        loop {
            match self.steering.steer(&self.errand)? {
                State::Working(_) => self.steering.news().await,
                State::NeedsRelay => self.relay().await,
                done => return Ok(done),
            }
        }
    }

    pub async fn relay(&mut self) {
        let [sender, receiver] = &self.helpers;
        self.steering.relay(sender.connect(RELAY).await, receiver.connect(RELAY).await);
    }

    /// A relay that hangs up after so many bytes.
    pub async fn relay_briefly(&mut self, bytes: u64) -> AbortOnDropHandle<()> {
        let (mut sender, (mut near, far)) =
            (self.helpers[0].connect(RELAY).await, tokio::io::duplex(1 << 16));
        self.steering.relay(far, self.helpers[1].connect(RELAY).await);
        AbortOnDropHandle::new(tokio::spawn(async move {
            let ((from, mut back), (mut answers, mut to)) =
                (sender.split(), tokio::io::split(&mut near));
            let mut from = tokio::io::AsyncReadExt::take(from, bytes);
            tokio::select! {
                _ = tokio::io::copy(&mut from, &mut to) => {}
                _ = tokio::io::copy(&mut answers, &mut back) => {}
            }
        }))
    }

    pub async fn pass(&mut self, is_last: bool) -> Report {
        self.order_pass(is_last);
        match self.finish().await.unwrap() {
            State::Passed(report) => report,
            other => panic!("{other:?}"),
        }
    }

    pub fn assert_equal(&self) {
        // It compares nanoseconds only with this window.
        let flags = ["-naHAXci", "--delete", "--numeric-ids", "--modify-window=-1"];
        // The other way round shows a link that only the target has.
        for (from, to) in [(&self.source, &self.target), (&self.target, &self.source)] {
            let output = Command::new("rsync").args(flags).arg(from.join("")).arg(to).output();
            let output = output.expect("rsync must be installed");
            let said = [&output.stdout[..], &output.stderr].concat();
            assert!(output.status.success() && said.is_empty(), "{}", said.escape_ascii());
        }
    }
}

pub fn shell(folder: &Path, script: &str) {
    let status = Command::new("sh").args(["-ec", script]).current_dir(folder).status().unwrap();
    assert!(status.success(), "{script}");
}

pub fn noise(seed: u64, length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    fastrand::Rng::with_seed(seed).fill(&mut bytes);
    bytes
}
