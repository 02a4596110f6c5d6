//! What is waited for while the pod runs, and what is not once it has stopped.

use anyhow::Result;
use serde_json::json;

use super::{Lab, MOVE};
use crate::fix::assert_says;

#[test]
#[ignore = "needs a control plane"]
fn a_first_snapshot_outlasts_the_timeout() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    lab.disks().is_slow_to_snapshot = true;
    let mut process = lab.program(&format!("{MOVE} --timeout 8s"))?.spawn()?;
    process.wait_for_output("which is being taken")?;
    std::thread::sleep(std::time::Duration::from_secs(11));
    lab.disks().is_slow_to_snapshot = false;
    process.finish()?.expect_code(0)?;
    assert_eq!(lab.node_of("db-0")?, "b");
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn a_stop_that_takes_too_long_is_rolled_back() -> Result<()> {
    let lab = Lab::with_workloads(&["db"])?;
    let (old, process) = (lab.volume()?, lab.move_until("/eviction", " --max-downtime 5s")?);
    lab.disks().is_slow_to_snapshot = true;
    lab.proxy.release(true);
    assert_says(&process.finish()?.expect_code(1)?, &["5s of --max-downtime", "rolled back"]);
    lab.assert_tidy()?;
    assert_eq!((lab.volume()?, lab.node_of("db-0")?), (old, json!("a")));
    Ok(())
}
