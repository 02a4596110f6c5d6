//! Whole moves on a real control plane, around a cloud whose snapshots are instant.

use std::fs;
use std::time::Instant;

use anyhow::{Context, Result, ensure};
use serde_json::{Value, json};
use voltopo_tests::{Cloud, ControlPlane, Program, VOLUME_CONTROLLERS, wait_until};

use crate::measure::{Cost, figure, heading, plugin, target};
use crate::repairs::requests;

const TOGETHER: usize = 20;
const RELAYED_BYTES: usize = 1 << 30;

const STORAGE: &str = "
{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: disks},
 provisioner: disks.csi.example.com, volumeBindingMode: WaitForFirstConsumer}
---
{apiVersion: snapshot.storage.k8s.io/v1, kind: VolumeSnapshotClass, metadata: {name: snapshots},
 driver: disks.csi.example.com}
";

const WORKLOAD: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {namespace: app, name: NAME}
spec:
  selector: {matchLabels: {app: NAME}}
  template: {metadata: {labels: {app: NAME}}, spec: {containers: [{name: main, image: app}]}}
  volumeClaimTemplates:
    - metadata: {name: data}
      spec: {accessModes: [ReadWriteOnce], storageClassName: disks, resources: {requests: {storage: 2Gi}}}
";

struct Site {
    cloud: Cloud,
    plane: ControlPlane,
}

impl Site {
    /// So many pods `db0-0` and on, in zone `a`.
    fn with_workloads(count: usize) -> Result<Self> {
        let mut plane = ControlPlane::start()?;
        plane.start_scheduler()?;
        let cloud = Cloud::start(&plane, &["a", "b"])?;
        plane.start_controllers(&[VOLUME_CONTROLLERS, &["statefulset"]].concat())?;
        plane.load_yaml(STORAGE)?;
        let cordon =
            |is_so: bool| plane.patch("Node", "b", &json!({"spec": {"unschedulable": is_so}}));
        cordon(true)?;
        for index in 0..count {
            plane.load_yaml(&WORKLOAD.replace("NAME", &format!("db{index}")))?;
        }
        let is_running = |pod: &&Value| pod["status"]["phase"] == "Running";
        wait_until("the pods", || {
            Ok(plane.list("Pod")?.iter().filter(is_running).count() == count)
        })?;
        cordon(false)?;
        Ok(Self { cloud, plane })
    }

    fn run(&self, user: &str, line: &str) -> Result<Cost> {
        let everything = json!([{"apiGroups": ["*"], "resources": ["*"], "verbs": ["*"]}]);
        let kubeconfig = self.plane.kubeconfig_with_rules(user, &everything)?;
        let words = [
            format!("XDG_STATE_HOME={}", self.plane.file("state").display()),
            plugin()?.display().to_string(),
            format!("--kubeconfig={}", kubeconfig.display()),
        ];
        let words =
            words.iter().map(String::as_str).chain(line.split(' ')).chain(["--yes", "-ojson"]);
        let cost = Cost::once("env".as_ref(), &Vec::from_iter(words))?;
        let outcomes = serde_json::from_slice::<Value>(&cost.stdout)?["outcomes"].take();
        let all = outcomes.as_array().context("no outcomes")?;
        ensure!(!all.is_empty() && all.iter().all(|it| it["verdict"] == "fixed"), "{outcomes:#}");
        Ok(cost)
    }

    /// The seconds from the end of `db0-0` until its successor has a node.
    fn outage(&self, zone: &str) -> Result<f64> {
        let pod = || self.plane.find("Pod", "app/db0-0");
        let old = pod()?.context("no pod")?["metadata"]["uid"].take();
        let line = format!("move pod/db0-0 -n app --to-zone {zone} --yes");
        let process =
            Program::plugin()?.kubeconfig(self.plane.kubeconfig()).args(line.split(' ')).spawn()?;
        let watch = |is_there: &dyn Fn(Option<Value>) -> bool| {
            let began = Instant::now();
            while !is_there(pod()?) {
                ensure!(began.elapsed().as_secs() < 100, "{:?}", process.stdout());
                std::thread::sleep(std::time::Duration::from_millis(20));
            }
            anyhow::Ok(began.elapsed().as_secs_f64())
        };
        watch(&|pod| pod.is_none_or(|it| it["metadata"]["uid"] != old))?;
        let seconds = watch(&|pod| pod.is_some_and(|it| it["spec"]["nodeName"] == zone))?;
        process.finish()?.expect_code(0).map(|_| seconds)
    }
}

pub fn by_snapshot() -> Result<()> {
    heading("One move by snapshot")?;
    let site = Site::with_workloads(1)?;
    let mut outages = ["b", "a", "b", "a", "b"]
        .map(|zone| site.outage(zone))
        .into_iter()
        .collect::<Result<Vec<_>>>()?;
    outages.sort_by(f64::total_cmp);
    figure("s without a scheduled pod, five times", format_args!("{outages:.1?}"))?;
    target("the longest", outages.iter().copied().fold(0.0, f64::max), 3.0)?;
    drop(site);

    heading(format_args!("{TOGETHER} moves by snapshot together"))?;
    let site = Site::with_workloads(TOGETHER)?;
    let before = requests(&site.plane)?;
    figure("move --from-zone", site.run("mover", "move --from-zone a")?)?;
    Ok(figure("requests", requests(&site.plane)? - before)?)
}

pub fn through_the_relay() -> Result<()> {
    heading("A copy through the relay")?;
    let site = Site::with_workloads(2)?;
    site.cloud.disks().isolates_pods = true;
    let volume =
        site.plane.get("PersistentVolumeClaim", "app/data-db1-0")?["spec"]["volumeName"].take();
    let mut bytes = vec![0; RELAYED_BYTES];
    fastrand::fill(&mut bytes);
    let folder = site.cloud.disks().folder(volume.as_str().context("no volume")?);
    fs::write(folder.join("data"), bytes)?;

    let empty = site.run("first", "move pod/db0-0 -n app --to-zone b --by copy")?;
    let full = site.run("second", "move pod/db1-0 -n app --to-zone b --by copy")?;
    figure("with no data", empty)?;
    figure("with 1 GiB", &full)?;
    Ok(target("voltopo's CPU time, s a GB", full.cpu_seconds / (RELAYED_BYTES as f64 / 1e9), 1.5)?)
}
