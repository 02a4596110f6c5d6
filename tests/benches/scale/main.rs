//! The speed and memory targets, each measured beside its baseline in one run. See `tests/bench`.

mod commands;
mod controller;
mod copy;
mod dashboard;
mod dump;
mod files;
mod generator;
mod hostile;
mod live;
mod measure;
mod moves;
mod objects;
mod repairs;

use std::env;

use anyhow::{Context, Result, ensure};

use self::dump::Dump;
use self::generator::Shape;

const SECTIONS: [&str; 14] = [
    "file",
    "yaml",
    "commands",
    "screen",
    "growth",
    "hostile",
    "plans",
    "repairs",
    "moves",
    "relay",
    "copy",
    "live",
    "controller",
    "dashboard",
];

/// The plugin's allocator, so that the analysis takes as long here as it does there.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn size(variable: &str, usual: usize) -> Result<usize> {
    env::var(variable).map_or(Ok(usual), |text| {
        text.parse().with_context(|| format!("{variable} must be a number"))
    })
}

fn main() -> Result<()> {
    let asked: Vec<String> = env::args().skip(1).filter(|word| !word.starts_with('-')).collect();
    ensure!(
        asked.iter().all(|name| SECTIONS.contains(&name.as_str())),
        "the sections are {SECTIONS:?}"
    );
    let wanted = |section: &str| asked.is_empty() || asked.iter().any(|name| name == section);
    let (file_nodes, live_nodes) = (size("FILE_NODES", 5000)?, size("LIVE_NODES", 200)?);

    if wanted("file") {
        files::against_jq(file_nodes)?;
    }
    if wanted("yaml") {
        files::yaml(file_nodes / 10)?;
    }
    if wanted("commands") {
        for nodes in [9, file_nodes / 5] {
            let dump = Dump::json(nodes, Shape::Ordinary)?;
            commands::each(&format!("--filename={}", dump.path()?), nodes, false)?;
        }
    }
    if wanted("screen") {
        [file_nodes / 5, file_nodes].into_iter().try_for_each(dashboard::from_a_file)?;
    }
    if wanted("growth") {
        files::growth(file_nodes)?;
    }
    if wanted("hostile") {
        hostile::growth()?;
    }
    if wanted("plans") {
        repairs::plans(file_nodes)?;
    }
    if wanted("repairs") {
        repairs::live()?;
    }
    if wanted("moves") {
        moves::by_snapshot()?;
    }
    if wanted("relay") {
        moves::through_the_relay()?;
    }
    if wanted("copy") {
        copy::against_rsync(size("COPY_FILES", 1_000_000)?)?;
    }
    if ["live", "controller", "dashboard"].into_iter().any(wanted) {
        let plane = live::loaded(live_nodes)?;
        if wanted("live") {
            live::against_curl(&plane, live_nodes)?;
            commands::each(
                &format!("--kubeconfig={}", plane.kubeconfig().display()),
                live_nodes,
                true,
            )?;
        }
        if wanted("controller") {
            controller::memory(&plane, live_nodes)?;
        }
        if wanted("dashboard") {
            dashboard::under_load(&plane, live_nodes)?;
        }
    }
    Ok(())
}
