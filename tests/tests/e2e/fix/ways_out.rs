//! A database in each common outage, with the real workload, attach and pod controllers.

use std::time::Duration;

use anyhow::Result;
use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};
use voltopo_tests::{
    Api, PodProgress, StandIn, play_kubelets, qualified_name, wait_for, wait_until,
};

use super::{FIX, Lab, assert_says};

const CONTROLLERS: [&str; 10] = [
    "attachdetach",
    "deployment",
    "disruption",
    "garbagecollector",
    "job",
    "nodelifecycle",
    "podgc",
    "replicaset",
    "statefulset",
    "taint-eviction-controller",
];

const DATABASE: &str = "
apiVersion: v1
kind: PersistentVolume
metadata: {name: data}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disks.csi.example.com, volumeHandle: data}
  nodeAffinity:
    required:
      nodeSelectorTerms:
        - matchExpressions: [{key: topology.kubernetes.io/zone, operator: In, values: [a]}]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {namespace: app, name: data}
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: app, name: db}
spec:
  selector: {matchLabels: {app: db}}
  template:
    metadata: {labels: {app: db}}
    spec:
      containers:
        - name: main
          image: db
          env: [{name: KEPT, value: 'yes'}]
          resources: {requests: {cpu: 700m}}
          volumeMounts: [{name: data, mountPath: /data}]
      volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
";

const WEB: &str = "
apiVersion: apps/v1
kind: Deployment
metadata: {namespace: app, name: web}
spec:
  replicas: 3
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec: {containers: [{name: main, image: web, resources: {requests: {cpu: 600m}}}]}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {namespace: app, name: web}
spec: {maxUnavailable: 0, selector: {matchLabels: {app: web}}}
";

const BACKUP: &str = "
apiVersion: batch/v1
kind: CronJob
metadata: {namespace: app, name: backup}
spec:
  schedule: '@daily'
  jobTemplate:
    spec:
      template:
        spec:
          restartPolicy: Never
          containers: [{name: main, image: backup}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: data}}]
";

/// No nodes yet. The kubelets play for as long as the second value is kept.
fn empty_cluster() -> Result<(Lab, StandIn<()>)> {
    let mut lab = Lab::without_controllers()?;
    lab.start_controllers(&CONTROLLERS)?;
    let kubelets = StandIn::start(&lab, Duration::from_millis(200), |(), api| play_round(api))?;
    Ok((lab, kubelets))
}

/// The database runs on a1, the only node of its zone.
fn running_database() -> Result<(Lab, StandIn<()>)> {
    let (lab, kubelets) = empty_cluster()?;
    add_node(&lab, "a1", "2")?;
    add_node(&lab, "b1", "8")?;
    lab.load_yaml(DATABASE)?;
    runs_on(&lab, "a1")?;
    Ok((lab, kubelets))
}

#[test]
#[ignore = "needs a control plane"]
fn makes_room() -> Result<()> {
    let (lab, _kubelets) = &empty_cluster()?;
    add_node(lab, "a1", "2")?;
    lab.load_yaml(WEB)?;
    let budget = |test: fn(&Value) -> bool| {
        lab.wait("PodDisruptionBudget", "app/web", |it| test(&it["status"]))
    };
    budget(|status| status["currentHealthy"] == 3)?;
    add_node(lab, "b1", "8")?;
    lab.load_yaml(DATABASE)?;
    await_error(lab, "volume-nodes-excluded")?;
    assert_says(&lab.run(&format!("{FIX} pod/db-0 -n app"), 1)?, &["a1 is 500m cpu short"]);

    lab.patch("PodDisruptionBudget", "app/web", &json!({"spec": {"maxUnavailable": 1}}))?;
    budget(|status| status["disruptionsAllowed"] == 1)?;
    lab.proxy.writes();
    assert_says(&lab.run(FIX, 0)?, &["make room on a1: evict pod/web-", "fixed["]);
    assert_eq!(lab.proxy.writes().iter().filter(|it| it.contains("/eviction")).count(), 1);
    budget(|status| status["currentHealthy"] == 3)?;
    runs_on(lab, "a1")
}

#[test]
#[ignore = "needs a control plane"]
fn uncordons() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    cordon(lab, "a1", true)?;
    restart(lab)?;
    mend(lab, "volume-nodes-excluded", "uncordon a1")?;
    runs_on(lab, "a1")
}

#[test]
#[ignore = "needs a control plane"]
fn lists_the_claim_once() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    let template =
        || anyhow::Ok(lab.get("StatefulSet", "app/db")?["spec"]["template"]["spec"].take());
    let mut spec = template()?;
    let again = json!({"name": "logs", "persistentVolumeClaim": {"claimName": "data"}});
    spec["volumes"].as_array_mut().unwrap().push(again);
    let mount = json!({"name": "logs", "mountPath": "/logs", "subPath": "logs"});
    spec["containers"][0]["volumeMounts"].as_array_mut().unwrap().push(mount);
    change_template(lab, &spec)?;
    await_mounting(lab, |spec| spec["volumes"][1].is_object())?;

    mend(lab, "volume-listed-twice", "mount volume data in place of logs")?;
    spec["volumes"].as_array_mut().unwrap().pop();
    spec["containers"][0]["volumeMounts"][1]["name"] = json!("data");
    let mut found = template()?;
    found["containers"][0]["volumeMounts"]
        .as_array_mut()
        .unwrap()
        .sort_by_key(|it| it["mountPath"].to_string());
    assert_eq!(found, spec);
    runs_on(lab, "a1")
}

#[test]
#[ignore = "needs a control plane"]
fn skips_the_ownership_walk() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    change_template(lab, &json!({"securityContext": {"fsGroup": 1000}}))?;
    let pod = await_mounting(lab, |spec| spec["securityContext"]["fsGroup"] == 1000)?;
    let uid = pod["metadata"]["uid"].as_str().unwrap();
    let path = format!("/var/lib/kubelet/pods/{uid}/volumes/kubernetes.io~csi/data/mount");
    lab.create(&json!({
        "apiVersion": "v1", "kind": "Event", "metadata": {"namespace": "app", "name": "walk"},
        "involvedObject": {"kind": "Pod", "namespace": "app", "name": "db-0", "uid": uid},
        "reason": "VolumePermissionChangeInProgress", "lastTimestamp": format!("{:.0}", Timestamp::now()),
        "message": format!("Setting volume ownership for {path} is taking longer than expected"),
    }))?;
    mend(lab, "ownership-change-slow", "OnRootMismatch")?;
    runs_on(lab, "a1")
}

#[test]
#[ignore = "needs a control plane"]
fn keeps_the_backup_beside_it() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    // The scheduler prefers the emptier node.
    add_node(lab, "a2", "64")?;
    lab.load_yaml(BACKUP)?;
    let run = |name: &str| {
        let create = ["create", "job", name, "--from=cronjob/backup", "-n", "app"];
        lab.kubectl()?.args(create).run()?.expect_code(0)?;
        wait_for("its pod to be scheduled", || {
            let mut pods = lab.list("Pod")?.into_iter();
            let pod = pods.find(|it| it["metadata"]["labels"]["job-name"] == name);
            Ok(pod.and_then(|it| Some(it["spec"]["nodeName"].as_str()?.to_owned())))
        })
    };
    assert_eq!(run("first")?, "a2");
    await_error(lab, "volume-in-use-elsewhere")?;
    assert_says(&lab.run("fix --disruptive -o patch", 0)?, &["kind: CronJob", "podAffinity"]);
    mend(lab, "volume-in-use-elsewhere", "run beside pod/db-0")?;
    assert_eq!(run("second")?, "a1");
    lab.delete("CronJob", "app/backup")?;
    wait_until("the backup to go", || Ok(!json!(lab.list("Pod")?).to_string().contains("job-name")))
}

#[test]
#[ignore = "needs a control plane"]
fn fences_a_dead_node() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    add_node(lab, "a2", "64")?;
    let fence = format!("{FIX} --powered-off a1");
    // The node controller adds and removes its own taints.
    let taints = |count: usize| {
        let node = lab
            .wait("Node", "a1", |it| it["spec"]["taints"].as_array().map_or(0, Vec::len) == count);
        node.map(|it| it["spec"]["taints"].clone())
    };
    let set_ready = |status| {
        lab.patch_status(
            "Node",
            "a1",
            &json!({"conditions": [{"type": "Ready", "status": status}]}),
        )
    };
    let renew = |ago| {
        let spec = json!({"renewTime": format!("{:.6}", Timestamp::now() - SignedDuration::from_secs(ago))});
        let metadata = json!({"namespace": "kube-node-lease", "name": "a1"});
        lab.delete("Lease", "kube-node-lease/a1").ok();
        lab.create(&json!({"apiVersion": "coordination.k8s.io/v1", "kind": "Lease", "metadata": metadata, "spec": spec}))
    };
    assert_says(&lab.run(&fence, 1)?, &["a1 is Ready"]);

    set_ready("Unknown")?;
    let lost = taints(2)?;
    assert_says(
        &lab.run(&format!("{FIX} node/a1"), 1)?,
        &["# kubectl voltopo fix node/a1 --disruptive --powered-off a1"],
    );
    renew(-600)?;
    assert_says(&lab.run(&fence, 1)?, &["renewed its Lease"]);
    assert_eq!(taints(2)?, lost);

    renew(600)?;
    assert_says(
        &lab.run(&fence, 0)?,
        &["the volumes are detached from a1", "pod/db-0 -n app is", "on a2"],
    );
    let fenced = taints(3)?;
    assert_eq!(
        (json!([fenced[0], fenced[1]]), &fenced[2]["value"]),
        (lost, &json!("nodeshutdown"))
    );
    runs_on(lab, "a2")?;

    set_ready("True")?;
    taints(1)?;
    assert_says(&lab.run(FIX, 0)?, &["fixed[out-of-service-taint-left]"]);
    taints(0).map(drop)
}

#[test]
#[ignore = "needs a control plane"]
fn takes_the_pod_off_a_driverless_node() -> Result<()> {
    let (lab, _kubelets) = &running_database()?;
    add_node(lab, "a2", "64")?;
    add_node(lab, "a3-bare", "8")?;
    ["a1", "a2"].iter().try_for_each(|node| cordon(lab, node, true))?;
    restart(lab)?;
    await_pod(lab, |it| it["spec"]["nodeName"] == "a3-bare")?;
    cordon(lab, "a2", false)?;
    // It could land there again.
    assert_says(&lab.run(&format!("{FIX} pod/db-0 -n app"), 1)?, &["kubectl cordon a3-bare"]);
    cordon(lab, "a3-bare", true)?;
    mend(lab, "pod-on-driverless-node", "can now go only to a2")?;
    runs_on(lab, "a2")
}

fn mend(lab: &Lab, rule: &str, says: &str) -> Result<()> {
    await_error(lab, rule)?;
    assert_says(&lab.run(&format!("{FIX} --rule {rule}"), 0)?, &[says, "fixed["]);
    Ok(())
}

fn await_error(lab: &Lab, rule: &str) -> Result<()> {
    let heading = format!("error[{rule}]");
    wait_until(rule, || Ok(lab.program("check")?.run()?.stdout.contains(&heading)))
}

fn await_pod(lab: &Lab, test: impl Fn(&Value) -> bool) -> Result<Value> {
    wait_for("db-0", || Ok(lab.find("Pod", "app/db-0")?.filter(&test)))
}

/// Without a grace, an attach that is still under way would be the finding.
fn await_mounting(lab: &Lab, test: impl Fn(&Value) -> bool) -> Result<Value> {
    let pod = await_pod(lab, |it| test(&it["spec"]) && it["status"]["startTime"].is_string())?;
    wait_until("the attach", || {
        Ok(lab.list("VolumeAttachment")?.iter().any(|it| it["status"]["attached"] == true))
    })?;
    Ok(pod)
}

fn runs_on(lab: &Lab, node: &str) -> Result<()> {
    let pod = await_pod(lab, |it| {
        it["status"]["phase"] == "Running" && it["metadata"]["deletionTimestamp"].is_null()
    })?;
    assert_eq!(pod["spec"]["nodeName"], node);
    Ok(())
}

/// Deletes the pod with a grace period, so that its kubelet says when it has gone.
fn restart(lab: &Lab) -> Result<()> {
    lab.request("DELETE", &lab.path("Pod", "app/db-0")?, None).map(drop)
}

fn change_template(lab: &Lab, spec: &Value) -> Result<()> {
    lab.patch("StatefulSet", "app/db", &json!({"spec": {"template": {"spec": spec}}})).map(drop)
}

fn cordon(lab: &Lab, node: &str, is_cordoned: bool) -> Result<()> {
    lab.patch("Node", node, &json!({"spec": {"unschedulable": is_cordoned}}))?;
    lab.wait("Node", node, |it| it["spec"]["taints"].is_array() == is_cordoned).map(drop)
}

/// A node in the zone that its name begins with. A bare one has no driver.
fn add_node(lab: &Lab, name: &str, cpu: &str) -> Result<()> {
    let labels = json!({"kubernetes.io/hostname": name, "topology.kubernetes.io/zone": name[..1]});
    let annotations = json!({"volumes.kubernetes.io/controller-managed-attach-detach": "true"});
    let room = json!({"cpu": cpu, "memory": "8Gi", "pods": "100"});
    let driver =
        (!name.ends_with("bare")).then(|| json!({"name": "disks.csi.example.com", "nodeID": name}));
    lab.load(&[
        json!({
            "apiVersion": "v1", "kind": "Node",
            "metadata": {"name": name, "labels": labels, "annotations": annotations},
            "status": {"capacity": room, "allocatable": room, "conditions": [{"type": "Ready", "status": "True"}]},
        }),
        json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "CSINode", "metadata": {"name": name},
            "spec": {"drivers": Vec::from_iter(driver)},
        }),
    ])
}

/// Plays the attacher and the kubelets.
fn play_round(api: &Api) -> Result<()> {
    let (pods, attachments) = (api.list("Pod")?, api.list("VolumeAttachment")?);
    for attachment in attachments.iter().filter(|it| it["status"] == json!({"attached": false})) {
        // Left unanswered, an attach holds up every other of its volume for two minutes.
        let status = match attachment["spec"]["nodeName"].as_str().filter(|it| it.ends_with("bare"))
        {
            Some(node) => {
                let message =
                    format!("CSINode {node} does not contain driver disks.csi.example.com");
                json!({"attachError": {"message": message}})
            }
            None => json!({"attached": true}),
        };
        api.patch_status("VolumeAttachment", &qualified_name(&attachment["metadata"]), &status)?;
    }
    let is_web = |pod: &Value| pod["metadata"]["labels"]["app"] == "web";
    let placed = |pod: &&Value| {
        is_web(pod)
            && pod["spec"]["nodeName"].is_string()
            && pod["metadata"]["deletionTimestamp"].is_null()
    };
    play_kubelets(api, &pods, |pod| {
        let (spec, context) = (&pod["spec"], &pod["spec"]["securityContext"]);
        let is_attached = attachments.iter().any(|it| {
            it["spec"]["nodeName"] == spec["nodeName"] && it["status"]["attached"] == true
        });
        let can_mount = is_attached
            && spec["volumes"][1].is_null()
            && context["fsGroup"].is_null() == context["fsGroupChangePolicy"].is_null();
        Ok(PodProgress {
            mounts: is_web(pod) || can_mount,
            // A real pod takes longer to stop than its successor to be scheduled.
            stops: !is_web(pod) || pods.iter().filter(placed).count() != 2,
            // Or the successor would start on an attachment that is about to be detached.
            goes: pod["metadata"]["name"] != "db-0" || !is_attached,
        })
    })
}
