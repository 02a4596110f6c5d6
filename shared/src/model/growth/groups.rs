//! Why the cluster autoscaler adds no node, by its event on the pod and its status.

use itertools::Itertools;

use super::Demand;
use super::shape::standard;
use crate::model::cluster::Cluster;
use crate::objects::{Event, NodeGroup, Pod};
use crate::{Text, keys, words};

pub struct Obstacle {
    pub cause: String,
    pub remedy: Option<String>,
}

pub fn obstacles<'a>(cluster: &Cluster<'a>, demand: &Demand<'_>, pod: &'a Pod) -> Vec<Obstacle> {
    let verdicts = [Event::NO_SCALE_UP, Event::SCALE_UP];
    let event = cluster.last_event(pod, |event| verdicts.contains(&event.reason.as_str()));
    let (asked, event) = match event {
        Some(event) if event.reason == Event::SCALE_UP => (true, None),
        _ => (false, event),
    };
    let says = |words: &str| event.is_some_and(|it| it.message.contains(words));
    let wanted = || demand.selectors.iter().flat_map(|it| it.listings());
    let all = groups(cluster).collect_vec();
    // The status does not say where a group is, but its name often does.
    let zones = || wanted().filter(|it| standard(&it.key) == keys::ZONE).flat_map(|it| &it.values);
    let is_there = |group: &&NodeGroup<'_>| {
        zones().any(|zone| zone.len() > 2 && group.name.contains(zone.as_str()))
    };
    let there = all.iter().filter(is_there).collect_vec();
    let blamed = |words: &str, test: fn(&NodeGroup<'_>) -> bool| match there.as_slice() {
        [] => says(words).then(|| all.iter().filter(|it| test(it)).collect_vec()),
        there if there.iter().all(|it| test(it)) => Some(there.to_vec()),
        // The status may be older than the event, which then speaks of no other group.
        there => (says(words) && !all.iter().any(test)).then(|| there.to_vec()),
    };

    let full = blamed("max node group size reached", |it| it.size >= it.max_size).map(|groups| {
        let sizes = groups.iter().filter_map(|it| it.max_size).unique().collect_vec();
        let size =
            if sizes.is_empty() { String::new() } else { format!(" of {}", words::listed(sizes)) };
        Obstacle {
            cause: format!(
                "the cluster autoscaler has {} at its maximum size{size}",
                named(&groups)
            ),
            remedy: Some(format!("raise the maximum size of {}", named(&groups))),
        }
    });
    let failing =
        blamed("in backoff after failed scale-up", |it| it.is_backing_off).map(|groups| Obstacle {
            cause: format!(
                "the cluster autoscaler failed to grow {}, and is backing off",
                named(&groups)
            ),
            remedy: Some(format!("see at the provider why {} gets no machine", named(&groups))),
        });
    let mut found = full.into_iter().chain(failing).collect_vec();
    if asked && found.is_empty() {
        let cause = "the cluster autoscaler has asked for a node, which has not come yet";
        found.push(Obstacle { cause: cause.to_owned(), remedy: None });
    }
    // It gives one reason for each group, so without this one no group failed on the volume.
    let may_lack_labels =
        says("affinity") || says("volume zone") || !says("taint") && found.is_empty();
    if event.is_none() || !found.is_empty() && (!there.is_empty() || !may_lack_labels) {
        return found;
    } else if !may_lack_labels {
        return vec![Obstacle {
            cause: "the cluster autoscaler's new nodes would have a taint that the pod does not \
                    tolerate"
                .to_owned(),
            remedy: Some("the pod must tolerate its node group's taints".to_owned()),
        }];
    }
    // It imagines the first node of a group from its template, which has no driver's labels.
    let of_driver =
        |key: &str| demand.drivers.iter().any(|it| it.keys.keys().any(|own| *own == key));
    let lacking = wanted().find(|it| {
        (of_driver(&it.key) || standard(&it.key) == keys::ZONE)
            && !it.key.contains("kubernetes.io/")
            && cluster.meeting(it).is_empty()
    });
    let empty = there.into_iter().filter(|it| it.size == Some(0)).collect_vec();
    let remedy = lacking.map(|label| match empty.is_empty() {
        true => format!(
            "the autoscaler grows an empty node group only if its template has the label {label}"
        ),
        false => format!(
            "the autoscaler grows {} only if its template has the label {label}",
            named(&empty)
        ),
    });
    if remedy.is_some() || found.is_empty() {
        let cause = "the cluster autoscaler has declined to add a node for it".to_owned();
        found.push(Obstacle { cause, remedy });
    }
    found
}

/// The zones that node groups are named after. Those of one region differ in their last character.
pub fn zones(cluster: &Cluster<'_>) -> Vec<Text> {
    let known = cluster.values(keys::ZONE, cluster.all_nodes());
    let regions = known.iter().filter_map(|zone| zone.strip_suffix(char::is_alphanumeric));
    let regions = regions.filter(|region| region.contains('-')).unique().collect_vec();
    let named = groups(cluster).cartesian_product(regions).filter_map(|(group, region)| {
        let (_, rest) = group.name.split_once(region)?;
        let last = rest.split(|c: char| !c.is_alphanumeric()).next().filter(|it| it.len() == 1)?;
        Some(format!("{region}{last}").into())
    });
    named.collect()
}

fn groups<'a>(cluster: &Cluster<'a>) -> impl Iterator<Item = NodeGroup<'a>> {
    cluster.objects.config_maps.iter().flat_map(|it| it.node_groups())
}

fn named(groups: &[&NodeGroup<'_>]) -> String {
    match groups {
        [] => "a node group".to_owned(),
        // GKE names each by a URL.
        _ => format!(
            "node group {}",
            words::listed(groups.iter().filter_map(|it| it.name.rsplit('/').next()))
        ),
    }
}
