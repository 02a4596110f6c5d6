//! The labels that a NodePool's next node could have.

use itertools::Itertools;

use crate::model::cluster::Cluster;
use crate::objects::{
    Labels, NodePool, NodeSelector, NodeSelectorTerm, Operator, Requirement, Resource,
};
use crate::{Text, drivers, keys};

/// How many ways of meeting a pod's selectors are followed. They multiply with each volume.
const WAYS: usize = 64;

/// AWS's other name for a zone, which is the same in every account.
const ZONE_ID: &str = "topology.k8s.aws/zone-id";

/// Requirements that all hold for one node.
#[derive(Clone)]
pub struct Shape(Vec<Requirement>);

impl Shape {
    pub fn of(cluster: &Cluster<'_>, pool: &NodePool) -> Self {
        let template = &pool.spec.template;
        let labels = template.metadata.labels.iter().map(|(key, value)| (key.as_str(), value));
        let labels = labels.chain([(keys::NODE_POOL, pool.name())]);
        let labels = labels.map(|(key, value)| Requirement::one_of(key, [value.clone()]));
        let mut shape = Self(labels.chain(pool.requirements()).collect());
        let implied = [(keys::ZONE, ZONE_ID), (ZONE_ID, keys::ZONE)];
        let implied = implied.map(|(key, alias)| shape.exclusion(cluster, key, alias));
        shape.0.extend(implied.into_iter().flatten());
        let offers = ["on-demand", "spot", "reserved"].map(Text::from);
        shape.0.push(Requirement::one_of(keys::CAPACITY_TYPE, offers));
        shape
    }

    /// Excludes by `alias` the places that are excluded by `key`, as far as nodes show both names.
    fn exclusion(&self, cluster: &Cluster<'_>, key: &str, alias: &str) -> Option<Requirement> {
        let places = cluster.unordered_values(key, cluster.all_nodes());
        let nodes = cluster.with_label(key, places.filter(|place| !self.allows(key, Some(place))));
        let values = cluster.values(alias, &nodes).into_iter().cloned().collect_vec();
        (!values.is_empty()).then(|| Requirement::none_of(alias, values))
    }

    /// The ways in which a node could meet all of some selectors, or the first that it cannot.
    pub fn meeting<'s>(
        &self,
        selectors: &'s [NodeSelector],
    ) -> Result<Vec<Self>, &'s NodeSelector> {
        selectors.iter().try_fold(vec![self.clone()], |ways, selector| {
            let pairs = ways.iter().cartesian_product(&selector.node_selector_terms);
            let ways = pairs.filter_map(|(way, term)| way.and(self, term)).take(WAYS).collect_vec();
            if ways.is_empty() { Err(selector) } else { Ok(ways) }
        })
    }

    /// The values that a label can have, unless it can have any.
    pub fn values(&self, key: &str) -> Option<Vec<&Text>> {
        let listed = self.about(key).find(|it| it.operator == Operator::In)?;
        Some(listed.values.iter().filter(|value| self.allows(key, Some(value))).unique().collect())
    }

    /// The zone or region that it is held to, if that is not in the region of the cluster's nodes.
    pub fn zone_abroad(&self, cluster: &Cluster<'_>) -> Option<&Text> {
        let region =
            cluster.unordered_values(keys::REGION, cluster.all_nodes()).exactly_one().ok()?;
        // Only some clouds name a zone after its region.
        let mut known = cluster.unordered_values(keys::ZONE, cluster.all_nodes());
        let keys = [keys::REGION].into_iter();
        let keys =
            keys.chain(known.all(|it| it.starts_with(region.as_str())).then_some(keys::ZONE));
        let mut places = keys.filter_map(|key| self.values(key));
        places.find(|it| !it.iter().any(|it| it.starts_with(region.as_str())))?.first().copied()
    }

    pub fn allows(&self, key: &str, value: Option<&Text>) -> bool {
        self.about(key).all(|it| it.accepts(value))
    }

    /// Some labels, changed where a node of this shape could not have them.
    pub fn fitting(&self, labels: &Labels) -> Labels {
        let kept = labels.iter().filter(|(key, value)| self.allows(key, Some(value)));
        let kept = kept.map(|(key, value)| (key.clone(), value.clone()));
        let given =
            self.keys().filter_map(|key| Some((key.into(), (*self.values(key)?.first()?).clone())));
        kept.chain(given).unique_by(|(key, _)| key.clone()).collect()
    }

    /// The largest number that a label can have, if there is one.
    pub fn at_most(&self, key: &str) -> Option<i64> {
        let numbers = |values: Vec<&Text>| values.iter().filter_map(|it| it.parse().ok()).max();
        self.values(key)
            .map_or_else(|| Some(self.bounds(key, Operator::Lt).min()?.saturating_sub(1)), numbers)
    }

    /// The smallest, likewise.
    pub fn at_least(&self, key: &str) -> Option<i64> {
        let numbers = |values: Vec<&Text>| values.iter().filter_map(|it| it.parse().ok()).min();
        self.values(key)
            .map_or_else(|| Some(self.bounds(key, Operator::Gt).max()?.saturating_add(1)), numbers)
    }

    pub fn iter(&self) -> impl Iterator<Item = &Requirement> {
        self.0.iter()
    }

    /// Whether some selectors contradict each other about the zone, whichever pool is asked.
    pub fn has_no_zone(selectors: &[NodeSelector]) -> bool {
        let certain =
            selectors.iter().filter_map(|it| it.node_selector_terms.iter().exactly_one().ok());
        !Self(certain.flat_map(|term| term.match_expressions.clone()).collect())
            .has_a_value(keys::ZONE)
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|it| it.key.as_str())
    }

    fn and(&self, pool: &Self, term: &NodeSelectorTerm) -> Option<Self> {
        let names_a_node = term.match_fields.iter().any(|it| it.operator == Operator::In);
        let both = Self(self.0.iter().chain(&term.match_expressions).cloned().collect());
        let can_hold = |wanted: &Requirement| {
            // A node gets no label but the well-known ones and those that its pool speaks of.
            let may_be_set = is_well_known(&wanted.key) || pool.about(&wanted.key).next().is_some();
            if may_be_set { both.has_a_value(&wanted.key) } else { wanted.accepts(None) }
        };
        (!names_a_node
            && *term != NodeSelectorTerm::default()
            && term.match_expressions.iter().all(can_hold))
        .then_some(both)
    }

    fn has_a_value(&self, key: &str) -> bool {
        if let Some(values) = self.values(key) {
            return !values.is_empty();
        }
        let range = self.bounds(key, Operator::Gt).max().zip(self.bounds(key, Operator::Lt).min());
        match self.about(key).any(|it| it.operator == Operator::DoesNotExist) {
            true => self.allows(key, None),
            false => range.is_none_or(|(above, below)| above.saturating_add(1) < below),
        }
    }

    fn bounds(&self, key: &str, operator: Operator) -> impl Iterator<Item = i64> {
        let limits = self.about(key).filter(move |it| it.operator == operator);
        limits.filter_map(|it| it.values.first()?.parse().ok())
    }

    fn about<'s>(&'s self, key: &str) -> impl Iterator<Item = &'s Requirement> {
        self.0.iter().filter(move |it| standard(&it.key) == standard(key))
    }
}

/// The key that Karpenter takes a beta key or a disk's zone key for.
pub fn standard(key: &str) -> &str {
    if drivers::is_zone_key(key) { keys::ZONE } else { keys::ga_of(key).unwrap_or(key) }
}

fn is_well_known(key: &str) -> bool {
    let domains = ["karpenter.", "eks.amazonaws.com/", "topology.k8s.aws/"];
    keys::BETA_TO_GA.iter().any(|(_, ga)| *ga == standard(key))
        || domains.iter().any(|domain| key.starts_with(domain))
}
