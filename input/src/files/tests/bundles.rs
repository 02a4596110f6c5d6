//! What the layout and the notes of each collector tell.

use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Resource};

use super::*;

const NODE: &[u8] = br#"{"apiVersion": "v1", "kind": "Node", "metadata": {"name": "a"}}"#;
const EMPTY: &[u8] = br#"{"metadata": {}, "items": null}"#;

fn time(text: &str) -> Timestamp {
    text.parse().unwrap()
}

fn named(names: &[&str]) -> Vec<u8> {
    json!(names.iter().map(|name| json!({"metadata": {"name": name}})).collect_vec())
        .to_string()
        .into()
}

#[test]
fn troubleshoot_gives_kinds_a_version_and_its_errors() {
    let found = cluster(tar(&[
        ("b/cluster-info/cluster_version.json", br#"{"info": {"gitVersion": "v1.31.4+k3s1"}}"#),
        ("b/cluster-resources/nodes.json", &named(&["a"])),
        ("b/cluster-resources/storage-classes.json", &named(&["fast"])),
        ("b/cluster-resources/namespaces.json", &named(&["idle", "secret", "skipped"])),
        ("b/cluster-resources/pods/idle.json", EMPTY),
        ("b/cluster-resources/pvcs/idle.json", b"[{"),
        ("b/cluster-resources/services/idle.json", &named(&["web"])),
        ("b/cluster-resources/pods-errors.json", br#"{"secret": "pods is forbidden"}"#),
        ("b/cluster-resources/pvs-errors.json", br#"["timed out"]"#),
        ("b/cluster-resources/roles-errors.json", br#"["timed out"]"#),
    ]));
    let names = found.objects.iter().map(|it| it.reference().to_string()).skip(3).collect_vec();
    assert_eq!(names, ["node/a", "storageclass/fast"]);
    assert_eq!(found.version, "1.31.4".parse().ok());
    let expected = [
        "csinodes",
        "persistentvolumeclaims in namespace idle",
        "persistentvolumeclaims in namespace secret",
        "persistentvolumeclaims in namespace skipped",
        "persistentvolumes",
        "pods in namespace secret",
        "pods in namespace skipped",
    ];
    assert_eq!(subjects(&found.gaps), expected);
    let told = "pods in namespace secret: file/b/cluster-resources/pods-errors.json says: pods is forbidden";
    assert!(gaps(&found).contains(&told.to_owned()));
}

#[test]
fn troubleshoot_is_dated_by_its_files_unless_they_were_copied_later() {
    let node = br#"[{"metadata": {"name": "a", "creationTimestamp": "2026-03-02T09:00:00Z"}}]"#;
    for (folder, written, taken) in [
        ("support-bundle-2026-03-02T07_00_05", "2026-03-02T12:00:30Z", "2026-03-02T12:00:30Z"),
        ("support-bundle-2026-03-02T12_00_05", "2026-06-01T00:00:00Z", "2026-03-02T12:00:05Z"),
        ("support-bundle-2026-03-02T07_00_05", "2026-06-01T00:00:00Z", "2026-03-02T09:00:00Z"),
        ("renamed", "2026-03-02T12:00:30Z", "2026-03-02T12:00:30Z"),
        ("renamed", "1970-01-01T00:00:00Z", &NOW.to_string()),
    ] {
        let path = format!("{folder}/cluster-resources/nodes.json");
        let packed = tar_at(time(written).as_second(), &[(&path, node)]);
        assert_eq!(cluster(packed).taken, time(taken), "{folder}, written {written}");
    }
}

#[test]
fn the_annotation_tells_where_a_driver_runs_only_in_place_of_a_csinode() {
    let node = |name: &str, ids: Option<&str>| {
        let annotations = ids.map(|ids| json!({"csi.volume.kubernetes.io/nodeid": ids}));
        json!({"kind": "Node", "metadata": {"name": name, "annotations": annotations}})
    };
    let driver = json!({"kind": "CSIDriver", "metadata": {"name": "disk"}});
    let nodes = |objects: Value| {
        let snapshot = cluster(objects.to_string());
        let cluster = Cluster::new(&snapshot);
        let driver = cluster.driver("disk").unwrap();
        assert!(!driver.has_topology());
        [&driver.registered, &driver.serves].map(|nodes| cluster.names(nodes).join(" "))
    };
    let (with, without) = (node("a", Some(r#"{"disk": "i-1"}"#)), node("b", None));
    assert_eq!(
        nodes(json!([driver, with, without, node("c", Some("***HIDDEN***"))])),
        ["a", "a c"]
    );
    assert_eq!(nodes(json!([driver, without])), ["", "b"], "it may have been stripped");
    let csi_node = json!({"kind": "CSINode", "metadata": {"name": "a"}});
    assert_eq!(nodes(json!([driver, with, csi_node])), ["", ""]);
}

#[test]
fn rancher_has_its_nulls_undone_and_its_notes_read() {
    let claims = br#"
apiVersion: v1
items:
- apiVersion: v1
  kind: PersistentVolumeClaim
  metadata: {name: data, namespace: app, creationTimestamp: "null", labels: {a: "null", b: 'say "null'}}
  spec:
    storageClassName: "null"
    selector: {matchExpressions: [{key: a, operator: In, values: ["null"]}]}
kind: List
metadata: {continue: "null"}
"#;
    let log = b"Failed to get /apis/apps/v1/namespaces/app/statefulsets: timed out\n\
        Failed to get /api/v1/namespaces/app/bindings: not allowed\n";
    let found = cluster(tar(&[
        (
            "metadata.yaml",
            b"kubernetesversion: v1.32.4\nbundlecreatedat: \"2026-03-02T12:00:05Z\"\n",
        ),
        ("bundleGenerationError.log", log),
        ("yamls/cluster/v1/nodes.yaml", NODE),
        ("yamls/cluster/v1/namespaces.yaml", &named(&["app", "other"])),
        (
            "yamls/cluster/storage.k8s.io/v1/csinodes.yaml",
            br#"{"metadata": {"name": "a"}, "spec": {"drivers": [{"topologyKeys": "null"}]}}"#,
        ),
        ("yamls/namespaced/app/v1/serviceaccounts.yaml", b"{apiVersion: v1, kind: ServiceAccount}"),
        ("yamls/namespaced/app/v1/persistentvolumeclaims.yaml", claims),
    ]));
    let claim = json!(found.objects.claims.iter().next());
    assert_eq!(claim["metadata"]["labels"], json!({"a": "", "b": "say \"null"}));
    assert_eq!(claim["spec"]["storageClassName"], "");
    assert_eq!(claim["spec"]["selector"]["matchExpressions"][0]["values"], json!([""]));
    assert_eq!((found.taken, found.version), (time("2026-03-02T12:00:05Z"), "1.32.4".parse().ok()));
    let expected = [
        "persistentvolumeclaims in namespace other",
        "pods in namespace other",
        "statefulsets in namespace app",
    ];
    assert_eq!(subjects(&found.gaps), expected);

    let elsewhere = cluster(
        "{kind: PersistentVolumeClaim, metadata: {name: a}, spec: {storageClassName: 'null'}}",
    );
    assert_eq!(elsewhere.objects.claims.iter().next().unwrap().class_name().unwrap(), "null");
}

#[test]
fn another_file_of_a_notes_name_is_read_for_its_objects() {
    assert_eq!(
        cluster(tar(&[("metadata.yaml", LIST.as_bytes()), ("timestamp", b"1")])),
        cluster(LIST)
    );
}

#[test]
fn a_must_gather_is_dated_from_its_start_and_never_has_all_pods() {
    let folder = folder(&[
        (
            "timestamp",
            b"2026-03-02 13:00:05.1 +0100 CET m=+0.2\n2026-03-02 13:03:40 +0100 CET m=+215.8\n",
        ),
        ("image/cluster-scoped-resources/core/nodes/a.yaml", NODE),
        ("image/cluster-scoped-resources/core/nodes/b.yaml", b"kind: Node\nmetadata: [\n"),
        (
            "image/namespaces/dns/pods/x/x.yaml",
            b"{kind: Pod, metadata: {name: x}, spec: {nodeName: a}}",
        ),
    ]);
    let (found, trace) = super::super::read(&[folder.path().into()], NOW, false).unwrap();
    assert_eq!(found.taken, time("2026-03-02T12:00:05.1Z"));
    assert_eq!(subjects(&found.gaps), ["csinodes", "node/b"]);
    assert_eq!(trace.doubts_about_pods(&found)[0].kind, Some(Kind::Pod));
}

#[test]
fn an_insights_archive_is_named_unless_there_is_more() {
    let node: (&str, &[u8]) = ("config/node/a.json", br#"{"metadata": {"name": "a"}}"#);
    assert!(refusal(gzip(tar(&[node]))).starts_with("file: is an OpenShift Insights archive"));
    assert_eq!(cluster(tar(&[node, ("cluster.yaml", LIST.as_bytes())])), cluster(LIST));
}
