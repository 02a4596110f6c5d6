//! Each of the autoscalers' rules, on both sides of each flag.

use voltopo::keys;
use voltopo::model::autoscaler::{Blocker, Settings};
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref, Resource};
use voltopo::simulate::{Autoscaler, ScaleDown};

use crate::world::{NOW, World, brief, cpu, mounts, owned_by};

const POD: &str = "Pod/web-0";
const SCRATCH: &str = "volumes: [{name: tmp, emptyDir: {}}, {name: logs, hostPath: {path: /log}}]";
const NO_CUSTOM: &str = "--skip-nodes-with-custom-controller-pods=false";

fn web(spec: &str) -> World {
    World::new().pod("web-0", "a1", spec)
}

fn running_with(world: &World, flag: &str) -> World {
    let container =
        format!("containers: [{{image: 'cluster-autoscaler:v1', command: [run, '{flag}']}}]");
    world.clone().pod("ops/autoscaler-0", "b1", &container)
}

/// What stops the eviction of the pod on `a1`, when the autoscaler's pod has this flag.
fn blocker(world: &World, flag: &str) -> Option<Blocker> {
    let world = running_with(world, flag);
    let cluster = Cluster::new(&world.0);
    let pod = cluster.objects.pods.iter().find(|pod| pod.name() == "web-0").unwrap();
    Settings::of(&cluster).blocker(&cluster, pod)
}

fn scale_down(world: &World) -> ScaleDown {
    let settings = Settings::of(&Cluster::new(&world.0));
    world.ask("a1", |simulator, nodes| simulator.scale_down(nodes, settings))
}

fn named(kind: Kind, name: &str) -> Ref {
    Ref::new(kind, &"app".into(), &name.into())
}

/// A pod that every late rule objects to.
fn objectionable() -> World {
    web(SCRATCH).set(POD, "metadata: {ownerReferences: null}").budget("web", "web", 0)
}

#[test]
fn early_rules_let_a_pod_go_whatever_later_ones_say() {
    let world = objectionable;
    assert_eq!(blocker(&world(), ""), Some(Blocker::NoController));
    for exempt in [
        world().annotate(POD, keys::MIRROR_POD, "hash"),
        world().set(POD, &owned_by("apps/v1", "DaemonSet", "web")),
        world().annotate(POD, keys::DAEMONSET_POD, "true"),
        world().annotate(POD, keys::SAFE_TO_EVICT, "true"),
        world().set(POD, "status: {phase: Failed}"),
        world().set(POD, "spec: {restartPolicy: OnFailure}, status: {phase: Succeeded}"),
    ] {
        assert_eq!(blocker(&exempt, ""), None);
    }
    assert!(blocker(&world().set(POD, "status: {phase: Succeeded}"), "").is_some());
    assert!(blocker(&world().annotate(POD, keys::SAFE_TO_EVICT, "True"), "").is_some());
}

#[test]
fn a_terminating_pod_is_ignored_thirty_seconds_after_its_grace() {
    let deleted = |at: &str, grace: u32| {
        let patch = format!(
            "metadata: {{deletionTimestamp: '2026-03-02T{at}Z'}}, spec: {{terminationGracePeriodSeconds: {grace}}}"
        );
        blocker(&objectionable().set(POD, &patch), "").is_some()
    };
    assert_eq!(
        [deleted("11:59:00", 30), deleted("11:58:59", 30), deleted("11:58:59", 31)],
        [true, false, true]
    );
}

#[test]
fn pods_below_the_priority_cutoff_are_disregarded() {
    let blocks = |priority: i32, flag| {
        blocker(&objectionable().set(POD, &format!("spec: {{priority: {priority}}}")), flag)
            .is_some()
    };
    assert_eq!([blocks(-10, ""), blocks(-11, "")], [true, false]);
    assert_eq!(
        [
            blocks(5, "--expendable-pods-priority-cutoff=5"),
            blocks(4, "--expendable-pods-priority-cutoff=5")
        ],
        [true, false]
    );
}

#[test]
fn a_missing_controller_blocks_even_a_pod_that_is_safe_to_evict() {
    for kind in [
        Kind::ReplicaSet,
        Kind::ReplicationController,
        Kind::StatefulSet,
        Kind::DaemonSet,
        Kind::Job,
    ] {
        let world = web("").set(POD, &owned_by(kind.api_version(), kind.name(), "web")).annotate(
            POD,
            keys::SAFE_TO_EVICT,
            "true",
        );
        let world = world.set(&format!("{kind}/other"), "");
        assert_eq!(blocker(&world, ""), Some(Blocker::ControllerMissing(named(kind, "web"))));
        assert_eq!(blocker(&world, NO_CUSTOM), None);
        assert_eq!(blocker(&world.clone().unread(kind), ""), None);
        assert_eq!(blocker(&world.set(&format!("{kind}/web"), ""), ""), None);
    }
}

#[test]
fn another_groups_stateful_set_or_daemon_set_is_not_looked_for() {
    for kind in ["StatefulSet", "DaemonSet"] {
        let world = web("")
            .set(POD, &owned_by("apps.kruise.io/v1beta1", kind, "web"))
            .set(&format!("{kind}/other"), "");
        assert_eq!(blocker(&world, ""), None);
    }
}

#[test]
fn only_replica_sets_and_their_forerunners_have_a_least_size() {
    let of = |kind: Kind| {
        web("")
            .set(POD, &owned_by(kind.api_version(), kind.name(), "web"))
            .set(&format!("{kind}/web"), "spec: {replicas: 2}")
    };
    for kind in [Kind::ReplicaSet, Kind::ReplicationController] {
        assert_eq!(blocker(&of(kind), "--min-replica-count=2"), None);
        assert_eq!(
            blocker(&of(kind), "--min-replica-count=3"),
            Some(Blocker::TooFewReplicas(named(kind, "web")))
        );
        assert_eq!(blocker(&of(kind), &format!("--min-replica-count=3 {NO_CUSTOM}")), None);
    }
    assert_eq!(blocker(&of(Kind::StatefulSet), "--min-replica-count=3"), None);
}

#[test]
fn on_completion_waits_from_1_36() {
    let mut world = web("").annotate(POD, keys::SAFE_TO_EVICT, "on-completion");
    assert_eq!(blocker(&world, ""), None);
    world.0.version = "1.36".parse().ok();
    assert_eq!(blocker(&world, ""), Some(Blocker::AwaitsCompletion));
}

#[test]
fn a_custom_controller_blocks_by_its_flag_and_none_at_all_always() {
    let custom = web("").set(POD, &owned_by("postgresql.cnpg.io/v1", "Cluster", "pg"));
    assert_eq!(blocker(&custom, ""), Some(Blocker::CustomController("Cluster".into())));
    assert_eq!(blocker(&custom, NO_CUSTOM), None);
    assert_eq!(blocker(&objectionable(), NO_CUSTOM), Some(Blocker::NoController));
}

#[test]
fn a_system_pod_blocks_until_it_has_a_budget_or_is_old() {
    let born = |at: &str, spec: &str| {
        let world = World::new().pod("kube-system/web-0", "a1", spec);
        world.set("Pod/kube-system/web-0", &format!("metadata: {{creationTimestamp: '{at}'}}"))
    };
    assert_eq!(blocker(&born(NOW, ""), ""), Some(Blocker::SystemPod));
    assert_eq!(blocker(&born(NOW, ""), "--skip-nodes-with-system-pods=false"), None);
    assert_eq!(blocker(&born(NOW, "").budget("kube-system/web", "web", 1), ""), None);

    // The timeout also passes over the rule for local storage, which the flag does not.
    let mut old = born("2026-03-02T10:59:00Z", SCRATCH);
    assert_eq!(blocker(&old, ""), None);
    assert!(matches!(
        blocker(&old, "--skip-nodes-with-system-pods=false"),
        Some(Blocker::LocalStorage(_))
    ));
    assert_eq!(
        blocker(&old, "--blocking-system-pod-distruption-timeout=1h30m"),
        Some(Blocker::SystemPod)
    );
    old.0.version = "1.32".parse().ok();
    assert_eq!(blocker(&old, ""), Some(Blocker::SystemPod));
}

#[test]
fn the_mark_comes_before_local_storage_and_that_before_a_budget() {
    let (world, ignoring) =
        (web(SCRATCH).budget("web", "web", 0), "--skip-nodes-with-local-storage=false");
    assert_eq!(
        blocker(&world.clone().annotate(POD, keys::SAFE_TO_EVICT, "false"), ""),
        Some(Blocker::NotSafeToEvict)
    );
    assert_eq!(blocker(&world, ""), Some(Blocker::LocalStorage(vec!["tmp".into(), "logs".into()])));
    assert_eq!(
        blocker(&world, ignoring),
        Some(Blocker::Budget(named(Kind::PodDisruptionBudget, "web")))
    );
    assert_eq!(blocker(&world.budget("web", "web", 1), ignoring), None);
}

#[test]
fn every_local_volume_must_be_listed_without_spaces() {
    let listing =
        |list| blocker(&web(SCRATCH).annotate(POD, keys::SAFE_TO_EVICT_VOLUMES, list), "");
    let logs = Some(Blocker::LocalStorage(vec!["logs".into()]));
    assert_eq!(
        [listing("tmp,logs"), listing("tmp, logs"), listing("tmp")],
        [None, logs.clone(), logs]
    );
    assert_eq!(blocker(&web("volumes: [{name: tmp, emptyDir: {medium: Memory}}]"), ""), None);
}

#[test]
fn a_volume_that_pins_a_pod_holds_its_node_whatever_the_marks() {
    let pinned =
        web(&mounts("data")).local("data", "a1").annotate(POD, keys::SAFE_TO_EVICT, "true");
    for world in [pinned.clone(), pinned.clone().set(POD, "metadata: {ownerReferences: null}")] {
        let report = scale_down(&world);
        assert_eq!(brief(&report.blocked), ["web-0 NoNode volume-nodes-excluded"]);
        assert!(
            !report.nodes[0].removable && report.blocked[0].by.as_ref().unwrap().name == "data"
        );
    }
    assert!(scale_down(&web(&mounts("data")).disk("data", "a")).nodes[0].removable);

    let expendable = scale_down(&pinned.set(POD, "spec: {priority: -100}"));
    assert!(expendable.nodes[0].removable && expendable.nodes[0].data[0].lost);
}

#[test]
fn the_autoscaler_does_not_notice_a_missing_driver() {
    let report =
        scale_down(&web(&mounts("data")).disk("data", "a").set("CSINode/a2", "spec: null"));
    assert!(report.nodes[0].removable);
    assert_eq!(brief(&report.stranded), ["web-0 NoNode volume-nodes-excluded"]);
}

#[test]
fn a_node_can_be_exempt_or_too_busy() {
    let marked = World::new().annotate("Node/a1", keys::SCALE_DOWN_DISABLED, "true");
    assert_eq!(brief(&scale_down(&marked).blocked), ["a1 Autoscaler"]);
    let removable = |flag| scale_down(&running_with(&World::new(), flag)).nodes[0].removable;
    assert_eq!(
        [removable("--scale-down-enabled"), removable("--scale-down-enabled=false")],
        [true, false]
    );

    let world = web(&cpu("1")).pod("agent-0", "a1", &cpu("2")).annotate(
        "Pod/agent-0",
        keys::DAEMONSET_POD,
        "true",
    );
    let load = |flag| {
        let node = scale_down(&running_with(&world, flag)).nodes.remove(0);
        (node.utilization, node.above_threshold)
    };
    assert_eq!(load(""), (0.75, true));
    assert_eq!(load("--scale-down-utilization-threshold=0.75"), (0.75, false));
    assert_eq!(load("--ignore-daemonsets-utilization"), (0.5, false));
}

#[test]
fn karpenter_has_rules_of_its_own() {
    let karpenter = |world: World| {
        scale_down(
            &world.set("Node/a1", &format!("metadata: {{labels: {{{}: pool}}}}", keys::NODE_POOL)),
        )
    };
    let held = |world| brief(&karpenter(world).blocked);
    let marked = |value| {
        web("").set(POD, "status: {startTime: '2026-03-02T11:00:00Z'}").annotate(
            POD,
            keys::DO_NOT_DISRUPT,
            value,
        )
    };

    assert_eq!(karpenter(web(SCRATCH)).nodes[0].autoscaler, Autoscaler::Karpenter);
    assert!(held(web(SCRATCH).annotate(POD, keys::SAFE_TO_EVICT, "false")).is_empty());
    assert_eq!(held(web("").annotate("Node/a1", keys::DO_NOT_DISRUPT, "true")), ["a1 Autoscaler"]);
    assert_eq!(["true", "2h", "30m", "yes"].map(|value| held(marked(value)).len()), [1, 1, 0, 0]);
    assert!(scale_down(&marked("true")).nodes[0].removable);
    assert_eq!([0, 1].map(|allowed| held(web("").budget("web", "web", allowed)).len()), [1, 0]);
    assert_eq!(held(web("").budget("one", "web", 1).budget("two", "web", 1)), ["web-0 Budget"]);

    let local = karpenter(web(&mounts("data")).local("data", "a1"));
    assert!(local.nodes[0].removable && local.nodes[0].data[0].lost && local.stranded.len() == 1);
}
