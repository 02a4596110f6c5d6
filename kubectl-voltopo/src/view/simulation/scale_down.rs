//! `simulate scale-down`.

use itertools::Itertools;
use voltopo::simulate::{Autoscaler, NodeVerdict, ScaleDown};
use voltopo::{Text, words};

use crate::view::{Document, Phrase, Tone};

impl Document {
    pub fn scale_down(&mut self, report: &ScaleDown, namespace: Option<&Text>) {
        self.stuck("blocked", &report.blocked);
        self.stuck("stranded", &report.stranded);
        report.nodes.iter().for_each(|node| self.only_copies(&node.data));

        let blockers = report.blocked.iter().into_group_map_by(|stuck| &stuck.node);
        let victims = report.stranded.iter().into_group_map_by(|stuck| &stuck.node);
        let row = |node: &NodeVerdict| {
            let objects = blockers.get(&node.name).into_iter().flatten().map(|it| &it.object);
            let harmful = !node.data.is_empty() || victims.contains_key(&node.name);
            let (answer, detail) = match node.removable {
                false if !blockers.contains_key(&node.name) => {
                    (Tone::Error.of("no"), "held from another namespace".to_owned())
                }
                false => {
                    (Tone::Error.of("no"), format!("held by {}", words::listed(objects.unique())))
                }
                true if harmful => {
                    (Tone::Error.of("yes"), "although that strands a pod or loses data".to_owned())
                }
                true if !report.not_checked.is_empty() => {
                    (Tone::Warning.of("maybe"), "not everything was checked".to_owned())
                }
                true if node.above_threshold => (
                    Tone::Good.of("yes"),
                    format!(
                        "once at most {} is requested",
                        percent(report.settings.utilization_threshold)
                    ),
                ),
                true => (Tone::Good.of("yes"), String::new()),
            };
            let by = match node.autoscaler {
                Autoscaler::ClusterAutoscaler => "cluster-autoscaler",
                Autoscaler::Karpenter => "karpenter",
            };
            let cells = [
                node.name.as_str().into(),
                by.into(),
                percent(node.utilization).into(),
                answer,
                detail.into(),
            ];
            cells.into_iter().filter(|cell: &Phrase| !cell.is_empty()).collect_vec()
        };
        self.table(
            ["NODE", "RULES", "REQUESTED", "REMOVABLE", "DETAIL"],
            report.nodes.iter().map(row),
        );
        self.blank();
        self.not_checked(&report.not_checked);
        self.narrowed_to(namespace);

        let held = report.nodes.iter().filter(|node| !node.removable).count();
        let total = words::count(report.nodes.len(), "node");
        self.say(format!("Held: {held} of {total}. Each is taken alone, and the sizes of node groups are not known."));
        if report.nodes.iter().all(|node| node.autoscaler == Autoscaler::Karpenter) {
            return;
        }
        self.say(match &report.settings.source {
            Some(pod) => format!("Flags not given here are those of {pod}."),
            None => "No autoscaler pod is visible, so flags not given here have their defaults."
                .to_owned(),
        })
    }
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
