//! The Nodes view: a matrix of nodes and drivers, with the agent's view beside the API's.

use itertools::Itertools;
use voltopo::diagnose::overview::{AgentState, DriverOnNode, NodeOverview, Overview, Presence};
use voltopo::objects::{Health, Kind, Node, Ref};
use voltopo::{Text, keys};

use super::{Agents, Cell, Row, Survey, Table, Tone};
use crate::agent::Fleet;

impl Survey<'_, '_> {
    pub(super) fn nodes(&self) -> Table {
        let Overview { drivers, nodes } = Overview::of(self.model, self.cluster.all_nodes());
        let titles = (["NODE", "STATUS", "ZONE"].into_iter())
            .chain(drivers.iter().map(Text::as_str))
            .chain(["PROVIDER", "AGENT", "REGION", "TOPOLOGY"]);
        let table = Table::new(titles, nodes.iter().map(|node| self.node_row(node)).collect());
        table.unless(self.unread(&[Kind::Node, Kind::CSINode]), "The cluster has no nodes.")
    }

    pub(super) fn agents(&self) -> Option<Agents> {
        let cluster = self.cluster;
        (cluster.sees(Kind::NodeReport) && cluster.sees(Kind::Node))
            .then(|| Fleet::of(cluster))
            .map(|it| Agents { reporting: it.reporting(), expected: it.nodes.len() })
    }

    fn node_row(&self, node: &NodeOverview) -> Row {
        let optional = |text: &Option<Text>| Cell::plain(text.clone().unwrap_or_default());
        let ailment = self.cluster.objects.nodes.named(&node.name).and_then(ailment);
        let status = ailment.map(|ailment| Cell::new(Tone::Warning, ailment)).unwrap_or_default();
        let provider = match (&node.provider, &node.agent.provider) {
            // That alone is no fault: k3s names itself, and many clouds are built on OpenStack.
            (Some(api), Some(seen)) if api != seen => Cell::plain(format!("{api} (agent: {seen})")),
            (None, seen @ Some(_)) => optional(seen),
            (api, _) => optional(api),
        };
        let agent = match node.agent.state {
            AgentState::Fresh => Cell::plain("fresh"),
            AgentState::Stale => Cell::new(Tone::Warning, "stale"),
            other => Cell::new(Tone::Faint, other.to_string()),
        };
        let own_column = |key: &Text| *key == keys::ZONE || *key == keys::REGION;
        let labels = node.topology.iter().filter(|(key, _)| !own_column(key));
        let labels = labels.map(|(key, value)| format!("{key}={value}")).join(" ");
        let cells = ([Cell::plain(node.name.clone()), status, optional(&node.zone)].into_iter())
            .chain(node.drivers.iter().map(driver))
            .chain([provider, agent, optional(&node.region), Cell::new(Tone::Faint, labels)]);
        let object = Ref::cluster_scoped(Kind::Node, &node.name);
        self.row(object, cells.collect())
    }
}

/// Why a node takes no new pods.
pub(super) fn ailment(node: &Node) -> Option<&'static str> {
    if node.is_ready() { node.spec.unschedulable.then_some("cordoned") } else { Some("NotReady") }
}

/// What the API says, then what the agent sees.
fn driver(driver: &DriverOnNode) -> Cell {
    let troubles = driver.troubles().join(", ");
    let (tone, by_api) = match driver.state {
        Presence::Registered if !troubles.is_empty() => {
            (Tone::Warning, format!("▲ {} {troubles}", driver.usage()))
        }
        Presence::Registered => (Tone::Good, format!("✓ {}", driver.usage())),
        Presence::BuiltIn => (Tone::Good, "✓ built-in".to_owned()),
        Presence::Absent => (Tone::Faint, "- absent".to_owned()),
        Presence::Unknown => (Tone::Faint, "? unknown".to_owned()),
    };
    let cell = match by_agent(driver) {
        Some((alarm, seen)) => Cell::new(alarm.unwrap_or(tone), format!("{by_api}, agent: {seen}")),
        None => Cell::new(tone, by_api),
    };
    cell.ranked(driver.attachments.unwrap_or(0))
}

/// What the agent adds, with a tone where that is bad news.
fn by_agent(driver: &DriverOnNode) -> Option<(Option<Tone>, String)> {
    let seen = driver.agent.as_ref()?;
    Some(match (driver.disagreement(), seen.health) {
        (Some(fault), _) => (Some(Tone::Error), format!("✗ {fault}")),
        (None, Health::Healthy) => (None, "✓".to_owned()),
        (None, Health::Dead) => (None, "dead socket".to_owned()),
        (None, _) => return None,
    })
}
