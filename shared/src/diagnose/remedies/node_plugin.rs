//! A driver's node plugin: how to look at it, and how to bring it to a node.

use itertools::Itertools;
use serde_json::json;

use super::{commands, duty};
use crate::diagnose::evidence::Context;
use crate::diagnose::evidence::plugin::{self, Exclusion, cannot_run, closest};
use crate::diagnose::finding::{Action, Effect, Fix, Plan, Step, Words};
use crate::model::cluster::{Cluster, Driver, NodeId};
use crate::model::placement::Mount;
use crate::model::registering;
use crate::objects::{Command, Kind, Pod, PodState, Ref, Resource, Toleration, kubectl};
use crate::{Text, drivers, words};

/// A manual fix that begins with a look at the driver's plugin.
pub fn look<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    node: NodeId,
    summary: impl Into<Words>,
) -> Fix {
    Fix::manual(summary, inspect(cx.cluster, driver, node))
}

/// Commands that show the state of a driver's plugin for a node.
pub fn inspect<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Vec<Command> {
    match (cluster.plugin_pod(driver, node), closest(cluster, driver, node)) {
        (Some(pod), _) => vec![commands::logs(pod)],
        (None, Some(Exclusion { plugin, .. })) => vec![commands::describe(plugin)],
        (None, None) => {
            vec![commands::show(Ref::cluster_scoped(Kind::CSINode, cluster.node(node).name()))]
        }
    }
}

/// The way to get a plugin serving a node, where objects show why it does not.
pub fn bring<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Fix> {
    mend(cluster, driver, node).or_else(|| tolerate(cluster, driver, node))
}

/// The same for a person to weigh, where the pod may be better off elsewhere. Else it is a [`look`].
pub fn by_hand<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    node: NodeId,
    otherwise: impl Into<Words>,
) -> Fix {
    let brought = bring(cx.cluster, driver, node).map(Fix::by_hand);
    brought.unwrap_or_else(|| look(cx, driver, node, otherwise))
}

/// The part of that which concerns a plugin that is meant to be there.
pub fn mend<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Fix> {
    if cluster.plugin_pod(driver, node).is_none() {
        let daemons = closest(cluster, driver, node)
            .filter(|_| plugin::is_expected(cluster, driver, node))?
            .plugin;
        return Some(duty::admit(daemons, plugin::refusal(cluster, daemons)?));
    }
    let moved = plugin::stray_folder(cluster, driver, node).map(|(used, real)| {
        let summary = format!(
            "deploy the driver with {real} as the kubelet's folder, wherever it has {used}"
        );
        let edit = closest(cluster, driver, node).map(|it| kubectl("edit", it.plugin, &[]));
        Fix::manual(summary, edit)
    });
    moved.or_else(|| register_again(cluster, driver, node)).or_else(|| label(cluster, driver, node))
}

/// The way out where a plugin does not start because a node lacks labels.
fn label<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Fix> {
    let lacking = plugin::lacking_labels(cluster, driver, node)?;
    let labeller = driver.profile.required_labels.as_ref()?.labeller;
    let labels = lacking.iter().map(|key| format!("{key}=VALUE"));
    let steps = [
        commands::comment("for each node, with its true place for VALUE:"),
        Command::kubectl("label nodes").args([cluster.node(node).name()]).args(labels).commented(),
    ];
    let summary = format!("label the nodes with {}, or run {labeller}", words::listed(lacking));
    Some(Fix::manual(summary, inspect(cluster, driver, node).into_iter().chain(steps)))
}

/// The way out where a node's CSINode has gone. Only registering again brings it back.
fn register_again<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Fix> {
    if !plugin::lost_csi_node(cluster, driver, node) {
        return None;
    }
    let summary = format!(
        "restart the plugin's pod so that it registers again, which makes the CSINode anew; \
         if none appears, restart the kubelet on {}, or replace the node",
        cluster.node(node).name()
    );
    restart(cluster, driver, node, summary, None)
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
    let summary = format!("let {} tolerate {}", plugin.short(), words::listed(&taints));
    let step = Step::new(plugin, Action::Patch(patch), &summary)
        .assuming(registration(cluster, driver, node));
    Some(Fix::disruptive(
        summary,
        Plan::from(step).caveat("The plugin's pods restart on every node, one at a time."),
    ))
}

/// Restarts the plugin's pod on a node, so that it registers again, unless that would cut off mounts.
pub fn restart<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    node: NodeId,
    summary: impl Into<Words>,
    also: Option<Effect>,
) -> Option<Fix> {
    let pod = cluster.plugin_pod(driver, node)?;
    let cut_off = served_by(cluster, driver, pod).map(Resource::reference).collect_vec();
    if cut_off.is_empty() {
        let step = Step::new(pod, Action::RestartPod, format!("restart {}", pod.reference()));
        return Some(Fix::disruptive(
            summary,
            step.assuming(registration(cluster, driver, node)).assuming(also),
        ));
    }
    let summary = format!(
        "a restart of the driver's pod would break the mounts of {}, so stop those first",
        words::listed(&cut_off)
    );
    let name = cluster.node(node).name();
    let steps = [
        commands::logs(pod),
        commands::comment("when those pods may stop, in this order:"),
        Command::kubectl("drain").args([name, "--ignore-daemonsets"]).commented(),
        commands::restart(pod).commented(),
        Command::kubectl("uncordon").args([name]).commented(),
    ];
    Some(Fix::manual(summary, steps))
}

/// The running pods whose mounts last only as long as a plugin's pod.
fn served_by<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    plugin: &Pod,
) -> impl Iterator<Item = &'a Pod> {
    let is_fragile = drivers::mounts_die_with_plugin(&driver.name, plugin.spec.host_network);
    let needs_it = move |mount: Mount<'a>| {
        let mounter =
            mount.volume().and_then(|it| it.spec.csi.as_ref()?.volume_attributes.get("mounter"));
        mount.driver(cluster) == Some(driver)
            && (is_fragile || mounter.is_some_and(|it| !matches!(it.as_str(), "kernel" | "rbd")))
    };
    let here = cluster
        .pods_with_storage()
        .map(|(_, pod)| pod)
        .filter(|pod| pod.spec.node_name == plugin.spec.node_name);
    here.filter(move |pod| {
        pod.state() == PodState::Running && Mount::all(cluster, pod).any(needs_it)
    })
}

/// What registering would do to a node. Its labels' values are a guess, used only for the proof.
fn registration<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, id: NodeId) -> [Effect; 2] {
    let node = cluster.node(id);
    let mut entries = cluster.csi_node(id).map(|it| it.spec.drivers.clone()).unwrap_or_default();
    let entry = registering::entry(cluster, driver, id);
    let guess = |key: &Text| {
        (
            key.to_string(),
            json!(registering::label(cluster, driver, id, key).unwrap_or(node.name())),
        )
    };
    let labels: serde_json::Map<_, _> = entry.topology_keys.iter().map(guess).collect();
    entries.extend((!driver.registered.contains(id)).then_some(entry));
    [
        Effect::Changed(node.reference(), json!({"metadata": {"labels": labels}})),
        Effect::Changed(
            Ref::cluster_scoped(Kind::CSINode, node.name()),
            json!({"spec": {"drivers": entries}}),
        ),
    ]
}
