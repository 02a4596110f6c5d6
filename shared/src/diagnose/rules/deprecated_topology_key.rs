use serde_json::{Map, Value};

use super::prelude::*;
use crate::Version;
use crate::diagnose::evidence::beta_keys::{kept_out, twinned};
use crate::model::placement::Source;

pub(super) const RULE: Rule = Rule {
    name: "deprecated-topology-key",
    level: Level::ErrorOrWarning,
    summary: "Beta and GA topology keys keep a volume from nodes that have the same value under the other key.",
    harm: "A volume's affinity is compared with node labels key by key, and failure-domain.beta.\
        kubernetes.io is never translated to topology.kubernetes.io. Only a volume's labels are, \
        from 1.29 on, and only from beta to GA. An old volume is stranded as soon as the nodes stop \
        carrying the old label.",
    remedy: "Safe: rename the volume's beta keys to GA, which the server allows once and not back, \
        or copy a node's own beta label to the GA key.",
    messages: &[
        "node(s) had volume node affinity conflict",
        "node(s) didn't match PersistentVolume's node affinity",
        "node(s) had no available volume zone",
    ],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, diagnose)),
    scan: Some(scan),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let volume = mount.volume()?;
    let kept_out = kept_out(cx.cluster, volume)?;
    let its_place = |source: &Source<'_>| matches!(source, Source::Mount(index, check) if *index == mount.index && check.is_location());
    let would_do = kept_out.intersects(&case.placement.allowed_by(|source| !its_place(source)));
    (would_do || case.placement.reach(mount).is_empty()).then(|| finding(cx, volume, &kept_out))
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let ordinary = cx.cluster.nodes_where(|node| node.hard_taints().next().is_none());
    let found = |volume| {
        let kept_out = kept_out(cx.cluster, volume)
            .filter(|nodes| nodes.intersects(&ordinary) || cx.cluster.reach(volume).is_empty())?;
        Some(finding(cx, volume, &kept_out).affecting(cx.dependants(volume)))
    };
    // Most clusters have no beta key anywhere, and their volumes need no closer look.
    let beta_nodes = keys::BETA_TO_GA
        .iter()
        .any(|(beta, ga)| !cx.cluster.labelled(beta).is_subset(&cx.cluster.labelled(ga)));
    let has_beta = |volume: &Volume| {
        keys::BETA_TO_GA.iter().any(|(beta, _)| {
            volume.metadata.labels.contains(beta)
                || volume.affinity().is_some_and(|it| it.uses(beta))
        })
    };
    cx.live_volumes().filter(|volume| beta_nodes || has_beta(volume)).filter_map(found).collect()
}

fn finding(cx: &Context<'_>, volume: &Volume, kept_out: &NodeSet) -> Finding {
    let cluster = cx.cluster;
    let missing = twinned(cluster, volume)
        .into_iter()
        .filter(|it| !kept_out.is_subset(&cluster.labelled(&it.key)))
        .collect_vec();
    let evidence = missing.iter().filter_map(|wanted| {
        let nodes = kept_out - &cluster.labelled(&wanted.key);
        Some(format!(
            "wants {wanted}; found only {}",
            cluster.labels_found([keys::twin_of(&wanted.key)?], &nodes)
        ))
    });
    let label =
        if missing.iter().all(|it| it.key.ends_with("/region")) { "region" } else { "zone" };
    let (nodes, have) = (cx.names(kept_out), if kept_out.len() == 1 { "has" } else { "have" });
    let message = match missing.iter().any(|it| keys::ga_of(&it.key).is_some()) {
        true => format!("It asks for the old {label} label, and {nodes} {have} only the new one."),
        false => format!("It asks for the new {label} label, and {nodes} {have} only the old one."),
    };
    Finding::new(volume, message, Data::intact(), fix(cluster, volume, kept_out, &missing))
        .because(evidence)
}

/// Moves everything to the GA keys: first the nodes that have only beta ones, then the volume.
fn fix(cluster: &Cluster<'_>, volume: &Volume, kept_out: &NodeSet, missing: &[Requirement]) -> Fix {
    let renames = missing.iter().any(|it| keys::ga_of(&it.key).is_some());
    let rename = renames.then(|| rename(volume)).flatten();
    let for_good = rename.as_ref().is_some_and(|step| !step.action.is_reversible());
    if for_good && cluster.version < Version::minor(27) {
        return Fix::manual(
            "give those nodes the beta labels; only from 1.27 can a volume's keys be renamed",
            [commands::show(volume)],
        );
    }
    let wanted = twinned(cluster, volume);
    let needed = keys::BETA_TO_GA
        .iter()
        .filter(|(beta, ga)| wanted.iter().any(|it| it.key == *ga || renames && it.key == *beta));
    // A volume that is renamed for good needs the new labels for good.
    let action = if for_good { Action::PatchForGood } else { Action::Patch };
    let beta_only = needed.clone().map(|(beta, ga)| cluster.labelled(beta) - &cluster.labelled(ga));
    let labelled = ((kept_out | &cluster.reach(volume)) & &cluster.within_any(beta_only))
        .iter()
        .map(|node| {
            let node = cluster.node(node);
            let copies = needed.clone().filter(|(_, ga)| node.label(ga).is_none());
            let labels: Map<String, Value> = copies
                .filter_map(|(beta, ga)| Some(((*ga).to_owned(), json!(node.label(beta)?))))
                .collect();
            let summary = format!(
                "give {} its own beta value under {}",
                node.reference(),
                words::listed(labels.keys())
            );
            Step::new(node, action(json!({"metadata": {"labels": labels}})), summary)
        })
        .collect_vec();
    let summary = match (labelled.is_empty(), &rename) {
        (true, _) => "make the volume ask for the new label",
        (false, None) => "give the nodes the new label too",
        (false, Some(_)) => "give the nodes the new label too, then make the volume ask for it",
    };
    Fix::safe(summary, labelled.into_iter().chain(rename).collect::<Plan>())
}

fn rename(volume: &Volume) -> Option<Step> {
    let affinity = volume.affinity().map(NodeSelector::with_ga_keys);
    let action = if affinity.as_ref() != volume.affinity() {
        Action::PatchForGood(with_labels(volume, steps::affinity_patch(&affinity?)))
    } else {
        Action::Patch(Some(with_labels(volume, json!({}))).filter(|patch| *patch != json!({}))?)
    };
    Some(Step::new(volume, action, format!("rename the beta keys of {} to GA", volume.reference())))
}

/// Adds the renaming of a volume's beta labels to a patch.
fn with_labels(volume: &Volume, mut patch: Value) -> Value {
    let labels = &volume.metadata.labels;
    for (beta, ga) in keys::BETA_TO_GA {
        if let Some(value) = labels.get(beta) {
            patch["metadata"]["labels"][ga] = json!(labels.get(ga).unwrap_or(value));
            patch["metadata"]["labels"][beta] = Value::Null;
        }
    }
    patch
}
