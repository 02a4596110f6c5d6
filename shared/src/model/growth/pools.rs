//! What Karpenter's NodePools together say to a demand.

use std::cell::OnceCell;

use itertools::Itertools;

use super::machines::{Machine, Machines};
use super::pool::{Pool, add};
use super::sizing::Amounts;
use super::{Answer, Demand};
use crate::Provider;
use crate::model::cluster::{Cluster, Driver};
use crate::model::placement::Model;
use crate::objects::{Kind, NodePool, NodeSelector, Pod, Quantity, Resource};

/// How many of the nodes that were added last a pod may join.
const JOINABLE: usize = 8;

/// Every NodePool, in order of name, with what its limits leave.
pub struct Pools<'a> {
    pub cluster: &'a Cluster<'a>,
    pools: Vec<Pool<'a>>,
    machines: OnceCell<Machines<'a>>,
    /// The nodes that pools with limits have been asked for.
    added: Vec<Added<'a>>,
}

struct Added<'a> {
    pool: usize,
    demand: Demand<'a>,
    machine: Machine<'a>,
}

impl<'a> Pools<'a> {
    pub fn new(model: &Model<'a>) -> Self {
        let cluster = model.cluster;
        let pools = cluster.objects.node_pools.iter().map(|pool| Pool::new(model, pool)).collect();
        Self { cluster, pools, machines: OnceCell::new(), added: Vec::new() }
    }

    pub fn is_empty(&self) -> bool {
        self.pools.is_empty()
    }

    /// Each pool with its answer. Those that the pod is meant for come first.
    pub fn answers(&self, demand: &Demand<'_>) -> Vec<(&'a NodePool, Answer<()>)> {
        let is_foreign = |pool: &&Pool<'_>| !pool.suits(demand.pod, None);
        let pools = self.pools.iter().sorted_by_cached_key(is_foreign);
        pools.map(|pool| (pool.object, self.ask(pool, demand).map(drop))).collect()
    }

    /// The pools whose labels and taints suit a pod and a place.
    pub fn suiting(
        &self,
        pod: Option<&Pod>,
        place: Option<&NodeSelector>,
    ) -> impl Iterator<Item = &'a NodePool> {
        self.pools.iter().filter(move |pool| pool.suits(pod, place)).map(|pool| pool.object)
    }

    /// The index of a pool that adds the node, which then counts against its limits.
    pub fn add_node(&mut self, demand: Demand<'a>) -> Answer<usize> {
        let mut recent = (0..self.added.len()).rev().take(JOINABLE);
        if let Some(pool) = recent.find_map(|node| self.join(node, &demand)) {
            return Answer::Could(pool);
        }
        let pools = self.pools.iter().enumerate();
        let answers = pools.map(|(index, pool)| self.ask(pool, &demand).map(|it| (index, it)));
        let unread = self.unread().map(Answer::Unknown);
        let best = Answer::best(answers.chain(unread)).unwrap_or(Answer::Cannot(String::new()));
        best.map(|(pool, machine)| {
            if self.charge(pool, machine, |left, size| left - size) {
                self.added.push(Added { pool, demand, machine });
            }
            pool
        })
    }

    pub fn would_run(&self, pool: &NodePool, driver: &Driver<'_>) -> bool {
        self.pools.iter().any(|it| it.object.name() == pool.name() && it.would_run(driver))
    }

    /// A pool that could not be read, and so might do what the others cannot.
    pub fn unread(&self) -> Option<String> {
        let gaps = self.cluster.snapshot.gaps.iter().filter(|it| it.kind == Some(Kind::NodePool));
        let pool = gaps.filter_map(|gap| gap.object.as_ref()).next()?;
        Some(format!("NodePool {} could not be read", pool.name))
    }

    /// Whether a node that a pool has been asked for could take this too.
    pub fn could_join(&mut self, pool: &NodePool, demand: &Demand<'a>) -> bool {
        (0..self.added.len()).rev().take(JOINABLE).any(|node| {
            let joined = self.enlarged(node, demand).and_then(|it| self.pools.get(it.pool));
            joined.is_some_and(|it| it.object.name() == pool.name())
        })
    }

    fn join(&mut self, node: usize, demand: &Demand<'a>) -> Option<usize> {
        let new @ Added { pool, machine, .. } = self.enlarged(node, demand)?;
        let old = std::mem::replace(self.added.get_mut(node)?, new);
        self.charge(pool, old.machine, |left, size| left + size);
        self.charge(pool, machine, |left, size| left - size);
        Some(pool)
    }

    /// Karpenter packs pods onto one node, and takes a larger machine for that if it must.
    fn enlarged(&mut self, node: usize, demand: &Demand<'a>) -> Option<Added<'a>> {
        let Added { pool, machine, demand: earlier } = self.added.get(node)?;
        let (pool, old) = (*pool, *machine);
        let mut both = earlier.shared_with(demand)?;
        add(&mut both.requests, demand.requests.iter());
        self.charge(pool, old, |left, size| left + size);
        let answer = self.pools.get(pool).map(|pool| self.ask(pool, &both));
        self.charge(pool, old, |left, size| left - size);
        let Answer::Could(machine) = answer? else { return None };
        Some(Added { pool, demand: both, machine })
    }

    /// Says whether the pool has limits.
    fn charge(
        &mut self,
        pool: usize,
        machine: Machine<'_>,
        change: fn(Quantity, Quantity) -> Quantity,
    ) -> bool {
        let left: Option<&mut Amounts> = self.pools.get_mut(pool).map(|pool| &mut pool.left);
        left.is_some_and(|left| {
            left.iter_mut().for_each(|(name, it)| *it = change(*it, *machine.capacity(name).end()));
            !left.is_empty()
        })
    }

    fn ask(&self, pool: &Pool<'a>, demand: &Demand<'_>) -> Answer<Machine<'a>> {
        let machines = self.machines.get_or_init(|| Machines::new(self.cluster, self.is_on_aws()));
        match (pool.answer(machines, demand), &demand.refusal) {
            (Answer::Could(_) | Answer::Unknown(_), Some(refusal)) => {
                Answer::Cannot(refusal.clone())
            }
            (answer, _) => answer,
        }
    }

    fn is_on_aws(&self) -> bool {
        let cluster = self.cluster;
        let mut keys = self.pools.iter().flat_map(|pool| pool.shape.keys());
        keys.any(|key| key.contains(".aws/") || key.contains(".amazonaws.com/"))
            || cluster.drivers().any(|driver| driver.name.starts_with("ebs.csi."))
            || cluster.objects.nodes.iter().any(|node| node.provider() == Some(Provider::Aws))
    }
}
