//! Faults of a node's setup, from the host through the agent to `check` and the dashboard.

use anyhow::Result;
use serde_json::json;
use voltopo_tests::CsiDriver;

use super::{Agent, FAST, Host, assert_says, driver_in, hetzner, kubeconfig_on, wait_for_findings};

const K0S: &str = "/var/lib/k0s/kubelet";

#[test]
#[ignore = "needs a control plane"]
fn a_wrong_folder_an_unregistered_driver_and_a_wrong_label_are_found_and_clear() -> Result<()> {
    let plane = hetzner()?;
    let (plain, k0s, robot) = (Host::cloud()?, Host::cloud()?, Host::new("ASUS", "PRIME")?);
    k0s.write(&format!("{}/cpu_manager_state", &K0S[1..]), "{}")?;
    k0s.make(&format!("{}/plugins_registry", &K0S[1..]))?;
    let (_steady, _stray) = (driver_in("fsn1", &plain)?, driver_in("nbg1", &k0s)?);
    let mut refused = driver_in("fsn1", &robot)?;
    refused.kill_registrar();
    let provided_by = |value| {
        let labels = json!({"instance.hetzner.cloud/provided-by": value});
        plane.patch("Node", "cloud-1", &json!({"metadata": {"labels": labels}}))
    };
    provided_by("robot")?;
    let start = |(node, host)| Agent::start(host, node, &kubeconfig_on(&plane, node)?, FAST);
    let agents = [("cloud-1", &plain), ("cloud-2", &k0s), ("robot-1", &robot)].map(start);
    let _agents = agents.into_iter().collect::<Result<Vec<_>>>()?;

    wait_for_findings(
        &plane,
        &[
            "kubelet-dir-mismatch cloud-2",
            "driver-not-registered robot-1",
            "provider-mismatch cloud-1",
        ],
    )?;
    let told = plane.voltopo()?.args(["check", "--grace=0s", "-ojson"]).run()?.stdout;
    assert_says(&told, "csi.hetzner.cloud/csi.sock is healthy");
    assert_says(&told, "its registrar is dead");

    // No agent can run there, so it does not count against them.
    plane.load_yaml(
        "{apiVersion: v1, kind: Node, metadata: {name: win, labels: {kubernetes.io/os: windows}}}",
    )?;
    let mut terminal = plane.voltopo()?.args(["--grace", "0s"]).in_terminal(160, 30)?;
    terminal.see("agent 3/3")?;
    terminal.press("3")?;
    let mut see_cell = |node: &str, cell: &str| {
        let shows = |screen: &str| screen.lines().any(|it| it.contains(node) && it.contains(cell));
        terminal.wait(&format!("{cell} beside {node}"), shows)
    };
    see_cell("cloud-1", "✓ 0/16, agent: ✓")?;
    see_cell("cloud-2", "✓ 0/16, agent: ✗ wrong folder")?;
    see_cell("robot-1", "- absent, agent: ✗ unregistered")?;

    drop(refused);
    let _moved = CsiDriver { kubelet_dir: K0S, ..CsiDriver::named("csi.hetzner.cloud") }
        .start(k0s.root())?;
    provided_by("cloud")?;
    see_cell("cloud-2", "✓ 0/16, agent: ✓")?;
    see_cell("robot-1", "- absent, agent: dead socket")?;
    wait_for_findings(&plane, &[])
}
