//! Drains that a dead node, Longhorn or KubeVirt would hold up.

use voltopo::simulate::Outcome;

use crate::world::{World, brief, mounts, owned_by};

fn drain(world: &World, nodes: &str) -> Outcome {
    world.ask(nodes, |simulator, nodes| simulator.drain(nodes))
}

#[test]
fn pods_on_a_dead_node_never_leave() {
    let world = World::new().disk("data", "a").pod("db-0", "a1", &mounts("data"));
    assert_eq!(drain(&world, "a1").harms(), 0);

    let dead = world.set("Node/a1", "status: {conditions: [{type: Ready, status: Unknown}]}");
    let outcome = drain(&dead, "a1");
    assert_eq!(brief(&outcome.blocked), ["db-0 Unreachable node-unreachable"]);
    assert!(outcome.moved.is_empty());
    assert_eq!(
        dead.ask("a1", |simulator, nodes| simulator.remove_with_zones(nodes, &[])).harms(),
        0
    );
}

#[test]
fn longhorn_holds_a_node_only_for_a_last_healthy_replica() {
    let world = World::new()
        .pod("manager-0", "a1", "")
        .set("Pod/manager-0", "metadata: {labels: {longhorn.io/component: instance-manager}}")
        .budget("manager", "manager", 0);
    let cause = |world: &World, nodes| drain(world, nodes).blocked.pop().map(|it| it.cause);
    assert!(cause(&world, "a1").unwrap().contains("could not be read"));

    let replica =
        |node: &str, state: &str| format!("spec: {{volumeName: files, nodeID: {node}, {state}}}");
    let one = world.set("lhr/r1", &replica("a1", "healthyAt: then"));
    assert!(cause(&one, "a1").unwrap().contains("last healthy replica of files"));
    assert!(one.ask("a1", |simulator, nodes| simulator.remove_with_zones(nodes, &[])).data[0].lost);

    for state in ["healthyAt: ''", "healthyAt: then, failedAt: since"] {
        assert!(
            cause(&one.clone().set("lhr/r2", &replica("a2", state)), "a1").is_some(),
            "{state}"
        );
    }
    let two = one.set("lhr/r2", &replica("a2", "healthyAt: then"));
    assert_eq!(drain(&two, "a1").severity(), None);
    assert!(cause(&two, "a1 a2").is_some());
}

#[test]
fn kubevirt_refuses_only_a_machine_that_must_migrate_and_cannot() {
    let world = World::new()
        .disk("boot", "a")
        .pod("launcher-0", "a1", &mounts("boot"))
        .set("Pod/launcher-0", &owned_by("kubevirt.io/v1", "VirtualMachineInstance", "vm"));
    assert_eq!(drain(&world, "a1").not_checked.len(), 1);

    let must = world.set("vmi/vm", "spec: {evictionStrategy: LiveMigrate}");
    assert_eq!(brief(&drain(&must, "a1").blocked), ["launcher-0 Migration"]);

    let shared = must.clone().set("pvc/boot", "spec: {accessModes: [ReadWriteMany]}");
    let may = must.set("vmi/vm", "spec: {evictionStrategy: LiveMigrateIfPossible}");
    assert_eq!([shared, may].map(|world| drain(&world, "a1").severity()), [None, None]);
}
