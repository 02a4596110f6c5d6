//! VolumeMoves, carried out by the controller with the rights that the chart gives it.

use anyhow::Result;
use serde_json::{Value, json};
use voltopo::objects::volume_move::VolumeMove;
use voltopo_tests::{Api, Program, fixture, objects, read_objects, wait_until};

use super::{CLAIM, Lab, MOVE};
use crate::chart::{account, command_of, deploy, helm};
use crate::fix::assert_says;
use crate::serve::Server;

pub const KIND: &str = "VolumeMove";
const IMAGE: &str = concat!("voltopo-agent:", env!("CARGO_PKG_VERSION"));
pub const VALUES: &str = "controller.moves=true,controller.events=false,agent.enabled=false";

impl Lab {
    pub(super) fn controller(&self) -> Result<Server> {
        let program = command_of(self, "Deployment", "voltopo-controller")?;
        Server::once_ready(program.kubeconfig(account(self)?).spawn()?)
    }

    pub(super) fn manifest(&self, flags: &str) -> Result<Value> {
        Ok(objects(&self.run(&format!("move {flags} -o manifest"), 0)?.stdout)?.remove(0))
    }

    pub(super) fn apply(&self, manifest: &Value) -> Result<String> {
        let apply = self.kubectl()?.args(["apply", "-f-"]).stdin(manifest.to_string());
        Ok(apply.run()?.expect_code(0)?.stdout)
    }

    /// Waits until it is in a phase, with nothing half made.
    pub(super) fn await_rest(&self, name: &str, phase: &str) -> Result<Value> {
        self.wait(KIND, name, |it| {
            it["status"]["phase"] == phase && it["metadata"]["finalizers"].is_null()
        })
    }

    fn await_stage(&self, name: &str, stage: &str) -> Result<()> {
        self.wait(KIND, name, |it| it["status"]["claims"][0]["stage"] == stage).map(drop)
    }
}

#[test]
#[ignore = "needs a control plane"]
fn it_pauses_rolls_back_and_is_never_sent_elsewhere() -> Result<()> {
    let lab = Lab::with_replicas(2, &["db"], &["a", "b", "c"])?;
    let detach = "move sts/db -n app --to-zone b --name first --detach --yes";
    assert_says(&lab.run(detach, 2)?, &["controller.moves=true"]);
    deploy(&lab, &[VALUES])?;
    opens_its_sample_and_refuses_mistakes(&lab)?;
    let controller = lab.controller()?;
    let (old, second) = (lab.volume()?, lab.uid_of("db-1")?);

    lab.disks().is_slow_to_stop = true;
    assert_says(&lab.run(detach, 0)?, &["move --attach first"]);
    lab.wait("Pod", "app/db-0", |it| it["metadata"]["deletionTimestamp"].is_string())?;
    lab.delete(KIND, "first")?;
    lab.disks().is_slow_to_stop = false;
    wait_until("it to go", || Ok(lab.find(KIND, "first")?.is_none()))?;
    lab.assert_tidy()?;
    assert_eq!((lab.volume()?, lab.uid_of("db-1")?), (old, second.clone()));

    let manifest = lab.manifest("sts/db -n app --to-zone b --name second")?;
    lab.disks().is_slow_to_stop = true;
    lab.apply(&manifest)?;
    lab.wait("Pod", "app/db-0", |it| it["metadata"]["deletionTimestamp"].is_string())?;
    lab.patch(KIND, "second", &json!({"spec": {"paused": true}}))?;
    lab.disks().is_slow_to_stop = false;
    assert_eq!(lab.await_rest("second", "Paused")?["status"]["moved"], "1/2");
    assert_eq!((lab.node_of("db-0")?, lab.uid_of("db-1")?), (json!("b"), second.clone()));

    lab.cordon("b", true)?;
    lab.patch(KIND, "second", &json!({"spec": {"paused": false}}))?;
    assert_says(
        &lab.run("move --attach second", 1)?,
        &["failed  volumemove/second", "data-db-1", "cordoned", "db-0="],
    );
    assert_eq!(lab.uid_of("db-1")?, second);
    controller.wait_for(r#"voltopo_moves_total{result="moved"} 1"#)?;
    let metrics = controller.wait_for("voltopo_kept_disks 1")?;
    assert!(metrics.contains(r#"voltopo_kept_disk_age_seconds{claim="data-db-0""#), "{metrics}");
    lab.assert_tidy()
}

#[test]
#[ignore = "needs a control plane"]
fn after_a_pause_it_stops_no_replica_while_the_one_before_is_unwell() -> Result<()> {
    let lab = Lab::with_replicas(3, &["db"], &["a", "b"])?;
    deploy(&lab, &[VALUES])?;
    let _controller = lab.controller()?;
    let next = lab.uid_of("db-1")?;
    lab.disks().is_slow_to_stop = true;
    lab.apply(&lab.manifest("sts/db -n app --to-zone b --name it")?)?;
    lab.wait("Pod", "app/db-0", |it| it["metadata"]["deletionTimestamp"].is_string())?;
    lab.patch(KIND, "it", &json!({"spec": {"paused": true}}))?;
    lab.disks().is_slow_to_stop = false;
    assert_eq!(lab.await_rest("it", "Paused")?["status"]["moved"], "1/3");

    lab.disks().fails_to_mount = true;
    lab.delete("Pod", "app/db-0")?;
    lab.patch(KIND, "it", &json!({"spec": {"paused": false}}))?;
    assert_says(&lab.run("move --attach it", 1)?, &["not ready after the move before it"]);
    assert_eq!(lab.uid_of("db-1")?, next);
    Ok(())
}

fn opens_its_sample_and_refuses_mistakes(lab: &Lab) -> Result<()> {
    let sample = read_objects(fixture("moves/volume-move-v1alpha1.yaml"))?.remove(0);
    assert_eq!(json!(serde_json::from_value::<VolumeMove>(sample.clone())?), sample);
    lab.load(std::slice::from_ref(&sample))?;
    let stored = lab.get(KIND, "sample")?;
    assert_eq!((&stored["spec"], &stored["status"]), (&sample["spec"], &sample["status"]));

    for (pointer, value, refusal) in [
        ("/moves/0/to", json!("eu-west-1c"), "what was approved cannot change"),
        ("/force", json!(false), "only window, paused and reason"),
        ("/window/end", json!("2027-03-05T00:00:00Z"), "must end after its start"),
        ("/window/warmUp", json!("soon"), "should match"),
        ("/moves/0/claims/0/by", json!("rsync"), "Unsupported value"),
    ] {
        let patch = json!([{"op": "replace", "path": format!("/spec{pointer}"), "value": value}]);
        let error = format!("{:#}", lab.patch(KIND, "sample", &patch).unwrap_err());
        assert!(error.contains(refusal), "{error}");
    }
    lab.delete(KIND, "sample").map(drop)
}

#[test]
#[ignore = "needs a control plane"]
fn the_controller_ends_what_is_abandoned_and_leaves_no_pod_held() -> Result<()> {
    let lab = Lab::with_workloads(&["db", "queue"])?;
    deploy(&lab, &[VALUES])?;
    is_confined(&lab)?;
    let deleting = || lab.program(MOVE)?.spawn();
    lab.kill_move(
        lab.proxy
            .hold_at("DELETE /api/v1/namespaces/app/persistentvolumeclaims/data-db-0", deleting)?,
    )?;
    let _controller = lab.controller()?;
    lab.wait("Pod", "app/db-0", |it| it["spec"]["nodeName"] == "b")?;
    wait_until("the move to end", || {
        Ok(!lab.run("move --list", 0)?.stdout.contains("unfinished"))
    })?;
    lab.assert_tidy()?;

    let old = lab.get(CLAIM, "app/data-queue-0")?["spec"]["volumeName"].take();
    lab.disks().is_slow_to_stop = true;
    lab.apply(&lab.manifest("pod/queue-0 -n app --to-zone b --name last")?)?;
    lab.await_stage("last", "Stopping")?;
    let turn_off =
        helm("upgrade -n ops voltopo", &["agent.enabled=false"])?.kubeconfig(lab.kubeconfig());
    assert_says(&turn_off.run()?.expect_code(1)?, &["volumemove/last is under way"]);

    let uninstall = Program::tool("helm")?.kubeconfig(lab.kubeconfig());
    let uninstall = uninstall.args(["uninstall", "voltopo", "-n", "ops"]).spawn()?;
    lab.wait("Job", "ops/voltopo-wind-down", |_| true)?;
    command_of(&lab, "Job", "voltopo-wind-down")?
        .kubeconfig(account(&lab)?)
        .run()?
        .expect_code(0)?;
    let now = format!("{:.0}", jiff::Timestamp::now());
    let conditions =
        ["SuccessCriteriaMet", "Complete"].map(|it| json!({"type": it, "status": "True"}));
    let done =
        json!({"startTime": now, "completionTime": now, "succeeded": 1, "conditions": conditions});
    lab.patch_status("Job", "ops/voltopo-wind-down", &done)?;
    uninstall.finish()?.expect_code(0)?;
    assert_eq!((lab.holds()?, lab.list(KIND)?), (vec![], vec![]));
    lab.disks().is_slow_to_stop = false;
    lab.wait("Pod", "app/queue-0", |it| {
        it["status"]["phase"] == "Running" && it["metadata"]["deletionTimestamp"].is_null()
    })?;
    assert_eq!(lab.get(CLAIM, "app/data-queue-0")?["spec"]["volumeName"], old);
    lab.assert_tidy()
}

fn is_confined(lab: &Lab) -> Result<()> {
    let controller = Api::connect(&account(lab)?)?;
    let pod = |name: &str, change: Value| {
        let mut pod = json!({
            "apiVersion": "v1", "kind": "Pod", "metadata": {"namespace": "app", "name": name},
            "spec": {"automountServiceAccountToken": false, "containers": [{"name": "copy", "image": IMAGE}]},
        });
        json_patch::merge(&mut pod["spec"], &change);
        controller.request("POST", "/api/v1/namespaces/app/pods?dryRun=All", Some(&pod))
    };
    wait_until("the policy", || {
        Ok(pod("mine", json!({})).is_err_and(|it| format!("{it:#}").contains("own use")))
    })?;
    let helper = |change| pod("voltopo-move-x", change);
    helper(json!({}))?;
    let privileged =
        json!([{"name": "copy", "image": IMAGE, "securityContext": {"privileged": true}}]);
    let host_volume = json!({
        "apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": "voltopo-move-x"},
        "spec": {"accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/"}},
    });
    for (attempt, refusal) in [
        (helper(json!({"containers": [{"name": "copy", "image": "other"}]})), "a helper has"),
        (helper(json!({"containers": privileged})), "a helper has"),
        (helper(json!({"hostPID": true})), "a helper has"),
        (helper(json!({"automountServiceAccountToken": null})), "a helper has"),
        (
            helper(json!({"volumes": [{"name": "it", "secret": {"secretName": "it"}}]})),
            "a helper has",
        ),
        (controller.delete("Pod", "app/db-1"), "own use"),
        (
            controller.request(
                "POST",
                "/api/v1/namespaces/app/pods/db-1/exec?command=sh&stdout=true",
                None,
            ),
            "own use",
        ),
        (controller.delete("StorageClass", "fast"), "own use"),
        (controller.create(&host_volume), "CSI twin"),
        (
            controller.patch("StatefulSet", "app/db", &json!({"spec": {"replicas": 0}})),
            "neither the spec",
        ),
        (
            controller.patch("Node", "a", &json!({"metadata": {"labels": {"a": "b"}}})),
            "neither the spec",
        ),
        (
            controller.delete("ValidatingAdmissionPolicyBinding", "voltopo-controller-moves"),
            "cannot delete",
        ),
    ] {
        let error = format!("{:#}", attempt.unwrap_err());
        assert!(error.contains(refusal), "{error}");
    }
    Ok(())
}
