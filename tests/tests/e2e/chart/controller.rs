//! One release from its installation to its end. A change of leader is slow, so all share it.

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo_tests::{Api, ControlPlane, Program, VOLUME_CONTROLLERS, fixture, wait_until};

use super::{account, command_of, deploy};
use crate::fault_proxy::{Fault, FaultProxy, Moment};
use crate::fix::assert_says;
use crate::serve::Server;

const LEASE: &str = "ops/voltopo-controller";
const CLASS: &str = "hcloud-volumes";

#[test]
#[ignore = "needs a control plane"]
fn the_controller_tells_fixes_and_hands_over_with_the_charts_rights() -> Result<()> {
    let mut plane = ControlPlane::start()?;
    plane.load_file(fixture("cases/hetzner-robot-node.yaml"))?;
    let release = Release { proxy: FaultProxy::start(&plane)?, plane: &plane };
    deploy(&plane, &["admissionWarnings.enabled=true"])?;
    release.tells_pods_and_agents()?;
    release.warns_of_traps()?;
    deploy(&plane, &["controller.fix=safe", "controller.fixNamespaces={app}"])?;
    release.is_idle_while_stale()?;

    let proxy = release.proxy;
    plane.start_scheduler()?;
    plane.start_controllers(VOLUME_CONTROLLERS)?;
    let release = Release { proxy, plane: &plane };
    let leader = release.finishes_a_killed_leaders_fix()?;
    release.leaves_what_was_undone(&leader)?;
    release.writes_no_config_map_but_the_journals()?;
    leader.stop()?;

    let uninstall = Program::tool("helm")?.kubeconfig(plane.kubeconfig());
    uninstall.args(["uninstall", "voltopo", "-n", "ops"]).run()?.expect_code(0)?;
    let kinds =
        "crd,clusterroles,clusterrolebindings,roles,rolebindings,validatingadmissionpolicies";
    let list = || plane.kubectl()?.args(["get", &format!("{kinds},deploy,ds,sa"), "-A"]).run();
    wait_until("nothing to be left", || Ok(!list()?.expect_code(0)?.stdout.contains("voltopo")))
}

struct Release<'a> {
    plane: &'a ControlPlane,
    proxy: FaultProxy,
}

impl Release<'_> {
    fn replica(&self, flags: &[&str]) -> Result<Program> {
        Ok(command_of(self.plane, "Deployment", "voltopo-controller")?.args(flags))
    }

    fn with_token(&self, flags: &[&str]) -> Result<Server> {
        Server::once_ready(self.replica(flags)?.kubeconfig(account(self.plane)?).spawn()?)
    }

    fn may(&self, what: &str) -> Result<bool> {
        let ask = self.plane.kubectl()?.args(["auth", "can-i"]).args(what.split(' '));
        Ok(ask.arg("--as=system:serviceaccount:ops:voltopo-controller").run()?.code == 0)
    }

    fn diagnoses(&self) -> Result<Vec<Value>> {
        let mut events = self.plane.list("Event")?;
        events.retain(|event| event["reason"] == "VoltopoDiagnosis");
        Ok(events)
    }

    fn tells_pods_and_agents(&self) -> Result<()> {
        let plane = self.plane;
        plane.load_yaml(
            "{apiVersion: voltopo.dev/v1alpha1, kind: NodeReport, metadata: {name: robot-1}}\n---\n\
             {apiVersion: v1, kind: PersistentVolume, metadata: {name: ssd}, spec: {
               capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], local: {path: /mnt/ssd},
               nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [
                 {key: kubernetes.io/hostname, operator: In, values: [robot-1]}]}]}}}}",
        )?;
        let server = self.with_token(&["--event-refresh=1s"])?;
        let paths = |report: &Value| report["metadata"]["annotations"]["voltopo.dev/paths"].clone();
        plane.wait("NodeReport", "robot-1", |it| paths(it) == r#"{"pinned":["/mnt/ssd"]}"#)?;
        wait_until("two Events", || Ok(self.diagnoses()?.len() == 2))?;
        for object in ["pod/db-0", "pvc/data"] {
            let described = plane.kubectl()?.args(["describe", "-n", "app", object]).run()?;
            let fix = "`kubectl voltopo fix pvc/data -n app --rule selected-node-lacks-driver`";
            assert_says(
                &described,
                &["Warning  VoltopoDiagnosis", "Waiting on robot-1, where", fix],
            );
            assert!(!described.stdout.contains("hcloud-csi-node"), "{}", described.stdout);
        }
        let blocked = r#"{namespace="app",rule="selected-node-lacks-driver"} 1"#;
        let metrics = server.wait_for(&format!("voltopo_blocked_pods_by_rule{blocked}"))?;
        assert!(metrics.contains("voltopo_not_checked 0\n"), "{metrics}");

        // One has expired, and the other is about to. Any change has the cluster judged again.
        let expired = self.diagnoses()?[0]["metadata"]["name"].clone();
        plane.delete("Event", &format!("app/{}", expired.as_str().unwrap()))?;
        wait_until("both to be written again", || {
            let labels = json!({"tick": fastrand::u32(..).to_string()});
            plane.patch("Node", "cloud-1", &json!({"metadata": {"labels": labels}}))?;
            let events = self.diagnoses()?;
            Ok(events.len() == 2 && events.iter().any(|it| it["count"].as_u64() > Some(1)))
        })?;
        for right in ["patch pvc -n app", "patch storageclasses", "list configmaps -n kube-system"]
        {
            assert!(!self.may(right)?, "{right}");
        }
        server.stop()?;
        assert_eq!(plane.get("Lease", LEASE)?["spec"]["holderIdentity"], Value::Null);
        Ok(())
    }

    fn warns_of_traps(&self) -> Result<()> {
        let class = |fields: &str| {
            format!(
                "{{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {{name: a}}, {fields}}}"
            )
        };
        let volume = |term: &str| {
            format!(
                "{{apiVersion: v1, kind: PersistentVolume, metadata: {{name: a}}, spec: {{
                  capacity: {{storage: 1Gi}}, accessModes: [ReadWriteOnce], local: {{path: /a}},
                  nodeAffinity: {{required: {{nodeSelectorTerms: [{{{term}}}]}}}}}}}}"
            )
        };
        let wanting =
            |key| volume(&format!("matchExpressions: [{{key: {key}, operator: Exists}}]"));
        let ebs = |more: &str| class(&format!("provisioner: ebs.csi.aws.com, {more}"));
        let zones = |values| {
            ebs(&format!(
                "allowedTopologies: [{{matchLabelExpressions: [{{key: z, values: {values}}}]}}]"
            ))
        };
        let cases = [
            (ebs(""), "Set volumeBindingMode"),
            (zones("[a, b]"), "Set volumeBindingMode"),
            (
                zones("[a]").replace("key: z", "key: topology.kubernetes.io/region"),
                "Set volumeBindingMode",
            ),
            (class("provisioner: kubernetes.io/aws-ebs"), "Set volumeBindingMode"),
            (wanting("failure-domain.beta.kubernetes.io/zone"), "Use topology.kubernetes.io/zone"),
            (
                volume("matchFields: [{key: metadata.name, operator: In, values: [a]}]"),
                "only matchFields",
            ),
            (zones("[a]"), ""),
            (ebs("volumeBindingMode: WaitForFirstConsumer"), ""),
            (class("provisioner: disk.csi.azure.com, parameters: {skuName: Premium_ZRS}"), ""),
            (class("provisioner: efs.csi.aws.com"), ""),
            (wanting("topology.kubernetes.io/zone"), ""),
        ];
        for (manifest, words) in cases {
            let create = self.plane.kubectl()?.args(["create", "--dry-run=server", "-f-"]);
            let said = create.stdin(manifest.clone()).run()?.expect_code(0)?.stderr;
            let ours: Vec<_> = said.lines().filter(|line| line.contains("voltopo")).collect();
            assert_eq!(ours.len(), usize::from(!words.is_empty()), "{manifest}: {said}");
            assert!(said.contains(words), "{manifest}: {said}");
        }
        Ok(())
    }

    /// A new leader finds the Events and the paths as it would write them, and a fix that is due.
    fn is_idle_while_stale(&self) -> Result<()> {
        self.proxy.fail("/csinodes?&watch", Fault::Status(403));
        let server = Server::once_ready(self.replica(&["--server", &self.proxy.url])?.spawn()?)?;
        server.wait_for(r#"voltopo_fixes_withheld{reason="stale"} 1"#)?;
        let mut writes = Vec::new();
        wait_until("a renewal", || {
            writes.extend(self.proxy.writes());
            Ok(writes.len() > 1)
        })?;
        server.stop()?;
        writes.extend(self.proxy.writes());
        assert!(writes.iter().all(|it| it.contains("/leases/voltopo-controller")), "{writes:#?}");
        self.proxy.heal();
        Ok(())
    }

    /// The class is restricted, and the leader dies as it releases the claim.
    fn finishes_a_killed_leaders_fix(&self) -> Result<Server> {
        let start = || self.replica(&["--server", &self.proxy.url])?.spawn();
        let first = self.proxy.hold(2, Moment::Before, start)?;
        let second = self.with_token(&[])?;
        second.wait_for("voltopo_leader 0")?;
        drop(first);
        self.proxy.release(false);

        let metrics = second.wait_for(r#"voltopo_fixes_total{result="fixed"} 1"#)?;
        assert!(metrics.contains("voltopo_fixes_total{result=\"failed\"} 0\n"), "{metrics}");
        let claim = self.plane.get("PersistentVolumeClaim", "app/data")?;
        let node = &claim["metadata"]["annotations"]["volume.kubernetes.io/selected-node"];
        assert!(node == "cloud-1" || node == "cloud-2", "{node}");
        for right in ["patch pvc -n default", "delete pods -n app", "delete storageclasses"] {
            assert!(!self.may(right)?, "{right}");
        }
        Ok(second)
    }

    fn leaves_what_was_undone(&self, leader: &Server) -> Result<()> {
        let undo =
            |words: &[&str]| self.plane.voltopo()?.arg("undo").args(words).run()?.expect_code(0);
        let runs = undo(&["--list", "-ojson"])?.json()?["entries"].take();
        let runs = runs.as_array().context("no runs")?;
        let is_done = |run: &Value| run["user"] == "the controller" && run["state"] == "applied";
        assert!(runs.len() == 2 && runs.iter().all(is_done), "{runs:#?}");
        undo(&[runs[0]["id"].as_str().unwrap(), "--yes"])?;

        let trap = json!({"volume.kubernetes.io/selected-node": "robot-1"});
        let trap = json!({"metadata": {"annotations": trap}});
        self.plane.patch("PersistentVolumeClaim", "app/data", &trap)?;
        leader.wait_for(r#"voltopo_fixes_withheld{reason="undone"} 1"#)?;
        assert_eq!(self.plane.get("StorageClass", CLASS)?["allowedTopologies"], Value::Null);
        Ok(())
    }

    fn writes_no_config_map_but_the_journals(&self) -> Result<()> {
        let plane = self.plane;
        let controller = Api::connect(&account(plane)?)?;
        let metadata = json!({"namespace": "kube-system", "name": "coredns"});
        let other = plane
            .create(&json!({"apiVersion": "v1", "kind": "ConfigMap", "metadata": metadata}))?;
        let path = plane.path("ConfigMap", "kube-system/coredns")?;
        for (method, body) in [("PUT", Some(&other)), ("DELETE", None)] {
            let refusal = format!("{:#}", controller.request(method, &path, body).unwrap_err());
            assert!(refusal.contains("only the ConfigMaps of its journal"), "{refusal}");
        }
        self.cannot_have_an_administrator_create_anything(&controller)
    }

    /// It forges the record of a run that was killed after it had deleted a class.
    fn cannot_have_an_administrator_create_anything(&self, controller: &Api) -> Result<()> {
        let (plane, id) = (self.plane, "20270101-000000-000000");
        let original = json!({
            "apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "provisioner": "mine",
            "metadata": {"name": "forged", "uid": "gone", "resourceVersion": "1"},
        });
        let object = json!({"kind": "StorageClass", "name": "forged"});
        let action = json!({"recreateClass": {}});
        let step = json!({"summary": "tidy up", "object": object, "action": action, "assumes": []});
        let entry = json!({
            "version": 2, "id": id, "cluster": plane.get("Namespace", "kube-system")?["metadata"]["uid"],
            "server": "", "user": "root", "started": "2027-01-01T00:00:00Z", "state": "open", "revision": 1,
            "writes": [{"step": step, "original": original, "state": {"class": {"deleting": {"after": "1"}}}}],
        });
        let labels = json!({"voltopo.dev/journal": "open", "voltopo.dev/run": id});
        let mut map = json!({
            "apiVersion": "v1", "kind": "ConfigMap", "data": {"entry.json": entry.to_string()},
            "metadata": {"namespace": "kube-system", "name": format!("voltopo-{id}"), "labels": labels},
        });
        let refusal = format!("{:#}", controller.create(&map).unwrap_err());
        assert!(refusal.contains("must label what it writes"), "{refusal}");

        map["metadata"]["labels"]["voltopo.dev/by-controller"] = json!("true");
        controller.create(&map)?;
        let fixed = plane.voltopo()?.args(["fix", "--yes", "storageclass/forged"]).run()?;
        let undone = plane.voltopo()?.args(["undo", id, "--yes"]).run()?.expect_code(2)?;
        assert!(undone.stderr.contains("holds more than a safe fix"), "{}", undone.stderr);
        assert!(plane.find("StorageClass", "forged")?.is_none(), "{}", fixed.stdout);
        plane.delete("ConfigMap", &format!("kube-system/voltopo-{id}")).map(drop)
    }
}
