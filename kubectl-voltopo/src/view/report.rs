//! `check`.

use itertools::Itertools;
use voltopo::Text;
use voltopo::diagnose::analysis::{Report, Severity, Summary};
use voltopo::objects::{Command, Kind};
use voltopo::words::count;

use super::{Document, Phrase, Tone};

impl Document {
    /// `fix` is the command for all of the report's findings and no others, if there is one.
    pub fn report(&mut self, report: &Report, with_info: bool, fix: Option<&Command>) {
        self.findings(report, with_info);
        self.say(summary(report, with_info));
        if let Some(advice) = fix.and_then(|fix| self.next_step(&report.summary, fix)) {
            self.say(advice);
        }
    }

    /// For an incident's notes, which are read from the top.
    pub fn notes(&mut self, report: &Report, with_info: bool) {
        self.say(summary(report, with_info));
        self.findings(report, with_info);
    }

    /// A line for each of several clusters, since a terminal shows only the end of their reports.
    pub fn summaries(&mut self, clusters: &[(&Text, Option<&Summary>)]) {
        let row = |(context, summary): &(&Text, Option<&Summary>)| {
            let counts =
                summary.map(|it| [it.errors, it.warnings, it.not_checked, it.blocked_pods]);
            let cells = counts.map_or(["?"; 4].map(String::from), |it| it.map(|it| it.to_string()));
            [context.to_string()].into_iter().chain(cells).map(Phrase::from).collect()
        };
        if !clusters.is_empty() {
            let headings = ["CONTEXT", "ERRORS", "WARNINGS", "NOT-CHECKED", "BLOCKED-PODS"];
            self.table(headings, clusters.iter().map(row));
        }
    }

    fn findings(&mut self, report: &Report, with_info: bool) {
        let shown = report.findings.iter().filter(|it| with_info || it.severity > Severity::Info);
        shown.for_each(|finding| self.finding(finding));
        self.not_checked(&report.not_checked);
    }

    fn next_step(&self, summary: &Summary, command: &Command) -> Option<String> {
        let safe_only = self.flags.quote(command);
        let all = self.flags.quote(&command.clone().args(["--disruptive"]));
        let verb = if self.flags.is_files { "plan" } else { "repair" };
        let findings = |number| count(number, "finding");
        let advice = match (summary.safe_fixes, summary.disruptive_fixes) {
            (0, 0) => return None,
            (safe, 0) => format!("{safe_only} to {verb} up to {}", findings(safe)),
            (0, disruptive) => format!("{all} to {verb} up to {}", findings(disruptive)),
            (safe, more) => {
                let total = safe + more;
                format!(
                    "{safe_only} to {verb} up to {}, or {total} with --disruptive",
                    findings(safe)
                )
            }
        };
        Some(format!("Run {advice}. It proves each fix first."))
    }
}

/// What was found in how much, and what is not shown.
fn summary(report: &Report, with_info: bool) -> Phrase {
    let Summary { nodes, claims, pods, .. } = report.summary;
    let nodes_unread =
        report.not_checked.iter().any(|gap| gap.kind == Some(Kind::Node) && nodes == 0);
    let counts = [(nodes, "node"), (claims, "claim"), (pods, "pod")].into_iter();
    let scope =
        counts.skip(nodes_unread.into()).map(|(number, noun)| count(number, noun)).join(", ");
    let unlisted = unlisted(&report.summary, with_info).unwrap_or_default();
    Phrase::joined([verdict(&report.summary, &scope), unlisted.into()], " ")
}

fn verdict(summary: &Summary, scope: &str) -> Phrase {
    let found = tally(&[
        (summary.errors, "error", "", Tone::Error),
        (summary.warnings, "warning", "", Tone::Warning),
    ]);
    match (found.is_empty(), summary.not_checked) {
        (false, _) => found.plain(format!(" in {scope}.")),
        (true, 0) if summary.settling > 0 => Tone::Warning
            .of("Settling")
            .plain(format!(": nothing has been wrong for longer than the grace in {scope}.")),
        (true, 0) => Tone::Good.of("No problems").plain(format!(" in {scope}.")),
        (true, _) => Tone::Warning.of("Incomplete").plain(format!(
            ": no cause was found in {scope}, but there may be one in what was not checked."
        )),
    }
}

/// `2 pods stranded, 1 volume lost`, leaving out what there is none of.
pub(super) fn tally(counts: &[(usize, &str, &str, Tone)]) -> Phrase {
    let found = counts.iter().filter(|(number, ..)| *number > 0);
    let phrase = |&(number, noun, what, tone): &(usize, &str, &str, Tone)| {
        tone.of(format!("{} {what}", count(number, noun)).trim_end())
    };
    Phrase::joined(found.map(phrase), ", ")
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
