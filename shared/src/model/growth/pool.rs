//! Whether one Karpenter NodePool can add a node. The cloud's subnets and stock are not known.

use std::cell::OnceCell;

use itertools::Itertools;

use super::machines::{Machine, Machines};
use super::shape::Shape;
use super::sizing::{Amounts, Sizing, too_few};
use super::{Answer, Demand, is_new, selectors_of};
use crate::model::autoscaler;
use crate::model::cluster::{Cluster, Driver, NodeId, NodeSet};
use crate::model::placement::{Model, requests};
use crate::objects::{NodePool, NodeSelector, Pod, Port, Quantity, Requirement, Resource, Taint};
use crate::{Text, keys};

pub struct Pool<'a> {
    cluster: &'a Cluster<'a>,
    pub object: &'a NodePool,
    pub shape: Shape,
    /// Those that it has had, which show what its next one will be like.
    nodes: NodeSet,
    /// What its limits leave.
    pub left: Amounts,
    daemons: OnceCell<(Vec<&'a Pod>, Amounts)>,
}

impl<'a> Pool<'a> {
    pub fn new(model: &Model<'a>, object: &'a NodePool) -> Self {
        let cluster = model.cluster;
        let nodes = cluster.with_label(keys::NODE_POOL, [object.name()]);
        let nodes = nodes.filter(|node| !is_new(cluster.node(node)));
        let sum = |nodes: &NodeSet, name: &str| {
            let size = |node| *Machine::of(cluster.node(node)).capacity(name).end();
            nodes.iter().map(size).fold(Quantity::ZERO, |sum, size| sum + size)
        };
        let goes = |node| !model.present.contains(node) || is_removed_soon(model, object, node);
        let left = object.spec.limits.iter().map(|(name, limit)| {
            let stated = object.status.resources.get(name).copied();
            let used = stated.unwrap_or_else(|| sum(&nodes, name)) - sum(&nodes.filter(goes), name);
            (name.clone(), *limit - used.max(Quantity::ZERO))
        });
        let (shape, left) = (Shape::of(cluster, object), left.collect());
        Self { cluster, object, shape, nodes, left, daemons: OnceCell::new() }
    }

    /// The machine that it would launch.
    pub fn answer(&self, machines: &Machines<'a>, demand: &Demand<'_>) -> Answer<Machine<'a>> {
        let ways = match self.shape.meeting(&demand.selectors) {
            Ok(ways) => ways,
            Err(selector) => return Answer::Cannot(format!("excludes {selector}")),
        };
        if let Some(obstacle) = self.obstacle(demand) {
            return Answer::Cannot(obstacle);
        }
        let answer = |shape: &Shape| {
            if let Some(obstacle) = self.obstacle_to(shape) {
                return Answer::Cannot(obstacle);
            }
            let (pool, left, (_, daemons)) = (self.object, &self.left, self.daemons());
            let sizing =
                Sizing { pool, machines, shape, requests: &demand.requests, daemons, left };
            sizing.choose().doubted(|| self.doubt(shape, demand))
        };
        Answer::best(ways.iter().map(answer)).unwrap_or(Answer::Cannot(String::new()))
    }

    /// What stands in the way, whichever labels and machine the node has.
    fn obstacle(&self, demand: &Demand<'_>) -> Option<String> {
        let NodePool { metadata, spec, status } = self.object;
        if metadata.is_terminating() {
            return Some("is being deleted".to_owned());
        } else if let Some(unready) = status.conditions.iter().find(|it| it.status != "True") {
            let reason = format!("is not ready: {}", unready.message);
            return Some(reason.trim_end_matches([':', ' ']).to_owned());
        } else if let Some(taint) = demand.pod.and_then(|pod| untolerated(self.object, pod)) {
            return Some(format!("has the taint {taint}, which the pod does not tolerate"));
        } else if let Some(driver) = demand.drivers.iter().find(|it| !self.would_run(it)) {
            return Some(format!("makes nodes on which {} does not run", driver.name));
        } else if spec.replicas.is_some() {
            return Some("has a fixed number of nodes".to_owned());
        }
        let is_taken = |wanted: &&Port| {
            let daemons = self.daemons().0.iter();
            daemons.flat_map(|it| host_ports(it)).any(|port| port.clashes_with(wanted))
        };
        if let Some(port) = demand.pod.into_iter().flat_map(host_ports).find(is_taken) {
            return Some(format!("makes nodes on which a DaemonSet has port {}", port.host_port));
        }
        // A machine without GPUs takes nothing of their limit.
        let is_spent = |(name, left): &(&Text, &Quantity)| {
            **left < Quantity::ZERO || **left == Quantity::ZERO && !name.contains('/')
        };
        let (name, _) = self.left.iter().find(is_spent)?;
        Some(format!("has reached its limit of {} {name}", spec.limits.get(name)?))
    }

    fn obstacle_to(&self, shape: &Shape) -> Option<String> {
        // The server refuses the NodeClaim, and no event says so.
        let too_few = self.object.min_values().find_map(|(key, least)| {
            let found = shape.values(key)?.len();
            (found < least).then(|| too_few(key, least, found))
        });
        too_few.or_else(|| {
            let zone = shape.zone_abroad(self.cluster)?;
            Some(format!("adds nodes only in the cluster's region, which {zone} is not in"))
        })
    }

    fn doubt(&self, shape: &Shape, demand: &Demand<'_>) -> Option<String> {
        let asks_only = |key: &str, value: &str| {
            shape.values(key).is_some_and(|values| values.iter().all(|it| *it == value))
        };
        if asks_only(keys::CAPACITY_TYPE, "reserved") {
            Some("needs a capacity reservation, and those are not known".to_owned())
        } else if asks_only(keys::OS, "windows") && self.shape.values(keys::OS).is_none() {
            Some("does not say that its nodes run Windows".to_owned())
        } else {
            demand.doubts.iter().find_map(|doubt| doubt.about(&self.shape, shape))
        }
    }

    pub fn would_run(&self, driver: &Driver<'_>) -> bool {
        if !self.nodes.is_empty() {
            return self.nodes.intersects(&driver.serves);
        }
        let is_met = |selector: NodeSelector| selector.holds(|it| self.is_given(it));
        let runs =
            |plugin| untolerated(self.object, plugin).is_none() && selectors_of(plugin).all(is_met);
        driver.plugins.is_empty() || driver.plugins.iter().filter_map(|it| it.template()).any(runs)
    }

    /// Whether its nodes can meet a requirement: by its own labels, or by one that no pool names
    /// and all of Karpenter's nodes have, which is then the provider's.
    fn is_given(&self, requirement: &Requirement) -> bool {
        let (cluster, alone) = (self.cluster, [NodeSelector::all_of(vec![requirement.clone()])]);
        let names_it = |pool| Shape::of(cluster, pool).keys().any(|key| requirement.key == key);
        let others = Some(cluster.labelled(keys::NODE_POOL)).filter(|it| !it.is_empty());
        self.shape.meeting(&alone).is_ok()
            || requirement.key != keys::NODE_POOL
                && others
                    .as_ref()
                    .unwrap_or(cluster.all_nodes())
                    .is_subset(&cluster.matching(&alone[0]))
                && !cluster.objects.node_pools.iter().any(names_it)
    }

    /// The DaemonSets that Karpenter leaves room for: all that some node of the pool could have.
    fn daemons(&self) -> &(Vec<&'a Pod>, Amounts) {
        self.daemons.get_or_init(|| {
            let templates = self.cluster.objects.daemon_sets.iter().filter_map(|it| it.template());
            let daemons = templates.filter(|pod| self.suits(Some(pod), None)).collect_vec();
            let mut total = Amounts::new();
            daemons.iter().for_each(|pod| add(&mut total, requests(self.cluster, pod).iter()));
            (daemons, total)
        })
    }

    pub fn suits(&self, pod: Option<&Pod>, place: Option<&NodeSelector>) -> bool {
        let wanted = pod.into_iter().flat_map(selectors_of).chain(place.cloned()).collect_vec();
        pod.is_none_or(|pod| untolerated(self.object, pod).is_none())
            && self.shape.meeting(&wanted).is_ok()
    }
}

pub fn add<'r>(total: &mut Amounts, more: impl Iterator<Item = (&'r Text, &'r Quantity)>) {
    for (name, amount) in more {
        let sum = total.entry(name.clone()).or_default();
        *sum = *sum + *amount;
    }
}

/// Whether Karpenter removes a node for being drained, and so frees its part of the limits.
fn is_removed_soon(model: &Model<'_>, pool: &NodePool, node: NodeId) -> bool {
    let cluster = model.cluster;
    model.cordoned.contains(node)
        && pool.removes_empty_nodes_soon()
        && !cluster.node(node).metadata.annotations.has(keys::DO_NOT_DISRUPT, "true")
        && model.pods_on(node).iter().all(|pod| autoscaler::leaves_node_empty(cluster.pod(*pod)))
}

/// Unlike the scheduler, Karpenter passes over those of sidecars.
fn host_ports(pod: &Pod) -> impl Iterator<Item = &Port> {
    pod.host_ports(false)
}

/// A taint of a pool's nodes that keeps a pod away.
fn untolerated<'a>(pool: &'a NodePool, pod: &Pod) -> Option<&'a Taint> {
    let mut taints = pool.spec.template.spec.taints.iter();
    taints.find(|taint| taint.is_hard() && !taint.is_tolerated_by(&pod.spec.tolerations))
}
