//! The files of a deploy, for a simulation.

use std::path::PathBuf;

use anyhow::ensure;
use itertools::Itertools;
use voltopo::simulate::Manifests;
use voltopo::{Gap, Text};
use voltopo_input::files::{self, Deploy, Trace};

/// Reads what is yet to be applied. Objects that name no namespace go into `namespace`.
pub fn read_manifests(paths: &[PathBuf], namespace: &Text) -> anyhow::Result<(Manifests, Trace)> {
    let Deploy { objects, others, gaps, trace } =
        files::read_deploy(paths, namespace, Manifests::is_idle_hook)?;
    ensure!(gaps.is_empty(), "{}", gaps.iter().map(refusal).join("\n"));
    Ok((Manifests::new(objects, others, namespace), trace))
}

fn refusal(gap: &Gap) -> String {
    let subject = gap.subject().unwrap_or_else(|| "a manifest".to_owned());
    format!("{subject} cannot be applied: {}", gap.reason)
}

#[cfg(test)]
mod tests;
