//! `check` as text.

use std::io;

use itertools::Itertools;
use voltopo::diagnose::analysis::{Report, Severity, Summary};
use voltopo::objects::Kind;
use voltopo::words::count;

use super::Page;
use super::style::{self, Paint};

impl Page<'_> {
    /// `fix` is the command for all of the report's findings and no others, if there is one.
    pub fn report(
        &mut self,
        report: &Report,
        with_info: bool,
        fix: Option<&str>,
    ) -> io::Result<()> {
        let mut shown =
            report.findings.iter().filter(|finding| with_info || finding.severity > Severity::Info);
        shown.try_for_each(|finding| self.finding(finding))?;
        self.not_checked(&report.not_checked)?;

        self.out.hanging("", 0, &summary(report, with_info))?;
        let advice = fix.and_then(|fix| self.next_step(&report.summary, fix));
        advice.map_or(Ok(()), |advice| self.out.hanging("", 0, &advice))
    }

    fn next_step(&self, summary: &Summary, command: &str) -> Option<String> {
        let fix = |flag: &str| format!("`{}`", self.flags.complete(&format!("{command}{flag}")));
        let verb = if self.flags.is_files { "plan" } else { "repair" };
        let findings = |number| count(number, "finding");
        let advice = match (summary.safe_fixes, summary.disruptive_fixes) {
            (0, 0) => return None,
            (safe, 0) => format!("{} to {verb} up to {}", fix(""), findings(safe)),
            (0, disruptive) => {
                format!("{} to {verb} up to {}", fix(" --disruptive"), findings(disruptive))
            }
            (safe, more) => {
                format!(
                    "{} to {verb} up to {}, or {} with --disruptive",
                    fix(""),
                    findings(safe),
                    safe + more
                )
            }
        };
        Some(format!("Run {advice}. It proves each fix first."))
    }
}

/// What was found in how much, and what is not shown.
pub(super) fn summary(report: &Report, with_info: bool) -> String {
    let Summary { nodes, claims, pods, .. } = report.summary;
    let nodes_unread =
        report.not_checked.iter().any(|gap| gap.kind == Some(Kind::Node) && nodes == 0);
    let counts = [(nodes, "node"), (claims, "claim"), (pods, "pod")].into_iter();
    let scope =
        counts.skip(nodes_unread.into()).map(|(number, noun)| count(number, noun)).join(", ");
    let (verdict, unlisted) =
        (verdict(&report.summary, &scope), unlisted(&report.summary, with_info));
    [Some(verdict), unlisted].into_iter().flatten().join(" ")
}

fn verdict(summary: &Summary, scope: &str) -> String {
    let counts =
        [(summary.errors, "error", style::ERROR), (summary.warnings, "warning", style::WARNING)];
    let found = counts
        .iter()
        .filter(|(number, ..)| *number > 0)
        .map(|(number, noun, style)| count(*number, noun).paint(*style).to_string())
        .join(", ");
    match (found.is_empty(), summary.not_checked) {
        (false, _) => format!("{found} in {scope}."),
        (true, 0) if summary.settling > 0 => format!(
            "{}: nothing has been wrong for longer than the grace in {scope}.",
            "Settling".paint(style::WARNING)
        ),
        (true, 0) => format!("{} in {scope}.", "No problems".paint(style::GOOD)),
        (true, _) => format!(
            "{}: no cause was found in {scope}, but there may be one in what was not checked.",
            "Incomplete".paint(style::WARNING)
        ),
    }
}

/// What is counted but not shown.
fn unlisted(summary: &Summary, with_info: bool) -> Option<String> {
    let counts = [
        (if with_info { 0 } else { summary.infos }, "info (show with --info)"),
        (summary.settling, "younger than the grace (show with --grace 0s)"),
        (summary.ignored, "ignored"),
    ];
    let parts = counts
        .iter()
        .filter(|(number, _)| *number > 0)
        .map(|(number, what)| format!("{number} {what}"))
        .join(", ");
    (!parts.is_empty()).then(|| format!("Not shown: {parts}."))
}
