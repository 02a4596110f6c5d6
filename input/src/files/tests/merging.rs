//! The same object twice gives one result, in any order.

use itertools::Itertools;

use super::*;

/// The zone that a node ends up with, and whether it is in dispute, given its copies.
#[track_caller]
fn winner(copies: &[(&str, &str)]) -> (String, bool) {
    let node = |(version, zone): &(&str, &str)| {
        let metadata = json!({"name": "a", "resourceVersion": version, "labels": {"zone": zone}});
        json!({"kind": "Node", "metadata": metadata})
    };
    let orders = copies.iter().map(node).permutations(copies.len());
    let found = orders.map(|nodes| cluster(nodes.iter().join("\n"))).all_equal_value().unwrap();
    let zone = found.objects.nodes.iter().next().unwrap().metadata.labels.get("zone").unwrap();
    (zone.to_string(), !bad_objects(&found).is_empty())
}

#[test]
fn the_higher_resource_version_wins() {
    assert_eq!(winner(&[("9", "old"), ("10", "new"), ("9", "edited")]), ("new".into(), false));
}

#[test]
fn the_server_wins_over_a_manifest() {
    assert_eq!(winner(&[("", "written"), ("1", "stored")]), ("stored".into(), false));
}

#[test]
fn equal_copies_are_one_object() {
    assert_eq!(winner(&[("", "same"), ("", "same")]), ("same".into(), false));
}

#[test]
fn copies_that_nothing_ranks_are_not_checked() {
    assert_eq!(winner(&[("", "a"), ("", "b"), ("", "b")]), ("b".into(), true));
    assert_eq!(winner(&[("5", "a"), ("5", "b"), ("4", "c")]), ("b".into(), true));
}
