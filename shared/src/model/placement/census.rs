//! Counts of pods by topology domain, for affinity and spread.
//!
//! The pods that a selector matches never change; only where they run does. So each selector is
//! matched once, into a [`Tally`] that is then kept current as its members move.

use std::borrow::Cow;
use std::ops::Range;
use std::rc::Rc;

use rustc_hash::FxHashMap;

use crate::model::cluster::{Cluster, NodeId, NodeSet, PodId, group};
use crate::objects::SpreadConstraint;
use crate::objects::{
    LabelSelector, Labels, Operator, Pod, PodAffinityTerm, Requirement, Resource,
};
use crate::{Text, Version};

/// The pods that one affinity term or spread constraint is about.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(in crate::model) struct Matcher<'a> {
    namespaces: &'a [Text],
    namespace_selector: Option<&'a LabelSelector>,
    selector: Option<&'a LabelSelector>,
    /// What `matchLabelKeys` and `mismatchLabelKeys` add to the selector.
    extra: Vec<Requirement>,
}

impl<'a> Matcher<'a> {
    pub fn of_term(owner: &'a Pod, term: &'a PodAffinityTerm, version: Version) -> Self {
        let mut matcher = Self::in_own_namespace(owner, term.label_selector.as_ref());
        if !term.namespaces.is_empty() || term.namespace_selector.is_some() {
            matcher.namespaces = &term.namespaces;
            matcher.namespace_selector = term.namespace_selector.as_ref();
        }
        // A server has merged these already, but a manifest has not.
        if version >= Version::minor(31) {
            matcher.narrow(owner, &term.match_label_keys, Operator::In);
            matcher.narrow(owner, &term.mismatch_label_keys, Operator::NotIn);
        }
        matcher
    }

    pub fn of_spread(owner: &'a Pod, spread: &'a SpreadConstraint) -> Self {
        let mut matcher = Self::in_own_namespace(owner, spread.label_selector.as_ref());
        matcher.narrow(owner, &spread.match_label_keys, Operator::In);
        matcher
    }

    pub fn in_own_namespace(owner: &'a Pod, selector: Option<&'a LabelSelector>) -> Self {
        let namespaces = std::slice::from_ref(owner.namespace());
        Self { namespaces, namespace_selector: None, selector, extra: Vec::new() }
    }

    /// Compares these labels with the owner's own values.
    pub fn narrow(&mut self, owner: &Pod, keys: &[Text], operator: Operator) {
        self.extra.extend(keys.iter().filter_map(|key| {
            Some(Requirement {
                key: key.clone(),
                operator,
                values: vec![owner.metadata.labels.get(key)?.clone()],
            })
        }));
    }

    pub fn selects_all(&self) -> bool {
        self.selector.is_some_and(LabelSelector::is_empty) && self.extra.is_empty()
    }

    pub fn matches(&self, cluster: &Cluster<'_>, pod: &Pod) -> bool {
        let labels = &pod.metadata.labels;
        let in_selected =
            |selector: &LabelSelector| selector.matches(&labels_of(cluster, pod.namespace()));
        self.selector.is_some_and(|selector| selector.matches(labels))
            && self.extra.iter().all(|requirement| requirement.matches(labels))
            && (self.namespaces.contains(pod.namespace())
                || self.namespace_selector.is_some_and(in_selected))
    }

    /// Each label that a matching pod must have, with the values that it may have.
    fn anchors(&self) -> impl Iterator<Item = (&'a Text, &'a [Text])> + use<'a> {
        self.selector.into_iter().flat_map(|selector| {
            let labels =
                selector.match_labels.iter().map(|(key, value)| (key, std::slice::from_ref(value)));
            let listed = selector.match_expressions.iter().filter(|it| it.operator == Operator::In);
            labels.chain(listed.map(|it| (&it.key, it.values.as_slice())))
        })
    }
}

const NAMESPACE_NAME: &str = "kubernetes.io/metadata.name";

/// A namespace's labels with the one that a server adds to each.
fn labels_of<'a>(cluster: &Cluster<'a>, namespace: &Text) -> Cow<'a, Labels> {
    let name = || [(NAMESPACE_NAME.into(), namespace.clone())];
    match cluster.objects.namespaces.named(namespace).map(|it| &it.metadata.labels) {
        Some(labels) if labels.contains(NAMESPACE_NAME) => Cow::Borrowed(labels),
        Some(labels) => Cow::Owned(labels.with(name())),
        None => Cow::Owned(Labels::from_iter(name())),
    }
}

/// What to count.
#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct Query<'a> {
    /// A pod counts if it fits them all.
    pub matchers: Vec<Matcher<'a>>,
    pub key: &'a Text,
    /// Set for spread, which counts only on these nodes, and no terminating pods.
    pub spread_over: Option<Rc<NodeSet>>,
}

/// A fixed group of pods, and how many of them run in each domain of a key.
pub(super) struct Tally<'a> {
    pub key: &'a Text,
    pub members: Rc<[PodId]>,
    /// Only the domains that hold a member.
    pub counts: FxHashMap<&'a Text, usize>,
    /// The nodes of those domains. A small group has none, or memory would grow with groups times nodes.
    occupied: Option<NodeSet>,
    only_on: Option<Rc<NodeSet>>,
}

impl<'a> Tally<'a> {
    /// Up to so many members, their nodes are quickly found again.
    const SMALL: usize = 16;

    /// The nodes of the domains that hold a member.
    pub fn occupied(&self, cluster: &Cluster<'a>) -> NodeSet {
        let find = || cluster.with_label(self.key, self.counts.keys().copied());
        self.occupied.clone().unwrap_or_else(find)
    }

    fn shift(&mut self, cluster: &Cluster<'a>, node: NodeId, arrives: bool) {
        let counted = self.only_on.as_ref().is_none_or(|nodes| nodes.contains(node));
        let Some(domain) = cluster.node(node).label(self.key).filter(|_| counted) else { return };
        let before = self.counts.remove(domain).unwrap_or(0);
        let after = if arrives { before + 1 } else { before.saturating_sub(1) };
        if after > 0 {
            self.counts.insert(domain, after);
        }
        if let Some(occupied) = self.occupied.as_mut().filter(|_| before == 0 || after == 0) {
            cluster.set_domain(occupied, self.key, domain, after > 0);
        }
    }
}

/// Where every pod runs, and the tallies that follow from it.
pub(super) struct Census<'a> {
    cluster: &'a Cluster<'a>,
    locations: Vec<Option<NodeId>>,
    tallies: Vec<Tally<'a>>,
    known: FxHashMap<Query<'a>, usize>,
    /// For each pod, the tallies that it is a member of.
    memberships: Vec<Vec<usize>>,
    /// For each pod, the tallies of pods whose anti-affinity matches it.
    avoided_by: Vec<Vec<usize>>,
    /// Pods by label, for the keys that selectors have used.
    by_label: FxHashMap<&'a Text, FxHashMap<&'a Text, Vec<PodId>>>,
}

impl<'a> Census<'a> {
    /// A census in which no pod runs anywhere yet.
    pub fn new(cluster: &'a Cluster<'a>) -> Self {
        let pods = cluster.pods().len();
        let mut census = Self {
            cluster,
            locations: vec![None; pods],
            tallies: Vec::new(),
            known: FxHashMap::default(),
            memberships: vec![Vec::new(); pods],
            avoided_by: vec![Vec::new(); pods],
            by_label: FxHashMap::default(),
        };
        let terms = cluster.pods().flat_map(|(id, pod)| {
            let terms = pod.spec.anti_affinity_terms().iter();
            terms.map(move |term| {
                ((Matcher::of_term(pod, term, cluster.version), &term.topology_key), id)
            })
        });
        let groups = group(terms);
        census.known.reserve(groups.len());
        for ((matcher, key), owners) in groups {
            let query = Query { matchers: vec![matcher], key, spread_over: None };
            let avoided = census.find(&query.matchers);
            let tally = census.add(key, owners, None);
            avoided.iter().for_each(|pod| census.avoided_by[pod.0].push(tally));
            // Replicas mostly avoid each other, and then one tally serves both directions.
            if *census.tallies[tally].members == avoided {
                census.known.insert(query, tally);
            }
        }
        census
    }

    pub fn location(&self, pod: PodId) -> Option<NodeId> {
        self.locations[pod.0]
    }

    /// Records that a pod arrives on a node, or leaves it.
    pub fn shift(&mut self, pod: PodId, node: NodeId, arrives: bool) {
        self.locations[pod.0] = arrives.then_some(node);
        for tally in &self.memberships[pod.0] {
            self.tallies[*tally].shift(self.cluster, node, arrives);
        }
    }

    pub fn tally(&mut self, query: Query<'a>) -> &Tally<'a> {
        let index = self.known.get(&query).copied().unwrap_or_else(|| {
            let mut members = self.find(&query.matchers);
            if query.spread_over.is_some() {
                members.retain(|pod| !self.cluster.pod(*pod).metadata.is_terminating());
            }
            let index = self.add(query.key, members, query.spread_over.clone());
            self.known.insert(query, index);
            index
        });
        &self.tallies[index]
    }

    /// The tally for a query that was asked before.
    pub fn known(&self, query: &Query<'a>) -> Option<&Tally<'a>> {
        self.known.get(query).map(|index| &self.tallies[*index])
    }

    /// The groups of pods whose anti-affinity keeps this pod away.
    pub fn avoiding(&self, pod: PodId) -> impl Iterator<Item = &Tally<'a>> {
        self.avoided_by[pod.0].iter().map(|tally| &self.tallies[*tally])
    }

    fn add(&mut self, key: &'a Text, members: Vec<PodId>, only_on: Option<Rc<NodeSet>>) -> usize {
        let index = self.tallies.len();
        let occupied = (members.len() > Tally::SMALL).then(|| self.cluster.no_nodes());
        let mut tally =
            Tally { key, members: members.into(), counts: FxHashMap::default(), occupied, only_on };
        for member in tally.members.clone().iter() {
            self.memberships[member.0].push(index);
            if let Some(node) = self.location(*member) {
                tally.shift(self.cluster, node, true);
            }
        }
        self.tallies.push(tally);
        index
    }

    /// The pods that fit all matchers, searched among the fewest that could.
    fn find(&mut self, matchers: &[Matcher<'a>]) -> Vec<PodId> {
        let cluster = self.cluster;
        let Some(first) = matchers.first() else { return Vec::new() };
        let range = match (first.namespaces, first.namespace_selector) {
            ([only], None) => cluster.pod_range(only),
            _ => PodId(0)..PodId(cluster.pods().len()),
        };
        for (key, _) in first.anchors() {
            self.by_label.entry(key).or_insert_with(|| {
                group(
                    cluster
                        .pods()
                        .filter_map(|(id, pod)| Some((pod.metadata.labels.get(key)?, id))),
                )
            });
        }
        let having = |(key, values): (&Text, &[Text])| -> Vec<&[PodId]> {
            values
                .iter()
                .filter_map(|value| Some(within(self.by_label.get(key)?.get(value)?, &range)))
                .collect()
        };
        let narrowest = first
            .anchors()
            .map(having)
            .min_by_key(|lists| lists.iter().map(|list| list.len()).sum::<usize>());
        let mut pods = narrowest.map_or_else(
            || (range.start.0..range.end.0).map(PodId).collect(),
            |lists| lists.concat(),
        );
        pods.sort_unstable();
        pods.dedup();
        pods.retain(|pod| {
            matchers.iter().all(|matcher| matcher.matches(cluster, cluster.pod(*pod)))
        });
        pods
    }
}

fn within<'p>(sorted: &'p [PodId], range: &Range<PodId>) -> &'p [PodId] {
    &sorted[sorted.partition_point(|pod| *pod < range.start)
        ..sorted.partition_point(|pod| *pod < range.end)]
}
