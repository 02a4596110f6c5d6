//! `explain` gives each waiting pod exactly the nodes that the real scheduler gives it.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use voltopo_tests::{
    ControlPlane, Program, Verdict, Verdicts, fixture, qualified_name, random_cluster, read_json,
    seeds,
};

/// Words from each kind of refusal. A generator that stops provoking one has lost a filter.
const REFUSALS: [&str; 21] = [
    "were unschedulable",
    "untolerated taint",
    "Pod's node affinity/selector",
    "free ports",
    "Too many pods",
    "Insufficient cpu",
    "Insufficient memory",
    "no available disk",
    "ReadWriteOncePod",
    "max volume count",
    "unbound immediate",
    "is being deleted",
    "\" not found",
    "available persistent volumes to bind",
    "enough free storage",
    "no available volume zone",
    "spread constraints",
    "missing required label",
    "pod affinity rules",
    "match pod anti-affinity rules",
    "existing pods anti-affinity rules",
];

#[test]
fn recorded_verdicts() -> Result<()> {
    for name in ["v1.30.3-4", "v1.34.3-1", "v1.34.3-2", "v1.34.3-3", "v1.35.6-1", "v1.36.3-1"] {
        let recorded = read_json(fixture(&format!("parity/{name}.verdicts.json.gz")))?;
        let verdicts: Verdicts = serde_json::from_value(recorded)?;
        assert!(verdicts.len() >= 300, "{name}");

        let misses = compare_file(&fixture(&format!("parity/{name}.json.gz")), &verdicts)?;
        assert!(misses.is_empty(), "{name}:\n{}", misses.join("\n"));
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn random_clusters() -> Result<()> {
    let mut failed = Vec::new();
    for seed in seeds(1..=1)? {
        if !agrees_on(seed).with_context(|| format!("seed {seed}"))? {
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "the scheduler disagrees on seeds {failed:?}");
    Ok(())
}

fn agrees_on(seed: u64) -> Result<bool> {
    let mut plane = ControlPlane::start()?;
    let version = plane.version()?;
    let mut objects = random_cluster(seed, &version)?;
    plane.load(&objects)?;
    // A server drops the fields whose proxies are off, and so must the file.
    for driver in objects.iter_mut().filter(|object| object["kind"] == "CSIDriver") {
        driver["spec"] =
            plane.get("CSIDriver", &qualified_name(&driver["metadata"]))?["spec"].take();
    }
    let file = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("{version}-seed-{seed}.json"));
    fs::write(&file, json!({"apiVersion": "v1", "kind": "List", "items": objects}).to_string())?;

    let verdicts = plane.ask_scheduler()?;
    fs::write(file.with_extension("verdicts.json"), serde_json::to_string_pretty(&verdicts)?)?;
    let placeable = verdicts.values().filter(|verdict| !verdict.feasible_nodes.is_empty()).count();
    println!("{version} seed {seed}: {} pods, {placeable} with a feasible node", verdicts.len());
    ensure!(placeable * 3 > verdicts.len(), "only {placeable} pods have a node: too few to tell");
    if seed == 1 {
        for words in REFUSALS {
            let provoked = verdicts.values().any(|verdict| verdict.message.contains(words));
            ensure!(provoked, "the scheduler never said {words:?}");
        }
    }

    let live = compare(plane.voltopo()?.arg("explain"), &verdicts)?;
    let from_file = compare_file(&file, &verdicts)?;
    live.iter().for_each(|miss| println!("  live: {miss}"));
    from_file.iter().for_each(|miss| println!("  {}: {miss}", file.display()));
    Ok(live.is_empty() && from_file.is_empty())
}

fn compare_file(file: &Path, verdicts: &Verdicts) -> Result<Vec<String>> {
    compare(Program::plugin()?.args(["explain", "-f"]).arg(file), verdicts)
}

/// Describes each pod on which `explain` and the scheduler disagree.
fn compare(explain: Program, verdicts: &Verdicts) -> Result<Vec<String>> {
    let explain = explain.args(["--grace", "0s", "-o", "json"]).args(crate::ignore_every_rule());
    let report = explain.run()?.json()?;
    let pods = report["pods"].as_array().context("the report has no pods")?;
    let explained = pods.iter().map(|pod| Ok((qualified_name(pod), feasible_nodes(pod)?)));
    let explained: BTreeMap<_, _> = explained.collect::<Result<_>>()?;

    let miss = |(pod, Verdict { feasible_nodes: theirs, message }): (&String, &Verdict)| {
        let Some(ours) = explained.get(pod) else {
            return Some(format!("{pod} is not explained"));
        };
        let (accepted, refused) = (ours - theirs, theirs - ours);
        (ours != theirs).then(|| {
            format!("{pod} wrongly accepts {accepted:?} and refuses {refused:?}\n    {message}")
        })
    };
    Ok(verdicts.iter().filter_map(miss).collect())
}

fn feasible_nodes(pod: &Value) -> Result<BTreeSet<String>> {
    Ok(serde_json::from_value(pod["feasibleNodes"].clone())?)
}
