//! A list that breaks off is never taken for all that there is.

use itertools::Itertools;
use voltopo::objects::Kind;

use super::*;

/// A list of one node, with this many more to come.
fn page(name: &str, remaining: u64) -> Value {
    let mut metadata = json!({"resourceVersion": "7", "continue": ""});
    if remaining > 0 {
        metadata["continue"] = json!("token");
        metadata["remainingItemCount"] = json!(remaining);
    }
    let items = [json!({"metadata": {"name": name}})];
    json!({"apiVersion": "v1", "kind": "NodeList", "metadata": metadata, "items": items})
}

fn unread_nodes(text: impl AsRef<[u8]>) -> Vec<Text> {
    let gaps = cluster(text).gaps.into_iter();
    gaps.filter(|gap| gap.kind == Some(Kind::Node)).map(|gap| gap.reason).collect()
}

#[test]
fn one_page_leaves_its_kind_not_checked_in_every_form() {
    let typed = page("a", 2);
    let mut mixed = typed.clone();
    (mixed["kind"], mixed["items"][0]["kind"]) = (json!("List"), json!("Node"));
    let mut uncounted = typed.clone();
    uncounted["metadata"]["remainingItemCount"] = Value::Null;
    let yaml = serde_saphyr::to_string(&typed).unwrap();
    for text in [typed.to_string(), mixed.to_string(), uncounted.to_string(), yaml] {
        assert_eq!(
            unread_nodes(text),
            ["file:1 is one page of a longer list; give `kubectl get nodes -o yaml` in its place"]
        );
    }
}

#[test]
fn all_the_pages_in_any_order_are_a_whole_list() {
    let [first, middle, last] = [page("a", 2), page("b", 1), page("c", 0)];
    for pages in [&first, &middle, &last].iter().permutations(3) {
        assert!(unread_nodes(pages.iter().join("\n")).is_empty());
    }
    let mut of_another_list = last.clone();
    of_another_list["metadata"]["resourceVersion"] = json!("8");
    for pages in [[&first, &last], [&first, &middle], [&middle, &of_another_list]] {
        assert_eq!(unread_nodes(pages.iter().join("\n")).len(), 1);
    }
}

#[test]
fn a_snapshot_of_one_page_stays_partial() {
    let (partial, mut saved) = (cluster(page("a", 2).to_string()), Vec::new());
    snapshot::write(&partial, &mut saved).unwrap();
    assert_eq!(cluster(saved), partial);
}
