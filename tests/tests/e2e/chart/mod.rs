//! The Helm chart with the real Helm, and the controller with the rights that the chart gives it.

mod controller;
mod files;
mod moves;

use std::path::PathBuf;

use anyhow::Result;
use voltopo_tests::{ControlPlane, Program, fixture};

use crate::fix::assert_says;

const ACCOUNT: &str = "ops/voltopo-controller";

/// `helm WORDS CHART`, with values as for `--set`.
pub fn helm(words: &str, values: &[&str]) -> Result<Program> {
    let values = values.iter().flat_map(|value| ["--set", value]);
    let helm = Program::tool("helm")?.args(words.split(' '));
    Ok(helm.arg(fixture("../../deploy/chart")).args(values))
}

pub fn deploy(plane: &ControlPlane, values: &[&str]) -> Result<()> {
    let helm = helm("upgrade --install -n ops --create-namespace voltopo", values)?;
    assert_says(
        &helm.kubeconfig(plane.kubeconfig()).run()?.expect_code(0)?,
        &["no registry serves"],
    );
    Ok(())
}

/// The command line of one of the release's workloads.
pub fn command_of(plane: &ControlPlane, kind: &str, name: &str) -> Result<Program> {
    let mut workload = plane.get(kind, &format!("ops/{name}"))?;
    let words = workload["spec"]["template"]["spec"]["containers"][0]["args"].take();
    let words: Vec<String> = serde_json::from_value(words)?;
    Ok(Program::plugin()?.args(words).args(["--grace=0s", "--listen=127.0.0.1:0"]))
}

/// A kubeconfig of the controller's service account.
pub fn account(plane: &ControlPlane) -> Result<PathBuf> {
    plane.kubeconfig_with_token(&plane.token(ACCOUNT, None)?)
}
