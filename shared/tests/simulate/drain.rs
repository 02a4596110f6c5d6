//! Drains, removals, and the loss of each zone or node.

use voltopo::diagnose::analysis::Severity;
use voltopo::objects::Kind;
use voltopo::simulate::{Outcome, Unit};
use voltopo::{Gap, keys};

use crate::world::{DRIVER, World, apart, brief, cpu, mounts, owned_by};

pub fn drain(world: &World, nodes: &str) -> Outcome {
    world.ask(nodes, |simulator, nodes| simulator.drain(nodes))
}

pub fn remove(world: &World, nodes: &str) -> Outcome {
    world.ask(nodes, |simulator, nodes| simulator.remove_with_zones(nodes, &[]))
}

/// Every pod that does not simply stay, as `name node` or `name reason rule`.
pub fn fates(outcome: &Outcome) -> Vec<String> {
    let moved = outcome.moved.iter().map(|it| format!("{} {}", it.pod.name, it.node));
    brief(&outcome.stranded).into_iter().chain(brief(&outcome.blocked)).chain(moved).collect()
}

#[test]
fn a_disk_holds_its_pod_to_its_zone() {
    let world = World::new().disk("data", "a").pod("db-0", "a1", &mounts("data"));
    assert_eq!(fates(&drain(&world, "a1")), ["db-0 a2"]);
    assert_eq!(drain(&world, "a1").severity(), None);
    assert_eq!(fates(&drain(&world, "a1 a2")), ["db-0 NoNode volume-nodes-excluded"]);

    let lost = remove(&world, "a1 a2");
    assert_eq!(fates(&lost), ["db-0 NoNode volume-has-no-node"]);
    assert_eq!(
        lost.stranded[0].cause,
        "pv/data is in topology.kubernetes.io/zone=a, where no node is left."
    );
    assert!(!lost.data[0].lost);
}

#[test]
fn a_removal_loses_local_data_even_if_no_pod_uses_it() {
    let world = World::new().local("idle", "a1");
    let (drained, removed) = (drain(&world, "a1"), remove(&world, "a1"));
    assert_eq!((drained.data[0].lost, drained.severity()), (false, None));
    assert_eq!((removed.data[0].lost, removed.severity()), (true, Some(Severity::Error)));
    assert_eq!(remove(&world, "a2").data, []);
}

#[test]
fn a_folder_without_affinity_is_left_behind_by_its_pod() {
    let world = World::new().local("data", "a1").pod("db-0", "a1", &mounts("data"));
    let world =
        world.set("pv/data", "spec: {local: null, nodeAffinity: null, hostPath: {path: /srv}}");
    let outcome = drain(&world, "a1");
    assert!(outcome.data[0].cause.contains("on a1 in /srv"));
    assert!(outcome.moved[0].risk.as_ref().unwrap().contains("empty"));
}

#[test]
fn a_pod_that_cannot_mount_now_is_not_promised_to_elsewhere() {
    let world = World::new().disk("data", "a").pod("db-0", "a1", &mounts("data"));
    assert_eq!(drain(&world, "a1").severity(), None);
    let outcome = drain(&world.set("Pod/db-0", "status: {phase: Pending, conditions: null}"), "a1");
    assert!(outcome.moved[0].risk.as_ref().unwrap().contains("has not mounted its volumes on a1"));
}

#[test]
fn replacements_compete_for_room_and_attachments() {
    let world = World::new().pod("web-0", "a1", &cpu("3")).pod("web-1", "a2", &cpu("3"));
    assert_eq!(fates(&drain(&world, "a1 a2")), ["web-1 NoRoom", "web-0 b1"]);

    let one_slot = format!("spec: {{drivers: [{{name: {DRIVER}, allocatable: {{count: 1}}}}]}}");
    let world = World::new().set("CSINode/a2", &one_slot).disk("d0", "a").disk("d1", "a");
    let world = world.pod("db-0", "a1", &mounts("d0")).pod("db-1", "a1", &mounts("d1"));
    assert_eq!(fates(&drain(&world, "a1")), ["db-1 NoRoom attach-limit-reached", "db-0 a2"]);
}

#[test]
fn a_pod_larger_than_every_node_left_is_stranded() {
    let world = World::new().set("Node/a1", "status: {allocatable: {cpu: '16'}}").pod(
        "big-0",
        "a1",
        &cpu("8"),
    );
    let outcome = drain(&world, "a1");
    assert_eq!(fates(&outcome), ["big-0 NoNode"]);
    assert!(outcome.stranded[0].cause.contains("even when empty"));
}

#[test]
fn peers_that_stay_strand_a_pod_that_avoids_them() {
    let peers = [("db-0", "a1"), ("db-1", "a2"), ("db-2", "b1")].into_iter();
    let outcome = drain(
        &peers.fold(World::new(), |world, (pod, node)| world.pod(pod, node, &apart("db"))),
        "a1",
    );
    assert_eq!(fates(&outcome), ["db-0 NoNode"]);
    assert!(outcome.stranded[0].cause.contains("avoids pod/db-1"));
}

#[test]
fn a_pod_with_one_choice_is_not_crowded_out_by_one_with_two() {
    let anywhere = format!("{}, {}", cpu("3"), apart("any"));
    let only_in_a = format!("{}, {}", cpu("2"), mounts("data"));
    let world =
        World::new().disk("data", "a").pod("any-0", "a1", &anywhere).pod("db-0", "a1", &only_in_a);
    assert_eq!(fates(&drain(&world, "a1")), ["any-0 b1", "db-0 a2"]);
}

#[test]
fn a_pod_follows_the_one_that_it_must_be_near() {
    let term =
        format!("{{topologyKey: {}, labelSelector: {{matchLabels: {{app: db}}}}}}", keys::HOSTNAME);
    let near = format!(
        "affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}"
    );
    let world = World::new().pod("cache-0", "a1", &near).pod("db-0", "a1", "");
    assert_eq!(fates(&drain(&world, "a1")), ["cache-0 a2", "db-0 a2"]);
}

#[test]
fn a_cordoned_zone_still_sets_the_spread_minimum_and_a_removed_one_does_not() {
    let world = |policy: &str| {
        let rule = format!("topologyKey: {}, maxSkew: 1, nodeTaintsPolicy: {policy}", keys::ZONE);
        let spread = format!(
            "topologySpreadConstraints: [{{{rule}, labelSelector: {{matchLabels: {{app: web}}}}}}]"
        );
        World::new().pod("web-0", "a1", &spread).pod("web-1", "b1", &spread)
    };
    assert_eq!(fates(&drain(&world("Ignore"), "b1")), ["web-1 NoNode"]);
    assert_eq!(fates(&remove(&world("Ignore"), "b1")), ["web-1 a2"]);
    assert_eq!(fates(&drain(&world("Honor"), "b1")), ["web-1 a2"]);
}

#[test]
fn a_node_without_the_driver_is_no_place_but_is_a_risk() {
    let world = World::new().set("CSINode/a2", "spec: null").disk("data", "a").pod(
        "db-0",
        "a1",
        &mounts("data"),
    );
    assert!(
        drain(&world, "a1").stranded[0].cause.contains("ebs.csi.aws.com does not run there (a2)")
    );

    let outcome = drain(&world.node("a3"), "a1");
    assert_eq!(
        (fates(&outcome), outcome.severity()),
        (vec!["db-0 a3".to_owned()], Some(Severity::Warning))
    );
    assert!(outcome.moved[0].risk.as_ref().unwrap().contains("could also pick a2"));
}

#[test]
fn daemon_mirror_and_bare_pods_are_treated_as_kubectl_treats_them() {
    let world = (World::new()
        .pod("agent-0", "a1", "")
        .set("Pod/agent-0", &owned_by("apps/v1", "DaemonSet", "agent")))
    .pod("static-0", "a1", "volumes: [{name: tmp, emptyDir: {}}]")
    .annotate("Pod/static-0", keys::MIRROR_POD, "hash")
    .set("Pod/debug", "spec: {nodeName: a1}");
    let outcome = drain(&world, "a1");
    assert_eq!(fates(&outcome), ["debug NoController"]);
    assert_eq!(
        (outcome.left.len(), outcome.drain_flags),
        (2, vec!["--ignore-daemonsets", "--force"])
    );
}

#[test]
fn kubectl_asks_before_it_deletes_any_empty_dir() {
    for medium in ["''", "Memory"] {
        let volumes = format!("volumes: [{{name: tmp, emptyDir: {{medium: {medium}}}}}]");
        let outcome = drain(&World::new().pod("web-0", "a1", &volumes), "a1");
        assert_eq!(outcome.drain_flags, ["--delete-emptydir-data"]);
    }
}

#[test]
fn a_pod_that_comes_straight_back_blocks_a_drain() {
    let anything = format!("tolerations: [{{operator: Exists}}], {}", mounts("data"));
    let world =
        World::new().local("data", "a1").pod("db-0", "a1", &anything).pod("web-0", "a1", "");
    let world = world.set("sts/web", "spec: {template: {spec: {nodeName: a1}}}");
    assert_eq!(fates(&drain(&world, "a1")), ["db-0 Returns", "web-0 Returns"]);
    assert_eq!(
        fates(&remove(&world, "a1")),
        ["db-0 NoNode local-volume-node-gone", "web-0 NoNode"]
    );
}

#[test]
fn pods_that_were_stuck_already_are_not_the_drains_doing() {
    let world = World::new().pod("db-0", "", &mounts("gone")).pod("db-1", "a1", &mounts("gone"));
    let outcome =
        drain(&world.set("Pod/db-0", "status: null").set("Pod/db-1", "status: null"), "a1");
    assert_eq!((outcome.harms(), outcome.left[0].cause), (0, "stuck already"));
}

#[test]
fn a_budget_blocks_only_if_it_is_used_up_for_good() {
    let world = World::new().pod("db-0", "a1", "").pod("db-1", "a1", "");
    assert_eq!(
        fates(&drain(&world.clone().budget("db", "db", 0), "a1")),
        ["db-0 Budget", "db-1 Budget"]
    );
    assert_eq!(remove(&world.clone().budget("db", "db", 0), "a1").harms(), 0);

    let world = world.budget("db", "db", 1);
    assert_eq!(drain(&world, "a1").harms(), 0);
    let stalled = drain(&world.local("data", "a1").pod("db-1", "a1", &mounts("data")), "a1");
    assert_eq!(fates(&stalled), ["db-1 NoNode volume-nodes-excluded", "db-0 Budget"]);
    assert_eq!(stalled.blocked[0].by.as_ref().unwrap().name, "db");
}

#[test]
fn rook_is_named_only_for_its_own_budget_while_an_osd_is_down() {
    let cause = |world: &World| drain(world, "a1").blocked.remove(0).cause;
    let plain = World::new().pod("db-0", "a1", "").budget("db", "db", 0);
    assert_eq!(cause(&plain), "poddisruptionbudget/db allows no disruption.");

    let osd = |world: World, (name, node)| {
        let path = format!("pod/{name}");
        world.pod(name, node, "").set(&path, "metadata: {labels: {app: rook-ceph-osd}}")
    };
    let osds = [("rook-ceph-osd-0", "a1"), ("rook-ceph-osd-1", "b1")];
    let rook = osds.into_iter().fold(World::new(), osd).budget("rook-ceph-osd", "rook-ceph-osd", 0);
    assert!(!cause(&rook).contains("Rook"));
    let down = "status: {conditions: [{type: Ready, status: 'False'}]}";
    assert!(cause(&rook.set("pod/rook-ceph-osd-1", down)).contains("OSD is down: rook on b1"));
}

#[test]
fn a_budget_without_a_status_is_worked_out() {
    for (rule, harms) in [
        ("minAvailable: 1", 0),
        ("minAvailable: 51%", 1),
        ("maxUnavailable: 1%", 0),
        ("maxUnavailable: 0", 1),
    ] {
        let world = World::new().pod("db-0", "a1", "").pod("db-1", "a2", "");
        let world = world
            .set("pdb/db", &format!("spec: {{selector: {{matchLabels: {{app: db}}}}, {rule}}}"));
        assert_eq!(drain(&world, "a1").harms(), harms, "{rule}");
    }
}

#[test]
fn what_could_not_be_read_is_never_safe() {
    let world = World::new().disk("data", "a").pod("db-0", "a1", &mounts("data"));
    for (world, moved) in [
        (world.clone().unread(Kind::PersistentVolume), 0),
        (world.clone().unread(Kind::PersistentVolumeClaim), 0),
        (world.clone().unread(Kind::PodDisruptionBudget), 1),
        (world.clone().set("Pod/db-0", "spec: {schedulerName: stork}"), 0),
    ] {
        let outcome = drain(&world, "a1");
        assert_eq!((outcome.severity(), outcome.moved.len()), (Some(Severity::Warning), moved));
    }
}

#[test]
fn each_ranks_lost_data_above_an_outage() {
    let world =
        World::new().local("idle", "a2").disk("data", "b").pod("db-0", "b1", &mounts("data"));
    let ranking = |unit| {
        world
            .ask("", |simulator, _| simulator.survey(voltopo::simulate::Action::Remove, unit, None))
            .scenarios
            .into_iter()
            .map(|it| it.name)
            .collect::<Vec<_>>()
    };
    assert_eq!(ranking(Unit::Node), ["a2", "b1", "a1"]);
    assert_eq!(ranking(Unit::Zone), ["a", "b"]);
}

/// There are more nodes than are sampled, and too little room, so that every cache is in play.
#[test]
fn no_scenario_leaves_a_trace() {
    let node = |index: usize| format!("{}{index}", if index < 10 { "a" } else { "b" });
    for stride in [1, 5, 8] {
        let mut world = (0..12).fold(World::empty(), |world, index| world.node(&node(index)));
        for index in 0..30 {
            let (name, home) = (format!("app{}-{index}", index % 3), node(index * stride % 11));
            let need = &[apart("app0"), mounts(&name), String::new()][index % 3];
            let spec = format!("{}, {need}", cpu(["1", "2"][index % 2]));
            world = world.disk(&name, &home[..1]).pod(&name, &home, &spec);
        }
        let survey = world.ask("a0 a1 b10", |simulator, nodes| {
            simulator.drain(nodes);
            simulator.survey(voltopo::simulate::Action::Remove, Unit::Node, None)
        });
        assert!(survey.scenarios[0].is_harmful());
        for loss in survey.scenarios {
            let alone = remove(&world, &loss.name);
            assert_eq!(
                (loss.stranded, loss.blocked, loss.moved_count),
                (alone.stranded, alone.blocked, alone.moved.len())
            );
        }
    }
}

#[test]
fn a_namespaces_own_gap_is_kept_and_anothers_is_not() {
    let mut world = World::new().pod("db-0", "a1", "");
    world.0.gaps.push(Gap::of_namespace(Kind::Pod, &"other".into(), "left out"));
    let gaps = |namespace: &str| {
        let mut outcome = drain(&world, "a1");
        outcome.narrow(&namespace.into());
        outcome.not_checked.len()
    };
    assert_eq!((gaps("other"), gaps("app")), (1, 0));
}

#[test]
fn a_toleration_that_the_template_has_lost_is_not_counted_on() {
    let world = World::new()
        .disk("data", "a")
        .pod(
            "db-0",
            "a1",
            &format!("tolerations: [{{key: db, operator: Exists}}], {}", mounts("data")),
        )
        .set("Pod/db-0", "metadata: {labels: {controller-revision-hash: db-1}}")
        .set("Node/a2", "spec: {taints: [{key: db, effect: NoSchedule}]}");
    let moved = |revision: &str, spec: &str| {
        let set = format!("spec: {{{spec}}}, status: {{updateRevision: {revision}}}");
        fates(&drain(&world.clone().set("sts/db", &set), "a1")) == ["db-0 a2"]
    };
    assert!(!moved("db-2", "template: {}"));
    assert!(moved("db-2", "template: {}, updateStrategy: {rollingUpdate: {partition: 1}}"));
    // Admission has added it to these, and will again.
    assert!(moved("db-1", "template: {}"));
    assert!(moved("db-1", "template: {spec: {nodeSelector: {topology.kubernetes.io/zone: a}}}"));
    assert!(moved("db-2", "template: {spec: {runtimeClassName: sandbox}}"));
    assert!(moved("db-2", "template: {spec: {containers: [{resources: {requests: {db: 1}}}]}}"));
}

#[test]
fn the_moves_that_it_advises_keep_replicas_apart() {
    let world = World::new().node("c1").disk("data-0", "a").pod("db-0", "a1", &mounts("data-0"));
    let advised = |world: World, nodes| {
        let stranded = drain(&world, nodes).stranded;
        Vec::from_iter(
            stranded
                .iter()
                .map(|it| it.commands.last().unwrap().words().last().unwrap().to_string()),
        )
    };
    let with_a_sibling =
        |zone, node| world.clone().disk("data-1", zone).pod("db-1", node, &mounts("data-1"));
    assert_eq!(advised(with_a_sibling("b", "b1"), "a1 a2"), ["c"]);
    assert_eq!(advised(with_a_sibling("a", "a2"), "a1 a2"), ["b", "c"]);
}

#[test]
fn a_replacement_asks_for_what_its_template_does_now() {
    let in_zone = |zone| format!("nodeSelector: {{topology.kubernetes.io/zone: {zone}}}");
    let world = World::new()
        .pod("db-0", "a1", &in_zone("a"))
        .set("Pod/db-0", "metadata: {labels: {controller-revision-hash: db-1}}");
    let after = |revision: &str, spec: &str| {
        let set = format!(
            "spec: {{template: {{spec: {{{spec}}}}}}}, status: {{updateRevision: {revision}}}"
        );
        let world = world.clone().disk("data", "a").set("sts/db", &set);
        fates(&drain(&world.set("Pod/db-0", &format!("spec: {{{}}}", mounts("data"))), "a1"))
    };
    assert_eq!(after("db-1", ""), ["db-0 a2"]);
    assert_eq!(after("db-2", ""), ["db-0 a2"]);
    assert_eq!(after("db-2", &in_zone("b")), ["db-0 NoNode volume-nodes-excluded"]);
}

#[test]
fn what_only_the_pod_asks_may_come_from_admission() {
    let counts = |own: &str, template: &str| {
        let set = format!(
            "spec: {{template: {{spec: {{{template}}}}}}}, status: {{updateRevision: db-2}}"
        );
        let world = World::new()
            .disk("data", "a")
            .pod("db-0", "a1", &format!("{own}, {}", mounts("data")))
            .set("Pod/db-0", "metadata: {labels: {controller-revision-hash: db-1}}")
            .set("Node/a1", "metadata: {labels: {tenant: x}}")
            .set("Node/a2", "metadata: {labels: {pool: new}}")
            .set("sts/db", &set);
        let outcome = drain(&world, "a1");
        [outcome.moved.len(), outcome.not_checked.len(), outcome.stranded.len()]
    };
    assert_eq!(counts("nodeSelector: {tenant: x}", ""), [0, 0, 1]);
    assert_eq!(counts("nodeSelector: {tenant: x}", "nodeSelector: {pool: new}"), [0, 1, 0]);
    assert_eq!(counts("nodeSelector: {pool: old}", "nodeSelector: {pool: new}"), [1, 0, 0]);
}

#[test]
fn a_selector_that_a_webhook_has_rewritten_strands_nobody() {
    let world = World::new()
        .pod("web-0", "a1", "nodeSelector: {topology.kubernetes.io/zone: a}")
        .set("Pod/web-0", &owned_by("apps/v1", "ReplicaSet", "web"))
        .set(
            "rs/web",
            "spec: {template: {spec: {nodeSelector: {topology.kubernetes.io/zone: x}}}}",
        );
    let outcome = drain(&world, "a1");
    assert_eq!((outcome.stranded.len(), outcome.not_checked.len()), (0, 1));
}
