//! A driver's node plugin: why it is not on a node.

use itertools::Itertools;

use super::agent;
use crate::model::cluster::{Cluster, Driver, NodeId, NodeSet};
use crate::model::expand::bars_daemon;
use crate::objects::{Event, Pod, PodState, REGISTRATION_PATH, Resource, Taint, Volume, Workload};
use crate::{Text, keys, words};

pub struct Exclusion<'a> {
    pub plugin: &'a Workload,
    pub template: &'a Pod,
    pub by_labels: Vec<String>,
    pub taints: Vec<&'a Taint>,
}

/// The plugin that comes closest to running on a node.
pub fn closest<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    node: NodeId,
) -> Option<Exclusion<'a>> {
    let here = cluster.set_of([node]);
    let exclusion = |plugin: &&'a Workload| {
        let template = plugin.template()?;
        let spec = &template.spec;
        let selector = (!cluster.with_labels(&spec.node_selector).contains(node))
            .then(|| format!("its nodeSelector wants {}", spec.node_selector));
        let affinity = spec
            .required_node_affinity()
            .filter(|affinity| !cluster.matching(affinity).contains(node));
        let affinity = affinity
            .map(|affinity| format!("its affinity wants {}", cluster.unmet(affinity, &here)));
        let taints = cluster.node(node).hard_taints().filter(|taint| bars_daemon(taint, spec));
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
        None if cluster.csi_node_is_unread(node) => {
            format!("the annotation {} of {name} does not list {}", keys::CSI_NODE_IDS, driver.name)
        }
        None if cluster.csi_node(node).is_none() => {
            format!("{name} has no CSINode object, which its kubelet makes when it starts")
        }
        None => format!(
            "csinode/{name} does not list {}, and no DaemonSet of that driver was found",
            driver.name
        ),
        Some(Exclusion { plugin, by_labels, taints, .. }) if by_labels.len() + taints.len() > 0 => {
            let taints = taints.iter().map(|taint| format!("it does not tolerate {taint}"));
            format!(
                "{} stays off {name}: {}",
                plugin.short(),
                by_labels.into_iter().chain(taints).join(", and ")
            )
        }
        Some(Exclusion { plugin, .. }) => match cluster.plugin_pod(driver, node) {
            Some(pod) if pod.state() == PodState::Running && pod.is_ready() => {
                format!("{} runs on {name}, but has not registered", pod.reference())
            }
            Some(pod) => format!("{} is on {name}, but {}", pod.reference(), state(pod)),
            None => {
                let refusal =
                    refusal(cluster, plugin).map(|it| format!(": {it}")).unwrap_or_default();
                format!("{} admits {name}, but has no pod there{refusal}", plugin.reference())
            }
        },
    };
    let misplaced = stray_folder(cluster, driver, node).map(|(used, real)| {
        format!("it registers under {used}, and the kubelet of this distribution watches {real}")
    });
    let unexplained = dedicated.is_none()
        && misplaced.is_none()
        && cluster.report(node).is_none()
        && (driver.plugins.is_empty() || is_expected(cluster, driver, node));
    let open =
        unexplained.then(|| agent::would_tell("whether it runs there and fails to register"));
    let unlabelled = lacking_labels(cluster, driver, node)
        .map(|keys| format!("the plugin needs {}, which {name} lacks", words::listed(keys)));
    [why].into_iter().chain(misplaced).chain(unlabelled).chain(dedicated).chain(open).collect()
}

/// Why the server refuses a workload's pods.
pub fn refusal<'a>(cluster: &Cluster<'a>, workload: &'a Workload) -> Option<&'a str> {
    let is_refusal = |event: &Event| event.reason == Event::FAILED_CREATE;
    let sets = cluster.objects.replica_sets.starting_with(workload.namespace(), workload.name());
    let sets =
        sets.filter(|set| set.metadata.controller().is_some_and(|it| it.name == *workload.name()));
    let told =
        || [workload].into_iter().chain(sets).find_map(|it| cluster.last_event(it, is_refusal));
    let stated = workload.status.conditions.first().map(|it| &it.message);
    stated.or_else(|| told().map(|it| &it.message)).map(Text::as_str)
}

/// The kubelet folder that a plugin registers under, and the other one that its node's distribution uses.
pub fn stray_folder<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    id: NodeId,
) -> Option<(&'a str, &'static str)> {
    let node = cluster.node(id);
    let real = if node.status.node_info.kubelet_version.contains("+k0s") {
        keys::K0S_KUBELET_DIR
    } else {
        node.label("microk8s.io/cluster").map(|_| keys::MICROK8S_KUBELET_DIR)?
    };
    let mut containers = cluster.plugin_pod(driver, id)?.spec.containers.iter();
    let (used, _) =
        containers.find_map(|it| it.flag(REGISTRATION_PATH))?.split_once("/plugins/")?;
    (used != real && !driver.registered.contains(id)).then_some((used, real))
}

/// What is wrong with a driver's pod, to follow its name.
pub fn state(pod: &Pod) -> String {
    match pod.failing_container() {
        Some((_, reason)) => format!("is in {reason}"),
        None if pod.state() == PodState::Waiting => "has no node".to_owned(),
        None => "is not ready".to_owned(),
    }
}

/// The labels without which a driver's plugin does not start, and that a node lacks.
pub fn lacking_labels(
    cluster: &Cluster<'_>,
    driver: &Driver<'_>,
    node: NodeId,
) -> Option<Vec<&'static str>> {
    let required = driver.profile.required_labels.as_ref()?.keys;
    let lacking = required.iter().copied().filter(|key| cluster.node(node).label(key).is_none());
    Some(lacking.collect_vec()).filter(|keys| !keys.is_empty())
}

/// Whether a node's CSINode object has gone, although the driver's plugin is there.
pub fn lost_csi_node(cluster: &Cluster<'_>, driver: &Driver<'_>, node: NodeId) -> bool {
    cluster.csi_node(node).is_none()
        && !cluster.csi_node_is_unread(node)
        && cluster.plugin_pod(driver, node).is_some_and(Pod::is_ready)
}

/// Whether the machine is of a sort that the driver cannot serve.
pub fn cannot_run(cluster: &Cluster<'_>, driver: &Driver<'_>, node: NodeId) -> bool {
    driver.profile.excluded_machines.is_some_and(|it| cluster.node(node).provider() == Some(it))
}

/// Whether the plugin is meant to run on a node, so that its absence is a fault and not a design.
pub fn is_expected<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> bool {
    !cannot_run(cluster, driver, node)
        && closest(cluster, driver, node)
            .is_some_and(|it| it.by_labels.is_empty() && it.taints.is_empty())
}

/// The nodes in a volume's place that do not match it only because they lack its driver, and so that driver's own label.
pub fn lacking_beside<'a>(
    cluster: &'a Cluster<'a>,
    volume: &Volume,
) -> Option<(&'a Driver<'a>, NodeSet)> {
    let (driver, demands) = (cluster.driver_of_volume(volume)?, cluster.demands(volume)?);
    let own = demands.requirements().filter(|it| driver.keys.contains_key(&it.key));
    let there = own.flat_map(|it| {
        [keys::ZONE, keys::REGION]
            .map(|key| cluster.with_label(key, &it.values) - &cluster.labelled(&it.key))
    });
    Some((driver, cluster.within_any(there) - &driver.serves))
}
