//! Whether a Karpenter NodePool can add a node. The cloud's subnets and stock are not known.

use std::collections::BTreeMap;

use super::Demand;
use super::shape::Shape;
use crate::model::cluster::{Cluster, Driver, NodeSet};
use crate::model::placement::Model;
use crate::objects::{NodePool, Pod, Quantity, Resource, Taint};
use crate::{Text, keys};

/// The limit that counts nodes, and no resource of theirs.
const NODES: &str = "nodes";

/// Every NodePool, in order of name, with what its limits leave.
pub struct Pools<'a>(Vec<Pool<'a>>);

struct Pool<'a> {
    cluster: &'a Cluster<'a>,
    object: &'a NodePool,
    shape: Shape,
    /// Those that it has had, which show what its next one will be like.
    nodes: NodeSet,
    left: BTreeMap<&'a Text, Quantity>,
}

impl<'a> Pools<'a> {
    pub fn new(model: &Model<'a>) -> Self {
        Self(model.cluster.objects.node_pools.iter().map(|pool| Pool::new(model, pool)).collect())
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Each pool's name, and what keeps it from adding the node.
    pub fn answers(&self, demand: &Demand<'_>) -> impl Iterator<Item = (&'a Text, Option<String>)> {
        self.0.iter().map(|pool| (pool.object.name(), pool.obstacle(demand)))
    }

    /// The index of a pool that adds the node, which then counts against its limits.
    pub fn add_node(&mut self, demand: &Demand<'_>) -> Option<usize> {
        let mut pools = self.0.iter_mut().enumerate();
        let (index, pool) = pools.find(|(_, pool)| pool.obstacle(demand).is_none())?;
        let ways = pool.shape.meeting(&demand.selectors).ok()?;
        for (name, left) in &mut pool.left {
            *left = *left - least_of(demand, &ways, name);
        }
        Some(index)
    }
}

impl<'a> Pool<'a> {
    fn new(model: &Model<'a>, object: &'a NodePool) -> Self {
        let cluster = model.cluster;
        let nodes = cluster.with_label(keys::NODE_POOL, [object.name()]);
        let sum = |nodes: &NodeSet, name: &str| {
            let size = |node| match name {
                NODES => Some(Quantity::from_units(1)),
                _ => cluster.node(node).status.allocatable.get(name).copied(),
            };
            nodes.iter().filter_map(size).fold(Quantity::ZERO, |sum, size| sum + size)
        };
        // A node that is only drained still counts.
        let left = object.spec.limits.iter().map(|(name, limit)| {
            let used =
                object.status.resources.get(name).copied().unwrap_or_else(|| sum(&nodes, name));
            (name, *limit - used + sum(&(&nodes - &model.present), name))
        });
        Self { cluster, object, shape: Shape::of(cluster, object), left: left.collect(), nodes }
    }

    fn obstacle(&self, demand: &Demand<'_>) -> Option<String> {
        let NodePool { metadata, spec, status } = self.object;
        if metadata.is_terminating() {
            return Some("is being deleted".to_owned());
        } else if let Some(unready) = status.conditions.iter().find(|it| it.status != "True") {
            return Some(
                format!("is not ready: {}", unready.message)
                    .trim_end_matches([':', ' '])
                    .to_owned(),
            );
        }
        let ways = match self.shape.meeting(&demand.selectors) {
            Ok(ways) => ways,
            Err(selector) => return Some(format!("excludes {selector}")),
        };
        if let Some(taint) = demand.pod.and_then(|pod| untolerated(self.object, pod)) {
            return Some(format!("has the taint {taint}, which the pod does not tolerate"));
        } else if let Some(driver) = demand.drivers.iter().find(|it| !self.would_run(it)) {
            return Some(format!("makes nodes on which {} does not run", driver.name));
        } else if spec.replicas.is_some() {
            return Some("has a fixed number of nodes".to_owned());
        }
        let mut requests = demand.requests.iter().filter(|(_, amount)| **amount > Quantity::ZERO);
        if let Some((name, amount)) = requests
            .find(|(name, amount)| !ways.iter().any(|way| self.has_machine(way, name, **amount)))
        {
            return Some(format!("is not known to have a machine with {amount} {name}"));
        }
        let is_spent = |(name, left): &(&&Text, &Quantity)| {
            **left < least_of(demand, &ways, name)
                || **left <= Quantity::ZERO && !name.contains('/')
        };
        let (name, left) = self.left.iter().find(is_spent)?;
        let (limit, left) = (spec.limits.get(name)?, (*left).max(Quantity::ZERO));
        Some(match left == Quantity::ZERO {
            true => format!("has reached its limit of {limit} {name}"),
            false => format!("has only {left} left of its limit of {limit} {name}"),
        })
    }

    fn would_run(&self, driver: &Driver<'_>) -> bool {
        if !self.nodes.is_empty() {
            return self.nodes.intersects(&driver.serves);
        }
        let mut plugins = driver.plugins.iter().filter_map(|it| it.template());
        driver.plugins.is_empty()
            || plugins.any(|plugin| untolerated(self.object, plugin).is_none())
    }

    /// Machines are known by the pool's bounds on their size, and by the nodes of their type.
    fn has_machine(&self, way: &Shape, resource: &str, amount: Quantity) -> bool {
        let cluster = self.cluster;
        let has_it = |nodes: &NodeSet| {
            let mut sizes =
                nodes.iter().filter_map(|it| cluster.node(it).status.allocatable.get(resource));
            sizes.any(|size| *size >= amount)
        };
        if resource.contains('/') {
            let taints = &self.object.spec.template.spec.taints;
            let is_for_gpus = way.has_gpus() || taints.iter().any(|it| it.key.contains("gpu"));
            return has_it(&self.nodes) || is_for_gpus && resource.ends_with("gpu");
        }
        let largest = sizes(way, resource, Shape::at_most).min();
        let is_large_enough = |machine: &&Text| {
            let nodes = cluster.with_label(keys::INSTANCE_TYPE, [*machine]);
            nodes.is_empty() || has_it(&nodes)
        };
        // The system takes some of every machine.
        largest.is_none_or(|size| size > amount)
            && way
                .values(keys::INSTANCE_TYPE)
                .is_none_or(|machines| machines.iter().any(is_large_enough))
    }
}

/// A taint of a pool's nodes that keeps a pod away.
pub fn untolerated<'a>(pool: &'a NodePool, pod: &Pod) -> Option<&'a Taint> {
    let mut taints = pool.spec.template.spec.taints.iter();
    taints.find(|taint| taint.is_hard() && !taint.is_tolerated_by(&pod.spec.tolerations))
}

/// How much of a limit the new node takes at the least.
fn least_of(demand: &Demand<'_>, ways: &[Shape], limit: &str) -> Quantity {
    let smallest = ways.iter().map(|way| sizes(way, limit, Shape::at_least).max()).min().flatten();
    match limit {
        NODES => Quantity::from_units(1),
        _ => demand.requests.get(limit).copied().max(smallest).unwrap_or_default(),
    }
}

/// The bounds that labels put on a machine's CPUs or memory.
fn sizes(
    way: &Shape,
    resource: &str,
    bound: fn(&Shape, &str) -> Option<i64>,
) -> impl Iterator<Item = Quantity> {
    let unit = if resource == "memory" { 1 << 20 } else { 1 };
    let is_size = move |key: &&str| {
        let start = key.strip_suffix(resource).unwrap_or_default();
        start.ends_with("/instance-") || start.ends_with("/sku-")
    };
    let bounds = way.keys().filter(is_size).filter_map(move |key| bound(way, key));
    bounds.map(move |size| Quantity::from_units(size.saturating_mul(unit)))
}
