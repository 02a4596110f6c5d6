//! The logs of a stalled step's component, and kubelets' summaries. Real ones are in `tests/kubelet/life`.

use std::fs;

use anyhow::Result;
use serde_json::json;
use voltopo_tests::{Program, fixture, read_objects};

use crate::fault_proxy::Fault;
use crate::lab::Lab;

const POD: &str = "truenas-nfs-node-node-1";
const LOG: &str = "\
E0102 11:58:00.1 pv-data-media-01 failed: permission denied
I0102 11:58:30.1 NodeUnpublishVolume pv-data-media-0
E0102 11:59:00.1 NodeUnpublishVolume pv-data-media-0 failed: rmdir: \x1b[31mdirectory not empty
";

#[test]
fn a_bundles_log_gives_the_cause_to_a_person_and_to_nothing_that_is_stored() -> Result<()> {
    let items = read_objects(fixture("lifecycle/unmount-fails-pod-terminating.yaml"))?;
    let snapshot = json!({"apiVersion": "voltopo.dev/v1", "kind": "Snapshot", "taken": "2027-01-02T12:00:00Z", "gaps": [], "items": items});
    for path in [
        format!("cluster-resources/pods/logs/democratic-csi/{POD}/plugin.log"),
        format!("namespaces/democratic-csi/pods/{POD}/plugin/plugin/logs/current.log"),
        format!("democratic-csi/{POD}/logs.txt"),
    ] {
        let folder = tempfile::tempdir()?;
        let (bundle, packed) = (folder.path().join("bundle"), folder.path().join("bundle.tgz"));
        fs::create_dir_all(bundle.join(&path).parent().unwrap())?;
        fs::write(bundle.join(&path), LOG)?;
        let namesake = bundle.join(path.replace("democratic-csi", "other"));
        fs::create_dir_all(namesake.parent().unwrap())?;
        fs::write(namesake, LOG.replace("directory not empty", "permission denied"))?;
        fs::write(bundle.join("objects.json"), snapshot.to_string())?;
        std::process::Command::new("tar")
            .arg("-czf")
            .arg(&packed)
            .arg("-C")
            .arg(&bundle)
            .arg(".")
            .status()?;
        let run =
            |line: &str, input| Program::plugin()?.args(line.split(' ')).arg("-f").arg(input).run();
        for (line, input) in [("check", &bundle), ("explain pod/media-0 -n app", &packed)] {
            let text = run(line, input)?.expect_code(1)?.stdout;
            assert!(text.contains("By its log, its folder is not empty"), "{path}: {text}");
            assert!(!text.contains("permission denied") && !text.contains('\x1b'), "{text}");
        }
        for line in ["snapshot", "check -o sarif"] {
            assert!(!run(line, &bundle)?.stdout.contains("not empty"), "{line}");
        }
    }
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn few_kubelets_are_asked_and_a_refusal_costs_no_answer() -> Result<()> {
    let lab = Lab::without_controllers()?;
    lab.proxy.fail("/proxy/stats/summary", Fault::Status(403));
    let objects = (0..20).flat_map(|number| {
        let name = format!("n{number}");
        let status = json!({"conditions": [{"type": "Ready", "status": "True"}], "daemonEndpoints": {"kubeletEndpoint": {"Port": 10250}}});
        let spec = json!({
            "nodeName": name,
            "containers": [{"name": "main", "image": "app"}],
            "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": name}}],
        });
        [
            json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name}, "status": status}),
            json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": name, "namespace": "default"}, "spec": spec, "status": {"phase": "Running"}}),
        ]
    });
    lab.load(&objects.collect::<Vec<_>>())?;
    lab.run("volumes", 0)?;
    assert_eq!(lab.proxy.refusals("/proxy/"), 16);
    lab.run("explain pod/n7 -n default --fail-on never", 0)?;
    assert_eq!(lab.proxy.refusals("/proxy/"), 17);
    Ok(())
}
