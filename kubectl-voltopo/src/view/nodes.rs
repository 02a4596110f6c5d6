//! `nodes`, with a column for each driver.

use itertools::Itertools;
use voltopo::diagnose::overview::{AgentState, DriverOnNode, NodeOverview, Overview, Presence};
use voltopo::{Gap, Text};

use super::{Document, NONE, Phrase, Tone};

impl Document {
    pub fn nodes(&mut self, overview: &Overview, gaps: &[Gap], wide: bool) {
        let extra = ["REGION", "VOLUME-PODS", "TOPOLOGY", "TAINTS"].into_iter().filter(|_| wide);
        let headings = (["NAME", "STATUS", "PROVIDER", "ZONE", "AGENT"].into_iter())
            .chain(overview.drivers.iter().map(Text::as_str))
            .chain(extra);
        self.table(headings, overview.nodes.iter().map(|node| row(node, wide)));
        self.not_checked_below(gaps);
    }
}

fn row(node: &NodeOverview, wide: bool) -> Vec<Phrase> {
    let or_none = |text: &str| Phrase::from(if text.is_empty() { NONE } else { text });
    let optional = |text: &Option<Text>| or_none(text.as_deref().unwrap_or_default());
    let warns_if = |is_wrong: bool| if is_wrong { Tone::Warning } else { Tone::Plain };
    let mut cells = vec![
        node.name.as_str().into(),
        warns_if(!node.ready || node.cordoned).of(node.status()),
        optional(&node.provider),
        optional(&node.zone),
        warns_if(node.agent.state == AgentState::Stale).of(node.agent.state.to_string()),
    ];
    cells.extend(node.drivers.iter().map(driver));
    if wide {
        cells.extend([
            optional(&node.region),
            node.pods_with_volumes.map_or_else(|| "?".into(), |pods| pods.to_string().into()),
            or_none(&node.topology.iter().map(|(key, value)| format!("{key}={value}")).join(",")),
            or_none(&node.taints.join(",")),
        ]);
    }
    cells
}

/// Attachments used where the driver is registered, and its state elsewhere; then any trouble.
fn driver(driver: &DriverOnNode) -> Phrase {
    let state = match driver.state {
        Presence::Registered => driver.usage(),
        other => other.to_string(),
    };
    let by_agent = driver.disagreement().map(|health| format!("agent:{health}").replace(' ', "-"));
    let troubles =
        driver.troubles().map(str::to_owned).chain(by_agent).map(|it| Tone::Warning.of(it));
    Phrase::joined([state.into()].into_iter().chain(troubles), ",")
}
