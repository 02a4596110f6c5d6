//! Random clusters through `fix`: fixing again and again settles, and costs no pod its last node.

use std::collections::BTreeSet;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use voltopo::Snapshot;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::plan::fixes::{self, Agenda, FixSettings, Selection};
use voltopo_tests::{qualified_name, random_cluster, seeds};

use super::{CLAIM, Lab, VOLUME};

const ROUNDS: usize = 5;

/// Each fix costs several analyses, so only a share of the pods is kept, with their storage.
fn thinned(seed: u64, version: &str) -> Result<Vec<Value>> {
    let (mut objects, mut dice) = (random_cluster(seed, version)?, fastrand::Rng::with_seed(seed));
    objects.retain(|it| it["kind"] != "Pod" || dice.u8(..8) == 0);
    for (user, kind) in [("Pod", CLAIM), (CLAIM, VOLUME)] {
        let users: String =
            objects.iter().filter(|it| it["kind"] == user).map(Value::to_string).collect();
        let is_used = |it: &Value| users.contains(&it["metadata"]["name"].to_string());
        objects.retain(|it| it["kind"] != kind || is_used(it) || dice.u8(..8) == 0);
    }
    Ok(objects)
}

fn placeable(snapshot: &Snapshot) -> BTreeSet<Ref> {
    let cluster = Cluster::new(snapshot);
    let mut model = Model::new(&cluster);
    let pods = cluster.pods().filter(|(id, _)| !model.assess(*id).usable().is_empty());
    pods.map(|(_, pod)| pod.reference()).collect()
}

#[test]
fn on_the_model() -> Result<()> {
    let settings = FixSettings { disruptive: true, force_managed: true, ..FixSettings::default() };
    let mut fixes = 0;
    'seeds: for seed in seeds(1..=2)? {
        let decode = |it: &Value| Kind::recognize("", it["kind"].as_str()?)?.decode(it).ok();
        let objects = thinned(seed, "1.34.3")?.iter().filter_map(decode).collect();
        let mut snapshot = Snapshot { objects, ..Snapshot::default() };
        for _ in 0..ROUNDS {
            let agenda = Agenda::plan(&snapshot, &Selection::default(), &settings);
            if agenda.proposals.is_empty() {
                continue 'seeds;
            }
            for mut proposal in agenda.proposals {
                // A freed pod that starts may rightly take the room that another could have had.
                proposal.expectation.pods.clear();
                let fixed = fixes::simulate(&snapshot, &proposal).map_err(anyhow::Error::msg)?;
                let lost = &placeable(&snapshot) - &placeable(&fixed);
                assert_eq!(lost, BTreeSet::new(), "seed {seed}: {}", proposal.finding.fix.summary);
                (snapshot, fixes) = (fixed, fixes + 1);
            }
        }
        bail!("seed {seed} does not settle");
    }
    assert!(fixes >= 5, "{fixes} fixes show too little");
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn on_a_real_server() -> Result<()> {
    // With no scheduler, every waiting pod is judged against the same pods before and after.
    let mut lab = Lab::without_controllers()?;
    lab.plane.stop_scheduler();
    lab.load(&thinned(1, &lab.version()?)?)?;
    lab.start_collector()?;
    let disks = || -> Result<BTreeSet<String>> {
        let bound = lab.list(VOLUME)?.into_iter().filter(|it| it["status"]["phase"] == "Bound");
        let line = |mut it: Value| {
            let claim = it["spec"]["claimRef"]["uid"].take();
            format!("{} {} {claim}", it["metadata"]["name"], it["spec"][super::POLICY])
        };
        Ok(bound.map(line).collect())
    };
    let placeable = || -> Result<BTreeSet<String>> {
        let explained = lab.program("explain -o json")?.run()?.json()?;
        let pods = explained["pods"].as_array().context("no pods")?.iter();
        Ok(pods.filter(|it| it["usableNodes"][0].is_string()).map(qualified_name).collect())
    };
    lab.await_binder()?;
    let (before, disks_before) = (placeable()?, disks()?);
    let mut fixes = Vec::new();
    while fixes.last() != Some(&0) {
        assert!(fixes.len() < ROUNDS, "it does not settle: {fixes:?}");
        let run = lab.program("fix --yes --disruptive --timeout=3s -o json")?.run()?.json()?;
        assert_eq!(run["halfMade"], Value::Null);
        fixes.push(run["fixes"].as_array().context("no fixes")?.len());
    }
    assert!(fixes[0] > 0 && !before.is_empty() && !disks_before.is_empty());
    assert_eq!(&before - &placeable()?, BTreeSet::new());
    assert_eq!(&disks_before - &disks()?, BTreeSet::new());
    Ok(())
}

impl Lab {
    /// The volume controller works through its claims in order, so it is done when a last one binds.
    fn await_binder(&self) -> Result<()> {
        self.load_yaml(
            "{apiVersion: v1, kind: PersistentVolume, metadata: {name: last}, spec: {storageClassName: last,
               accessModes: [ReadWriteOnce], capacity: {storage: 1Gi}, nfs: {server: files, path: /}}}
---
{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: last, namespace: default}, spec: {
               storageClassName: last, accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}",
        )?;
        self.wait(CLAIM, "default/last", |it| it["status"]["phase"] == "Bound").map(drop)
    }
}
