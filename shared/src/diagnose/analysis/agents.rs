//! What agents that do report were unable to look at.

use itertools::Itertools;

use super::Scope;
use crate::model::cluster::{NodeId, PodId};
use crate::model::placement::Model;
use crate::objects::{Health, Kind, ReportStatus, Resource};
use crate::{Gap, Text, words};

/// Why a report is silent about something.
type Obstacle = fn(&ReportStatus) -> Option<&Text>;

/// One gap for drivers and one for mounts, since a cause such as SELinux is the same on every node.
pub(super) fn gaps(model: &Model<'_>, scope: &Scope) -> Vec<Gap> {
    let cluster = model.cluster;
    let is_in_scope = |pod: &PodId| scope.contains(&cluster.pod(*pod).metadata);
    let matters =
        |node: NodeId| scope.is_everything() || model.pods_on(node).iter().any(is_in_scope);
    let gap = |(subject, obstacle): (&str, Obstacle)| {
        let hindered = cluster.reports().filter_map(|(node, report)| {
            let error = obstacle(report).filter(|_| matters(node))?;
            Some((cluster.node(node).name(), error))
        });
        let hindered = hindered.collect_vec();
        let (_, error) = hindered.first()?;
        let nodes = words::listed(hindered.iter().map(|(node, _)| node));
        let cause = if error.is_empty() { "" } else { &format!(": {error}") };
        let advice = match error.contains("Permission denied") {
            true => ". Under SELinux, give the agent the type spc_t",
            false => "",
        };
        let reason = format!("the agent could not check the {subject} on {nodes}{cause}{advice}");
        Some(Gap::of_kind(Kind::NodeReport, reason))
    };
    let subjects: [(_, Obstacle); 2] =
        [("drivers", of_drivers), ("mounts", |report| report.mounts_error.non_empty())];
    subjects.into_iter().filter_map(gap).collect()
}

fn of_drivers(report: &ReportStatus) -> Option<&Text> {
    if !report.kubelet.registry_read {
        return Some(&report.kubelet.error);
    }
    let mut entries = report.drivers.iter().filter_map(|it| report.driver(&it.name));
    entries.find(|it| it.health == Health::Unknown).map(|it| &it.error)
}
