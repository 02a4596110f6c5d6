//! The CustomResourceDefinition is generated from the type, and stored reports stay readable.
#![cfg(test)]

use std::{env, fs};

use jiff::{SignedDuration, Timestamp};
use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};
use voltopo::objects::{FolderState, Health, Kind, NodeReport, Object, ReportStatus};

const CRD: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../deploy/crd.yaml");
const REGENERATE: &str = "VOLTOPO_UPDATE=1 cargo test -p voltopo-agent --test crd";
const SAMPLE: &str = include_str!("report-v1alpha1.json");

/// Rewrites what Kubernetes' structural schemas do not allow.
fn structural(schema: &mut Schema) {
    let nullable = schema.remove("anyOf").and_then(|choices| choices.get(0)?.as_object().cloned());
    for (key, value) in nullable.into_iter().flatten() {
        schema.ensure_object().entry(key).or_insert(value);
    }
    if let Some(kind) = schema.get("type").and_then(|kinds| kinds.get(0)).cloned() {
        schema.insert("type".into(), kind);
    }
    let description = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let mut description = description.replace('\n', " ");
    // The values are described and not enforced, so that a newer agent can add one.
    if let Some(Value::Array(variants)) = schema.remove("oneOf") {
        for variant in variants {
            let [name, meaning] =
                ["const", "description"].map(|key| variant[key].as_str().unwrap());
            description += &format!(" {name}: {meaning}");
        }
        schema.insert("type".into(), json!("string"));
    }
    if !description.is_empty() {
        schema.insert("description".into(), json!(description.trim()));
    }
    if schema.get("format") == Some(&json!("uint32")) {
        schema.insert("format".into(), json!("int64"));
    }
    schema.remove("title");
    schema.remove("default");
}

fn definition() -> Value {
    let settings = SchemaSettings::draft07().with(|settings| {
        (settings.inline_subschemas, settings.meta_schema) = (true, None);
    });
    let generator = settings.with_transform(RecursiveTransform(structural)).into_generator();
    let status = generator.into_root_schema_for::<ReportStatus>();

    let columns = [
        ("Provider", "string", ".status.summary.provider", 0),
        ("Hardware", "string", ".status.machine.hardware", 0),
        ("Drivers", "string", ".status.summary.drivers", 0),
        ("Problems", "string", ".status.summary.problems", 0),
        ("Heartbeat", "date", ".status.heartbeat", 0),
        ("Kubelet", "string", ".status.kubelet.dir", 1),
        ("Agent", "string", ".status.agentVersion", 1),
    ]
    .map(|(name, kind, path, priority)| {
        json!({"name": name, "type": kind, "jsonPath": path, "priority": priority})
    });
    let kind = Kind::NodeReport;
    json!({
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {
            "name": format!("{}.{}", kind.plural(), kind.group()),
            "labels": {"app.kubernetes.io/name": "voltopo-agent"},
        },
        "spec": {
            "group": kind.group(),
            "scope": "Cluster",
            "names": {"kind": kind.name(), "plural": kind.plural(), "singular": "nodereport"},
            "versions": [{
                "name": kind.api_version().split_once('/').unwrap().1,
                "served": true,
                "storage": true,
                "subresources": {"status": {}},
                "additionalPrinterColumns": columns,
                "schema": {"openAPIV3Schema": {
                    "description": "What is really on the node of the same name.",
                    "type": "object",
                    "properties": {"status": status},
                }},
            }],
        },
    })
}

#[test]
fn the_shipped_definition_is_current() {
    if env::var_os("VOLTOPO_UPDATE").is_some() {
        let yaml = serde_saphyr::to_string(&definition()).unwrap();
        let heading = format!("# Generated from shared/src/objects/report.rs by\n#   {REGENERATE}");
        fs::write(CRD, format!("{heading}\n{yaml}")).unwrap();
    }
    let shipped: Value = serde_saphyr::from_str(&fs::read_to_string(CRD).unwrap()).unwrap();
    assert!(shipped == definition(), "deploy/crd.yaml is out of date; run `{REGENERATE}`");
}

fn decode(text: &str) -> NodeReport {
    match Kind::NodeReport.decode(&mut serde_json::Deserializer::from_str(text)).unwrap() {
        Object::NodeReport(report) => NodeReport::clone(&report),
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_stored_report_loses_nothing() {
    let (report, sample) = (decode(SAMPLE), serde_json::from_str::<Value>(SAMPLE).unwrap());
    assert_eq!(json!(report.status), sample["status"]);
    assert_eq!(report.status.driver("csi.hetzner.cloud").unwrap().health, Health::Dead);
    assert_eq!(report.status.stray_driver("csi.hetzner.cloud").unwrap().health, Health::Healthy);
    assert_eq!(report.status.folder("/mnt/unheard-of"), FolderState::Unknown);
}

#[test]
fn a_state_from_a_newer_agent_is_unknown() {
    let report = decode(&SAMPLE.replace("\"Dead\"", "\"Haunted\""));
    assert_eq!(report.status.drivers[0].health, Health::Unknown);
}

#[test]
fn a_report_is_stale_after_three_missed_beats() {
    let report = decode(SAMPLE);
    let after = |seconds| report.status.heartbeat.unwrap() + SignedDuration::from_secs(seconds);
    let stale = [-60, 1800, 1801].map(|seconds| report.is_stale(after(seconds)));
    assert_eq!(stale, [false, false, true]);
    assert!(NodeReport::default().is_stale(Timestamp::UNIX_EPOCH));
}
