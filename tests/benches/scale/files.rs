//! Clusters as files.

use std::hint::black_box;
use std::time::Instant;

use anyhow::{Context, Result};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Options;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::Kind;
use voltopo::plan;

use crate::dump::Dump;
use crate::generator::{self, Shape};
use crate::measure::{Cost, RUNS, figure, heading, plugin, target};

pub fn against_jq(nodes: usize) -> Result<()> {
    let dump = Dump::json(nodes, Shape::Ordinary)?;
    heading(format_args!("A JSON file of {nodes} nodes, {} MB", dump.megabytes()?))?;
    let jq = Cost::once("jq".as_ref(), &[".items|length", dump.path()?])?;
    let check = dump.check(Shape::Ordinary.planted(nodes))?;
    figure("jq '.items|length'", &jq)?;
    figure("check -f", &check)?;
    target("time, as a share of jq's", check.seconds / jq.seconds, 0.2)?;
    target("memory, MB", check.megabytes, 500.0)?;
    target("the analysis alone, s", analysis_seconds(nodes, Shape::Ordinary)?, 1.0)?;
    for (name, archive) in ["tar.gz", "zip"].into_iter().zip(Dump::archives(nodes)?) {
        let packed = archive.check(Shape::Ordinary.planted(nodes))?;
        figure(&format!("check -f, a member for each object, {name}"), &packed)?;
        target("memory, as a multiple", packed.megabytes / check.megabytes, 1.3)?;
    }
    for each in ["zone", "node"] {
        let simulate =
            Cost::of(plugin()?, &["simulate", "remove", "--each", each, "-f", dump.path()?])?;
        figure(&format!("simulate remove --each {each}"), &simulate)?;
        target("time, in checks", simulate.seconds / check.seconds, 3.0)?;
    }
    Ok(())
}

/// From objects in memory to the report: the index, the model and every rule.
fn analysis_seconds(nodes: usize, shape: Shape) -> Result<f64> {
    let decode = |object: serde_json::Value| {
        let kind = Kind::recognize("", object["kind"].as_str().unwrap_or_default());
        Ok(kind.context("the generator made an unknown kind")?.decode_value(&object)?)
    };
    let objects = generator::cluster(nodes, shape).map(decode).collect::<Result<_>>()?;
    let snapshot = Snapshot { objects, ..Snapshot::default() };
    let run = || {
        let (start, cluster) = (Instant::now(), Cluster::new(&snapshot));
        black_box(plan::check(&mut Model::new(&cluster), &Options::default()));
        start.elapsed()
    };
    let mut runs = [(); RUNS].map(|()| run());
    runs.sort();
    Ok(runs[RUNS / 2].as_secs_f64())
}

pub fn yaml(nodes: usize) -> Result<()> {
    heading(format_args!("A List of {nodes} nodes as JSON, as YAML, and as YAML with more text"))?;
    let planted = Shape::Ordinary.planted(nodes);
    let (json, yaml) = (Dump::json(nodes, Shape::Ordinary)?, Dump::yaml(nodes, 0)?);
    let (of_json, of_yaml) =
        Cost::of_both(|| json.check_once(planted), || yaml.check_once(planted))?;
    figure(&format!("check -f, {} MB of JSON", json.megabytes()?), &of_json)?;
    figure(&format!("check -f, {} MB of YAML", yaml.megabytes()?), &of_yaml)?;
    target("time, as a multiple", of_yaml.seconds / of_json.seconds, 6.0)?;
    target("CPU time, as a multiple", of_yaml.cpu_seconds / of_json.cpu_seconds, 6.0)?;
    let padded = Dump::yaml(nodes, 8000)?;
    let of_padded = padded.check(planted)?;
    figure(&format!("check -f, {} MB of YAML", padded.megabytes()?), &of_padded)?;
    Ok(target("memory, as a multiple", of_padded.megabytes / of_yaml.megabytes, 1.2)?)
}

pub fn growth(nodes: usize) -> Result<()> {
    for shape in Shape::ALL {
        heading(format_args!("Ten times the cluster: {shape:?}"))?;
        let (few, many) = (Dump::json(nodes / 10, shape)?, Dump::json(nodes, shape)?);
        let (small, large) = Cost::of_both(
            || few.check_once(shape.planted(nodes / 10)),
            || many.check_once(shape.planted(nodes)),
        )?;
        figure(&format!("check -f, {} nodes", nodes / 10), &small)?;
        figure(&format!("check -f, {nodes} nodes"), &large)?;
        let limit = if shape == Shape::Spread { 11.0 } else { 12.0 };
        target("time, as a multiple", large.seconds / small.seconds, limit)?;
        target("memory, as a multiple", large.megabytes / small.megabytes, 12.0)?;
    }
    Ok(())
}
