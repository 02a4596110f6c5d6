//! A zone is retired by `kubectl apply` alone, while its leader is killed at random.

use std::collections::BTreeSet;
use std::thread::sleep;
use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use voltopo_tests::{Api, StandIn, wait_until};

use super::requests::{KIND, VALUES};
use super::{Lab, VOLUME};
use crate::chart::deploy;
use crate::fix::assert_says;

const WORKLOADS: [&str; 4] = ["cache", "db", "queue", "search"];
const NAME: &str = "retire-a";

/// The workloads that were ever seen with two replicas down.
fn note_breaches(breaches: &mut BTreeSet<&'static str>, api: &Api) -> Result<()> {
    let mut pods = api.list("Pod")?;
    pods.retain(|it| {
        it["status"]["phase"] == "Running" && it["metadata"]["deletionTimestamp"].is_null()
    });
    let running =
        |name: &str| pods.iter().filter(|it| it["metadata"]["labels"]["app"] == name).count();
    breaches.extend(WORKLOADS.into_iter().filter(|name| running(name) < 2));
    Ok(())
}

/// Its start and end, in Unix seconds.
fn set_window(manifest: &mut Value, opens_in: i64, lasts: i64) -> (i64, i64) {
    let start = Timestamp::now().as_second() + opens_in;
    let time = |seconds| Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds);
    manifest["spec"]["window"] = json!({"start": time(start), "end": time(start + lasts)});
    (start, start + lasts)
}

#[test]
#[ignore = "needs a control plane"]
fn twelve_disks_leave_a_zone_within_their_windows_and_budgets() -> Result<()> {
    let lab = Lab::with_replicas(3, &WORKLOADS, &["a", "b", "c", "d"])?;
    deploy(&lab, &[VALUES])?;
    let observer = StandIn::start(&lab, Duration::from_millis(150), note_breaches)?;
    let mut manifest = lab.manifest("--from-zone a")?;
    let orders = manifest["spec"]["moves"].as_array_mut().unwrap().iter_mut();
    for claim in
        orders.filter(|it| it["workloads"][0] == "statefulset/db").map(|it| &mut it["claims"][0])
    {
        json_patch::merge(claim, &json!({"by": "copy", "orCopy": null, "snapshotClass": null}));
    }
    let mut leader = lab.controller()?;
    let first = set_window(&mut manifest, 20, 9);
    lab.apply(&manifest)?;
    lab.wait(KIND, NAME, |it| it["status"]["claims"][0]["stage"] == "Warming")?;
    lab.wait(KIND, NAME, |it| {
        it["status"]["message"].as_str().is_some_and(|it| it.contains("window closed"))
    })?;
    lab.await_rest(NAME, "Waiting")?;

    let second = set_window(&mut manifest, 0, 3600);
    lab.apply(&manifest)?;
    let mut dice = fastrand::Rng::with_seed(31);
    for _ in 0..3 {
        let held = || {
            anyhow::Ok(
                lab.holds()?
                    .into_iter()
                    .map(|it| it["metadata"]["uid"].to_string())
                    .collect::<BTreeSet<_>>(),
            )
        };
        let before = held()?;
        wait_until("another stop", || {
            Ok(!held()?.is_subset(&before) || lab.get(KIND, NAME)?["status"]["phase"] == "Complete")
        })?;
        sleep(Duration::from_millis(dice.u64(..4000)));
        drop(leader);
        leader = lab.controller()?;
    }
    let wait = lab.kubectl()?.args([
        "wait",
        "--for=condition=Progressing=False",
        "--timeout=170s",
        "volumemove",
        NAME,
    ]);
    wait.run()?.expect_code(0)?;
    assert_says(
        &lab.run(&format!("move --attach {NAME} -o markdown"), 0)?,
        &["`complete`", "search-2="],
    );
    assert_says(&lab.kubectl()?.args(["get", "volumemoves"]).run()?, &["Complete", "12/12"]);

    for name in WORKLOADS {
        lab.await_replicas(name)?;
        let zones: Vec<Value> =
            (0..3).map(|index| lab.node_of(&format!("{name}-{index}"))).collect::<Result<_>>()?;
        assert!(
            ["b", "c", "d"].iter().all(|zone| zones.contains(&json!(zone))),
            "{name}: {zones:?}"
        );
    }
    assert_eq!(*observer.state(), BTreeSet::new());
    let entries = lab
        .list("ConfigMap")?
        .into_iter()
        .filter_map(|it| it["data"]["entry.json"].as_str()?.parse::<Value>().ok());
    let stops = Vec::from_iter(entries.filter_map(|it| it["move"]["outages"][0]["since"].as_i64()));
    let is_inside =
        |stop: &i64| [first, second].iter().any(|(start, end)| (start..end).contains(&stop));
    assert!(stops.len() >= 9 && stops.iter().all(is_inside), "{stops:?} {first:?} {second:?}");

    // A kill after a swap leaves that volume retained, and its status must say so.
    for claim in lab.get(KIND, NAME)?["status"]["claims"].as_array().unwrap() {
        if claim["message"].as_str().is_some_and(|it| it.contains("is left with policy Retain")) {
            let policy = json!({"spec": {"persistentVolumeReclaimPolicy": "Delete"}});
            lab.patch(VOLUME, claim["newVolume"].as_str().unwrap(), &policy)?;
        }
    }

    // Also as a new object, as after a restore from Git.
    let volume = lab.volume()?;
    assert!(lab.apply(&manifest)?.contains("unchanged"));
    lab.await_rest(NAME, "Complete")?;
    lab.delete(KIND, NAME)?;
    lab.apply(&manifest)?;
    assert_eq!(
        lab.await_rest(NAME, "Complete")?["status"]["claims"][0]["message"],
        "it was there already"
    );
    assert_eq!(lab.volume()?, volume);
    lab.assert_tidy()?;
    leader.stop()
}
