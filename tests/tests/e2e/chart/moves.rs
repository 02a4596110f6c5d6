//! The roles and the schema for moves are written by hand, and are held to the code here.

use std::collections::BTreeSet;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use voltopo::objects::volume_move::{
    By, ClaimOrder, ClaimStatus, Condition, Downtime, MOST_MOVES, Order, Phase, Spec, Stage,
    Status, Window,
};
use voltopo::objects::{AccessMode, Kind, Ref};
use voltopo::plan::moves::{
    ByCopy, BySnapshot, Fallback, Method, NewNode, ProvedMove, Recipe, Transfer,
};
use voltopo::procedure::moves::rights;
use voltopo::procedure::raw::items;
use voltopo_tests::{fixture, read_objects};

use super::files::rendered;

fn object() -> Ref {
    Ref::new(Kind::Pod, &"x".into(), &"x".into())
}

/// One that takes every turn there is.
fn most_demanding_move() -> ProvedMove {
    let recipe = Recipe {
        has_own_class: true,
        tries_attaching: true,
        twin: Some("x".into()),
        ..Recipe::default()
    };
    let fallback = Fallback { way: ByCopy { source_node: "x".into() }, recipe: recipe.clone() };
    let method =
        Method::Snapshot(BySnapshot { snapshot_class: None, fallback: Some(fallback.into()) });
    let back = Transfer::back(&object(), None, &Default::default(), Vec::new(), false);
    ProvedMove {
        claims: vec![Transfer { method, recipe, ..back }],
        node: "x".into(),
        new_node: Some(NewNode { pool: "x".into(), zone: "x".into(), drivers: Vec::new() }),
        spares: Vec::new(),
        guard: Some("x"),
        place: "x".into(),
        pods: vec![object()],
        evicts: vec![object()],
        is_warm: true,
        workloads: Vec::new(),
        stand_ins: Vec::new(),
        switchover: Some(object()),
        quota: None,
        shut_budgets: Vec::new(),
        caveats: Vec::new(),
        strands: false,
    }
}

#[test]
#[ignore = "needs Helm"]
fn a_persons_roles_and_the_controllers_have_every_right_of_a_move() -> Result<()> {
    let [reader, mover] =
        ["reader", "move"].map(|it| read_objects(fixture(&format!("../../deploy/{it}-role.yaml"))));
    let (reader, mut chart) = (reader?, rendered(&["controller.moves=true"])?);
    chart.retain(|it| it["metadata"]["name"] == "voltopo-controller-moves");
    let proposal = most_demanding_move();
    let needed = rights(&proposal, &proposal.claims[0]);
    assert!(needed.iter().any(|(_, resource, ..)| *resource == "pods/exec"));
    let both = [mover?, chart];
    for (roles, (group, resource, _, verbs)) in
        both.iter().flat_map(|roles| needed.iter().map(move |it| (roles, it)))
    {
        let has = |list: &Value, word: &str| items(list).any(|it| it == word);
        let rules = roles.iter().chain(&reader).flat_map(|it| items(&it["rules"]));
        let rules =
            rules.filter(|it| has(&it["apiGroups"], group) && has(&it["resources"], resource));
        let granted = Value::from_iter(rules.flat_map(|it| items(&it["verbs"])).cloned());
        assert!(verbs.iter().all(|verb| has(&granted, verb)), "{verbs:?} {resource}");
    }
    Ok(())
}

/// With every field set. A new one does not compile until it is here.
fn fullest() -> Result<Value> {
    let (x, time) = (|| "x".into(), jiff::Timestamp::MAX);
    let claim = ClaimOrder {
        name: x(),
        volume: x(),
        by: Some(By::Copy),
        or_copy: true,
        snapshot_class: x(),
        class: x(),
        access_modes: vec![AccessMode::ReadWriteOnce],
        size: Some("1Gi".parse()?),
        to_volume: x(),
    };
    let spec = Spec {
        reason: x(),
        window: Some(Window { start: time, end: time, warm_up: x() }),
        paused: true,
        parallel: 1,
        max_downtime: x(),
        force: true,
        force_managed: true,
        moves: vec![Order {
            namespace: x(),
            workloads: vec![x()],
            to: x(),
            node: x(),
            claims: vec![claim],
        }],
    };
    let claim = ClaimStatus {
        namespace: x(),
        name: x(),
        stage: Stage::Moved,
        message: x(),
        run: x(),
        new_volume: x(),
        bytes: 1,
        bytes_left: 1,
        bytes_per_second: 1,
        started: Some(time),
        ended: Some(time),
        downtime: vec![Downtime { pod: object(), seconds: 1 }],
    };
    let phase = Some(Phase::Moving);
    let condition = Condition {
        r#type: x(),
        status: x(),
        reason: phase,
        message: x(),
        last_transition_time: time,
    };
    let status = Status {
        phase,
        moved: x(),
        message: x(),
        conditions: vec![condition],
        claims: vec![claim],
    };
    Ok(json!({"spec": spec, "status": status}))
}

fn assert_same_fields(schema: &Value, value: &Value) {
    items(value).for_each(|item| assert_same_fields(&schema["items"], item));
    let Some(fields) = value.as_object() else { return };
    let declared = schema["properties"].as_object().unwrap();
    assert_eq!(BTreeSet::from_iter(declared.keys()), BTreeSet::from_iter(fields.keys()));
    fields.iter().for_each(|(name, inner)| assert_same_fields(&declared[name], inner));
}

/// As serde lists them when it meets another.
fn variants<T: DeserializeOwned>() -> Value {
    let refusal = serde_json::from_value::<T>(json!("?")).err().unwrap().to_string();
    refusal.split('`').skip(3).step_by(2).collect()
}

#[test]
fn the_schema_has_the_fields_and_the_values_of_the_type() -> Result<()> {
    let definition = &read_objects(fixture("../../deploy/volume-move-crd.yaml"))?[0];
    let schema = &definition["spec"]["versions"][0]["schema"]["openAPIV3Schema"];
    assert_same_fields(schema, &fullest()?);
    assert_eq!(schema["properties"]["spec"]["properties"]["moves"]["maxItems"], MOST_MOVES);
    let allowed = |path: &str| {
        let field = |it: &'_ Value, name| it.get("items").unwrap_or(it)["properties"][name].clone();
        path.split('.').fold(schema.clone(), |it, name| field(&it, name))["enum"].take()
    };
    assert_eq!(allowed("spec.moves.claims.by"), variants::<By>());
    assert_eq!(allowed("status.phase"), variants::<Phase>());
    assert_eq!(allowed("status.claims.stage"), variants::<Stage>());
    Ok(())
}
