//! `nodes` as a table, with a column for each driver.

use std::io::{self, Write};

use itertools::Itertools;
use voltopo::diagnose::overview::{AgentState, DriverOnNode, NodeOverview, Overview, Presence};
use voltopo::{Gap, Text};

use super::style::{self, Paint};
use super::table::NONE;
use super::{Page, table};

impl Page<'_> {
    pub fn nodes(&mut self, overview: &Overview, gaps: &[Gap], wide: bool) -> io::Result<()> {
        let extra = ["REGION", "VOLUME-PODS", "TOPOLOGY", "TAINTS"].into_iter().filter(|_| wide);
        let headings = (["NAME", "STATUS", "PROVIDER", "ZONE", "AGENT"].into_iter())
            .chain(overview.drivers.iter().map(Text::as_str))
            .chain(extra);
        let rows = overview.nodes.iter().map(|node| row(node, wide)).collect_vec();
        table::write(self.out, &headings.map(str::to_owned).collect_vec(), &rows)?;
        if !gaps.is_empty() {
            writeln!(self.out)?;
        }
        self.not_checked(gaps)
    }
}

fn row(node: &NodeOverview, wide: bool) -> Vec<String> {
    let or_none = |text: &str| if text.is_empty() { NONE } else { text }.to_owned();
    let optional = |text: &Option<Text>| or_none(text.as_deref().unwrap_or_default());
    let status = match node.ready && !node.cordoned {
        true => node.status().to_owned(),
        false => node.status().paint(style::WARNING).to_string(),
    };
    let mut cells =
        vec![node.name.to_string(), status, optional(&node.provider), optional(&node.zone)];
    cells.push(match node.agent.state {
        AgentState::Stale => node.agent.state.paint(style::WARNING).to_string(),
        state => state.to_string(),
    });
    cells.extend(node.drivers.iter().map(driver));
    if wide {
        cells.extend([
            optional(&node.region),
            node.pods_with_volumes.map_or_else(|| "?".to_owned(), |pods| pods.to_string()),
            or_none(&node.topology.iter().map(|(key, value)| format!("{key}={value}")).join(",")),
            or_none(&node.taints.join(",")),
        ]);
    }
    cells
}

/// Attachments used where the driver is registered, and its state elsewhere; then any trouble.
fn driver(driver: &DriverOnNode) -> String {
    let state = match driver.state {
        Presence::Registered => driver.usage(),
        other => other.to_string(),
    };
    let by_agent = driver.disagreement().map(|health| format!("agent:{health}").replace(' ', "-"));
    let troubles = [
        driver.is_full().then_some("full"),
        (!driver.missing_labels.is_empty()).then_some("unlabelled"),
        by_agent.as_deref(),
    ];
    let troubles = troubles.into_iter().flatten().map(|it| it.paint(style::WARNING).to_string());
    [state].into_iter().chain(troubles).join(",")
}
