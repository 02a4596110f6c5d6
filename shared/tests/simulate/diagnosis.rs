//! `check`, `explain` and `move` on the same small cluster, which they must see as simulations do.

use serde_json::json;
use voltopo::diagnose::analysis::{Options, Report, Scope};
use voltopo::diagnose::explain::Explainer;
use voltopo::model::cluster::Cluster;
use voltopo::model::placement::Model;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::plan::{self, moves};

use crate::world::{DRIVER, World, mounts, owned_by};

fn check(world: &World) -> Report {
    plan::check(&mut Model::new(&Cluster::new(&world.0)), &Options::default())
}

fn in_app(kind: Kind, name: &str) -> Ref {
    Ref::new(kind, &"app".into(), &name.into())
}

#[test]
fn a_pod_belongs_to_its_set_and_its_deployment_even_if_the_set_was_not_read() {
    let world = World::new()
        .pod("web-5d-x", "a1", "")
        .set("Pod/web-5d-x", &owned_by("apps/v1", "ReplicaSet", "web-5d"))
        .set("Pod/web-5d-x", "metadata: {labels: {pod-template-hash: 5d}}");
    let whole = world.clone().set("rs/web-5d", &owned_by("apps/v1", "Deployment", "web"));
    for world in [world, whole] {
        let cluster = Cluster::new(&world.0);
        let pods =
            |kind, name| Vec::from_iter(cluster.pods_of(&in_app(kind, name)).map(Resource::name));
        assert_eq!(pods(Kind::Deployment, "web"), ["web-5d-x"]);
        assert_eq!(pods(Kind::ReplicaSet, "web-5d"), ["web-5d-x"]);
        assert!(pods(Kind::Deployment, "we").is_empty());
    }
}

#[test]
fn a_pod_that_waits_with_devices_is_not_called_healthy() {
    let spec = format!("resourceClaims: [{{name: gpu}}], {}", mounts("data"));
    let world =
        World::new().disk("data", "a").pod("db-0", "", &spec).set("Pod/db-0", "status: null");
    assert!(json!(check(&world).not_checked).to_string().contains("claims devices"));
}

#[test]
fn a_plugin_on_the_hosts_network_is_not_kept_off_by_the_lack_of_another() {
    let registrar = format!(
        "{{image: csi-node-driver-registrar, args: ['--kubelet-registration-path=/p/{DRIVER}/s']}}"
    );
    let is_blamed = |has_host_network: bool| {
        let plugin = format!("hostNetwork: {has_host_network}, containers: [{registrar}]");
        let world = World::new()
            .disk("data", "a")
            .pod("db-0", "a1", &mounts("data"))
            .set("Pod/db-0", "status: null")
            .set("CSINode/a1", "spec: {drivers: []}")
            .set("Node/a1", "spec: {taints: [{key: node.kubernetes.io/network-unavailable, effect: NoSchedule}]}")
            .set("ds/plugin", &format!("spec: {{template: {{spec: {{{plugin}}}}}}}"));
        json!(check(&world)).to_string().contains("does not tolerate")
    };
    assert_eq!([true, false].map(is_blamed), [false, true]);
}

#[test]
fn no_move_is_advised_to_where_the_template_would_not_send_the_pod() {
    let world = World::new()
        .disk("data", "a")
        .pod(
            "db-0",
            "",
            &format!("nodeSelector: {{kubernetes.io/hostname: b1}}, {}", mounts("data")),
        )
        .set("Pod/db-0", "status: null");
    let advises = |world: &World| json!(check(world)).to_string().contains("voltopo move");
    assert!(advises(&world));
    assert!(!advises(&world.set("sts/db", "spec: {template: {spec: {nodeName: a1}}}")));
}

#[test]
fn a_move_takes_no_volume_that_would_not_bind() {
    let free =
        "spec: {storageClassName: static, capacity: {storage: 1Gi}, nfs: {server: s, path: /p}}";
    let world = World::new()
        .disk("data", "a")
        .set("StorageClass/static", "provisioner: kubernetes.io/no-provisioner")
        .set("pv/free", &format!("{free}, status: {{phase: Available}}"));
    let request = moves::Request {
        selection: moves::Selection {
            objects: vec![in_app(Kind::PersistentVolumeClaim, "data")],
            ..Default::default()
        },
        preferences: moves::Preferences { class: Some("static".into()), ..Default::default() },
        ..Default::default()
    };
    let planned = |world: &World| moves::Plan::new(&world.0, &request).moves.len();
    assert_eq!(planned(&world), 1);
    assert_eq!(
        planned(&world.clone().set("pvc/data", "spec: {volumeAttributesClassName: gold}")),
        1
    );
    assert_eq!(planned(&world.set("pv/free", "spec: {volumeAttributesClassName: gold}")), 0);
}

#[test]
fn a_damaged_disk_is_snapshotted_by_a_class_that_costs_nothing_more() {
    let message = r#"MountVolume.MountDevice failed for volume "data" : can't read superblock"#;
    let event = json!({"reason": "FailedMount", "message": message, "involvedObject": {"kind": "Pod", "namespace": "app", "name": "db-0"}});
    let billed =
        format!("driver: {DRIVER}, parameters: {{fastSnapshotRestoreAvailabilityZones: a}}");
    let world = World::new()
        .disk("data", "a")
        .pod("db-0", "a1", &mounts("data"))
        .set("Pod/db-0", "status: {phase: Pending, conditions: null}")
        .set("Event/failed", &event.to_string()[1..event.to_string().len() - 1])
        .set("VolumeSnapshotClass/quick", &billed);
    assert!(json!(check(&world)).to_string().contains("which is billed"));
    let report =
        json!(check(&world.set("VolumeSnapshotClass/plain", &format!("driver: {DRIVER}"))));
    assert!(
        report.to_string().contains("plain") && !report.to_string().contains("quick"),
        "{report}"
    );
}

#[test]
fn a_drivers_disk_inside_a_dead_node_is_at_risk() {
    let down = "status: {conditions: [{type: Ready, status: Unknown}]}";
    let world =
        World::new().local("data", "a1").pod("db-0", "a1", &mounts("data")).set("Node/a1", down);
    let world =
        world.set("pv/data", "spec: {local: null, csi: {driver: topolvm.io, volumeHandle: x}}");
    assert!(
        check(&world).findings.iter().any(|it| it.rule == "node-unreachable" && it.data.at_risk)
    );
}

#[test]
fn the_next_pod_gets_the_volume_that_waits_for_its_claim() {
    let template = "{metadata: {name: data}, spec: {storageClassName: static}}";
    let world = World::new()
        .set("StorageClass/static", "provisioner: kubernetes.io/no-provisioner")
        .local("free", "b1")
        .set(
            "pv/free",
            "spec: {claimRef: null, storageClassName: static}, status: {phase: Available}",
        )
        .set(
            "sts/db",
            &format!("spec: {{replicas: 0, template: {{}}, volumeClaimTemplates: [{template}]}}"),
        );
    let (cluster, report) = (Cluster::new(&world.0), check(&world));
    let told = Explainer::new(&mut Model::new(&cluster), &report)
        .explain(&in_app(Kind::StatefulSet, "db"));
    assert_eq!(json!(told.unwrap().next.unwrap().usable_nodes), json!(["b1"]));
}

#[test]
fn a_zone_may_have_only_a_drivers_label() {
    let key = "topology.ebs.csi.aws.com/zone";
    let world = World::new()
        .set(
            "Node/b1",
            &format!("metadata: {{labels: {{topology.kubernetes.io/zone: null, {key}: b}}}}"),
        )
        .set(
            "CSINode/b1",
            &format!("spec: {{drivers: [{{name: {DRIVER}, topologyKeys: [{key}]}}]}}"),
        );
    assert_eq!(Vec::from_iter(Cluster::new(&world.0).zones().into_keys()), ["a", "b"]);
}

#[test]
fn a_pod_is_in_the_scope_of_its_claim() {
    let world =
        World::new().disk("data", "a").pod("db-0", "a1", &mounts("data")).pod("web-0", "a1", "");
    let objects = world.set("pvc/data", "metadata: {labels: {tier: data}}").0.objects;
    let scope = Scope { namespace: None, selector: "tier=data".parse().ok() };
    let chosen = objects.pods.iter().filter(|pod| scope.contains_pod(&objects, pod));
    assert_eq!(Vec::from_iter(chosen.map(Resource::name)), ["db-0"]);
}

#[test]
fn the_next_pod_is_left_to_chance_only_where_check_says_so() {
    let verdict = |world: World, spec: &str| {
        let template = "{metadata: {name: data}, spec: {storageClassName: now}}";
        let set = format!(
            "spec: {{replicas: 0, template: {{spec: {{{spec}}}}}, volumeClaimTemplates: [{template}]}}"
        );
        let world = world.set("sc/now", &format!("provisioner: {DRIVER}")).set("sts/db", &set);
        let (cluster, report) = (Cluster::new(&world.0), check(&world));
        let is_warned =
            report.findings.iter().any(|it| it.rule == "immediate-binding-across-zones");
        let told = Explainer::new(&mut Model::new(&cluster), &report)
            .explain(&in_app(Kind::StatefulSet, "db"));
        (is_warned, told.unwrap().verdict)
    };
    let pinned = World::new().set("sc/now", "parameters: {zone: a}");
    for (world, expected) in [(World::new(), true), (pinned, false)] {
        let (is_warned, verdict) = verdict(world, "");
        assert_eq!([is_warned, verdict.contains("happen to be made")], [expected; 2], "{verdict}");
    }
    let (_, verdict) =
        verdict(World::new(), "volumes: [{name: more, persistentVolumeClaim: {claimName: nope}}]");
    assert!(verdict.contains("claim-not-found"), "{verdict}");
}
