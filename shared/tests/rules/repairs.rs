//! Fixes on the model: they settle, and the proof stops those that would do harm.

use std::collections::BTreeSet;

use itertools::Itertools;
use jiff::SignedDuration;
use serde_json::{Value, json};
use voltopo::diagnose::analysis::Severity;
use voltopo::diagnose::analysis::{Finding, Options, Scope};
use voltopo::diagnose::rules;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Objects, Ref};
use voltopo::plan;
use voltopo::plan::fixes::{
    self, Action, Agenda, Change, FixSettings, Plan, Reason, Selection, Step,
};
use voltopo::{Gap, Snapshot};

use super::{NOW, Scenario, change, read, recorded};

const DEMO: &str = include_str!("../../../kubectl-voltopo/src/source/demo.yaml");

fn snapshot(objects: Objects) -> Snapshot {
    Snapshot { objects, taken: NOW.parse().unwrap(), ..Snapshot::default() }
}

fn case(name: &str, changes: Value) -> Snapshot {
    let mut objects = recorded(name);
    changes.as_object().unwrap().iter().for_each(|(path, patch)| change(&mut objects, path, patch));
    snapshot(objects)
}

fn findings(snapshot: &Snapshot) -> Vec<Finding> {
    super::as_planned(&plan::check(&mut Model::new(&Cluster::new(snapshot)), &Options::default()))
}

fn settings() -> FixSettings {
    FixSettings { disruptive: true, ..FixSettings::default() }
}

fn agenda(snapshot: &Snapshot) -> Agenda {
    Agenda::plan(snapshot, &Selection::default(), &settings())
}

/// Why the fixes that are not manual are withheld.
fn refusals(agenda: &Agenda) -> String {
    let reasons = agenda.withheld.iter().map(|withheld| &withheld.reason);
    reasons.filter(|reason| **reason != Reason::Manual).join("\n")
}

fn copy(snapshot: &Snapshot, kind: Kind, namespace: &str, name: &str, patch: Value) -> Value {
    let mut object = json!(snapshot.objects.get(&Ref::new(kind, &namespace.into(), &name.into())));
    json_patch::merge(&mut object, &patch);
    object
}

/// Applies every fix as a user would, and returns what was withheld.
fn assert_settles(about: &str, mut snapshot: Snapshot) -> String {
    let causes = |snapshot: &Snapshot| -> BTreeSet<_> {
        // Advice is no harm, and a deletion is still under way once its disk is retained.
        let harms = findings(snapshot).into_iter().filter(|it| it.severity > Severity::Info);
        let harms = harms.filter(|it| it.rule != "deletion-stalled");
        harms.map(|finding| (finding.rule, finding.object)).collect()
    };
    let every_rule = rules::ALL.iter().map(|rule| rule.name.into()).collect();
    let selection = Selection { rules: every_rule, ..Selection::default() };
    let settings = FixSettings { force_managed: true, ..settings() };
    let (agenda, mut known) = (Agenda::plan(&snapshot, &selection, &settings), causes(&snapshot));
    for agreed in &agenda.proposals {
        let Some(fresh) = fixes::prove_again(&snapshot, agreed, &settings) else { continue };
        let fresh = fresh.unwrap_or_else(|withheld| panic!("{about}: {}", withheld.reason));
        let is_agreed = |change| agreed.changes.iter().any(|it| it.is_like(change));
        assert!(fresh.changes.iter().all(is_agreed), "{about}: {:#?}", fresh.changes);

        snapshot = fixes::simulate(&snapshot, &fresh).unwrap();
        let seen = fixes::observe(&snapshot, &settings.options, &[fresh.expectation]);
        assert!(seen[0].awaited.is_empty(), "{about}: {seen:?}");
        let left = causes(&snapshot);
        assert!(left.is_subset(&known), "{about}: {:?} is new", left.difference(&known));
        known = left;
    }
    assert_eq!(Agenda::plan(&snapshot, &selection, &settings).proposals, [], "{about}");
    refusals(&agenda)
}

#[test]
fn every_fix_of_every_recorded_case_and_the_example_is_proved_and_settles() {
    let answers: serde_json::Map<_, _> = read("../tests/fixtures/cases/expected.json");
    for name in answers.keys() {
        assert_eq!(assert_settles(name, snapshot(recorded(name))), "", "{name}");
    }
    let documents: Vec<Value> = serde_saphyr::from_multiple(DEMO).unwrap();
    let items = documents
        .iter()
        .flat_map(|it| it["items"].as_array().map_or(vec![it], |all| all.iter().collect()));
    let decode = |it: &Value| Kind::recognize("", it["kind"].as_str()?)?.decode(it).ok();
    let example = snapshot(items.filter_map(decode).collect());
    assert!(!agenda(&example).proposals.is_empty());
    assert_eq!(assert_settles("the example", example), "");
}

#[test]
fn every_fix_of_every_scenario_is_proved_and_settles() {
    for rule in rules::ALL {
        for scenario in read::<Vec<Scenario>>(&format!("tests/rules/{}.yaml", rule.name)) {
            let objects = case(&scenario.from, json!(scenario.change)).objects;
            let refused = assert_settles(
                &scenario.about,
                Snapshot { version: scenario.version, ..snapshot(objects) },
            );
            assert_eq!(refused, "", "{}", scenario.about);
        }
    }
}

#[test]
fn the_class_is_restricted_before_the_claim_is_released_and_only_once() {
    let snapshot = case("hetzner-robot-node", json!({}));
    let written = |selection| {
        let proposals = Agenda::plan(&snapshot, &selection, &settings()).proposals;
        let changes = proposals.into_iter().flat_map(|proposal| proposal.changes);
        changes.map(|change| change.step.object.short()).collect_vec()
    };
    let pod = Ref::new(Kind::Pod, &"app".into(), &"db-0".into());
    for objects in [vec![], vec![pod]] {
        let selection = Selection { objects, ..Selection::default() };
        assert_eq!(written(selection), ["storageclass/hcloud-volumes", "pvc/data"]);
    }
}

#[test]
fn no_grace_scope_or_ignore_hides_harm() {
    let every_rule = || rules::ALL.iter().map(|rule| rule.name);
    let quiet =
        json!({"metadata": {"annotations": {"voltopo.dev/ignore": every_rule().join(",")}}});
    let options = Options {
        grace: SignedDuration::from_hours(1000),
        scope: Scope { namespace: Some("elsewhere".into()), selector: None },
        ignore: every_rule().map(Into::into).collect(),
    };
    let zone = json!({"topology.ebs.csi.aws.com/zone": "nowhere"});
    let typo = json!([{"matchLabelExpressions": [{"key": "zone", "values": ["nowhere"]}]}]);
    for (kind, name, patch, harm) in [
        (
            Kind::Node,
            "node-a",
            json!({"metadata": {"labels": zone}}),
            "pod/etcd-0 -n app could no longer use its node",
        ),
        (
            Kind::StorageClass,
            "fast",
            json!({"allowedTopologies": typo}),
            "it would lead to class-matches-no-node",
        ),
    ] {
        let mut finding = findings(&case("immediate-binding-anti-affinity", json!({})));
        let mut finding =
            finding.remove(finding.iter().position(|it| it.fix.plan.is_some()).unwrap());
        let object = Ref::cluster_scoped(kind, &name.into());
        let step =
            Step { summary: String::new(), object, action: Action::Patch(patch), assumes: vec![] };
        finding.fix.plan.get_or_insert_with(Plan::default).steps.push(step);

        let silenced = json!({"Namespace/app": quiet, "StorageClass/fast": quiet});
        let snapshot = case("immediate-binding-anti-affinity", silenced);
        let settings = FixSettings { options: options.clone(), ..settings() };
        let reason = fixes::prove(&snapshot, &finding, &settings).unwrap_err().reason.to_string();
        assert!(reason.contains(harm), "{reason}");
    }
}

#[test]
fn a_pod_with_two_broken_volumes_is_freed_by_the_second_fix() {
    let one = case("beta-key-in-affinity", json!({}));
    let mount = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
    let volume = json!({"metadata": {"name": "pv-logs"}, "spec": {"claimRef": {"name": "logs"}}});
    let claim = json!({"metadata": {"name": "logs"}, "spec": {"volumeName": "pv-logs"}});
    let two = case(
        "beta-key-in-affinity",
        json!({
            "PersistentVolume/pv-logs": copy(&one, Kind::PersistentVolume, "", "pv-data", volume),
            "PersistentVolumeClaim/app/logs": copy(&one, Kind::PersistentVolumeClaim, "app", "data", claim),
            "Pod/app/db-0": {"spec": {"volumes": [mount("data"), mount("logs")]}},
        }),
    );
    let proposals = agenda(&two).proposals;
    assert_eq!(proposals.iter().map(|it| it.expectation.pods.len()).collect_vec(), [0, 1]);
    assert_eq!(proposals[0].caveats, ["Something else still holds up pod/db-0 -n app."]);
}

#[test]
fn a_pod_that_fits_no_node_does_not_keep_the_fix_from_the_others() {
    let one = case("beta-key-in-affinity", json!({}));
    let huge = json!([{"resources": {"requests": {"cpu": "999"}}}]);
    let patch = json!({"metadata": {"name": "a-huge"}, "spec": {"containers": huge}});
    let both = case(
        "beta-key-in-affinity",
        json!({"Pod/app/a-huge": copy(&one, Kind::Pod, "app", "db-0", patch)}),
    );
    let freed = agenda(&both).proposals.remove(0).expectation.pods;
    assert_eq!(freed.iter().map(Ref::short).collect_vec(), ["pod/db-0"]);
}

#[test]
fn hazards_and_managers_withhold_a_fix() {
    let (class, volume) = ("immediate-binding-anti-affinity", "hostname-label-differs");
    let default = |created| json!({"provisioner": "ebs.csi.aws.com", "metadata": {"creationTimestamp": created, "labels": {"addonmanager.kubernetes.io/mode": "Reconcile"}, "annotations": {"storageclass.kubernetes.io/is-default-class": "true"}}});
    let attachment =
        json!({"spec": {"nodeName": "vm-1", "source": {"persistentVolumeName": "pv-data"}}});
    let mut newer = default("2026-12-26T00:00:00Z");
    newer["volumeBindingMode"] = json!("WaitForFirstConsumer");
    let pair = json!({
        "PersistentVolume/spare": {"spec": {"storageClassName": "fast"}},
        "PersistentVolumeClaim/app/new": {"spec": {"storageClassName": "fast"}},
    });
    for (name, changes, reason) in [
        (
            class,
            json!({"StorageClass/fast": {"metadata": {"finalizers": ["x/y"]}}}),
            "has the finalizer x/y",
        ),
        (
            class,
            json!({"StorageClass/fast": default("2026-01-01T00:00:00Z"), "StorageClass/newer": newer}),
            "would take over from newer",
        ),
        (class, pair, "pvc/new -n app could bind pv/spare"),
        (
            class,
            json!({"StorageClass/fast": {"metadata": {"labels": {"kustomize.toolkit.fluxcd.io/name": "x"}}}}),
            "Flux manages",
        ),
        (
            volume,
            json!({"PersistentVolume/pv-data": {"metadata": {"finalizers": ["x/y"]}}}),
            "has the finalizer x/y",
        ),
        (
            volume,
            json!({"PersistentVolume/pv-data": {"spec": {"claimRef": {"uid": "other"}}}}),
            "has a claim that is gone",
        ),
        (volume, json!({"VolumeAttachment/held": attachment}), "is attached to vm-1"),
    ] {
        let agenda = agenda(&case(name, changes));
        assert!(
            agenda.proposals.is_empty() && refusals(&agenda).contains(reason),
            "{reason}: {}",
            refusals(&agenda)
        );
    }
}

#[test]
fn helm_gets_a_reminder() {
    let helm = json!({"metadata": {"annotations": {"meta.helm.sh/release-name": "csi"}}});
    let snapshot = case("hetzner-robot-node", json!({"StorageClass/hcloud-volumes": helm}));
    assert!(agenda(&snapshot).proposals[0].caveats.iter().any(|it| it.starts_with("Helm manages")));
}

#[test]
fn a_gap_that_could_hide_harm_withholds_every_fix() {
    let with_gap = |kind| {
        let gaps = vec![Gap::of_kind(kind, "forbidden")];
        agenda(&Snapshot { gaps, ..case("selected-node-deleted", json!({})) })
    };
    assert!(
        refusals(&with_gap(Kind::VolumeAttachment)).contains("volumeattachments could not be read")
    );
    assert_eq!(with_gap(Kind::Event).proposals.len(), 1);
}

#[test]
fn a_class_keeps_the_zone_to_which_an_earlier_fix_brings_the_driver() {
    // The tainted node is the only one in its zone, and has no driver yet.
    let snapshot = case(
        "plugin-does-not-tolerate-taint",
        json!({
            "Node/user-1": {"metadata": {"labels": {"topology.kubernetes.io/zone": "guessed"}}},
            "Node/bare": {"status": {"conditions": [{"type": "Ready", "status": "True"}]}},
            "CSINode/bare": {},
            "StorageClass/z": {"provisioner": "ebs.csi.aws.com", "volumeBindingMode": "WaitForFirstConsumer"},
        }),
    );
    let changes = agenda(&snapshot).proposals.into_iter().flat_map(|it| it.changes).collect_vec();
    assert!(
        changes.iter().any(|change| json!(change.step.assumes).to_string().contains("guessed"))
    );
    let lists_it = |change: &&Change| json!(change.step.action).to_string().contains("guessed");
    let objects = changes.iter().filter(lists_it).map(|change| change.step.object.to_string());
    assert_eq!(
        objects.collect_vec(),
        ["storageclass/gp3", "storageclass/z"],
        "no node is given the assumed label"
    );
}

#[test]
fn the_one_broken_volume_among_very_many_is_found_and_fixed() {
    let one = case("beta-key-in-affinity", json!({}));
    let mut changes = serde_json::Map::new();
    let names = (0..100).map(|index| format!("fine-{index}")).collect_vec();
    for name in &names {
        let volume = json!({
            "metadata": {"name": name},
            "spec": {"claimRef": {"name": name}, "nodeAffinity": null, "csi": null, "awsElasticBlockStore": null},
        });
        let claim = json!({"metadata": {"name": name}, "spec": {"volumeName": name}});
        let volume = copy(&one, Kind::PersistentVolume, "", "pv-data", volume);
        changes.insert(format!("PersistentVolume/{name}"), volume);
        let claim = copy(&one, Kind::PersistentVolumeClaim, "app", "data", claim);
        changes.insert(format!("PersistentVolumeClaim/app/{name}"), claim);
    }
    let mount = |name| json!({"name": name, "persistentVolumeClaim": {"claimName": name}});
    let volumes = names.iter().map(String::as_str).chain(["data"]).map(mount).collect_vec();
    changes.insert("Pod/app/db-0".into(), json!({"spec": {"volumes": volumes}}));
    let snapshot = case("beta-key-in-affinity", changes.into());

    let [proposal] = &agenda(&snapshot).proposals[..] else { panic!("{:#?}", findings(&snapshot)) };
    assert_eq!(proposal.finding.object.name, "pv-data");
    assert_eq!(proposal.expectation.pods.len(), 1);
}

#[test]
fn each_of_very_many_claims_of_one_pod_is_examined() {
    let one = case("hetzner-robot-node", json!({}));
    let errors = |last: Value| {
        let names = (10..50).map(|index| format!("part-{index}")).collect_vec();
        let mut changes = serde_json::Map::new();
        for name in &names {
            let annotations = json!({"volume.kubernetes.io/selected-node": null});
            let spec = if name == "part-49" { last.clone() } else { json!({}) };
            let claim =
                json!({"metadata": {"name": name, "annotations": annotations}, "spec": spec});
            let claim = copy(&one, Kind::PersistentVolumeClaim, "app", "data", claim);
            changes.insert(format!("PersistentVolumeClaim/app/{name}"), claim);
        }
        let mount = |(index, name)| json!({"name": format!("v{index}"), "persistentVolumeClaim": {"claimName": name}});
        let claims = names.iter();
        let volumes = claims.enumerate().map(mount).collect_vec();
        changes.insert("Pod/app/db-0".into(), json!({"spec": {"volumes": volumes}}));
        let found = findings(&case("hetzner-robot-node", changes.into())).into_iter();
        found.filter(|it| !it.blocks.is_empty()).map(|it| it.rule).collect_vec()
    };
    assert_eq!(errors(json!({"storageClassName": "absent"})), ["class-not-found"]);
    let source = json!({"dataSource": {"kind": "PersistentVolumeClaim", "name": "absent"}});
    assert!(errors(source).contains(&"data-source-not-ready"));
}

#[test]
fn harm_that_shows_at_one_fix_is_not_blamed_on_it_if_another_does_it() {
    let list: Value = read("tests/rules/siblings.json");
    let decode = |it: &Value| Kind::recognize("", it["kind"].as_str()?)?.decode(it).ok();
    let agenda = agenda(&snapshot(list.as_array().unwrap().iter().filter_map(decode).collect()));
    let planned = agenda.proposals.iter().map(|it| it.finding.object.short()).collect_vec();
    assert_eq!(planned, ["pvc/cc"]);
    assert!(refusals(&agenda).contains("zonal-volume-without-affinity on pv/pb"));
}

#[test]
fn a_report_finds_the_one_fix_that_fails_among_more_than_it_can_try_alone() {
    let mut snapshot = case("immediate-binding-anti-affinity", json!({}));
    let is_of_a_class = |it: &Finding| it.rule == "immediate-binding-across-zones";
    let original = findings(&snapshot).into_iter().find(is_of_a_class).unwrap().object.name;
    for number in 0..40 {
        let finalizers = Vec::from_iter((number == 27).then_some("example.com/hold"));
        let metadata = json!({"name": format!("copy-{number}"), "annotations": null, "finalizers": finalizers});
        let class =
            copy(&snapshot, Kind::StorageClass, "", &original, json!({"metadata": metadata}));
        snapshot.objects.insert(Kind::StorageClass.decode(class).unwrap());
    }
    let report = plan::check(&mut Model::new(&Cluster::new(&snapshot)), &Options::default());
    let (manual, planned): (Vec<_>, Vec<_>) =
        report.findings.into_iter().filter(is_of_a_class).partition(|it| it.fix.plan.is_none());
    assert_eq!(manual.iter().map(|it| it.object.name.as_str()).collect_vec(), ["copy-27"]);
    assert_eq!(planned.len(), 40);
}

#[test]
fn a_report_calls_no_fix_safe_that_it_had_no_trial_for() {
    let on_linux = json!({"template": {"spec": {"nodeSelector": {"kubernetes.io/os": "linux"}}}});
    let changes = json!({
        "Pod/app/db-0": null,
        "PersistentVolumeClaim/app/data": null,
        "Node/user-1": {"metadata": {"labels": {"kubernetes.io/os": "other"}}, "spec": {"taints": null}},
        "DaemonSet/kube-system/ebs-csi-node": {"spec": on_linux},
    });
    let mut snapshot = case("plugin-does-not-tolerate-taint", changes);
    let is_of_a_class = |it: &Finding| it.rule == "class-allows-driverless-nodes";
    let original = findings(&snapshot).into_iter().find(is_of_a_class).unwrap().object.name;
    for number in 0..40 {
        let finalizers = Vec::from_iter((number % 2 == 1).then_some("example.com/hold"));
        let metadata = json!({"name": format!("copy-{number}"), "annotations": null, "finalizers": finalizers});
        let class =
            copy(&snapshot, Kind::StorageClass, "", &original, json!({"metadata": metadata}));
        snapshot.objects.insert(Kind::StorageClass.decode(class).unwrap());
    }
    let report = plan::check(&mut Model::new(&Cluster::new(&snapshot)), &Options::default());
    let (manual, safe): (Vec<_>, Vec<_>) =
        report.findings.into_iter().filter(is_of_a_class).partition(|it| it.fix.plan.is_none());
    assert!(
        !safe.is_empty() && safe.iter().all(|it| fixes::prove(&snapshot, it, &settings()).is_ok())
    );
    let offers_fix = |it: &Finding| {
        it.fix.commands.iter().any(|it| it.to_string().starts_with("kubectl voltopo fix"))
    };
    assert!(manual.iter().any(offers_fix));
}

#[test]
fn a_deleted_volume_is_saved_before_it_is_changed() {
    let deleted = json!({"PersistentVolume/pv-data": {"metadata": {"deletionTimestamp": NOW}}});
    let agenda = agenda(&case("hostname-label-differs", deleted));
    let rules = agenda.proposals.iter().map(|it| it.finding.rule).collect_vec();
    assert_eq!(rules, ["deleted-in-use", "volume-has-no-node"]);
}

#[test]
fn a_restart_for_a_grown_disk_is_not_done_while_the_pod_is_away() {
    let condition = |kind, message| json!({"type": kind, "status": "True", "message": message, "lastTransitionTime": "2026-12-20T00:00:00Z"});
    let refusal = "rpc error: code = FailedPrecondition desc = it is in use";
    let conditions =
        [condition("FileSystemResizePending", ""), condition("NodeResizeError", refusal)];
    let changes =
        json!({"PersistentVolumeClaim/app/data-db-0": {"status": {"conditions": conditions}}});
    let mut snapshot = case("lifecycle/healthy-online-resize-under-way", changes);
    let claim = Ref::new(Kind::PersistentVolumeClaim, &"app".into(), &"data-db-0".into());
    let agenda = fixes::resize::plan(&snapshot, &[claim], "20Gi".parse().unwrap(), &settings());

    let expectations = [agenda.proposals[0].expectation.clone()];
    let stale = fixes::observe(&snapshot, &Options::default(), &expectations);
    assert!(!stale[0].is_final && !stale[0].awaited.is_empty());

    change(&mut snapshot.objects, "Pod/app/db-0", &Value::Null);
    let seen = fixes::observe(&snapshot, &Options::default(), &expectations);
    assert_eq!(seen[0].awaited, ["pod/db-0 -n app has not been made again"]);
}
