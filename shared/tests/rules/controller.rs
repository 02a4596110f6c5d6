//! What the controller rests on, in every scenario.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::{Value, json};
use voltopo::Snapshot;
use voltopo::diagnose::analysis::{Finding, Options, Report};
use voltopo::diagnose::rules;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Object, Resource};
use voltopo::plan;
use voltopo::plan::fixes::{Action, Safety};

use super::{Scenario, change, read, recorded};

fn scenarios() -> impl Iterator<Item = (String, Snapshot)> {
    let of_rule = |name| read::<Vec<Scenario>>(&format!("tests/rules/{name}.yaml"));
    rules::ALL.iter().flat_map(move |rule| of_rule(rule.name)).map(|scenario| {
        let mut objects = recorded(&scenario.from);
        scenario.change.iter().for_each(|(path, patch)| change(&mut objects, path, patch));
        let (version, taken) = (scenario.version, scenario.now().parse().unwrap());
        (scenario.about, Snapshot { objects, version, taken, ..Snapshot::default() })
    })
}

/// The same pods and claims in a namespace that sorts first, so that merged findings are in its
/// words. Its pods' names are mere words, which no search of a text could tell for names.
fn twins(snapshot: &Snapshot) -> Vec<Object> {
    let tenants = [Kind::Pod, Kind::PersistentVolumeClaim].map(|it| snapshot.objects.of_kind(it));
    let twin = |(number, object): (usize, Object)| {
        let mut twin = json!(object);
        twin["metadata"]["namespace"] = json!("aardvark");
        if object.kind() == Kind::Pod {
            twin["metadata"]["name"] = json!(format!("okapi{}", "x".repeat(number)));
            let owners = twin["metadata"].get_mut("ownerReferences").and_then(Value::as_array_mut);
            owners.into_iter().flatten().for_each(|owner| owner["name"] = json!("okapi"));
        }
        object.kind().decode(twin).unwrap()
    };
    tenants.into_iter().flatten().enumerate().map(twin).collect()
}

#[test]
fn blocked_pods_are_told_no_foreign_name_and_safe_fixes_need_only_the_charts_rights() {
    for (about, mut snapshot) in scenarios() {
        snapshot.objects.extend(twins(&snapshot));
        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        let report = plan::check(&mut model, &Options::default());
        let notices = plan::notices(&mut model, &report);
        for finding in &report.findings {
            for blocked in &finding.blocks {
                let is_told =
                    |it: &plan::Notice| it.object == blocked.pod && it.key.rule == finding.rule;
                assert!(notices.iter().any(is_told), "{about}: {} is not told", blocked.pod);
            }
        }
        assert_only_patches(&about, &report);
        for plan::Notice { object, text, .. } in &notices {
            assert!(text.len() <= 1024 && text.contains(" Fix ("), "{about}: {text}");
            let is_known =
                |it: &Object| it.namespace().is_empty() || *it.namespace() == object.namespace;
            let (known, foreign): (Vec<_>, Vec<_>) = snapshot.objects.iter().partition(is_known);
            let names = |objects: &[Object]| -> BTreeSet<String> {
                let named = objects.iter().filter(|it| it.kind() != Kind::Namespace);
                named.flat_map(|it| [it.name(), it.namespace()]).map(ToString::to_string).collect()
            };
            let words = text.split(|c: char| !c.is_alphanumeric() && c != '-');
            let secrets = &names(&foreign) - &names(&known);
            // Claims in the cases have names such as `data`, which the sentences use as words.
            let is_secret = |word: &&str| {
                secrets.contains(*word)
                    && (word.contains(['-', '0', '1'])
                        || ["aardvark", "okapi"].iter().any(|it| word.starts_with(it)))
            };
            assert_eq!(words.filter(is_secret).collect_vec(), [""; 0], "{about}: {object}: {text}");
        }
    }
}

/// The chart lets the controller patch these kinds, and do nothing else to any.
fn assert_only_patches(about: &str, report: &Report) {
    let kinds =
        [Kind::Node, Kind::StorageClass, Kind::PersistentVolume, Kind::PersistentVolumeClaim];
    let findings = super::as_planned(report);
    let safe = findings.iter().filter(|finding| finding.fix.safety == Safety::Safe);
    for step in safe.flat_map(|finding| &finding.fix.plan).flat_map(|plan| &plan.steps) {
        let is_patch = matches!(step.action, Action::Patch(_) | Action::PatchForGood(_));
        let is_allowed = step.object.known_kind().is_some_and(|kind| kinds.contains(&kind));
        assert!(is_patch && is_allowed, "{about}: {step:?}");
    }
}

/// Changes every object of every scenario so that `ledger` is another tenant's word. It must reach
/// administrators, and never an Event.
fn assert_keeps_the_secret(plant: impl Fn(Kind, &mut Value)) {
    let mut reports = 0;
    for (about, mut snapshot) in scenarios() {
        let planted = |object: Object| {
            let mut value = json!(object);
            plant(object.kind(), &mut value);
            object.kind().decode(value).unwrap()
        };
        snapshot.objects = snapshot.objects.iter().map(planted).collect();
        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        let report = plan::check(&mut model, &Options::default());
        let notices = plan::notices(&mut model, &report);
        for notice in notices.iter().filter(|it| it.object.namespace == "app") {
            assert!(!notice.text.contains("ledger"), "{about}: {}", notice.text);
            let finding = report.findings.iter().find(|it| it.key() == notice.key).unwrap();
            reports += usize::from(
                json!([finding.message, finding.evidence]).to_string().contains("ledger"),
            );
        }
    }
    assert!(reports > 0, "no finding has the word");
}

#[test]
fn another_tenants_claim_is_not_named() {
    assert_keeps_the_secret(|kind, object| {
        if kind == Kind::PersistentVolume {
            object["spec"]["claimRef"] = json!({"namespace": "bank", "name": "ledger"});
        }
    });
}

#[test]
fn another_tenants_pod_is_not_named() {
    assert_keeps_the_secret(|kind, object| {
        if kind == Kind::Pod && object["metadata"]["namespace"] != "app" {
            object["metadata"]["name"] = json!("ledger");
        }
    });
}

#[test]
fn a_driver_is_quoted_only_from_the_tenants_own_objects() {
    assert_keeps_the_secret(|_, object| {
        for error in ["attachError", "detachError"] {
            if let Some(Value::String(said)) =
                object.pointer_mut(&format!("/status/{error}/message"))
            {
                *said += ", since ledger has it";
            }
        }
    });
}

#[test]
fn a_cause_within_the_tenants_own_objects_is_told_in_full() {
    let snapshot = Snapshot { objects: recorded("selected-node-deleted"), ..Snapshot::default() };
    let cluster = Cluster::new(&snapshot);
    let mut model = Model::new(&cluster);
    let report = plan::check(&mut model, &Options::default());
    let Finding { message, evidence, fix, .. } = &report.findings[0];
    let told = &plan::notices(&mut model, &report)[0].text;
    for phrase in [message, &evidence[0], &*fix.summary, &fix.commands[0].to_string()] {
        assert!(told.contains(phrase), "{phrase}: {told}");
    }
}

#[test]
fn an_event_calls_no_fix_safe_that_a_tool_would_revert() {
    let mut downgraded = 0;
    for (about, mut snapshot) in scenarios() {
        for class in snapshot.objects.of_kind(Kind::StorageClass).collect_vec() {
            let managed = json!({"metadata": {"labels": {"argocd.argoproj.io/instance": "x"}}});
            let mut value = json!(class);
            json_patch::merge(&mut value, &managed);
            snapshot.objects.insert(Kind::StorageClass.decode(value).unwrap());
        }
        snapshot.objects.extend(twins(&snapshot));
        let cluster = Cluster::new(&snapshot);
        let mut model = Model::new(&cluster);
        let report = plan::check(&mut model, &Options::default());
        for notice in plan::notices(&mut model, &report) {
            let finding = report.findings.iter().find(|it| it.key() == notice.key).unwrap();
            let verdict = format!(" Fix ({})", finding.fix.safety);
            assert!(notice.text.contains(&verdict), "{about}: {}", notice.text);
            downgraded += usize::from(finding.as_planned().fix.safety != finding.fix.safety);
        }
    }
    assert!(downgraded > 0);
}
