//! A backlog of volumes that ask for the beta zone label, on nodes that no longer have it.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use voltopo_tests::{ControlPlane, Program, wait_until};

use crate::dump::Dump;
use crate::generator::{self, Shape, ZONES};
use crate::live;
use crate::measure::{Cost, figure, heading, plugin, target};
use crate::objects::{bound, disk, pod};

const NODES: usize = 200;
const BACKLOG: usize = 400;
/// How many fixes are timed of a program that makes them one at a time.
const TIMED: usize = 10;

fn backlog(volumes: std::ops::Range<usize>) -> impl Iterator<Item = Value> {
    volumes.flat_map(|index| {
        let name = format!("old-{index}-0");
        let mut volume = disk(&name, ZONES[index % 3]);
        let term = &mut volume["spec"]["nodeAffinity"]["required"]["nodeSelectorTerms"][0];
        term["matchExpressions"][0]["key"] = json!("failure-domain.beta.kubernetes.io/zone");
        bound("old", &name, volume).into_iter().chain([pod("old", &name, None, true)])
    })
}

fn count(cost: &Cost, list: &str, test: impl Fn(&Value) -> bool) -> Result<usize> {
    let document: Value = serde_json::from_slice(&cost.stdout)?;
    Ok(document[list].as_array().context("no such list")?.iter().filter(|it| test(it)).count())
}

pub fn plans(many_nodes: usize) -> Result<()> {
    let plan = |nodes, volumes, limit| {
        heading(format_args!("Planning {volumes} fixes on {nodes} nodes"))?;
        let dump = Dump::of(generator::cluster(nodes, Shape::Ordinary).chain(backlog(0..volumes)))?;
        let planted = Shape::Ordinary.planted(nodes) + volumes;
        let (check, fix) = Cost::of_both(|| dump.check_once(planted), || dump.run("fix -o json"))?;
        ensure!(count(&fix, "fixes", |_| true)? == volumes, "not every fix was planned");
        figure("check -f", &check)?;
        figure("fix -f", &fix)?;
        target("CPU time, in checks", fix.cpu_seconds / check.cpu_seconds, limit)?;
        anyhow::Ok(fix.cpu_seconds)
    };
    let (few, many) = (plan(NODES, BACKLOG, 10.0)?, plan(NODES, 10 * BACKLOG, 10.0)?);
    target("CPU time, for ten times the fixes", many / few, 10.0)?;
    plan(many_nodes, 300, 5.0).map(drop)
}

pub fn live() -> Result<()> {
    let mut plane = live::loaded(NODES)?;
    plane.load(&Vec::from_iter(backlog(0..BACKLOG)))?;
    plane.start_scheduler()?;
    let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
    let kubeconfig = plane.kubeconfig_with_rules("fixer", &everything)?;

    heading(format_args!("Making {BACKLOG} fixes on {NODES} nodes"))?;
    let (before, state) = (requests(&plane)?, tempfile::tempdir()?);
    let words = [
        &format!("XDG_STATE_HOME={}", state.path().display()),
        &*plugin()?.to_string_lossy(),
        &format!("--kubeconfig={}", kubeconfig.display()),
    ]
    .map(str::to_owned);
    let words = words.iter().map(String::as_str).chain("fix --yes --grace=0s -o json".split(' '));
    let fix = Cost::once("env".as_ref(), &Vec::from_iter(words))?;
    ensure!(count(&fix, "outcomes", |it| it["verdict"] == "fixed")? == BACKLOG, "some fix failed");
    figure("fix --yes", &fix)?;
    target("CPU time, s", fix.cpu_seconds, 10.0)?;
    target("requests for each fix", (requests(&plane)? - before) / BACKLOG as f64, 6.0)?;

    heading("The same backlog, one fix at a time and with no rate limit")?;
    plane.load(&Vec::from_iter(backlog(BACKLOG..2 * BACKLOG)))?;
    for (name, flags, written, verified) in [
        ("fix --watch", "fix --watch --yes --interval=0s", "done  rename", "fixed["),
        (
            "the controller",
            "serve --listen=127.0.0.1:0 --fix=safe --max-changes-per-hour=1000",
            "Done: rename",
            "Fixed",
        ),
    ] {
        let program = Program::plugin()?.kubeconfig(&kubeconfig).args(flags.split(' '));
        let mut process = program.arg("--grace=0s").spawn()?;
        let seconds_until = |words: &str, times: usize| {
            let (start, output) =
                (Instant::now(), || anyhow::Ok(process.stdout()? + &process.stderr()?));
            wait_until(words, || Ok(output()?.matches(words).count() >= times))?;
            anyhow::Ok(start.elapsed().as_secs_f64())
        };
        seconds_until(verified, 1)?;
        let (mut own, mut schedulers) = (0.0, 0.0);
        for fix in 2..2 + TIMED {
            own += seconds_until(written, fix)?;
            schedulers += seconds_until(verified, fix)?;
        }
        let [own, schedulers] = [own, schedulers].map(|sum| sum / TIMED as f64);
        figure(&format!("{name}, s until a write"), format_args!("{own:.2}"))?;
        figure("then s until the pod is scheduled", format_args!("{schedulers:.2}"))?;
        // The default limits are a fix every 10 s, and 10 an hour.
        target("s for each fix", own + schedulers, 10.0)?;
        process.signal("TERM")?;
        process.finish()?;
    }
    Ok(())
}

/// How many requests ServiceAccounts have made. The control plane's own programs use none.
pub fn requests(plane: &ControlPlane) -> Result<f64> {
    const SERIES: &str =
        r#"apiserver_flowcontrol_dispatched_requests_total{flow_schema="service-accounts""#;
    let metrics = plane.request("GET", "/metrics", None)?;
    let lines = metrics.as_str().context("the metrics are not text")?.lines();
    let values =
        lines.filter(|line| line.starts_with(SERIES)).filter_map(|it| it.rsplit(' ').next());
    Ok(values.map(str::parse::<f64>).sum::<Result<f64, _>>()?)
}
