//! What a dashboard, Grafana and the alerts make of a move that someone else runs.

use std::collections::BTreeMap;
use std::fs;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::{Program, fixture};

use super::Lab;
use super::requests::VALUES;
use crate::chart::deploy;
use crate::serve::Server;

#[test]
#[ignore = "needs a control plane"]
fn a_move_shows_live_fills_every_panel_and_alarms_nobody() -> Result<()> {
    let lab = Lab::with_replicas(2, &["db"], &["a", "b", "c"])?;
    deploy(&lab, &[VALUES])?;
    let controller = lab.controller()?;
    let mut terminal = lab.voltopo()?.arg("--grace=0s").in_terminal(160, 40)?;
    terminal.see("0 errors")?;
    terminal.press("2")?;
    terminal.see("▲ 2 of 2")?;
    let before = controller.wait_for("voltopo_leader 1")?;

    lab.disks().is_slow_to_snapshot = true;
    lab.disks().is_slow_to_stop = true;
    lab.apply(&lab.manifest("pod/db-0 -n app --to-zone b --name it")?)?;
    let mut is_calm_in = |stage: &str| {
        terminal.wait(stage, |screen| {
            [stage, "→ 1 moving", "0 errors  0 warnings"].iter().all(|it| screen.contains(it))
        })
    };
    is_calm_in("Warming")?;
    lab.disks().is_slow_to_snapshot = false;
    is_calm_in("Stopping")?;
    lab.disks().is_slow_to_snapshot = true;
    lab.disks().is_slow_to_stop = false;
    is_calm_in("Filling")?;
    lab.disks().is_slow_to_snapshot = false;
    lab.await_rest("it", "Complete")?;
    terminal.wait("the end", |screen| {
        screen.contains("kept disks") && !screen.contains("1 moving") && !screen.contains(" of 2")
    })?;
    terminal.see("0 errors  0 warnings")?;

    controller.wait_for("voltopo_kept_disks 1")?;
    let after = controller.wait_for(r#"voltopo_moves_total{result="moved"} 1"#)?;
    // Only a cluster that has findings has their series.
    let example = Server::start(Program::plugin()?.arg("--demo"))?.wait_for("voltopo_synced 1")?;
    let findings = example.lines().filter(|it| it.contains("namespace=")).collect::<Vec<_>>();
    every_query_has_data(&lab, [before, after + &findings.join("\n")])
}

/// Gives two scrapes, a minute apart, to Prometheus's own evaluator.
fn every_query_has_data(lab: &Lab, scrapes: [String; 2]) -> Result<()> {
    let mut values = BTreeMap::new();
    for (turn, scrape) in scrapes.iter().enumerate() {
        let samples = scrape.lines().filter(|line| line.starts_with("voltopo_"));
        for (series, value) in samples.filter_map(|line| line.rsplit_once(' ')) {
            values.entry(series).or_insert(["_"; 2])[turn] = value;
        }
    }
    let series = values.iter().map(|(name, it)| json!({"series": name, "values": it.join(" ")}));
    let dashboard: Value =
        fs::read_to_string(fixture("../../deploy/serve/grafana.json"))?.parse()?;
    let panels = dashboard["panels"].as_array().unwrap().iter();
    let queries = panels.flat_map(|panel| panel["targets"].as_array().unwrap()).map(|target| {
        let query = target["expr"].as_str().unwrap().replace("$cluster", ".*");
        // A comparison also drops what is not a number.
        let expr = format!("count(({query}) < Inf) > bool 0");
        json!({"eval_time": "1m", "expr": expr, "exp_samples": [{"labels": "{}", "value": 1}]})
    });
    let test = json!({"tests": [{
        "interval": "1m",
        "input_series": Value::from_iter(series),
        "promql_expr_test": Value::from_iter(queries),
    }]});
    fs::write(lab.file("queries.yaml"), test.to_string())?;
    let promtool = Program::tool("promtool")?.args(["test", "rules"]);
    promtool.arg(lab.file("queries.yaml")).run()?.expect_code(0).map(drop)
}
