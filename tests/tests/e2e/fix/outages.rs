//! A server that fails, or watches that lie, in the middle of a fix.

use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};
use voltopo_tests::wait_until;

use super::{CLASS, FIX, Lab, POLICY, SELECTED_NODE, VOLUME, assert_says, attachment};
use crate::fault_proxy::Fault;
use crate::fault_proxy::Moment::{After, Before};

#[test]
#[ignore = "needs a control plane"]
fn outlasts_outages() -> Result<()> {
    let lab = &Lab::start()?;
    let outage = |step, fault, seconds| {
        let process = lab.held("fix --yes --disruptive --timeout=40s", step, After)?;
        lab.proxy.fail("", fault);
        lab.proxy.release(true);
        sleep(Duration::from_secs(seconds));
        lab.proxy.heal();
        process.finish()?.expect_code(0)
    };
    let old = lab.misnamed()?;
    lab.without_destroying_a_disk(|| {
        assert_says(&outage(2, Fault::Status(503), 5)?, &["to try again", "fixed["]);
        lab.same_disk(&old, "Delete", "Bound").map(drop)
    })?;

    // This one outlasts the Lease, which nobody else wants.
    lab.case("immediate-binding-anti-affinity")?;
    outage(1, Fault::Cut, 11)?;
    assert_eq!(lab.get(CLASS, "fast")?["volumeBindingMode"], "WaitForFirstConsumer");

    // Before the deletion, the proof has grown old, and the fix begins again.
    let old = lab.misnamed()?;
    outage(1, Fault::Cut, 2)?;
    lab.same_disk(&old, "Delete", "Bound")?;
    assert_eq!((lab.node_of_pod()?, lab.journal()?), (json!("vm-1"), vec!["applied".to_owned()]));
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn sees_a_late_attachment() -> Result<()> {
    let lab = &Lab::start()?;
    let untouched = |old: &Value| {
        let now = lab.same_disk(old, "Delete", "Bound")?;
        assert_eq!(
            (&now["metadata"]["uid"], &now["spec"]),
            (&old["metadata"]["uid"], &old["spec"])
        );
        anyhow::Ok(())
    };
    for fault in [Fault::Status(403), Fault::Stall] {
        let old = lab.misnamed()?;
        lab.proxy.fail("volumeattachments?&watch", fault);
        let mut terminal = lab.program("fix --disruptive")?.in_terminal(200, 80)?;
        terminal.see("[y/N]")?;
        lab.create(&attachment())?;
        terminal.press("y\r")?;
        terminal.see("pv/pv-data is attached to vm-1")?;
        assert_eq!(terminal.finish()?, 1);
        untouched(&old)?;
        lab.proxy.heal();
    }

    // It is attached after the proof, while the volume is being retained.
    let old = lab.misnamed()?;
    let process = lab.held(FIX, 1, Before)?;
    lab.create(&attachment())?;
    lab.proxy.release(true);
    assert_says(&process.finish()?.expect_code(1)?, &["is attached to vm-1", "back to Delete"]);
    assert_eq!(lab.get(VOLUME, "pv-data")?["spec"][POLICY], "Delete");
    untouched(&old)
}

#[test]
#[ignore = "needs a control plane"]
fn sees_a_node_that_has_just_joined() -> Result<()> {
    let lab = &Lab::start()?;
    for fault in [Fault::Status(403), Fault::Stall] {
        lab.case("selected-node-deleted")?;
        lab.proxy.fail("/nodes?&watch", fault);
        let mut watch = lab.program("fix --watch --yes --interval=0s")?.spawn()?;
        watch.wait_for_output("fixed[selected-node-gone]")?;

        for kind in ["Node", "CSINode"] {
            let mut like = super::content(lab.get(kind, "node-a")?);
            like["metadata"]["name"] = json!("node-new");
            lab.create(&like)?;
        }
        let selection = json!({"metadata": {"annotations": {SELECTED_NODE: "node-new"}}});
        lab.patch(super::CLAIM, "app/data", &selection)?;
        // Something else to fix shows that the watch has looked at the cluster since.
        for name in ["one", "two"] {
            let default = json!({"storageclass.kubernetes.io/is-default-class": "true"});
            lab.create(&json!({
                "apiVersion": "storage.k8s.io/v1", "kind": CLASS, "provisioner": "example.com/nfs",
                "metadata": {"name": name, "annotations": default},
            }))?;
        }
        wait_until("another fix", || Ok(watch.stdout()?.contains("fixed[multiple-default")))?;
        watch.signal("INT")?;
        let output = watch.finish()?.stdout;
        assert_eq!(lab.selected_node()?, "node-new", "{output}");
        assert_eq!(output.matches("done  clear the selected node").count(), 1, "{output}");
        lab.proxy.heal();
    }
    Ok(())
}
