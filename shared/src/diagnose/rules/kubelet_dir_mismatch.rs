use super::prelude::*;
use crate::objects::{DriverReport, Health, ReportStatus};

pub(super) const RULE: Rule = Rule {
    name: "kubelet-dir-mismatch",
    level: Level::ErrorOrWarning,
    summary: "A plugin registers under a folder that the node's kubelet does not watch.",
    harm: "k0s and MicroK8s keep the kubelet's folder outside /var/lib/kubelet, which most charts \
        assume. The plugin's pod is Running and logs no error, and the kubelet never sees it.",
    remedy: "Manual: set the kubelet's folder in the driver's chart or manifest. Every host path in \
        its DaemonSet and the registrar's --kubelet-registration-path must use it.",
    messages: &["driver name NAME not found in the list of registered CSI drivers"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Agent(judge)),
    scan: Some(|cx| agent::scan(cx, judge)),
    ..Rule::BLANK
};

/// A driver's live socket in the wrong folder, unless it also works in the right one.
pub(super) fn stray<'r>(report: &'r ReportStatus, driver: &Driver<'_>) -> Option<&'r DriverReport> {
    let works = report.driver(&driver.name).is_some_and(|entry| !entry.health.is_failing());
    let listens = |entry: &&DriverReport| {
        entry.registrar == Health::Healthy || entry.health == Health::Healthy
    };
    report
        .stray_driver(&driver.name)
        .filter(|entry| listens(entry) && !works && !report.kubelet.dir.is_empty())
}

fn judge<'a>(cx: &Context<'a>, driver: &Driver<'a>, node: NodeId) -> Option<Finding> {
    let report = cx.cluster.report(node)?;
    let (entry, kubelet) = (stray(report, driver)?, &report.kubelet);
    let message = format!(
        "{} registers under {}, but the kubelet of {} watches {}.",
        driver.name,
        entry.kubelet_dir,
        cx.cluster.node(node).name(),
        kubelet.dir
    );
    let evidence = format!(
        "its socket is {}; the kubelet's folder is known from {}",
        entry.socket, kubelet.found_by
    );
    let fix = node_plugin::look(
        cx,
        driver,
        node,
        format!("deploy the driver with {} as the kubelet's folder", kubelet.dir),
    );
    Some(agent::finding(cx, driver, node, Some(entry), message, fix).because([evidence]))
}
