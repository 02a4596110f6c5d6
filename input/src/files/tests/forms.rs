//! Every form of a file gives the objects of the clean one.

use itertools::Itertools;
use voltopo::objects::Kind;

use super::*;

fn decoded(items: Vec<Value>) -> Objects {
    let decode = |item: Value| {
        let kind = Kind::recognize("", item["kind"].as_str().unwrap()).unwrap();
        kind.decode(item).unwrap()
    };
    items.into_iter().map(decode).collect()
}

#[track_caller]
fn assert_clean(form: &str, bytes: impl AsRef<[u8]>) {
    let expected = Snapshot { objects: decoded(items()), taken: NOW, ..Snapshot::default() };
    assert_eq!(expected.objects.iter().count(), 7);
    let found = parse(form, bytes.as_ref(), NOW).unwrap_or_else(|error| panic!("{error}"));
    assert_eq!(found, expected, "{form}");
}

fn yaml(value: &Value) -> String {
    serde_saphyr::to_string(value).unwrap()
}

/// One typed list for each item. `layout` gets its apiVersion, kind and items.
fn typed_lists(layout: fn(&Value, &str, &Value) -> String) -> String {
    let list = |mut item: Value| {
        let fields = item.as_object_mut().unwrap();
        let (version, kind) = (fields.remove("apiVersion"), fields.remove("kind").unwrap());
        layout(&version.unwrap(), &format!("{}List", kind.as_str().unwrap()), &json!([item]))
    };
    items().into_iter().map(list).join("\n")
}

#[test]
fn lists_and_documents() {
    assert_clean("YAML list", LIST);
    assert_clean("JSON list", json_list());
    assert_clean("JSON lines", items().iter().join("\n"));
    assert_clean("joined JSON", items().iter().join(""));
    assert_clean("JSON array", json!(items()).to_string());
    assert_clean("YAML array", yaml(&json!(items())));
    assert_clean("array of lists", format!("[{}, null, []]", json_list()));
    assert_clean("list of lists", format!(r#"{{"kind": "List", "items": [{}]}}"#, json_list()));
    assert_clean("only items", json!({"items": items()}).to_string());
    assert_clean("documents", items().iter().map(yaml).join("---\n# Nothing.\n---\n"));
    assert_clean("JSON documents", items().iter().join("\n---\n"));
    assert_clean("appended objects", items().iter().map(yaml).join(""));
    assert_clean("appended lists", [LIST, LIST].concat());
    assert_clean("JSON, then YAML", format!("{}\n{LIST}", items()[0]));
    assert_clean("comment, then JSON", format!("# Saved.\n{}", items().iter().join("\n")));
    assert_clean("indented", LIST.lines().map(|line| format!("  {line}\n")).join(""));
    assert_clean("flow style", format!("{{kind: List, items: {}}}", json!(items())));
}

#[test]
fn typed_lists_with_their_keys_in_any_order() {
    let layouts: [fn(&Value, &str, &Value) -> String; 4] = [
        |v, kind, items| format!(r#"{{"kind":"{kind}","apiVersion":{v},"items":{items}}}"#),
        |v, kind, items| format!(r#"{{"apiVersion":{v},"items":{items},"kind":"{kind}"}}"#),
        |v, kind, items| format!(r#"{{"kind":"{kind}","items":{items},"apiVersion":{v}}}"#),
        |v, kind, items| yaml(&json!({"apiVersion": v, "items": items, "kind": kind})),
    ];
    for layout in layouts {
        assert_clean("typed lists", typed_lists(layout));
    }
}

#[test]
fn items_wait_for_their_kind_on_disk_when_they_are_many() {
    let padding = "x".repeat(limits::MIB);
    let item = |n| format!(r#"{{"metadata": {{"name": "node-{n}"}}, "unread": "{padding}"}}"#);
    let items = (0..17).map(item).join(",");
    let list = format!(r#"{{"apiVersion": "v1", "items": [{items}], "kind": "NodeList"}}"#);
    assert_eq!(cluster(list).objects.nodes.len(), 17);
}

#[test]
fn encodings_and_compression() {
    for text in [LIST, &json_list()] {
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| {
            text.encode_utf16().flat_map(bytes).collect_vec()
        };
        assert_clean("BOM and CRLF", &windows);
        assert_clean("CR", format!("# Saved.\n{text}").replace('\n', "\r"));
        assert_clean("two BOMs", windows.repeat(2));
        assert_clean("UTF-16LE", utf16(&windows, u16::to_le_bytes));
        assert_clean("UTF-16BE", utf16(&windows, u16::to_be_bytes));
        for order in [u16::to_le_bytes, u16::to_be_bytes] {
            assert_eq!(
                refusal(utf16(text, order)),
                "file: looks like UTF-16 without a byte order mark; save it as UTF-8"
            );
        }
        assert_clean("gzip", gzip(text));
        assert_clean("joined gzip", gzip(text).repeat(2));
        assert_clean("gzipped UTF-16", gzip(utf16(&windows, u16::to_le_bytes)));
        assert_clean("no last line feed", text.trim_end());
        let (before, after) = text.split_once("ClusterFirst").unwrap();
        assert_clean("Latin-1", [before.as_bytes(), b"caf\xe9", after.as_bytes()].concat());
    }
}

#[test]
fn a_value_may_straddle_two_reads_at_any_byte() {
    let node = r#"{"kind":"Node","x":["\\","\"]}",-1.5e3],"y":true,"metadata":{"name":"a"}}"#;
    for shift in 0..node.len() {
        let padding = "x".repeat(window::CHUNK - 6 - shift);
        let file = format!(r#"["{padding}",  {node}]"#);
        assert_eq!(cluster(file).objects, cluster(node).objects, "{shift}");
    }
}

#[test]
fn unrelated_kinds_and_other_groups_are_passed_over() {
    let others = r#"
---
{apiVersion: v1, kind: Secret, metadata: {name: s}, data: 5}
---
{apiVersion: longhorn.io/v1beta2, kind: Node, metadata: {name: other}}
---
{kind: NodeList, items: [{metadata: {name: other}}], apiVersion: longhorn.io/v1beta2}
---
{apiVersion: example.com/v1, kind: Cart, metadata: {name: c}, items: [1, {metadata: {}}]}
---
{apiVersion: v1, kind: PodList, items: null}
---
replicaCount: 3
"#;
    assert_clean("unrelated", [LIST, others].concat());
}

#[test]
fn cluster_info_dumps_with_logs() {
    let Objects { nodes, pods, .. } = cluster(LIST).objects;
    let log = "{\"kind\": \"Node\", \"metadata\": {\"name\": \"logged\"}}\n---\n\t\"[\0 unfinished";
    for dump in [include_str!("samples/dump.json"), include_str!("samples/dump.yaml")] {
        let dump = dump.replace("==== END", &format!("{log}==== END"));
        let found = cluster(dump.repeat(2));
        assert_eq!(bad_objects(&found), [""; 0]);
        assert_eq!(
            found.objects,
            Objects { nodes: nodes.clone(), pods: pods.clone(), ..<_>::default() }
        );
        let left_out = found.gaps.iter().filter_map(|gap| gap.kind).collect_vec();
        assert_eq!(left_out, [Kind::CSINode, Kind::PersistentVolumeClaim]);
    }
}

#[test]
fn hand_written_manifests_equal_what_the_server_makes_of_them() {
    let mut stored = items();
    for item in &mut stored {
        let is_node = item["kind"] == "Node";
        let metadata = item["metadata"].as_object_mut().unwrap();
        metadata.retain(|key, _| matches!(key.as_str(), "name" | "labels"));
        item.as_object_mut().unwrap().retain(|key, _| is_node || key != "status");
        if let Some(spec) = item.get_mut("spec").and_then(Value::as_object_mut) {
            spec.retain(|key, _| key != "tolerations" && key != "terminationGracePeriodSeconds");
        }
    }
    assert_eq!(cluster(include_str!("samples/hand-written.yaml")).objects, decoded(stored));
}

#[test]
fn the_field_decides_what_an_ambiguous_scalar_means() {
    let plain = "
kind: Pod
metadata:
  name: 0x10
  labels: {a: yes, on: n, c: 1.10, d: 010, e: 1_000, f: 5e4567, g: 2026-01-01, h: !!str 5, 7: ~}
defaults: &defaults {hostNetwork: on, priority: 1}
spec:
  <<: [{priority: 010}, *defaults]
  terminationGracePeriodSeconds: 30.0
  overhead: {cpu: .5, memory: 1_000, a: 0x10, b: 1e3}
";
    let labels = json!({"a": "yes", "on": "n", "c": "1.10", "d": "010", "e": "1_000",
        "f": "5e4567", "g": "2026-01-01", "h": "5", "7": ""});
    let spec = json!({"hostNetwork": true, "priority": 8, "terminationGracePeriodSeconds": 30,
        "overhead": {"cpu": "500m", "memory": "1k", "a": "16", "b": "1k"}});
    let pod = json!({"kind": "Pod", "metadata": {"name": "0x10", "labels": labels}, "spec": spec});
    assert_eq!(cluster(plain).objects, decoded(vec![pod]));
}

#[test]
fn an_anchor_serves_later_items_however_far_they_are() {
    let first = "- &first\n  kind: Node\n  metadata: {name: a, labels: &labels {&key zone: a}}\n";
    let item = |n| format!("- <<: *first\n  metadata: {{name: n{n}, labels: *labels}}\n");
    let last = "- {kind: Node, metadata: {name: z, labels: {*key : a}}}";
    let nodes = cluster(format!("{first}{}{last}", (0..2000).map(item).join(""))).objects.nodes;
    assert_eq!(nodes.iter().filter(|node| node.metadata.labels.has("zone", "a")).count(), 2002);
}

#[test]
fn folders_give_their_yaml_and_json_files_at_any_depth() {
    let items = items();
    let folder = folder(&[
        ("nodes.JSON", items[0].to_string().as_bytes()),
        ("a/b/rest.yml.gz", &gzip(yaml(&json!(items[1..])))),
        ("a/empty.yaml", b""),
        ("a/db-0/logs.txt", b"{ not read"),
        (".git/config.json", b"{ not read"),
    ]);
    #[cfg(unix)]
    std::os::unix::fs::symlink(folder.path(), folder.path().join("a/loop")).unwrap();
    assert_eq!(read(&[folder.path().into()], NOW).unwrap(), cluster(LIST));
}
