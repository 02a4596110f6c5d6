//! The harness keeps the promises that other tests rely on.

use std::net::TcpStream;

use anyhow::Result;
use serde_json::json;
use voltopo_tests::{Api, ControlPlane, Program, VOLUME_CONTROLLERS};

const OBJECTS: &str = "
apiVersion: v1
kind: PersistentVolume
metadata: {name: current}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disk.example.com, volumeHandle: current}
  claimRef: {namespace: app, name: data, uid: recorded}
status: {phase: Available}
---
apiVersion: v1
kind: PersistentVolume
metadata: {name: stale}
spec:
  accessModes: [ReadWriteOnce]
  capacity: {storage: 1Gi}
  csi: {driver: disk.example.com, volumeHandle: stale}
  claimRef: {namespace: app, name: data, uid: earlier}
status: {phase: Released}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  namespace: app
  name: data
  uid: recorded
  ownerReferences: [{apiVersion: v1, kind: Pod, name: db, uid: any}]
spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}
---
apiVersion: v1
kind: Pod
metadata: {namespace: app, name: db, deletionTimestamp: '2026-01-01T00:00:00Z'}
spec: {nodeName: a, containers: [{name: main, image: app}]}
status: {phase: Running}
";

#[test]
#[ignore = "needs a control plane"]
fn loaded_objects_keep_their_state_and_references() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load_yaml(OBJECTS)?;

    let pod = plane.get("Pod", "app/db")?;
    assert_eq!(pod["status"]["phase"], "Running");
    assert!(pod["metadata"]["deletionTimestamp"].is_string());
    let claim = plane.get("PersistentVolumeClaim", "app/data")?;
    assert_eq!(claim["metadata"]["ownerReferences"][0]["uid"], pod["metadata"]["uid"]);
    let volumes = plane.list("PersistentVolume")?;
    assert_eq!(volumes[0]["spec"]["claimRef"]["uid"], claim["metadata"]["uid"]);
    assert_eq!(volumes[1]["spec"]["claimRef"]["uid"], "earlier");

    plane.start_controllers(VOLUME_CONTROLLERS)?;
    let claim =
        plane.wait("PersistentVolumeClaim", "app/data", |it| it["status"]["phase"] == "Bound")?;
    assert_eq!(claim["spec"]["volumeName"], "current");

    plane.delete("Pod", "app/db")?;
    assert_eq!(plane.find("Pod", "app/db")?, None);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn a_limited_user_outlasts_a_restart_and_nothing_outlasts_the_test() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    let rules = json!([{"apiGroups": [""], "resources": ["nodes"], "verbs": ["list"]}]);
    let kubeconfig = plane.kubeconfig_with_rules("viewer", &rules)?;
    let viewer = Api::connect(&kubeconfig)?;
    assert_eq!(Api::status_code(&viewer.list("Pod").unwrap_err()), Some(403));

    plane.stop_api_server();
    assert_eq!(Api::status_code(&viewer.list("Node").unwrap_err()), None);
    plane.restart_api_server()?;
    plane.kubectl()?.kubeconfig(&kubeconfig).args(["get", "nodes"]).run()?.expect_code(0)?;

    let address = plane.url().replace("https://", "");
    drop(plane);
    assert!(TcpStream::connect(address).is_err());
    assert!(!kubeconfig.exists());
    Ok(())
}

#[test]
fn programs_inherit_no_environment() -> Result<()> {
    let output = Program::at("env")?.run()?.expect_code(0)?.stdout;
    let names: Vec<_> = output.lines().filter_map(|line| line.split('=').next()).collect();
    assert_eq!(names, ["HOME", "PATH"]);
    Ok(())
}
