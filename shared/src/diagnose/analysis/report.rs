//! The result of an analysis.

use itertools::Itertools;
use serde::Serialize;

use super::{Finding, Scope, Severity};
use crate::diagnose::finding::Safety;
use crate::model::cluster::Cluster;
use crate::{Gap, Version};

/// Every finding, worst first, and what could not be judged.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Report {
    pub findings: Vec<Finding>,
    /// Never to be taken for healthy.
    pub not_checked: Vec<Gap>,
    pub summary: Summary,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Summary {
    pub errors: usize,
    pub warnings: usize,
    pub infos: usize,
    /// Findings that `--ignore` or the annotation suppressed.
    pub ignored: usize,
    /// Findings that are younger than the grace.
    pub settling: usize,
    pub not_checked: usize,
    /// Errors and warnings that have a safe fix.
    pub safe_fixes: usize,
    /// Errors and warnings that have a disruptive fix.
    pub disruptive_fixes: usize,
    /// Pods that are stuck now.
    pub blocked_pods: usize,
    pub nodes: usize,
    pub claims: usize,
    pub pods: usize,
    pub kube_version: Version,
}

impl Report {
    pub fn worst(&self) -> Option<Severity> {
        self.findings.first().map(|finding| finding.severity)
    }
}

fn fixable(findings: &[Finding], safety: Safety) -> usize {
    let loud = findings.iter().filter(|it| it.severity > Severity::Info);
    loud.filter(|it| it.fix.safety == safety && it.fix.plan.is_some()).count()
}

impl Summary {
    pub(crate) fn count_fixes(&mut self, findings: &[Finding]) {
        self.safe_fixes = fixable(findings, Safety::Safe);
        self.disruptive_fixes = fixable(findings, Safety::Disruptive);
    }

    pub(super) fn of(
        cluster: &Cluster<'_>,
        scope: &Scope,
        findings: &[Finding],
        gaps: &[Gap],
    ) -> Self {
        let with =
            |severity| findings.iter().filter(|finding| finding.severity == severity).count();
        let blocked = findings.iter().flat_map(|finding| &finding.blocks);
        Self {
            errors: with(Severity::Error),
            warnings: with(Severity::Warning),
            infos: with(Severity::Info),
            ignored: 0,
            settling: 0,
            not_checked: gaps.len(),
            safe_fixes: fixable(findings, Safety::Safe),
            disruptive_fixes: fixable(findings, Safety::Disruptive),
            blocked_pods: blocked.map(|it| &it.pod).unique().count(),
            nodes: cluster.all_nodes().len(),
            claims: scope.claims(cluster).count(),
            pods: cluster.pods().filter(|(_, pod)| scope.contains(&pod.metadata)).count(),
            kube_version: cluster.version,
        }
    }
}
