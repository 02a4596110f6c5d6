//! `simulate scale-down` as text.

use std::io::{self, Write};

use itertools::Itertools;
use voltopo::simulate::{Autoscaler, NodeVerdict, ScaleDown};
use voltopo::{Text, words};

use crate::view::style::{self, Paint};
use crate::view::{Page, table};

impl Page<'_> {
    pub fn scale_down(&mut self, report: &ScaleDown, namespace: Option<&Text>) -> io::Result<()> {
        self.stuck("blocked", &report.blocked)?;
        self.stuck("stranded", &report.stranded)?;
        report.nodes.iter().try_for_each(|node| self.only_copies(&node.data))?;

        let blockers = report.blocked.iter().into_group_map_by(|stuck| &stuck.node);
        let victims = report.stranded.iter().into_group_map_by(|stuck| &stuck.node);
        let row = |node: &NodeVerdict| {
            let objects = blockers.get(&node.name).into_iter().flatten().map(|it| &it.object);
            let harmful = !node.data.is_empty() || victims.contains_key(&node.name);
            let (answer, detail) = match node.removable {
                false if !blockers.contains_key(&node.name) => {
                    (answer("no", style::ERROR), "held from another namespace".to_owned())
                }
                false => (
                    answer("no", style::ERROR),
                    format!("held by {}", words::listed(objects.unique())),
                ),
                true if harmful => (
                    answer("yes", style::ERROR),
                    "although that strands a pod or loses data".to_owned(),
                ),
                true if !report.not_checked.is_empty() => {
                    (answer("maybe", style::WARNING), "not everything was checked".to_owned())
                }
                true if node.above_threshold => (
                    answer("yes", style::GOOD),
                    format!(
                        "once at most {} is requested",
                        percent(report.settings.utilization_threshold)
                    ),
                ),
                true => (answer("yes", style::GOOD), String::new()),
            };
            let by = match node.autoscaler {
                Autoscaler::ClusterAutoscaler => "cluster-autoscaler",
                Autoscaler::Karpenter => "karpenter",
            };
            let cells =
                [node.name.to_string(), by.to_owned(), percent(node.utilization), answer, detail];
            cells.into_iter().filter(|cell| !cell.is_empty()).collect_vec()
        };
        let headings = ["NODE", "RULES", "REQUESTED", "REMOVABLE", "DETAIL"].map(str::to_owned);
        table::write(self.out, &headings, &report.nodes.iter().map(row).collect_vec())?;
        writeln!(self.out)?;
        self.not_checked(&report.not_checked)?;
        self.narrowed_to(namespace)?;

        let held = report.nodes.iter().filter(|node| !node.removable).count();
        let total = words::count(report.nodes.len(), "node");
        self.sentence(&format!("Held: {held} of {total}. Each is taken alone, and the sizes of node groups are not known."))?;
        if report.nodes.iter().all(|node| node.autoscaler == Autoscaler::Karpenter) {
            return Ok(());
        }
        self.sentence(&match &report.settings.source {
            Some(pod) => format!("Flags not given here are those of {pod}."),
            None => "No autoscaler pod is visible, so flags not given here have their defaults."
                .to_owned(),
        })
    }
}

fn answer(word: &str, style: anstyle::Style) -> String {
    word.paint(style).to_string()
}

fn percent(share: f64) -> String {
    format!("{:.0}%", share * 100.0)
}
