//! What failures share that the working volumes lack. Alike failures become one finding about that.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::json;

use super::Finding;
use super::ledger::merge;
use crate::diagnose::finding::{Action, Fix, Plan, Stall, Step};
use crate::diagnose::remedies::{commands, rescheduling};
use crate::drivers::errors::Operation;
use crate::model::cluster::{Cluster, own_images};
use crate::objects::{Command, Kind, Node, PodState, Ref, Resource, Volume};
use crate::{Text, words};

/// A volume of a driver, and the node on which it fails or works.
#[derive(Clone, Copy)]
struct Sample<'a> {
    driver: Option<&'a Text>,
    node: Option<&'a Node>,
    volume: Option<&'a Volume>,
    /// When its pod started, if it works.
    started: Option<Timestamp>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Trait {
    Server,
    Node,
    Image,
    Kernel,
    Plugin,
    Zone,
    Class,
}

impl Trait {
    /// From the narrowest explanation to the widest.
    const ALL: [Self; 7] = [
        Self::Node,
        Self::Server,
        Self::Image,
        Self::Kernel,
        Self::Plugin,
        Self::Zone,
        Self::Class,
    ];

    fn of<'a>(self, cluster: &Cluster<'a>, sample: Sample<'a>) -> Option<&'a Text> {
        let Sample { driver, node, volume, .. } = sample;
        match self {
            Self::Server => volume?.server(),
            Self::Node => Some(node?.name()),
            Self::Image => node?.status.node_info.os_image.non_empty(),
            Self::Kernel => node?.status.node_info.kernel_version.non_empty(),
            Self::Plugin => own_images(
                cluster.plugin_pod(cluster.driver(driver?)?, cluster.node_id(node?.name())?)?,
            )
            .next(),
            Self::Zone => cluster.zone_of(node?),
            Self::Class => volume?.class_name().non_empty(),
        }
    }

    /// To follow "fail".
    fn place(self, value: &str) -> String {
        match self {
            Self::Server => format!("with the server {value}"),
            Self::Node => format!("on {value}"),
            Self::Image => format!("on nodes with {value}"),
            Self::Kernel => format!("on nodes with kernel {value}"),
            Self::Plugin => format!("where the node plugin is {value}"),
            Self::Zone => format!("in {value}"),
            Self::Class => format!("with class {value}"),
        }
    }

    fn is_of_nodes(self) -> bool {
        !matches!(self, Self::Server | Self::Class)
    }
}

pub(super) fn merge_alike<'a>(
    cluster: &'a Cluster<'a>,
    findings: impl Iterator<Item = Finding>,
) -> Vec<Finding> {
    let (mut kept, mut groups) = (Vec::new(), BTreeMap::<_, Vec<Finding>>::new());
    for finding in findings {
        match finding.stalled.as_deref().filter(|stall| is_comparable(&finding, stall)) {
            Some(Stall { step, attempt, .. }) => {
                let likeness =
                    (finding.rule, finding.severity, *step, attempt.driver.clone(), attempt.says);
                groups.entry(likeness).or_default().push(finding);
            }
            None => kept.push(finding),
        }
    }
    for ((_, _, step, ..), group) in groups {
        kept.extend(if group.len() > 1 { compare(cluster, step, group) } else { group });
    }
    kept
}

/// A plan or a risk to data is for one volume alone.
fn is_comparable(finding: &Finding, stall: &Stall) -> bool {
    matches!(stall.step, Operation::Attach | Operation::Mount)
        && !finding.blocks.is_empty()
        && finding.object.known_kind() == Some(Kind::PersistentVolumeClaim)
        && finding.fix.plan.is_none()
        && !finding.data.at_risk
}

fn compare<'a>(cluster: &'a Cluster<'a>, step: Operation, group: Vec<Finding>) -> Vec<Finding> {
    let failing = group.iter().filter_map(|it| sample(cluster, it)).collect_vec();
    let Some(driver) = failing.first().map(|it| it.driver) else { return group };
    let working = working(cluster, driver);
    let began = group.iter().flat_map(|it| &it.blocks).map(|it| it.since).min().flatten();
    let telling = Trait::ALL.into_iter().find_map(|it| {
        let value =
            failing.iter().map(|sample| it.of(cluster, *sample)).all_equal_value().ok()??;
        let (same, other): (Vec<Sample<'_>>, Vec<_>) =
            working.iter().partition(|sample| it.of(cluster, **sample) == Some(value));
        // What was mounted before a node's or a server's fault began can go on working.
        let is_refuted = same
            .iter()
            .any(|sample| sample.started >= began || !matches!(it, Trait::Node | Trait::Server));
        (!is_refuted && (!other.is_empty() || it == Trait::Server)).then_some((
            it,
            value,
            other.len(),
        ))
    });
    let nodes = failing.iter().filter_map(|it| it.node).unique_by(|it| it.name()).collect_vec();
    let object = match (telling, driver) {
        (Some((Trait::Class, class, _)), _) => Ref::cluster_scoped(Kind::StorageClass, class),
        (Some((it, ..)), _)
            if it.is_of_nodes()
                && let Some(node) = nodes.first() =>
        {
            node.reference()
        }
        (None, _) if !working.is_empty() => return group,
        (_, Some(driver)) => Ref::cluster_scoped(Kind::CSIDriver, driver),
        (None, None) => return group,
        (Some(_), None) => group[0].object.clone(),
    };
    let (count, verb) = (group.len(), if step == Operation::Attach { "attach" } else { "mount" });
    let who = driver.map(|name| format!(" of {name}")).unwrap_or_default();
    let opening = match telling {
        Some((it, value, 0)) => format!("{count} volumes{who} fail to {verb} {}.", it.place(value)),
        Some((it, value, others)) => format!(
            "{count} volumes{who} fail to {verb} {}, while {others} elsewhere {}.",
            it.place(value),
            if others == 1 { "works" } else { "work" }
        ),
        None => format!("{count} volumes{who} fail to {verb} alike, and none works."),
    };
    let mut members = group.into_iter();
    let Some(mut merged) = members.next() else { return Vec::new() };
    let example = std::mem::replace(&mut merged.object, object);
    let own = std::mem::take(&mut merged.message);
    members.for_each(|other| merge(&mut merged, Finding { message: String::new(), ..other }));
    merged.message = format!("{opening} For example {}: {own}", example.short());
    merged.affects.push(example);
    if telling.is_some_and(|(it, ..)| it.is_of_nodes() && it != Trait::Zone) {
        let names = nodes.iter().map(|it| it.name());
        *merged.fix.summary.to_mut() += &format!(
            ". The fault is most likely in {}: until it is mended, cordon that and delete the stuck pods",
            words::listed(names.clone())
        );
        match away_from(cluster, &merged, &nodes) {
            Some(plan) => {
                let summary = format!(
                    "cordon {}, where the fault most likely is, and restart the stuck pods",
                    words::listed(names)
                );
                merged.fix =
                    Fix { commands: merged.fix.commands, ..Fix::disruptive(summary, plan) };
            }
            None => merged.fix.commands.extend([
                commands::comment("to send their pods elsewhere:"),
                Command::kubectl("cordon").args(names).commented(),
            ]),
        }
        merged.affects.extend(nodes.iter().map(|it| it.reference()));
    }
    vec![merged]
}

fn away_from(cluster: &Cluster<'_>, finding: &Finding, nodes: &[&Node]) -> Option<Plan> {
    // Pods that were only just sent away from other nodes may carry the fault with them.
    let is_new = |since: Timestamp| cluster.snapshot.taken.duration_since(since).as_mins() < 30;
    let has_cordons = cluster.objects.nodes.iter().any(|node| node.spec.unschedulable);
    if has_cordons && finding.blocks.iter().filter_map(|it| it.since).any(is_new) {
        return None;
    }
    let pods = finding.blocks.iter().map(|it| &it.pod).sorted().dedup();
    let pods = pods.map(|it| {
        cluster.objects.pods.find(it).filter(|pod| rescheduling::comes_back(cluster, pod))
    });
    let restarts: Vec<Step> = pods
        .map(|pod| Some(rescheduling::step(cluster, pod?, "restart")))
        .collect::<Option<_>>()?;
    let cordon = |node: &&Node| {
        Step::new(
            *node,
            Action::Patch(json!({"spec": {"unschedulable": true}})),
            format!("cordon {}", node.name()),
        )
    };
    let cordons = nodes.iter().filter(|it| !it.spec.unschedulable).map(cordon);
    Some(
        Plan::from_iter(cordons.chain(restarts))
            .caveat("The nodes stay cordoned until you have mended them, or undo this."),
    )
}

fn sample<'a>(cluster: &'a Cluster<'a>, finding: &Finding) -> Option<Sample<'a>> {
    let attempt = &finding.stalled.as_ref()?.attempt;
    Some(Sample {
        driver: attempt.driver.as_ref().and_then(|name| Some(&cluster.driver(name)?.name)),
        node: attempt.node.as_ref().and_then(|name| cluster.objects.nodes.named(name)),
        volume: attempt.volume.as_ref().and_then(|name| cluster.volume(name)),
        started: None,
    })
}

/// The volumes of the same driver that running pods have.
fn working<'a>(cluster: &'a Cluster<'a>, driver: Option<&'a Text>) -> Vec<Sample<'a>> {
    let volumes = cluster.objects.volumes.iter();
    let alike = volumes.filter(|it| cluster.driver_of_volume(it).map(|it| &it.name) == driver);
    let alike = alike.filter(|it| driver.is_some() || it.server().is_some());
    let samples = alike.flat_map(|volume| {
        let running = cluster.pods_of_volume(volume).filter(|pod| pod.state() == PodState::Running);
        running.map(move |pod| Sample {
            driver,
            node: cluster.objects.nodes.named(&pod.spec.node_name),
            volume: Some(volume),
            started: pod.status.start_time.or(pod.metadata.creation_timestamp),
        })
    });
    samples.collect()
}
