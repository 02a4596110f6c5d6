//! The dashboard in tmux, while pods change.

use std::fs;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use serde_json::json;
use voltopo_tests::{Api, ControlPlane};

use crate::dump::Dump;
use crate::generator::{self, Shape};
use crate::live::in_parallel;
use crate::measure::{figure, heading, megabytes, plugin, target};

const UPDATES_PER_SECOND: u32 = 200;
const UPDATERS: usize = 8;
/// How many incidents are planted while the updates go on, and how far apart.
const INCIDENTS: usize = 10;
const PAUSE: Duration = Duration::from_secs(5);
const IDLE: Duration = Duration::from_secs(30);
const DEADLINE: Duration = Duration::from_secs(120);

/// A tmux server of its own, which runs the dashboard.
struct Terminal {
    socket: PathBuf,
}

impl Terminal {
    /// `source` is the flag that names the cluster.
    fn start(socket: PathBuf, source: &str) -> Result<Self> {
        let (terminal, plugin) = (Self { socket }, plugin()?);
        let plugin = plugin.to_string_lossy();
        let program = [&*plugin, "dashboard", "--grace=0s", source];
        terminal.tmux(&[&["new-session", "-d", "-x", "160", "-y", "50"], &program[..]].concat())?;
        Ok(terminal)
    }

    /// The seconds from these keys until the screen has a text.
    fn press(&self, keys: &[&str], text: &str) -> Result<f64> {
        self.tmux(&[&["send-keys"], keys].concat())?;
        self.until(|screen| screen.contains(text))
    }

    fn tmux(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new("tmux")
            .args(["-f", "/dev/null", "-S"])
            .arg(&self.socket)
            .args(arguments)
            .output()
            .context("running tmux")?;
        ensure!(output.status.success(), "tmux: {}", String::from_utf8_lossy(&output.stderr));
        Ok(String::from_utf8(output.stdout)?)
    }

    /// The seconds until the screen passes a test.
    fn until(&self, test: impl Fn(&str) -> bool) -> Result<f64> {
        let start = Instant::now();
        loop {
            let screen = self.tmux(&["capture-pane", "-p"])?;
            if test(&screen) {
                return Ok(start.elapsed().as_secs_f64());
            }
            ensure!(start.elapsed() < DEADLINE, "the screen stayed at:\n{screen}");
            sleep(Duration::from_millis(10));
        }
    }

    fn process_file(&self, name: &str) -> Result<String> {
        let process = self.tmux(&["display-message", "-p", "#{pane_pid}"])?;
        Ok(fs::read_to_string(format!("/proc/{}/{name}", process.trim()))?)
    }

    fn megabytes(&self, field: &str) -> Result<f64> {
        megabytes(&self.process_file("status")?, field)
    }

    fn cpu_seconds(&self) -> Result<f64> {
        let ticks = self
            .process_file("stat")?
            .split_whitespace()
            .skip(13)
            .take(2)
            .map(str::parse::<f64>)
            .sum::<Result<f64, _>>()?;
        Ok(ticks / 100.0)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        // It has already gone if the dashboard failed to start.
        let _ = self.tmux(&["kill-server"]);
    }
}

/// No server of 5,000 nodes fits on a small machine. A change of scope costs what any change does.
pub fn from_a_file(nodes: usize) -> Result<()> {
    heading(format_args!("The dashboard on a file of {nodes} nodes"))?;
    let (dump, folder) = (Dump::json(nodes, Shape::Ordinary)?, tempfile::tempdir()?);
    let source = format!("--filename={}", dump.path()?);
    let terminal = Terminal::start(folder.path().join("tmux"), &source)?;
    let errors = format!(" {} error", Shape::Ordinary.planted(nodes));
    let mut times = vec![("first findings", terminal.until(|screen| screen.contains(&errors))?)];
    times.push(("the grid", terminal.press(&["2"], "WORKLOAD")?));
    terminal.press(&["n", "team-0", "Enter"], "-n team-0")?;
    terminal.until(|screen| !screen.contains(&errors))?;
    times.push(("a whole analysis", terminal.press(&["n", "all", "Enter"], &errors)?));
    times.push(("a filter", terminal.press(&["/app-7-0", "Enter"], "team-7/app-7-0")?));
    times.push(("the places for a volume", terminal.press(&["G", "l", "m"], "- eu-west-1")?));
    for (name, seconds) in times {
        figure(&format!("{name}, s"), format_args!("{seconds:.2}"))?;
    }
    Ok(figure("peak memory, MB", format_args!("{:.0}", terminal.megabytes("VmHWM")?))?)
}

pub fn under_load(plane: &ControlPlane, nodes: usize) -> Result<()> {
    heading(format_args!("The dashboard on {nodes} nodes"))?;
    stop_tracking_fields(plane, nodes)?;
    let source = format!("--kubeconfig={}", plane.kubeconfig().display());
    let terminal = Terminal::start(plane.file("tmux"), &source)?;
    let errors = |count: usize| move |screen: &str| screen.contains(&format!(" {count} error"));
    let planted = Shape::Ordinary.planted(nodes);
    target("first frame, s", terminal.until(|screen| !screen.trim().is_empty())?, 0.2)?;
    figure("first findings, s", format_args!("{:.2}", terminal.until(errors(planted))?))?;

    let before = terminal.cpu_seconds()?;
    sleep(IDLE);
    target(
        "CPU when idle, % of a core",
        (terminal.cpu_seconds()? - before) / IDLE.as_secs_f64() * 100.0,
        2.0,
    )?;

    let (done, updates, start) = (AtomicBool::new(false), AtomicU32::new(0), Instant::now());
    let watch = |api: &Api| -> Result<()> {
        let (mut change, mut key, mut memory) = (0.0_f64, 0.0_f64, Vec::new());
        for incident in 1..=INCIDENTS {
            sleep(PAUSE);
            api.load(&generator::stranded("team-0", &format!("incident-{incident}-0")))?;
            change = change.max(terminal.until(errors(planted + incident))?);
            let unhelped = terminal.tmux(&["capture-pane", "-p"])?.matches(HELP).count();
            terminal.tmux(&["send-keys", "?"])?;
            key = key.max(terminal.until(|screen| screen.matches(HELP).count() > unhelped)?);
            terminal.tmux(&["send-keys", "Escape"])?;
            memory.push(terminal.megabytes("VmRSS")?);
        }
        figure(
            "pod updates a second",
            format_args!(
                "{:.0}",
                f64::from(updates.load(Ordering::Relaxed)) / start.elapsed().as_secs_f64()
            ),
        )?;
        target("slowest change to reach the screen, s", change, 1.0)?;
        target("slowest key, s", key, 0.1)?;
        target("peak memory, MB", terminal.megabytes("VmHWM")?, 200.0)?;
        Ok(figure("memory over time, MB", format_args!("{memory:.0?}"))?)
    };
    in_parallel(1 + UPDATERS, plane, |worker, api| match worker {
        0 => {
            let watched = watch(api);
            done.store(true, Ordering::Relaxed);
            watched
        }
        _ => update_pods(api, nodes, start, &updates, &done),
    })
}

/// A word that the help has more often than any other screen.
const HELP: &str = "Keys";

/// Changes a label, which the dashboard keeps and so must judge again, on one pod after another.
fn update_pods(
    api: &Api,
    nodes: usize,
    start: Instant,
    updates: &AtomicU32,
    done: &AtomicBool,
) -> Result<()> {
    while !done.load(Ordering::Relaxed) {
        let turn = updates.fetch_add(1, Ordering::Relaxed);
        sleep(
            (start + Duration::from_secs(1) * turn / UPDATES_PER_SECOND)
                .saturating_duration_since(Instant::now()),
        );
        let patch = json!({"metadata": {"labels": {"turn": turn.to_string()}}});
        api.patch("Pod", &updated_pod(turn as usize % nodes), &patch)?;
    }
    Ok(())
}

/// The one pod of a node that keeps changing.
fn updated_pod(node: usize) -> String {
    let (namespace, name) = generator::pod_name(node, node % generator::PODS_PER_NODE);
    format!("{namespace}/{name}")
}

/// Field tracking is most of an update's cost to the API server, which shares this machine.
fn stop_tracking_fields(api: &Api, nodes: usize) -> Result<()> {
    let patch = json!({"metadata": {"managedFields": [{}]}});
    (0..nodes).try_for_each(|node| api.patch("Pod", &updated_pod(node), &patch).map(drop))
}
