//! The files of a deploy, for a simulation.

use std::path::PathBuf;

use anyhow::ensure;
use itertools::Itertools;
use voltopo::simulate::Manifests;
use voltopo::{Gap, Text, words};
use voltopo_input::files::{self, Deploy, Trace};

/// Reads what is yet to be applied. Objects that name no namespace go into `namespace`.
pub fn read_manifests(paths: &[PathBuf], namespace: &Text) -> anyhow::Result<(Manifests, Trace)> {
    let Deploy { name, objects, others, gaps, trace } =
        files::read_deploy(paths, namespace, Manifests::is_idle_hook)?;
    ensure!(gaps.is_empty(), "{}", gaps.iter().map(refusal).join("\n"));
    let manifests = Manifests::new(objects, others, namespace);
    ensure!(
        !manifests.is_empty(),
        "{name}: nothing was checked, since it has no pods, volumes or classes to try, only {}",
        words::listed(manifests.references().map(|object| object.kind).unique())
    );
    Ok((manifests, trace))
}

fn refusal(gap: &Gap) -> String {
    let subject = gap.subject().unwrap_or_else(|| "a manifest".to_owned());
    format!("{subject} cannot be applied: {}", gap.reason)
}

#[cfg(test)]
mod tests;
