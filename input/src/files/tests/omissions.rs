//! What a dump of some namespaces, or one that was tidied, shows of what it lacks.

use voltopo::diagnose::analysis::{Options, Scope};
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::Kind;

use super::*;

/// `db-0` runs in namespace `app` on an attached volume. Two other namespaces have a pod each.
fn whole() -> Vec<Value> {
    let text = "
- {kind: Node, metadata: {name: a}}
- {kind: CSINode, metadata: {name: a}}
- {kind: PersistentVolume, metadata: {name: v}, spec: {claimRef: {namespace: app, name: data}}, status: {phase: Bound}}
- {kind: VolumeAttachment, metadata: {name: va}, spec: {source: {persistentVolumeName: v}}}
- {kind: PersistentVolumeClaim, metadata: {name: data, namespace: app}, spec: {volumeName: v}, status: {phase: Bound}}
- {kind: PersistentVolumeClaim, metadata: {name: spare, namespace: app}, status: {phase: Pending}}
- {kind: PersistentVolumeClaim, metadata: {name: cache, namespace: dns}, status: {phase: Pending}}
- {kind: StatefulSet, metadata: {name: db, namespace: app}, spec: {volumeClaimTemplates: [{}]}}
- kind: Pod
  metadata: {name: db-0, namespace: app}
  spec: {nodeName: a, volumes: [{name: d, persistentVolumeClaim: {claimName: data}}]}
  status: {phase: Running}
- {kind: Pod, metadata: {name: web, namespace: app}, spec: {nodeName: a}}
- {kind: Pod, metadata: {name: dns, namespace: dns}, spec: {nodeName: a}}
- {kind: Pod, metadata: {name: proxy, namespace: proxy}, spec: {nodeName: a}}
";
    serde_saphyr::from_str(text).unwrap()
}

fn without(names: &str) -> Snapshot {
    let mut objects = whole();
    objects.retain(|it| !names.split(' ').any(|name| it["metadata"]["name"] == name));
    cluster(json!(objects).to_string())
}

#[test]
fn volumes_show_which_namespaces_were_left_out() {
    let (pods, claims) = ("pods in namespace app", "persistentvolumeclaims in namespace app");
    let cases: [(&str, &[&str]); 8] = [
        ("", &[]),
        ("db-0 web db data spare va", &[claims, pods]),
        ("data spare", &[claims]),
        ("data", &["pvc/data -n app"]),
        // Each of these says that there should be pods: an attachment, a workload, a single namespace.
        ("db-0 web db", &[pods]),
        ("db-0 web va", &[pods]),
        ("db-0 web db va proxy", &[pods]),
        ("db-0 web db va", &[]),
    ];
    for (names, expected) in cases {
        assert_eq!(subjects(&without(names).gaps), expected, "without {names}");
    }
}

#[test]
fn absence_is_proof_only_in_the_namespaces_that_were_read() {
    let snapshot = without("db-0 web data spare");
    let cluster = Cluster::new(&snapshot);
    let is_proof = |namespace: &str| {
        cluster.would_see(Kind::PersistentVolumeClaim, &namespace.into(), &"x".into())
    };
    assert_eq!([is_proof("app"), is_proof("dns"), cluster.sees(Kind::Pod)], [false, true, false]);

    let mut saved = Vec::new();
    snapshot::write(&snapshot, &mut saved).unwrap();
    assert_eq!(subjects(&super::cluster(saved).gaps), subjects(&snapshot.gaps));
}

#[test]
fn stripped_pods_are_not_checked() {
    let mut objects = whole();
    for pod in objects.iter_mut().filter(|it| it["kind"] == "Pod") {
        (pod["spec"]["nodeName"], pod["status"]) = (Value::Null, Value::Null);
    }
    let found = cluster(json!(objects).to_string());
    assert_eq!(subjects(&found.gaps), ["pods in namespace app"]);
    assert_eq!(Gap::doubts_about_pods(&found.objects).len(), 3);
}

#[test]
fn a_drain_needs_the_pod_of_every_attached_volume() {
    let doubts = |names| subjects(&Gap::doubts_about_pods(&without(names).objects));
    assert_eq!(doubts(""), [""; 0]);
    assert_eq!(doubts("db-0"), ["pods in namespace app"]);
    assert_eq!(doubts("db-0 va"), ["pods in namespace app"]);
    assert_eq!(doubts("db-0 va db"), [""; 0]);
    assert_eq!(doubts("db-0 web dns proxy"), ["pods"]);
}

#[test]
fn a_node_that_runs_pods_was_left_out_and_is_not_gone() {
    let mut objects = whole();
    objects[0]["metadata"]["name"] = "b".into();
    assert_eq!(subjects(&cluster(json!(objects).to_string()).gaps), ["nodes"]);
    objects[1]["metadata"]["name"] = "b".into();
    assert_eq!(subjects(&cluster(json!(objects).to_string()).gaps), [""; 0]);
}

#[test]
fn a_check_of_one_namespace_passes_over_the_gaps_of_another() {
    let snapshot = without("data spare");
    let gaps = |namespace: &str| {
        let scope = Scope { namespace: Some(namespace.into()), selector: None };
        let options = Options { scope, ..Options::default() };
        subjects(
            &voltopo::plan::check(&mut Model::new(&Cluster::new(&snapshot)), &options).not_checked,
        )
    };
    assert_eq!(gaps("app"), ["persistentvolumeclaims in namespace app"]);
    assert_eq!(gaps("dns"), [""; 0]);
}
