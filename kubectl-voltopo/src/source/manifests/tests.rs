//! Files that are read in order to be applied.

use voltopo::objects::Ref;

use super::*;

const POD: &[u8] = b"{kind: Pod, metadata: {name: a}}";

fn manifests(files: &[(&str, &[u8])], named: &str) -> Result<(Manifests, Trace), String> {
    let folder = folder(files);
    read_manifests(&[folder.path().join(named)], &"app".into())
        .map_err(|error| error.to_string().replace(&folder.path().display().to_string(), "DIR"))
}

#[test]
fn they_take_the_given_namespace_and_keep_their_lines() {
    let text = b"
- {kind: Pod, metadata: {name: a}}
- {kind: Pod, metadata: {name: b, namespace: default}}
- {kind: StorageClass, metadata: {name: c}}
- {apiVersion: v1, kind: ConfigMap, metadata: {name: d}}
- {apiVersion: batch/v1, kind: Job, metadata: {generateName: e-, annotations: {helm.sh/hook: test}}}
- {apiVersion: batch/v1, kind: Job, metadata: {generateName: f-}}
";
    let (found, trace) = manifests(&[("app.yaml", text), ("values.yaml", b"size: 3")], "").unwrap();
    let line = |object: Ref| format!("{object}:{}", trace.places.get(&object).unwrap().line);
    let expected = [
        "storageclass/c:4",
        "pod/a -n app:2",
        "pod/b -n default:3",
        "job/f-new -n app:7",
        "configmap/d:5",
        "job/e-:6",
    ];
    assert_eq!(found.references().map(line).collect_vec(), expected);
}

#[test]
fn what_is_not_applied_as_it_stands_is_refused_with_the_way_out() {
    let kustomization = b"apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n";
    let cases: [(&str, &[u8], &str, &str); 7] = [
        ("a b/kustomization.yaml", b"resources: []", "", "`kubectl kustomize 'DIR/a b'`"),
        ("prod/Kustomization", b"", "prod", "`kubectl kustomize DIR/prod`"),
        ("prod/kustomization.yml", b"", "prod/kustomization.yml", "`kubectl kustomize DIR/prod`"),
        ("prod/renamed.yaml", kustomization, "", "`kubectl kustomize DIR/prod`"),
        ("db/Chart.yaml", b"name: db", "db", "`helm template DIR/db`"),
        (
            "b.yaml",
            b"\n{kind: Pod, metadata: {name: '{{ .Values.b }}'}}",
            "",
            "b.yaml:2: this is a template",
        ),
        ("b.yaml", b"a: b: c", "", "b.yaml:1: invalid YAML"),
    ];
    for (name, text, named, words) in cases {
        let message = manifests(&[("pod.yaml", POD), (name, text)], named).map(drop).unwrap_err();
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn an_overlay_is_built_rather_than_its_base() {
    let files: [(&str, &[u8]); 2] =
        [("base/kustomization.yaml", b""), ("overlays/prod/kustomization.yaml", b"")];
    let message = manifests(&files, "").map(drop).unwrap_err();
    assert!(message.contains("`kubectl kustomize DIR/overlays/prod`"), "{message}");
}

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}

#[test]
fn two_manifests_of_one_operators_resource_are_a_gap() {
    let cluster = |size| {
        format!("{{apiVersion: x.example/v1, kind: Db, metadata: {{name: a}}, size: {size}}}")
    };
    let (one, other) = (cluster(1), cluster(2));
    let folder = folder(&[("a.yaml", one.as_bytes()), ("b.yaml", other.as_bytes())]);
    let read = voltopo_input::files::read_deploy(&[folder.path().into()], &"app".into(), |_| false);
    assert!(read.unwrap().gaps[0].reason.contains("differing copies"));
}
