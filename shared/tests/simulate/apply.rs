//! Manifests against a cluster.

use voltopo::diagnose::analysis::Options;
use voltopo::keys;
use voltopo::simulate::{self, Applied};

use crate::world::{DRIVER, World, apart, brief, cpu, mounts, owned_by};

fn apply(world: &World, manifests: &World) -> Applied {
    let manifests = simulate::Manifests::new(manifests.0.objects.clone(), [], &"app".into());
    manifests.apply(&world.0, &Options::default()).applied
}

fn manifest(path: &str, text: &str) -> World {
    World::empty().set(path, text)
}

fn workload(app: &str, replicas: usize, spec: &str) -> String {
    format!(
        "spec: {{replicas: {replicas}, template: {{metadata: {{labels: {{app: {app}}}}}, spec: {{{spec}}}}}}}"
    )
}

/// The StatefulSet `db`, with a template for a claim `data`.
fn database(world: World, replicas: usize, spec: &str, claim: &str) -> World {
    let templates = format!(
        "spec: {{volumeClaimTemplates: [{{metadata: {{name: data}}, spec: {{{claim}}}}}]}}"
    );
    world.set("sts/db", &workload("db", replicas, spec)).set("sts/db", &templates)
}

/// A cluster in which `db-0` runs in zone `b`.
fn with_database() -> World {
    database(World::new(), 1, "", "").disk("data-db-0", "b").pod("db-0", "b1", &mounts("data-db-0"))
}

/// Everything that is reported, a line each.
fn told(applied: &Applied) -> Vec<String> {
    let moved = applied.moved.iter().map(|it| {
        format!("{} {}", it.pod.name, if it.risk.is_some() { "at risk" } else { "placed" })
    });
    let broken = applied.broken.iter().map(|it| format!("breaks {}", it.rule));
    let mended = applied.mended.iter().map(|it| format!("mends {}", it.rule));
    let stuck = brief(&applied.stranded).into_iter().chain(brief(&applied.blocked));
    stuck.chain(moved).chain(broken).chain(mended).collect()
}

#[test]
fn claim_templates_get_the_default_class_or_say_why_not() {
    let new = |claim| {
        database(World::empty(), 1, "", claim).set("sts/db", "spec: {ordinals: {start: 5}}")
    };
    assert_eq!(told(&apply(&World::new(), &new(""))), ["db-5 placed"]);
    assert_eq!(
        told(&apply(&World::new(), &new("storageClassName: dsik"))),
        ["db-5 NoNode class-not-found"]
    );
    let no_default = World::new().annotate("sc/disk", keys::DEFAULT_CLASS, "false");
    assert_eq!(told(&apply(&no_default, &new(""))), ["db-5 NoNode no-default-class"]);
}

#[test]
fn replicas_compete() {
    let outcome = |spec: &str| {
        brief(
            &[apply(&World::new(), &manifest("deploy/web", &workload("web", 4, spec)))]
                .map(|it| [it.stranded, it.blocked].concat())
                .concat(),
        )
    };
    assert_eq!(outcome(&cpu("3")), ["web-new-3 NoRoom"]);
    assert_eq!(outcome(&apart("web")), ["web-new-3 NoNode"]);
}

#[test]
fn an_unchanged_workload_changes_nothing_and_a_larger_one_adds_its_new_pods() {
    let world =
        with_database().pod("lost-0", "", &mounts("gone")).set("Pod/lost-0", "status: null");
    assert_eq!(apply(&world, &database(World::empty(), 1, "", "")), Applied::default());
    assert_eq!(told(&apply(&world, &database(World::empty(), 2, "", ""))), ["db-1 placed"]);
}

#[test]
fn a_new_template_meets_the_claims_that_exist() {
    let in_zone = |zone| {
        database(World::empty(), 1, &format!("nodeSelector: {{{}: {zone}}}", keys::ZONE), "")
    };
    assert_eq!(told(&apply(&with_database(), &in_zone("b"))), ["db-0 placed"]);
    assert_eq!(
        told(&apply(&with_database(), &in_zone("a"))),
        ["db-0 NoNode volume-nodes-excluded"]
    );

    let selector =
        format!("spec: {{nodeName: null, nodeSelector: {{{}: a}}}}, status: null", keys::ZONE);
    let stuck = with_database().set("Pod/db-0", &selector);
    assert_eq!(told(&apply(&stuck, &in_zone("b"))), ["db-0 placed", "mends volume-nodes-excluded"]);
    assert!(told(&apply(&stuck, &in_zone("a"))).is_empty());
}

#[test]
fn a_bound_claim_stays_bound_and_keeps_its_class() {
    let claim = |spec| manifest("pvc/data-db-0", &format!("spec: {{{spec}}}"));
    assert_eq!(apply(&with_database(), &claim("")), Applied::default());
    assert_eq!(
        told(&apply(&with_database(), &claim("storageClassName: other"))),
        ["data-db-0 Immutable"]
    );
}

#[test]
fn an_immediate_claim_binds_if_its_provisioner_works() {
    let with = |provisioner: &str, spec: &str| {
        let world = World::new().set("sc/now", &format!("provisioner: {provisioner}"));
        told(&apply(&world, &database(World::empty(), 1, spec, "storageClassName: now")))
    };
    assert_eq!(with(DRIVER, ""), ["db-0 placed"]);
    assert_eq!(with(DRIVER, &format!("nodeSelector: {{{}: a}}", keys::ZONE)), ["db-0 at risk"]);
    assert_eq!(with("pd.csi.storage.gke.io", ""), ["db-0 NoNode driver-not-installed"]);
    let in_a = format!("{DRIVER}, parameters: {{zone: a}}");
    let selecting = |zone| with(&in_a, &format!("nodeSelector: {{{}: {zone}}}", keys::ZONE));
    assert_eq!(selecting("a"), ["db-0 placed"]);
    assert_eq!(selecting("b"), ["db-0 NoNode volume-nodes-excluded"]);
}

#[test]
fn a_volume_and_its_claim_can_come_together() {
    let manifests = (manifest("pv/share", "spec: {capacity: {storage: 1Gi}}"))
        .set("pvc/share", "spec: {storageClassName: '', volumeName: share}")
        .set("Pod/reader", &format!("spec: {{{}}}", mounts("share")));
    assert_eq!(told(&apply(&World::new(), &manifests)), ["reader placed"]);
}

#[test]
fn a_class_mends_the_claims_that_wait_for_it_or_breaks_them() {
    let waiting =
        World::new().set("pvc/data", "spec: {storageClassName: fast}, status: {phase: Pending}");
    let waiting = waiting.pod("db-0", "", &mounts("data")).set("Pod/db-0", "status: null");
    let class = format!("provisioner: {DRIVER}, volumeBindingMode: WaitForFirstConsumer");
    assert_eq!(told(&apply(&waiting, &manifest("sc/fast", &class))), ["mends class-not-found"]);

    let nowhere = format!(
        "{class}, allowedTopologies: [{{matchLabelExpressions: [{{key: {}, values: [c]}}]}}]",
        keys::ZONE
    );
    assert_eq!(
        told(&apply(&waiting.set("sc/fast", &class), &manifest("sc/fast", &nowhere))),
        ["breaks class-matches-no-node"]
    );
}

#[test]
fn a_rolling_update_must_fit_beside_the_old_pod() {
    let rollout = |spec: &str, strategy: &str| {
        let world = (World::new()
            .disk("data", "a")
            .set("deploy/web", &workload("web", 1, &mounts("data"))))
        .pod("web-5d-x", "a1", &format!("{}, {}", cpu("3"), mounts("data")))
        .set("Pod/web-5d-x", &owned_by("apps/v1", "ReplicaSet", "web-5d"))
        .set("Pod/web-5d-x", "metadata: {labels: {pod-template-hash: 5d}}");
        let new =
            manifest("deploy/web", &workload("web", 1, &format!("{spec}, {}", mounts("data"))));
        told(&apply(
            &world,
            &new.set("deploy/web", &format!("spec: {{strategy: {{type: {strategy}}}}}")),
        ))
    };
    assert_eq!(rollout(&cpu("1"), "RollingUpdate"), ["web-new-0 at risk"]);
    assert_eq!(rollout(&cpu("2"), "RollingUpdate"), ["web-new-0 Rollout volume-in-use-elsewhere"]);
    assert_eq!(rollout(&cpu("2"), "Recreate"), ["web-new-0 placed"]);
}

#[test]
fn a_daemon_set_gets_a_pod_for_each_node_that_it_tolerates() {
    let world = World::new()
        .set("Node/a1", "spec: {unschedulable: true}")
        .set("Node/a2", "spec: {taints: [{key: gpu, effect: NoSchedule}]}");
    let applied = apply(&world, &manifest("ds/agent", "spec: {template: {spec: {}}}"));
    assert_eq!(applied.moved.iter().map(|it| &it.node).collect::<Vec<_>>(), ["a1", "b1"]);
}

#[test]
fn an_absurd_number_of_replicas_is_cut_short() {
    let applied =
        apply(&World::new(), &manifest("deploy/web", &workload("web", 2_000_000_000, "")));
    assert_eq!((applied.moved.len(), applied.not_checked.len()), (330, 1));
}

#[test]
fn a_daemon_set_gets_no_new_pod_on_a_node_that_is_down() {
    let taint = "spec: {taints: [{key: node.kubernetes.io/not-ready, effect: NoSchedule}]}";
    let world = World::new().set("Node/a1", taint);
    let applied = apply(&world, &manifest("ds/agent", "spec: {template: {spec: {}}}"));
    assert_eq!(applied.moved.iter().map(|it| &it.node).collect::<Vec<_>>(), ["a2", "b1"]);
}

#[test]
fn an_absurd_number_that_is_live_already_costs_nothing() {
    let spec = workload("web", 2_000_000_000, "");
    let world = World::new().set("deploy/web", &spec);
    assert_eq!(apply(&world, &manifest("deploy/web", &spec)), Applied::default());
}

#[test]
fn scaling_down_mends_only_the_pods_that_go() {
    for kind in ["StatefulSet", "ReplicaSet"] {
        let path = format!("{kind}/db");
        // The third pod was never made.
        let world = (World::new().set(&path, &workload("db", 3, "")).pod("db-0", "a1", ""))
            .pod("db-1", "", &mounts("gone"))
            .set("Pod/db-0", &owned_by("apps/v1", kind, "db"))
            .set("Pod/db-1", &format!("{}, status: null", owned_by("apps/v1", kind, "db")));
        let to = |replicas| told(&apply(&world, &manifest(&path, &workload("db", replicas, ""))));
        assert!(to(2).is_empty(), "{kind}");
        assert_eq!(to(1), ["mends claim-not-found"], "{kind}");
    }
}

#[test]
fn what_others_added_outlasts_a_manifest_that_leaves_it_out() {
    let volume = format!("spec: {{csi: {{driver: {DRIVER}, volumeHandle: data-db-0}}}}");
    assert_eq!(apply(&with_database(), &manifest("pv/data-db-0", &volume)), Applied::default());

    for closed in ["unschedulable: true", "taints: [{key: gpu, effect: NoSchedule}]"] {
        let world = with_database().set("Node/b1", &format!("spec: {{{closed}}}"));
        let relabelled = manifest("Node/b1", "metadata: {labels: {rack: r1}}");
        assert_eq!(apply(&world, &relabelled), Applied::default(), "{closed}");
    }
}

#[test]
fn a_pod_that_names_an_absent_node_is_told_so() {
    let applied = apply(&World::new(), &manifest("Pod/debug", "spec: {nodeName: c1}"));
    assert_eq!(applied.stranded[0].cause, "Its nodeName is c1, and there is no such node.");
}

#[test]
fn karpenter_adds_nodes_for_new_pods_as_far_as_its_limits_go() {
    let large = manifest("deploy/web", &workload("web", 2, &cpu("6")));
    let with = |pool| apply(&World::new().set("nodepool/p", pool), &large);
    let outcome = |applied: Applied| (applied.moved.len(), applied.severity().is_some());
    assert_eq!(outcome(with("spec: {}")), (2, true));
    assert_eq!(outcome(with("spec: {limits: {cpu: 8}}")), (1, true));
    assert_eq!(outcome(apply(&World::new(), &large)), (0, true));
}

#[test]
fn whatever_restarts_the_pods_is_tried() {
    let running = |container: &str, checksum: &str| {
        let metadata = format!("labels: {{app: db}}, annotations: {{checksum/config: {checksum}}}");
        let spec = format!("containers: [{{name: db, {container}}}]");
        let template = format!("template: {{metadata: {{{metadata}}}, spec: {{{spec}}}}}");
        database(World::empty(), 1, "", "").set("sts/db", &format!("spec: {{{template}}}"))
    };
    let env = "env: [{name: A, value: a}, {name: B, value: b}]";
    let live = running(&format!("image: db1, {env}"), "x");
    let mut world = with_database();
    world.0.objects.extend(live.0.objects.iter());
    let tried = |container: &str, checksum| told(&apply(&world, &running(container, checksum)));

    assert_eq!(tried("image: db1, env: [{name: B, value: b}, {name: A, value: a}]", "x"), [""; 0]);
    assert_eq!(tried(&format!("image: db2, {env}"), "x"), ["db-0 placed"]);
    assert_eq!(tried(&format!("image: db1, args: [-v], {env}"), "x"), ["db-0 placed"]);
    assert_eq!(tried("image: db1, env: [{name: A, value: b}]", "x"), ["db-0 placed"]);
    assert_eq!(tried(&format!("image: db1, {env}"), "z"), ["db-0 placed"]);
    assert!(!serde_json::json!(live.0.objects.iter().next()).to_string().contains("checksum"));
}
