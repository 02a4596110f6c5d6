//! Recorded outages that a restart or a removal ends, with the real workload controllers.
//!
//! A recorded pod stays as it is. Only a new one starts, and does what its program would.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use voltopo_tests::{
    Api, PodProgress, StandIn, definition, fixture, play_kubelets, qualified_name, read_objects,
    wait_until,
};

use super::{CLAIM, FIX, Lab, POLICY, VOLUME, assert_says, content};

/// When the cases were recorded, and how old the server's clock makes their objects look.
const RECORDED: &str = "2027-01-02T12:00:00Z";
const AGE: SignedDuration = SignedDuration::from_hours(1);
const MARK: &str = "recorded";
const ATTACHMENT: &str = "VolumeAttachment";

struct Outage {
    lab: Lab,
    _kubelets: StandIn<()>,
}

impl Outage {
    fn of(case: &str, edit: impl FnOnce(&mut Vec<Value>)) -> Result<Self> {
        let mut lab = Lab::without_controllers()?;
        let mut objects = read_objects(fixture(&format!("lifecycle/{case}.yaml")))?;
        let is_custom = |it: &Value| {
            ["longhorn.io/", "karpenter.sh/"]
                .iter()
                .any(|group| text(&it["apiVersion"]).starts_with(group))
        };
        objects.retain(|it| !is_custom(it) && it["kind"] != "VolumeSnapshotClass");
        edit(&mut objects);
        let shift = (Timestamp::now() + AGE).duration_since(RECORDED.parse()?);
        objects.iter_mut().for_each(|it| prepare(it, shift));
        if objects.iter().any(|it| it["kind"] == "VolumeSnapshot") {
            objects.push(definition("VolumeSnapshot", "snapshot.storage.k8s.io", "v1"));
        }
        let (events, others): (Vec<_>, Vec<_>) =
            objects.into_iter().partition(|it| it["kind"] == "Event");
        lab.load(&others)?;
        for mut event in events.into_iter().filter(|it| !is_custom(&it["involvedObject"])) {
            let about = &mut event["involvedObject"];
            let Some(found) = lab.find(text(&about["kind"]), &qualified_name(about))? else {
                continue;
            };
            about["uid"] = found["metadata"]["uid"].clone();
            lab.load(&[event])?;
        }
        lab.start_controllers(&["daemonset", "disruption", "replicaset", "statefulset"])?;
        adopt_revisions(&lab)?;
        lab.proxy.skew(AGE);
        Ok(Self {
            _kubelets: StandIn::start(&lab, Duration::from_millis(200), |(), api| play_round(api))?,
            lab,
        })
    }

    fn recorded(case: &str) -> Result<Self> {
        Self::of(case, |_| {})
    }

    /// Pastes the command that `check` gives, and returns the pods that it has had made again.
    fn mend(&self, rule: &str, says: &str) -> Result<Vec<String>> {
        let report = self.lab.run("check -o json", 1)?.json()?;
        let finding = report["findings"].as_array().unwrap().iter().find(|it| it["rule"] == rule);
        let command = text(&finding.unwrap_or_else(|| panic!("{report:#}"))["fix"]["commands"][0]);
        let words =
            command.strip_prefix("kubectl voltopo fix").unwrap_or_else(|| panic!("{report:#}"));
        let words = words.split(" --").next().unwrap_or_default();
        assert_says(&self.lab.run(&format!("{FIX}{words} --rule {rule}"), 0)?, &[says, "fixed["]);
        let new = self.lab.list("Pod")?.into_iter().filter(|pod| !is_recorded(pod));
        Ok(new.map(|pod| text(&pod["metadata"]["labels"]["app"]).to_owned()).collect())
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

fn is_recorded(pod: &Value) -> bool {
    pod["metadata"]["annotations"][MARK].is_string()
}

/// A recorded pod names no revision, and would be replaced for that alone.
fn prepare(object: &mut Value, shift: SignedDuration) {
    match text(&object["kind"]) {
        "Pod" => object["metadata"]["annotations"][MARK] = json!("yes"),
        // Its pods have the name of their Deployment.
        "ReplicaSet" => {
            let labels = json!({"app": object["metadata"]["ownerReferences"][0]["name"]});
            object["spec"]["selector"] = json!({"matchLabels": labels});
            object["spec"]["template"]["metadata"]["labels"] = labels;
        }
        "DaemonSet" | "StatefulSet" => {
            object["spec"]["updateStrategy"] = json!({"type": "OnDelete"})
        }
        _ => {}
    }
    shift_times(object, shift);
}

fn shift_times(value: &mut Value, shift: SignedDuration) {
    match value {
        Value::String(text) if let Ok(time) = text.parse::<Timestamp>() => {
            let digits = if text.contains('.') { 6 } else { 0 };
            *text = format!("{:.digits$}", time + shift);
        }
        Value::Array(items) => items.iter_mut().for_each(|it| shift_times(it, shift)),
        Value::Object(fields) => fields.values_mut().for_each(|it| shift_times(it, shift)),
        _ => {}
    }
}

fn adopt_revisions(api: &Api) -> Result<()> {
    for set in api.list("StatefulSet")? {
        let name = qualified_name(&set["metadata"]);
        let set =
            api.wait("StatefulSet", &name, |it| it["status"]["updateRevision"].is_string())?;
        let labels = json!({"controller-revision-hash": set["status"]["updateRevision"]});
        for pod in api
            .list("Pod")?
            .iter()
            .filter(|it| it["metadata"]["ownerReferences"][0]["uid"] == set["metadata"]["uid"])
        {
            api.patch(
                "Pod",
                &qualified_name(&pod["metadata"]),
                &json!({"metadata": {"labels": labels}}),
            )?;
        }
        api.patch(
            "StatefulSet",
            &name,
            &json!({"spec": {"updateStrategy": {"type": "RollingUpdate"}}}),
        )?;
    }
    Ok(())
}

fn play_round(api: &Api) -> Result<()> {
    let pods = api.list("Pod")?;
    for pod in pods.iter().filter(|pod| !is_recorded(pod) && pod["status"]["phase"] == "Running") {
        match text(&pod["metadata"]["labels"]["app"]) {
            "efs-csi-node" => {
                _ = api.patch(
                    "Node",
                    text(&pod["spec"]["nodeName"]),
                    &json!({"spec": {"taints": null}}),
                )?
            }
            "csi-attacher" => {
                for attachment in api.list(ATTACHMENT)? {
                    api.patch_status(
                        ATTACHMENT,
                        text(&attachment["metadata"]["name"]),
                        &json!({"attached": true}),
                    )?;
                }
            }
            _ => {}
        }
    }
    play_kubelets(api, &pods, |pod| {
        Ok(PodProgress { mounts: !is_recorded(pod), stops: true, goes: true })
    })
}

/// Makes an object anew, so that it is younger than all others.
fn renew(api: &Api, kind: &str) -> Result<()> {
    std::thread::sleep(Duration::from_millis(1100));
    let old = api.list(kind)?.remove(0);
    api.delete(kind, text(&old["metadata"]["name"]))?;
    let mut new = content(old.clone());
    new["status"] = old["status"].clone();
    api.load(&[new])
}

#[test]
#[ignore = "needs a control plane"]
fn a_pod_whose_mount_died_is_restarted() -> Result<()> {
    assert_eq!(
        Outage::recorded("fuse-mount-died")?.mend("mount-died", "restart pod/notebook")?,
        ["notebook"]
    );
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_pod_whose_sidecar_is_missing_is_restarted() -> Result<()> {
    let outage = Outage::of("fuse-mount-died", |objects| {
        for object in objects {
            *object = object
                .to_string()
                .replace("ru.yandex.s3.csi", "gcsfuse.csi.storage.gke.io")
                .parse()
                .unwrap();
            if object["kind"] == "Event" {
                object["reason"] = json!("FailedMount");
                object["message"] = json!(
                    "MountVolume.SetUp failed for volume \"pv-datasets\" : rpc error: code = FailedPrecondition desc = \
                     failed to find the sidecar container in Pod spec"
                );
            } else if object["metadata"]["name"] == "notebook-6d5f8-x1" {
                object["status"] = json!({"phase": "Pending", "startTime": "2027-01-02T10:00:00Z"});
            }
        }
    })?;
    assert_eq!(outage.mend("mount-failed", "adds its sidecar")?, ["notebook"]);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn pods_are_sent_away_from_the_nodes_on_which_alone_they_fail() -> Result<()> {
    let outage = Outage::of("talos-upgrade-breaks-iscsi", |objects| {
        // The attach controller would detach these once their pods have gone.
        objects
            .iter_mut()
            .filter(|it| it["kind"] == ATTACHMENT)
            .for_each(|it| it["metadata"]["finalizers"] = Value::Null);
    })?;
    assert_eq!(outage.mend("attach-failed", "cordon node-1")?, ["db", "db"]);
    for pod in ["app/db-0", "app/db-1"] {
        let node = outage.lab.get("Pod", pod)?["spec"]["nodeName"].take();
        assert!(node == "node-3" || node == "node-4", "{node}");
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_plugin_whose_taint_stays_is_restarted() -> Result<()> {
    let outage = Outage::recorded("efs-startup-taint-stays")?;
    assert_eq!(outage.mend("startup-taint-stays", "restart pod/efs-csi-node")?, ["efs-csi-node"]);
    assert_eq!(
        outage.lab.get("Pod", "app/worker-6d9f7c5b8-x7k2p")?["spec"]["nodeName"],
        "node-new"
    );
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn an_attachment_that_is_wanted_again_loses_its_finalizer() -> Result<()> {
    let outage = Outage::recorded("longhorn-attachment-being-deleted")?;
    assert_eq!(outage.mend("detach-failed", "remove the finalizer")?, [""; 0]);
    assert_eq!(outage.lab.list(ATTACHMENT)?, Vec::<Value>::new());
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_controller_that_does_not_answer_is_restarted() -> Result<()> {
    let outage = Outage::of("longhorn-attachment-being-deleted", |objects| {
        objects.retain(|it| it["kind"] != "Event");
        for attachment in objects.iter_mut().filter(|it| it["kind"] == ATTACHMENT) {
            attachment["metadata"] = json!({"name": attachment["metadata"]["name"]});
            attachment["status"] = json!({"attached": false});
        }
    })?;
    renew(&outage.lab, ATTACHMENT)?;
    assert_eq!(outage.mend("attach-failed", "restart pod/csi-attacher")?, ["csi-attacher"]);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_failed_snapshot_is_deleted_for_its_claim() -> Result<()> {
    let Outage { lab, .. } = &Outage::recorded("broken-snapshot-holds-claim")?;
    let process = lab.program(&format!("{FIX} pvc/data -n app"))?.spawn()?;
    wait_until("the snapshot to go", || Ok(lab.list("VolumeSnapshot")?.is_empty()))?;
    // The snapshot controller's part.
    lab.patch(CLAIM, "app/data", &json!({"metadata": {"finalizers": null}}))?;
    assert_says(
        &process.finish()?.expect_code(0)?,
        &["delete volumesnapshot/nightly-bad", "fixed["],
    );
    assert_eq!(lab.find(CLAIM, "app/data")?, None);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_volume_follows_its_server() -> Result<()> {
    let outage = Outage::recorded("nfs-server-moved")?;
    let mut expected = outage.lab.get(VOLUME, "pv-export")?["spec"].take();
    assert_eq!(outage.mend("mount-failed", "192.0.2.60")?, ["minio"]);
    expected["nfs"]["server"] = json!("192.0.2.60");
    let volume = outage.lab.wait(VOLUME, "pv-export", |it| it["status"]["phase"] == "Bound")?;
    assert_eq!(
        (&volume["spec"]["nfs"], &volume["spec"][POLICY]),
        (&expected["nfs"], &expected[POLICY])
    );
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_volume_follows_the_only_node_to_its_new_name() -> Result<()> {
    let outage = Outage::recorded("single-node-renamed-by-upgrade")?;
    renew(&outage.lab, "Node")?;
    assert_eq!(outage.mend("local-volume-node-gone", "lima-0")?, [""; 0]);
    assert_eq!(outage.lab.get("Pod", "app/db-0")?["spec"]["nodeName"], "lima-0");
    Ok(())
}
