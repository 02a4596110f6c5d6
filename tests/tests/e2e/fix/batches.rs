//! Fixes that are proved together get the verdicts that each would get alone.

use anyhow::{Context, Result};
use fastrand::Rng;
use serde_json::{Value, json};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::Finding;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::Kind;
use voltopo::plan;
use voltopo::plan::fixes::{self, Agenda, FixSettings, ProvedFix, Reason, Selection};
use voltopo_tests::seeds;

use super::{CLAIM, SELECTED_NODE, VOLUME};

const DRIVER: &str = "ebs.csi.aws.com";
const ZONE: &str = "topology.kubernetes.io/zone";
const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
const NODES: usize = 5;
const CLAIMS: usize = 12;

#[test]
fn a_batch_accepts_and_withholds_what_single_proofs_do() -> Result<()> {
    let settings = FixSettings { disruptive: true, ..FixSettings::default() };
    let (mut shared, mut unproved) = (0, 0);
    for seed in seeds(1..=6)? {
        let decode = |it: &Value| Kind::recognize("", it["kind"].as_str()?)?.decode_value(it).ok();
        let objects = cluster(seed).iter().map(decode).collect::<Option<_>>().context("invalid")?;
        let mut snapshot = Snapshot { objects, ..Snapshot::default() };
        let Agenda { proposals, withheld } =
            Agenda::plan(&snapshot, &Selection::default(), &settings);

        let leading = fixes::prove_leading(&snapshot, &proposals, &settings);
        for (together, proposal) in leading.iter().zip(&proposals).skip(1) {
            assert_eq!(
                *together,
                fixes::prove_again(&snapshot, proposal, &settings),
                "seed {seed}"
            );
            shared += 1;
        }
        for proposal in &proposals {
            let alone = fixes::prove_again(&snapshot, proposal, &settings).context("it is gone")?;
            assert_eq!(alone.as_ref().map(gist), Ok(gist(proposal)), "seed {seed}");
            snapshot.objects.extend(proposal.changes.iter().filter_map(|it| it.after.clone()));
        }
        let left = plan::check(&mut Model::new(&Cluster::new(&snapshot)), &settings.options);
        for withheld in withheld.iter().filter(|it| it.reason != Reason::Unnamed) {
            let is_it = |it: &&Finding| *it.as_planned() == withheld.finding;
            let finding = left.findings.iter().find(is_it).context("it is not left")?;
            let alone = fixes::prove(&snapshot, finding, &settings).err();
            assert_eq!(alone.as_deref(), Some(withheld), "seed {seed}");
            unproved += usize::from(matches!(withheld.reason, Reason::Unproved(_)));
        }
    }
    assert!(
        shared >= 5 && unproved >= 3,
        "{shared} shared and {unproved} failed proofs are too few"
    );
    Ok(())
}

/// All but the finding's words, which may mention what an earlier fix changes.
fn gist(proposal: &ProvedFix) -> impl PartialEq + std::fmt::Debug {
    (&proposal.changes, &proposal.caveats, &proposal.expectation)
}

/// Many repairable claims, whose pods share some of them and compete for room.
fn cluster(seed: u64) -> Vec<Value> {
    let dice = &mut Rng::with_seed(seed);
    let mut objects = vec![
        json!({"kind": "CSIDriver", "metadata": {"name": DRIVER}, "spec": {}}),
        json!({
            "kind": "StorageClass", "metadata": {"name": "disks"},
            "provisioner": DRIVER, "volumeBindingMode": "WaitForFirstConsumer",
        }),
    ];
    objects.extend((0..NODES).flat_map(|index| node(dice, index)));
    objects.extend((0..CLAIMS).flat_map(|index| storage(dice, &format!("data-{index}"))));
    objects.extend((0..CLAIMS).map(|index| pod(dice, index)));
    objects
}

fn zone(index: usize) -> &'static str {
    ["a", "b", "c"][index % 3]
}

fn node(dice: &mut Rng, index: usize) -> [Value; 2] {
    let name = format!("node-{index}");
    let mut labels = json!({"kubernetes.io/hostname": name, "disk.example.com/zone": zone(index)});
    for key in match dice.u8(..10) {
        0 => &[BETA_ZONE][..],
        1 => &[BETA_ZONE, ZONE],
        _ => &[ZONE],
    } {
        labels[key] = json!(zone(index));
    }
    let driver = json!({
        "name": DRIVER, "topologyKeys": ["disk.example.com/zone"], "allocatable": {"count": dice.u8(1..6)},
    });
    let status = json!({
        "allocatable": {"cpu": dice.u8(1..4).to_string(), "pods": "20"},
        "conditions": [{"type": "Ready", "status": "True"}],
    });
    [
        json!({"kind": "Node", "metadata": {"name": name, "labels": labels}, "status": status}),
        json!({"kind": "CSINode", "metadata": {"name": name}, "spec": {"drivers": [driver]}}),
    ]
}

fn storage(dice: &mut Rng, name: &str) -> Vec<Value> {
    let key = if dice.u8(..4) == 0 { ZONE } else { BETA_ZONE };
    let term = json!({"key": key, "operator": "In", "values": [zone(dice.usize(..3))]});
    let mut claim = json!({
        "kind": CLAIM, "metadata": {"namespace": "app", "name": name, "uid": name},
        "spec": {"storageClassName": "disks", "accessModes": ["ReadWriteOnce"]},
        "status": {"phase": "Pending"},
    });
    let mut volume = json!({
        "kind": VOLUME, "metadata": {"name": name},
        "spec": {
            "storageClassName": "disks", "accessModes": ["ReadWriteOnce"],
            "persistentVolumeReclaimPolicy": "Retain",
            "claimRef": {"namespace": "app", "name": name, "uid": name},
            "csi": {"driver": DRIVER, "volumeHandle": name},
            "nodeAffinity": {"required": {"nodeSelectorTerms": [{"matchExpressions": [term]}]}},
        },
        "status": {"phase": "Bound"},
    });
    // Its siblings then show that it is tied to a zone, so their fixes can bring about its finding.
    if dice.u8(..8) == 0 {
        volume["spec"]["nodeAffinity"].take();
    }
    if dice.u8(..8) == 0 {
        volume["metadata"]["annotations"] = json!({"argocd.argoproj.io/tracking-id": name});
    }
    match dice.u8(..6) {
        0 => {
            claim["metadata"]["annotations"] = json!({SELECTED_NODE: "gone"});
            return vec![claim];
        }
        1 => {
            claim["spec"]["volumeName"] = json!(name);
            volume["spec"]["claimRef"]["uid"] = json!("earlier");
            volume["status"]["phase"] = json!("Released");
        }
        _ => {
            claim["metadata"]["annotations"] = json!({"pv.kubernetes.io/bind-completed": "yes"});
            claim["spec"]["volumeName"] = json!(name);
            claim["status"]["phase"] = json!("Bound");
        }
    }
    vec![claim, volume]
}

fn pod(dice: &mut Rng, index: usize) -> Value {
    let other = (index + dice.usize(1..CLAIMS)) % CLAIMS;
    let claims = [index].into_iter().chain((dice.u8(..5) == 0).then_some(other));
    let volume = |it| json!({"name": format!("v{it}"), "persistentVolumeClaim": {"claimName": format!("data-{it}")}});
    let mut pod = json!({
        "kind": "Pod",
        "metadata": {"namespace": "app", "name": format!("pod-{index}"), "labels": {"app": "db"}},
        "spec": {
            "containers": [{"name": "main", "resources": {"requests": {"cpu": "700m"}}}],
            "volumes": claims.map(volume).collect::<Value>(),
        },
        "status": {"phase": "Pending"},
    });
    match dice.u8(..8) {
        0 | 1 => {
            pod["spec"]["nodeName"] = json!(format!("node-{}", dice.usize(..NODES)));
            pod["status"]["phase"] = json!(if dice.bool() { "Running" } else { "Pending" });
        }
        2 => pod["spec"]["nodeSelector"] = json!({ZONE: zone(dice.usize(..3))}),
        3 => {
            let term =
                json!({"labelSelector": {"matchLabels": {"app": "db"}}, "topologyKey": ZONE});
            pod["spec"]["affinity"] = json!({"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [term]}});
        }
        _ => {}
    }
    pod
}
