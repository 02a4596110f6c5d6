//! Drivers that keep data on the nodes: where the copies are, or that it is not known.

use serde_json::json;
use voltopo::keys;
use voltopo::model::autoscaler::Settings;
use voltopo::model::cluster::Cluster;

use crate::drain::{drain, fates, remove};
use crate::world::{World, mounts};

const LONGHORN: &str = "driver.longhorn.io";
const LINSTOR: &str = "linstor.csi.linbit.com";

/// A volume `data` that some nodes reach, or all if none is named, and its pod on `a1`.
fn of(driver: &str, nodes: &[&str]) -> World {
    let term =
        json!({"matchExpressions": [{"key": keys::HOSTNAME, "operator": "In", "values": nodes}]});
    let affinity =
        json!((!nodes.is_empty()).then(|| json!({"required": {"nodeSelectorTerms": [term]}})));
    let world = World::new().disk("data", "a").pod("db-0", "a1", &mounts("data"));
    let registered = format!("spec: {{drivers: [{{name: {driver}}}]}}");
    (["a1", "a2", "b1"].into_iter())
        .fold(world, |world, node| world.set(&format!("CSINode/{node}"), &registered))
        .set("pv/data", &format!("spec: {{nodeAffinity: {affinity}, csi: {{driver: {driver}}}}}"))
}

fn replica(world: World, node: &str) -> World {
    world.set(
        &format!("lhr/{node}"),
        &format!("spec: {{volumeName: data, nodeID: {node}, healthyAt: then}}"),
    )
}

/// What removing some nodes does to the data.
fn verdict(world: &World, nodes: &str) -> &'static str {
    let outcome = remove(world, nodes);
    match (outcome.data.iter().any(|copy| copy.lost), outcome.not_checked.is_empty()) {
        (true, _) => "lost",
        (false, true) => "kept",
        (false, false) => "unknown",
    }
}

#[test]
fn copies_that_no_object_shows_are_never_called_safe() {
    for driver in [LONGHORN, LINSTOR, "io.openebs.csi-mayastor", "pxd.portworx.com"] {
        let world = of(driver, &[]);
        assert_eq!(
            ["b1", "a1 a2 b1"].map(|it| verdict(&world, it)),
            ["unknown", "lost"],
            "{driver}"
        );
        assert!(drain(&world, "b1").not_checked.is_empty(), "a drain destroys nothing");
    }
    let unknown = of("disk.example.com", &["a1", "a2"]);
    assert_eq!(["a1", "a1 a2", "b1"].map(|it| verdict(&unknown, it)), ["unknown", "lost", "kept"]);
}

#[test]
fn ceph_is_on_the_nodes_only_where_its_daemons_are() {
    let external = of("rook-ceph.rbd.csi.ceph.com", &[]);
    assert_eq!(verdict(&external, "a1"), "kept");
    let store = |world: World, node: &str| {
        let name = format!("osd-{node}");
        world
            .pod(&name, node, "")
            .set(&format!("pod/{name}"), "metadata: {labels: {app: rook-ceph-osd}}")
    };
    let rook = store(store(external, "a2"), "b1");
    assert_eq!(["a1", "a2", "a2 b1"].map(|it| verdict(&rook, it)), ["kept", "unknown", "lost"]);
}

#[test]
fn linstor_names_its_replicas_in_the_affinity() {
    assert_eq!(verdict(&of(LINSTOR, &["a1"]), "a1"), "lost");
    let two = of(LINSTOR, &["a1", "b1"]);
    assert_eq!(["a1", "a1 b1"].map(|it| verdict(&two, it)), ["kept", "lost"]);
    let down = two.set("Node/b1", "status: {conditions: [{type: Ready, status: Unknown}]}");
    assert_eq!(verdict(&down, "a1"), "lost");
}

#[test]
fn longhorn_names_them_in_objects_that_a_scale_down_heeds_too() {
    let one = replica(of(LONGHORN, &[]), "b1");
    assert_eq!(["a1", "b1"].map(|it| verdict(&one, it)), ["kept", "lost"]);
    let settings = Settings::of(&Cluster::new(&one.0));
    assert_eq!(one.ask("b1", |it, nodes| it.scale_down(nodes, settings)).nodes[0].data.len(), 1);
    assert_eq!(verdict(&replica(one, "a2"), "b1"), "kept");
}

#[test]
fn a_strict_local_volume_holds_its_pod() {
    let world = of(LONGHORN, &[])
        .set("pv/data", "spec: {csi: {volumeAttributes: {dataLocality: strict-local}}}");
    assert_eq!(fates(&drain(&world, "a1")), ["db-0 NoNode strict-local-volume"]);
    assert_eq!(["a1", "a2"].map(|it| verdict(&world, it)), ["lost", "kept"]);
}

#[test]
fn a_folder_without_affinity_is_shared_only_if_local_path_made_it() {
    let folder = of(LONGHORN, &[]).set("pv/data", "spec: {csi: null, hostPath: {path: /mnt}}");
    assert_eq!(verdict(&folder, "a1"), "lost");
    let shared = folder.annotate("pv/data", keys::PROVISIONED_BY, "rancher.io/local-path");
    assert_eq!(remove(&shared, "a1").severity(), None);
}

#[test]
fn a_drain_is_in_doubt_if_it_could_take_every_stated_copy() {
    let two = of("io.openebs.csi-mayastor", &[]).set("sc/disk", "parameters: {repl: '2'}");
    let two = two.set("pv/data", "spec: {storageClassName: disk}");
    let one = two.clone().set("pv/data", "spec: {csi: {volumeAttributes: {repl: '1'}}}");
    let doubts = |world, nodes| drain(world, nodes).not_checked.len();
    assert_eq!([doubts(&two, "b1"), doubts(&two, "a2 b1"), doubts(&one, "b1")], [0, 1, 1]);
}

#[test]
fn a_disk_on_an_array_outlives_the_nodes() {
    let direct = of("pxd.portworx.com", &[])
        .set("pv/data", "spec: {csi: {volumeAttributes: {backend: pure_block}}}");
    let iscsi = of(LINSTOR, &["a1"]).set("pv/data", "spec: {csi: null, iscsi: {iqn: disk}}");
    assert_eq!([direct, iscsi].map(|world| verdict(&world, "a1")), ["kept", "kept"]);
}
