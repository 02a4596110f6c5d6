//! PodTopologySpread: no domain may get too far ahead of the emptiest.
//!
//! Volumes never narrow the domains, so a zone that a pod cannot use still sets the minimum.

use std::cell::LazyCell;
use std::rc::Rc;

use crate::model::cluster::{NodeId, NodeSet, PodId};
use crate::model::expand;
use crate::model::placement::census::{Matcher, Query};
use crate::model::placement::memo::REMEMBERED;
use crate::model::placement::{Model, Placement, Source};
use crate::objects::{Pod, Resource, SpreadConstraint, Taint};

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let (cluster, pod) = (model.cluster, placement.pod);
    let spreads = || pod.spec.required_spreads();
    let keyed = LazyCell::new(|| {
        cluster.within_all(spreads().map(|spread| cluster.labelled(&spread.topology_key)))
    });
    for spread in spreads() {
        let counted_on = eligible(model, pod, spread, keyed.clone());
        let key = &spread.topology_key;
        let mut allows = cluster.labelled(key);
        let matcher = Matcher::of_spread(pod, spread);
        if matcher.selects_all() {
            allows -= &tipped_by_nominees(model, pod, spread, &counted_on);
        } else {
            let present = &*counted_on & &model.present;
            let count = || cluster.unordered_values(key, &present).count();
            if model.memos.domain_counts.len() >= REMEMBERED {
                model.memos.domain_counts.clear();
            }
            let domains =
                *model.memos.domain_counts.entry((key, present.clone())).or_insert_with(count);

            let itself = usize::from(matcher.matches(cluster, pod));
            let tally = model.census.tally(Query {
                matchers: vec![matcher],
                key,
                spread_over: Some(counted_on),
            });
            let none_empty = tally.counts.len() >= domains && domains >= spread.min_domains;
            let least =
                if none_empty { tally.counts.values().copied().min().unwrap_or(0) } else { 0 };
            for (domain, _) in
                tally.counts.iter().filter(|(_, count)| *count + itself - least > spread.max_skew)
            {
                cluster.set_domain(&mut allows, key, domain, false);
            }
        }
        placement.constrain(Source::Spread(spread), allows);
    }
}

/// The scheduler counts no pod for an empty selector, except the nominees that it adds to a node.
fn tipped_by_nominees(
    model: &Model<'_>,
    pod: &Pod,
    spread: &SpreadConstraint,
    counted_on: &NodeSet,
) -> NodeSet {
    let cluster = model.cluster;
    let domains = cluster.unordered_values(&spread.topology_key, counted_on).count();
    let is_tipped = |(node, nominees): &(&NodeId, &Vec<PodId>)| {
        let counts = |it: &&PodId| {
            model.location(**it) == Some(**node) && cluster.pod(**it).namespace() == pod.namespace()
        };
        (domains > 1 || domains < spread.min_domains)
            && counted_on.contains(**node)
            && nominees.iter().filter(counts).count() >= spread.max_skew
    };
    cluster.set_of(model.nominees.iter().filter(is_tipped).map(|(node, _)| *node))
}

/// Those of the nodes with all of a pod's keys whose domains and pods a constraint counts.
fn eligible(
    model: &mut Model<'_>,
    pod: &Pod,
    spread: &SpreadConstraint,
    mut nodes: NodeSet,
) -> Rc<NodeSet> {
    let (cluster, spec) = (model.cluster, &pod.spec);
    if spread.node_affinity_policy != "Ignore" {
        nodes &= &expand::selected(cluster, spec);
    }
    if spread.node_taints_policy == "Honor" {
        cluster.untolerated(spec).for_each(|(_, tainted)| nodes -= tainted);
        if !Taint::unschedulable().is_tolerated_by(&spec.tolerations) {
            nodes -= &model.draining;
        }
    }
    // Thousands of tallies count on the same few sets.
    model.memos.node_sets.get(&nodes).cloned().unwrap_or_else(|| {
        let shared = Rc::new(nodes);
        model.memos.node_sets.insert(shared.clone());
        shared
    })
}
