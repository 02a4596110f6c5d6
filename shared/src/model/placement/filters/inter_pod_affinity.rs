//! InterPodAffinity: the pod's affinity, its anti-affinity, and other pods' anti-affinity to it.

use itertools::Itertools;

use crate::model::placement::census::{Matcher, Query};
use crate::model::placement::{Model, Placement, Source};

pub(super) fn filter<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let (cluster, pod) = (model.cluster, placement.pod);
    attract(model, placement);
    for term in pod.spec.anti_affinity_terms() {
        let matchers = vec![Matcher::of_term(pod, term, cluster.version)];
        let avoided =
            model.census.tally(Query { matchers, key: &term.topology_key, spread_over: None });
        placement.constrain(
            Source::Avoids(avoided.key, avoided.members.clone()),
            cluster.all_nodes() - &avoided.occupied(cluster),
        );
    }
    // The census holds them in hash order, and reasons must not depend on that.
    for others in
        model.census.avoiding(placement.id).sorted_by_key(|others| (others.key, &others.members))
    {
        placement.constrain(
            Source::AvoidedBy(others.key, others.members.clone()),
            cluster.all_nodes() - &others.occupied(cluster),
        );
    }
}

/// Only a pod that matches every term satisfies any of them.
fn attract<'a>(model: &mut Model<'a>, placement: &mut Placement<'a>) {
    let (cluster, pod) = (model.cluster, placement.pod);
    let terms = pod.spec.affinity_terms();
    if terms.is_empty() {
        return;
    }
    let matchers =
        terms.iter().map(|term| Matcher::of_term(pod, term, cluster.version)).collect_vec();
    let (mut near, mut found) = (cluster.all_nodes().clone(), false);
    for term in terms {
        let wanted = model.census.tally(Query {
            matchers: matchers.clone(),
            key: &term.topology_key,
            spread_over: None,
        });
        near &= &wanted.occupied(cluster);
        found |= !wanted.counts.is_empty();
    }
    // The first pod of a group that attracts itself may go wherever the keys exist.
    if !found && matchers.iter().all(|matcher| matcher.matches(cluster, pod)) {
        near = cluster.within_all(terms.iter().map(|term| cluster.labelled(&term.topology_key)));
    }
    placement.constrain(Source::PodAffinity, near);
}
