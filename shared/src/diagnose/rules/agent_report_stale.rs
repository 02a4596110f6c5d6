use super::prelude::*;
use crate::objects::NodeReport;

pub(super) const RULE: Rule = Rule {
    name: "agent-report-stale",
    level: Level::Info,
    summary: "A node's agent has missed three heartbeats.",
    harm: "A stale report is evidence for nothing, so the rules that need the agent are silent about \
        that node.",
    remedy: "Manual: look at the agent's pod on the node.",
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let reports = cx.cluster.objects.reports.iter();
    reports.filter(|report| report.is_stale(cx.cluster.snapshot.taken)).map(finding).collect()
}

fn finding(report: &NodeReport) -> Finding {
    let last = report
        .status
        .heartbeat
        .map_or_else(|| "has never written".to_owned(), |at| format!("last wrote at {at:.0}"));
    let fix = Fix::manual(
        "see why the agent does not run there",
        [Command::voltopo("agent").args(["status"])],
    );
    let message = "The agent has stopped reporting, so drivers and mounts there are not checked.";
    Finding::new(report, message, Data::safe("nothing is at risk"), fix)
        .because([format!("the agent on {} {last}", report.name())])
        .affecting([Ref::cluster_scoped(Kind::Node, report.name())])
        .once_settled(report)
        .cluster_wide()
}
