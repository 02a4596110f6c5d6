//! What keeps `fix` and `undo` from writing.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use anyhow::{Context, Result};
use serde_json::{Value, json};
use voltopo_tests::{Program, read_json, wait_until};

use super::{CLASS, HCLOUD, HETZNER, Lab, POLICY, VOLUME, assert_says, attachment, content};
use crate::fault_proxy::{Moment::Before, is_step};

fn only_in(location: &str) -> Value {
    let term = json!({"key": "topology.kubernetes.io/region", "values": [location]});
    json!({"allowedTopologies": [{"matchLabelExpressions": [term]}]})
}

#[test]
#[ignore = "needs a control plane"]
fn nothing_is_written_without_consent_rights_and_a_journal() -> Result<()> {
    let lab = Lab::start()?;
    lab.case(HETZNER)?;
    assert_says(&lab.run("fix", 2)?, &["fix[", "nothing was changed", "--yes"]);
    assert_eq!(lab.run("fix -o json", 2)?.json()?["fixes"][1]["unblocks"][0]["name"], "db-0");

    assert_eq!(lab.proxy.writes(), Vec::<String>::new());

    let rule = |resources: &[&str], verbs: &[&str]| json!({"apiGroups": ["*"], "resources": resources, "verbs": verbs});
    let as_user = |name: &str, rules: Value| {
        let program = lab.voltopo()?.kubeconfig(lab.kubeconfig_with_rules(name, &rules)?);
        program.args(["fix", "--yes", "--grace=0s"]).run()?.expect_code(2)
    };
    let reads = rule(&["*"], &["get", "list", "watch"]);
    let half =
        as_user("half", json!([reads, rule(&["storageclasses", "events"], &["patch", "create"])]))?;
    assert_says(
        &half,
        &["Context test", "needs permission to patch persistentvolumeclaims -n app"],
    );
    let seen = [
        "namespaces",
        "nodes",
        "csinodes",
        "csidrivers",
        "storageclasses",
        "persistentvolumeclaims",
    ];
    assert_says(
        &as_user("blind", json!([rule(&seen, &["list", "get", "patch"])]))?,
        &["no fix can be proved safe", "pods"],
    );
    assert_eq!(lab.get(CLASS, HCLOUD)?["allowedTopologies"], Value::Null);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn leaves_managed_objects_alone() -> Result<()> {
    let lab = &Lab::start()?;
    // Only managedFields give this manager away.
    lab.case(HETZNER)?;
    let path = format!("{}?fieldManager=argocd-controller", lab.path(CLASS, HCLOUD)?);
    lab.request("PATCH", &path, Some(&json!({"allowVolumeExpansion": true})))?;
    let outcome = lab.run("fix pvc/data -n app --yes", 1)?;
    assert_says(&outcome, &["Argo CD manages storageclass/hcloud-volumes", "+ allowedTopologies:"]);
    assert_eq!(lab.proxy.writes(), Vec::<String>::new());
    assert_says(&lab.run("fix --yes --force-managed", 0)?, &["make this change in its source too"]);

    // A tool that made a claim does not own its selected node.
    lab.case_with("selected-node-deleted", |it| {
        it["metadata"]["labels"]["argocd.argoproj.io/instance"] = json!("db")
    })?;
    assert_says(&lab.run("fix --yes", 0)?, &["fixed[selected-node-gone]"]);
    assert_says(&lab.run("undo --yes", 2)?, &["can be undone"]);
    Ok(())
}

/// So many objects are listed, where a few are read one by one.
#[test]
#[ignore = "needs a control plane"]
fn tells_the_managed_among_many() -> Result<()> {
    let lab = &Lab::start()?;
    lab.case("beta-key-in-affinity")?;
    let spec = &lab.get(VOLUME, "pv-data")?["spec"];
    for index in 0..40 {
        let name = format!("old-{index}");
        let mut volume =
            json!({"apiVersion": "v1", "kind": VOLUME, "metadata": {"name": name}, "spec": spec});
        volume["spec"]["claimRef"].take();
        volume["spec"]["csi"]["volumeHandle"] = json!(name);
        let manager = if index == 7 { "argocd-controller" } else { "kubectl-create" };
        let path = format!("/api/v1/persistentvolumes?fieldManager={manager}");
        lab.request("POST", &path, Some(&volume))?;
    }
    let plan = lab.run("fix --rule deprecated-topology-key -o json", 2)?.json()?;
    assert_eq!(plan["fixes"].as_array().unwrap().len(), 40);
    let withheld = plan["withheld"].as_array().unwrap().iter();
    let withheld = Vec::from_iter(withheld.map(|it| (&it["object"]["name"], &it["reason"])));
    assert_eq!(withheld, [(&json!("old-7"), &json!("managed"))]);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn never_overwrites() -> Result<()> {
    let lab = &Lab::start()?;
    let meddle = |patch: &Value| {
        lab.case(HETZNER)?;
        let process = lab.proxy.hold(1, Before, || lab.program("fix --yes")?.spawn())?;
        lab.patch(CLASS, HCLOUD, patch)?;
        lab.proxy.release(true);
        process.finish()
    };
    assert_says(
        &meddle(&only_in("fsn1"))?.expect_code(1)?,
        &["no longer the one that was shown", "Nothing was changed"],
    );
    assert_eq!(lab.get(CLASS, HCLOUD)?["allowedTopologies"], only_in("fsn1")["allowedTopologies"]);
    assert_eq!((lab.selected_node()?, lab.journal()?), (json!("robot-1"), Vec::new()));

    meddle(&json!({"metadata": {"labels": {"theirs": "kept"}}}))?.expect_code(0)?;
    let entry = lab.entry_file()?;
    let folder = entry.parent().unwrap().to_owned();
    assert_eq!(
        [&folder, &entry].map(|it| fs::metadata(it).unwrap().permissions().mode() & 0o777),
        [0o700, 0o600]
    );
    assert_eq!(read_json(&entry)?["writes"][0]["original"]["metadata"]["labels"]["theirs"], "kept");

    let ours = json!({"allowedTopologies": lab.get(CLASS, HCLOUD)?["allowedTopologies"]});
    lab.patch(CLASS, HCLOUD, &only_in("nbg1"))?;
    lab.proxy.writes();
    assert_says(&lab.run("undo --yes", 2)?, &["has since been changed"]);
    lab.patch(CLASS, HCLOUD, &ours)?;
    assert_says(&lab.run("undo", 2)?, &["- allowedTopologies:", "nothing was changed"]);
    let asked = lab.run("undo -o json", 2)?.json()?;
    assert_eq!(asked["undone"], false);
    assert_eq!(asked["steps"][0]["object"]["name"], HCLOUD);
    lab.run("undo --dry-run", 0)?;
    assert_eq!(lab.proxy.writes(), Vec::<String>::new());
    assert_says(&lab.run("undo --yes", 0)?, &["stays   clear the selected node", "is undone"]);
    let class = lab.get(CLASS, HCLOUD)?;
    assert_eq!(
        (&class["allowedTopologies"], &class["metadata"]["labels"]["theirs"]),
        (&Value::Null, &json!("kept"))
    );
    assert_eq!(lab.journal()?, ["undone", "applied"]);
    assert_says(&lab.run("undo --yes", 2)?, &["no fix to undo"]);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn undo_looks_again_after_asking() -> Result<()> {
    let lab = &Lab::start()?;
    lab.misnamed()?;
    lab.run("fix --yes --disruptive", 0)?;
    lab.proxy.writes();
    let mut terminal = lab.program("undo")?.in_terminal(200, 50)?;
    terminal.see("[y/N]")?;
    lab.create(&attachment())?;
    terminal.press("y\r")?;
    terminal.see("pv/pv-data is attached to vm-1")?;
    assert_eq!(terminal.finish()?, 2);
    // It looks with the volume locked.
    let writes = lab.proxy.writes();
    assert!(writes.iter().all(|write| write.contains("/leases/")), "{writes:#?}");
    Ok(())
}

/// A policy that admits only the new volumes for which `expression` holds. It refuses as a webhook does.
fn admit_volumes(lab: &Lab, expression: &str) -> Result<()> {
    let (version, name) = ("admissionregistration.k8s.io/v1", json!({"name": "volumes"}));
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["persistentvolumes"]});
    let validation = json!({"expression": format!("object.metadata.name != 'probe' && ({expression})"), "message": "not by our rules"});
    lab.create(&json!({
        "apiVersion": version, "kind": "ValidatingAdmissionPolicy", "metadata": name,
        "spec": {"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]},
    }))?;
    lab.create(&json!({
        "apiVersion": version, "kind": "ValidatingAdmissionPolicyBinding", "metadata": name,
        "spec": {"policyName": "volumes", "validationActions": ["Deny"]},
    }))?;
    let probe = json!({"apiVersion": "v1", "kind": VOLUME, "metadata": {"name": "probe"}, "spec": {
        "accessModes": ["ReadWriteOnce"], "capacity": {"storage": "1Gi"}, "hostPath": {"path": "/probe"},
    }});
    let path = format!("{}?dryRun=All", lab.path(VOLUME, "")?);
    wait_until("the policy to apply", || Ok(lab.request("POST", &path, Some(&probe)).is_err()))
}

#[test]
#[ignore = "needs a control plane"]
fn survives_refusals() -> Result<()> {
    let lab = &Lab::start()?;
    // The refusal begins only once the old object is gone, so the original is put back.
    let old = lab.misnamed()?;
    let process = lab
        .proxy
        .hold(4, Before, || lab.program("fix --yes --disruptive --request-timeout=0")?.spawn())?;
    admit_volumes(
        lab,
        "object.spec.nodeAffinity.required.nodeSelectorTerms[0].matchExpressions[0].values == ['vm-1']",
    )?;
    lab.proxy.release(true);
    assert_says(
        &process.finish()?.expect_code(1)?,
        &["not by our rules", "putting back what was there"],
    );
    let restored = lab.get(VOLUME, "pv-data")?;
    assert_eq!(
        (&restored["spec"][POLICY], &restored["status"]["phase"]),
        (&json!("Delete"), &json!("Bound"))
    );
    assert_eq!(content(restored), content(old));

    // From then on the rehearsal finds it before anything is deleted.
    lab.proxy.writes();
    assert_says(&lab.run("fix --dry-run --disruptive", 1)?, &["failed[", "not by our rules"]);
    assert_says(
        &lab.run("fix --yes --disruptive", 1)?,
        &["not by our rules", "Nothing was changed"],
    );
    assert_eq!(lab.proxy.writes().into_iter().find(|it| is_step(it)), None);
    Ok(())
}

#[test]
#[ignore = "needs a control plane"]
fn gives_up_on_what_is_reverted() -> Result<()> {
    let lab = &Lab::start()?;
    const DEFAULT: &str = "storageclass.kubernetes.io/is-default-class";
    let is_default = |class: &Value| class["metadata"]["annotations"][DEFAULT] == "true";
    lab.case("two-default-classes")?;
    let nohup = Program::at("nohup")?.arg(Program::plugin()?.path());
    let flags = ["fix", "--watch", "--yes", "--interval=0s", "--grace=0s", "--server"];
    let mut watch = nohup.args(flags).arg(&lab.proxy.url).spawn()?;
    for round in 1..=3 {
        wait_until("a fix", || Ok(watch.stdout()?.matches("fixed[").count() == round))?;
        watch.signal("HUP")?;
        let loser =
            lab.list(CLASS)?.into_iter().find(|class| !is_default(class)).context("no loser")?;
        let mark = json!({"metadata": {"annotations": {DEFAULT: "true"}}});
        lab.patch(CLASS, loser["metadata"]["name"].as_str().unwrap(), &mark)?;
    }
    watch.wait_for_output("giving up on storageclass/")?;
    assert!(lab.list(CLASS)?.iter().all(is_default));
    watch.signal("INT")?;
    watch.finish()?.expect_code(0).map(drop)
}

#[test]
#[ignore = "needs a control plane"]
fn gives_up_on_what_is_undone() -> Result<()> {
    let lab = &Lab::start()?;
    lab.case("two-default-classes")?;
    let mut watch = lab.program("fix --watch --yes --interval=0s")?.spawn()?;
    watch.wait_for_output("fixed[")?;
    lab.run("undo --yes", 0)?;
    watch.wait_for_output("was undone")?;
    watch.signal("INT")?;
    assert_eq!(watch.finish()?.expect_code(0)?.stdout.matches("fixed[").count(), 1);
    Ok(())
}
