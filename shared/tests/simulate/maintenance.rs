//! Rankings of drains, assumed nodes, and the order in which to retire nodes.

use voltopo::simulate::{Action, Evacuation, Unit, add_nodes, add_replacements};
use voltopo::{Text, keys};

use crate::world::{World, apart, brief, cpu, mounts};

fn with_replacements(mut world: World, names: &str) -> World {
    add_replacements(&mut world.0, &names.split(' ').map(Text::from).collect::<Vec<_>>());
    world
}

fn database_in_b() -> World {
    World::new().disk("data", "b").pod("db-0", "b1", &mounts("data"))
}

#[test]
fn drains_are_ranked_with_their_budgets_and_each_has_only_its_own_replacement() {
    let world = database_in_b().pod("web-0", "a2", "").budget("web", "web", 0);
    let ranking = |world: &World, unit| {
        let survey = world.ask("", |it, _| it.survey(Action::Drain, unit, None));
        let line = |it: &voltopo::simulate::Loss| {
            format!("{} {} {}", it.name, it.stranded.len(), it.blocked.len())
        };
        survey.scenarios.iter().map(line).collect::<Vec<_>>()
    };
    assert_eq!(ranking(&world, Unit::Node), ["b1 1 0", "a2 0 1", "a1 0 0"]);
    assert_eq!(ranking(&world, Unit::Zone), ["b 1 0", "a 0 1"]);
    let replaced = with_replacements(world, "a1 a2 b1");
    assert_eq!(ranking(&replaced, Unit::Node), ["a2 0 1", "a1 0 0", "b1 0 0"]);
    assert_eq!(replaced.ask("b1", |it, nodes| it.drain(nodes)).moved[0].node, "b1(new)");
    let moved = replaced.pod("job-0", "a1", &cpu("1")).ask("a1", |it, nodes| it.drain(nodes)).moved;
    assert!(["a1(new)", "a2", "b1"].contains(&moved[0].node.as_str()));
}

#[test]
fn a_replacement_has_no_local_data_and_no_cordon() {
    let world = database_in_b().local("cache", "b1").pod("cache-0", "b1", &mounts("cache"));
    let world = with_replacements(world.set("Node/b1", "spec: {unschedulable: true}"), "b1");
    let outcome = world.ask("b1", |it, nodes| it.remove_with_zones(nodes, &[]));
    assert_eq!(
        outcome.stranded.iter().map(|it| it.object.name.as_str()).collect::<Vec<_>>(),
        ["cache-0"]
    );
    assert_eq!((outcome.moved.len(), outcome.data.iter().filter(|it| it.lost).count()), (1, 1));
}

#[test]
fn a_node_from_a_file_gets_the_drivers_of_its_like() {
    let stranded = |zone: &str, size: &str| {
        let fields = format!(
            "metadata: {{labels: {{{}: {zone}}}}}, status: {{allocatable: {{{size}}}}}",
            keys::ZONE
        );
        let (mut world, new) = (database_in_b(), World::empty().set("Node/new", &fields));
        add_nodes(&mut world.0, &new.0.objects)?;
        Ok::<_, String>(world.ask("b1", |it, nodes| it.drain(nodes)).stranded.len())
    };
    assert_eq!([stranded("b", "pods: '9'"), stranded("a", "pods: '9'")], [Ok(0), Ok(1)]);
    assert!(stranded("b", "").unwrap_err().contains("needs status.allocatable"));
    let error = add_nodes(&mut World::new().0, &World::empty().node("a1").0.objects).unwrap_err();
    assert!(error.contains("a1 already"));
}

#[test]
fn the_nodes_of_a_disk_go_last_and_after_a_move_to_a_node_that_stays() {
    let world = World::new().node("c1").disk("data", "a").pod("db-0", "a1", &mounts("data"));
    let world = world.set("pv/data", "spec: {storageClassName: disk}");
    let plan = world.ask("a1 a2 b1", |it, nodes| it.retire(nodes, &[]));
    let order: Vec<_> =
        plan.steps.iter().map(|it| (it.node.as_str(), brief(&it.first).len())).collect();
    assert_eq!(order, [("b1", 0), ("a1", 1), ("a2", 0)]);
    assert_eq!(
        plan.steps[1].first[0].commands[0].to_string(),
        "kubectl voltopo move pod/db-0 -n app --to-zone c"
    );

    let plan =
        with_replacements(world, "a1 a2 b1").ask("a1 a2 b1", |it, nodes| it.retire(nodes, &[]));
    assert_eq!((plan.steps.len(), plan.severity()), (3, None));
}

#[test]
fn the_moves_of_a_retirement_are_proved_together() {
    let world =
        ["db-0", "db-1"].into_iter().zip(["a1", "a2"]).fold(World::new(), |world, (pod, node)| {
            let spec = format!("{}, {}", mounts(pod), apart("db"));
            world.disk(pod, "a").pod(pod, node, &spec)
        });
    let plan = world.ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let Evacuation { moves, refused, command, .. } = &plan.evacuation;
    assert_eq!((moves.len(), refused.len()), (1, 1), "b1 takes only one of them");
    assert_eq!(command.as_ref().unwrap().to_string(), "kubectl voltopo move --from-zone a");
    let stuck = plan.steps.iter().flat_map(|step| step.remaining().0);
    assert!(stuck.flat_map(|it| &it.commands).all(|it| it.is_commented()));

    let plan = world.node("b2").ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    assert_eq!(plan.evacuation.moves.len(), 2);
    assert!(plan.steps.iter().all(|step| matches!(step.remaining(), ([], []))));
}

#[test]
fn a_local_volume_can_move_to_its_nodes_replacement() {
    let world = World::new().local("data", "b1").pod("db-0", "b1", &mounts("data"));
    let world = world.set("pod/db-0", &format!("spec: {{nodeSelector: {{{}: b}}}}", keys::ZONE));
    let plan = with_replacements(world, "b1").ask("b1", |it, nodes| it.retire(nodes, &[]));
    assert_eq!((plan.evacuation.moves.len(), plan.evacuation.refused.len()), (1, 0));
}

#[test]
fn a_move_that_would_be_refused_is_not_offered() {
    let offered = |world: &World| {
        let commands = world.ask("b1", |it, nodes| it.drain(nodes)).stranded.remove(0).commands;
        commands.into_iter().filter(|it| !it.is_commented()).collect::<Vec<_>>()
    };
    assert_eq!(offered(&database_in_b()).len(), 1);
    let full = "status: {hard: {persistentvolumeclaims: 1}, used: {persistentvolumeclaims: 1}}";
    let pinned = format!("{}, nodeSelector: {{{}: b}}", mounts("data"), keys::ZONE);
    let term =
        format!("{{topologyKey: {}, labelSelector: {{matchLabels: {{app: cache}}}}}}", keys::ZONE);
    let beside = format!(
        "spec: {{affinity: {{podAffinity: {{requiredDuringSchedulingIgnoredDuringExecution: [{term}]}}}}}}"
    );
    for world in [
        database_in_b().set("quota/q", full),
        database_in_b().set("pvc/data", "metadata: {finalizers: [example.com/hold]}"),
        // Its partner is still in the old zone when the move is asked for.
        database_in_b().pod("cache-0", "b1", "").set("pod/db-0", &beside),
        database_in_b().budget("one", "db", 1).budget("two", "db", 1),
        database_in_b().set("pvc/data", "spec: {accessModes: [ReadWriteOnce]}").pod(
            "sidekick-0",
            "b1",
            &pinned,
        ),
    ] {
        assert_eq!(offered(&world), []);
    }
}

#[test]
fn a_node_with_the_only_copy_of_an_unused_volume_has_to_wait() {
    let plan = World::new().local("old", "a1").ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let order: Vec<_> = plan.steps.iter().map(|it| (it.node.as_str(), it.has_to_wait())).collect();
    assert_eq!(order, [("a2", false), ("a1", true)]);
}

#[test]
fn a_drain_is_not_called_safe_for_a_pod_whose_template_wants_other_nodes() {
    let world = World::new()
        .pod("db-0", "a1", "")
        .set("sts/db", "spec: {template: {spec: {nodeSelector: {a: b}}}}");
    let outcome = world.ask("a1", |it, nodes| it.drain(nodes));
    assert_eq!((outcome.moved.len(), outcome.stranded.len() + outcome.blocked.len()), (0, 1));
}

#[test]
fn pods_that_have_left_a_node_take_up_room_in_later_steps() {
    let big = |world: World, (pod, node)| world.pod(pod, node, &cpu("3"));
    let world = [("one-0", "a1"), ("two-0", "a2")].into_iter().fold(World::new(), big);
    let world = world.set("pod/one-0", "spec: {volumes: [{name: scratch, emptyDir: {}}]}");
    let plan = world.ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let stuck: Vec<_> = plan.steps.iter().map(|it| it.first.len()).collect();
    assert_eq!(stuck, [0, 1], "b1 has room for one");
    assert!(plan.steps.iter().all(|it| it.drain_flags == ["--delete-emptydir-data"]));
}

#[test]
fn a_pod_that_lands_on_a_later_node_is_judged_again_there() {
    let in_a = format!("nodeSelector: {{{}: a}}", keys::ZONE);
    let plan = World::new().pod("web-0", "a1", &in_a).ask("a1 a2", |it, all| it.retire(all, &[]));
    let stuck: Vec<_> = plan.steps.iter().map(|it| (it.node.as_str(), it.first.len())).collect();
    assert_eq!(stuck, [("a1", 0), ("a2", 1)]);
}

#[test]
fn a_retirement_names_the_budget_that_its_moves_would_wait_for() {
    let shut = |allowed| {
        let world = database_in_b().budget("db", "db", allowed);
        world.ask("b1", |it, nodes| it.retire(nodes, &[])).evacuation.shut_budgets.len()
    };
    assert_eq!([shut(0), shut(1)], [1, 0]);
}

/// A small pod on a1 would take the room on b1 that the large one on a2 needs.
fn tight() -> World {
    let world =
        World::new().node("b2").pod("small-0", "a1", &cpu("1")).pod("large-0", "a2", &cpu("4"));
    let size = "status: {allocatable: {cpu: '1'}}";
    world.set("Node/a1", size).set("Node/b2", size).pod("idle-0", "b2", "").pod("idle-1", "a2", "")
}

#[test]
fn the_node_whose_pods_need_the_room_goes_first() {
    let plan = tight().ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let order: Vec<_> = plan.steps.iter().map(|it| it.node.as_str()).collect();
    assert_eq!((order, plan.severity()), (vec!["a2", "a1"], None));

    let with_a_move = tight().local("data", "a2").pod("db-0", "a2", &mounts("data"));
    let plan = with_a_move.ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let order: Vec<_> = plan.steps.iter().map(|it| it.node.as_str()).collect();
    assert_eq!((order, plan.evacuation.moves.len()), (vec!["a2", "a1"], 1));
}

#[test]
fn a_doubt_that_only_one_step_has_is_not_lost() {
    let unsized_pool = "spec: {template: {spec: {requirements: [\
        {key: node.kubernetes.io/instance-type, operator: In, values: [odd.big]}]}}}";
    let world = tight().set("NodePool/any", unsized_pool);
    assert_eq!(world.ask("a1 a2", |it, nodes| it.drain(nodes)).not_checked, []);
    let plan = world.ask("a1 a2", |it, nodes| it.retire(nodes, &[]));
    let doubted: Vec<_> =
        plan.not_checked.iter().flat_map(|it| &it.object).map(|it| &it.name).collect();
    assert_eq!(doubted, ["large-0"]);
}
