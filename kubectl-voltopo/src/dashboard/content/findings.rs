//! The Findings view, and a finding in full.

use voltopo::Gap;
use voltopo::diagnose::analysis::{Finding, Summary};
use voltopo::words::{self, count};

use super::phrases::{gap_subject, link};
use super::{Cause, Cell, Pane, Phrase, Row, Subject, Survey, Table, Tone};
use crate::view::Document;

impl Survey<'_, '_> {
    pub(super) fn findings(&self) -> Table {
        let findings = self.report.findings.iter().map(|finding| self.finding_row(finding));
        let rows = findings.chain(self.report.not_checked.iter().map(gap_row)).collect();
        let titles = ["RULE", "OBJECT", "FIX", "BLOCKS", "NAMESPACE", "CAUSE"];
        Table::new(titles, rows).unless(None, all_clear(&self.report.summary))
    }

    fn finding_row(&self, finding: &Finding) -> Row {
        let waited = finding.blocks.iter().filter_map(|blocked| blocked.since).min();
        let now = self.cluster.snapshot.taken;
        let age = waited.map(|since| format!(" {}", words::age(since, now))).unwrap_or_default();
        let blocks = match finding.blocks.len() {
            0 => Cell::default(),
            pods => Cell::plain(format!("{}{age}", count(pods, "pod"))).ranked(pods),
        };
        let risk = if finding.data.at_risk { "! " } else { "" };
        let cells = vec![
            Cell::new(finding.severity.into(), format!("{risk}{}", finding.rule)),
            Cell::plain(finding.object.short()),
            Cell::new(finding.fix.safety.into(), finding.fix.safety.to_string()),
            blocks,
            Cell::plain(finding.object.namespace.clone()),
            Cell::new(Tone::Faint, finding.message.as_str()),
        ];
        Row::new(Subject::Finding(Cause::of(finding).into()), Some(finding), cells)
    }

    pub(super) fn finding_page(&self, cause: &Cause) -> Pane {
        let title = format!("{}  {}", cause.key.rule, cause.object);
        match self.report.findings.iter().find(|finding| Cause::of(finding) == *cause) {
            Some(finding) => Pane::headed(title, self.blank().with(|page| page.finding(finding))),
            None => Pane::saying(title, Tone::Good.marked("This finding has cleared.")),
        }
    }
}

pub(super) fn gap_page(gap: &Gap) -> Pane {
    let title = Tone::Warning.of("not checked  ").and(Tone::Strong, gap_subject(gap));
    let mut page = Document::default();
    page.say("This could not be judged, so it may not be healthy.");
    page.field("why", [gap.reason.as_str()]);
    page.field("object", gap.object.iter().map(|object| link(object, "")));
    Pane::new(title, page)
}

fn gap_row(gap: &Gap) -> Row {
    let namespace = gap.object.as_ref().map(|object| object.namespace.clone());
    let cells = vec![
        Cell::new(Tone::Warning, "not checked"),
        Cell::plain(gap_subject(gap)),
        Cell::default(),
        Cell::default(),
        Cell::plain(namespace.unwrap_or_default()),
        Cell::new(Tone::Faint, gap.reason.clone()),
    ];
    Row::new(Subject::NotChecked(Box::new(gap.clone())), None, cells)
}

fn all_clear(summary: &Summary) -> Phrase {
    let counts = [(summary.nodes, "node"), (summary.claims, "claim"), (summary.pods, "pod")];
    let scope = words::listed(counts.map(|(number, noun)| count(number, noun)));
    match summary.settling {
        0 => Tone::Good.marked("No problems").plain(format!(" in {scope}.")),
        young => format!(
            "Nothing yet in {scope}, but {} younger than the grace (show with --grace 0s).",
            if young == 1 { "1 finding is".to_owned() } else { format!("{young} findings are") }
        )
        .into(),
    }
}
