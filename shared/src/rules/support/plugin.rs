//! A driver's node plugin: why it is not on a node, and how to bring it there.

use itertools::Itertools;
use serde_json::json;

use super::{agent, commands};
use crate::cluster::{Cluster, Driver, NodeId};
use crate::expand::DAEMON_TOLERATES;
use crate::finding::{Action, Effect, Fix, Plan, Step};
use crate::objects::{Kind, Pod, PodState, Ref, Resource, Taint, Toleration, Workload};
use crate::{Provider, Text, words};

/// What keeps one DaemonSet off one node.
struct Exclusion<'a> {
    plugin: &'a Workload,
    template: &'a Pod,
    by_labels: Vec<String>,
    taints: Vec<&'a Taint>,
}

/// The plugin that comes closest to running on a node.
fn closest<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Exclusion<'a>> {
    let here = cluster.set_of([node]);
    let exclusion = |plugin: &&'a Workload| {
        let template = plugin.spec.template.as_deref()?;
        let spec = &template.spec;
        let selector = (!cluster.with_labels(&spec.node_selector).contains(node))
            .then(|| format!("its nodeSelector wants {}", spec.node_selector));
        let affinity = spec
            .required_node_affinity()
            .filter(|affinity| !cluster.matching(affinity).contains(node));
        let affinity = affinity.map(|affinity| {
            format!("its affinity wants {}", words::unmet(cluster, affinity, &here))
        });
        let automatic = |taint: &Taint| {
            taint
                .key
                .strip_prefix("node.kubernetes.io/")
                .is_some_and(|it| DAEMON_TOLERATES.contains(&it))
        };
        let taints = cluster
            .node(node)
            .hard_taints()
            .filter(|taint| !automatic(taint) && !taint.is_tolerated_by(&spec.tolerations));
        Some(Exclusion {
            plugin,
            template,
            by_labels: selector.into_iter().chain(affinity).collect(),
            taints: taints.collect(),
        })
    };
    driver
        .plugins
        .iter()
        .filter_map(exclusion)
        .min_by_key(|it| (it.by_labels.len(), it.taints.len()))
}

/// Why a driver does not run on a node, as far as objects show.
pub fn absence<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Vec<String> {
    let name = cluster.node(node).name();
    let dedicated = cannot_run(cluster, driver, node)
        .then(|| format!("{name} is a dedicated server, which cannot attach cloud volumes"));
    let why = match closest(cluster, driver, node) {
        None => format!(
            "csinode/{name} does not list {}, and no DaemonSet of that driver was found",
            driver.name
        ),
        Some(Exclusion { plugin, by_labels, taints, .. }) if by_labels.len() + taints.len() > 0 => {
            let taints = taints.iter().map(|taint| format!("it does not tolerate {taint}"));
            format!(
                "{} stays off {name}: {}",
                plugin.reference().short(),
                by_labels.into_iter().chain(taints).join(", and ")
            )
        }
        Some(Exclusion { plugin, .. }) => match cluster.plugin_pod(driver, node) {
            Some(pod) if pod.state() == PodState::Running && pod.is_ready() => {
                format!("{} runs on {name}, but has not registered", pod.reference())
            }
            Some(pod) => format!("{} is on {name}, but is not ready", pod.reference()),
            None => format!("{} admits {name}, but has no pod there", plugin.reference()),
        },
    };
    let unexplained = dedicated.is_none()
        && cluster.report(node).is_none()
        && (driver.plugins.is_empty() || is_expected(cluster, driver, node));
    let open =
        unexplained.then(|| agent::would_tell("whether it runs there and fails to register"));
    [why].into_iter().chain(dedicated).chain(open).collect()
}

fn cannot_run(cluster: &Cluster<'_>, driver: &Driver<'_>, node: NodeId) -> bool {
    driver.name == "csi.hetzner.cloud"
        && Provider::of(cluster.node(node)) == Some(Provider::HetznerRobot)
}

/// Whether the plugin is meant to run on a node, so that its absence is a fault and not a design.
pub fn is_expected<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> bool {
    !cannot_run(cluster, driver, node)
        && closest(cluster, driver, node)
            .is_some_and(|it| it.by_labels.is_empty() && it.taints.is_empty())
}

/// Commands that show the state of a driver's plugin for a node.
pub fn inspect<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Vec<String> {
    match (cluster.plugin_pod(driver, node), closest(cluster, driver, node)) {
        (Some(pod), _) => {
            vec![words::kubectl("logs", &pod.reference(), &["--all-containers", "--tail=50"])]
        }
        (None, Some(Exclusion { plugin, .. })) => vec![commands::describe(&plugin.reference())],
        (None, None) => {
            vec![commands::show(&Ref::cluster_scoped(Kind::CSINode, cluster.node(node).name()))]
        }
    }
}

/// Gives the DaemonSet a toleration, where taints alone keep it off a node.
pub fn tolerate<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Fix> {
    let Exclusion { plugin, template, by_labels, taints } = closest(cluster, driver, node)?;
    if taints.is_empty() || !by_labels.is_empty() || cannot_run(cluster, driver, node) {
        return None;
    }
    let added = taints.iter().map(|taint| Toleration {
        key: taint.key.clone(),
        operator: "Exists".into(),
        effect: taint.effect.clone(),
        ..Toleration::default()
    });
    let tolerations = template.spec.tolerations.iter().cloned().chain(added).collect_vec();
    let patch = json!({"spec": {"template": {"spec": {"tolerations": tolerations}}}});
    let summary = format!("let {} tolerate {}", plugin.reference().short(), words::listed(&taints));
    let step = Step::new(plugin.reference(), Action::Patch(patch), &summary)
        .assuming(registration(cluster, driver, node));
    Some(Fix::disruptive(
        summary,
        Plan::from(step).caveat("The plugin's pods restart on every node, one at a time."),
    ))
}

/// Restarts the plugin's pod on a node, so that it registers again.
pub fn restart<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Step> {
    let pod = cluster.plugin_pod(driver, node)?.reference();
    let summary = format!("restart {pod}");
    Some(Step::new(pod, Action::RestartPod, summary).assuming(registration(cluster, driver, node)))
}

/// What registering would do to a node. Its labels' values are a guess, used only for the proof.
fn registration<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, id: NodeId) -> [Effect; 2] {
    let node = cluster.node(id);
    let mut entries = cluster.csi_node(id).map(|it| it.spec.drivers.clone()).unwrap_or_default();
    let labelled = &driver.registered - &driver.unlabelled;
    let alike = labelled.iter().find(|other| {
        (cluster.node(*other).zone(), cluster.node(*other).region()) == (node.zone(), node.region())
    });
    let model = [Some(id), alike, driver.registered.first()]
        .into_iter()
        .flatten()
        .find_map(|it| cluster.csi_node(it)?.registration(&driver.name));
    let guess = |key: &Text| {
        let shared = alike
            .filter(|_| !super::places::names_nodes(cluster, key))
            .and_then(|it| cluster.node(it).label(key));
        let zone = node.zone().filter(|_| key.contains("zone"));
        (key.to_string(), json!(node.label(key).or(shared).or(zone).unwrap_or(node.name())))
    };
    let labels: serde_json::Map<_, _> =
        model.iter().flat_map(|entry| &entry.topology_keys).map(guess).collect();
    entries.extend(model.filter(|_| !driver.registered.contains(id)).cloned());
    [
        Effect::Changed(node.reference(), json!({"metadata": {"labels": labels}})),
        Effect::Changed(
            Ref::cluster_scoped(Kind::CSINode, node.name()),
            json!({"spec": {"drivers": entries}}),
        ),
    ]
}
