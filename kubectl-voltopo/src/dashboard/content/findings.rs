//! The Findings view, and a finding in full.

use itertools::Itertools;
use jiff::Timestamp;
use voltopo::Gap;
use voltopo::diagnose::analysis::{Blocked, Finding, Summary};
use voltopo::objects::{Kind, Ref};
use voltopo::words::{self, count};

use super::phrases::{command, gap_subject, heading, link, link_from};
use super::{Cause, Cell, Document, Phrase, Row, Subject, Survey, Table, Tone};

impl Survey<'_, '_> {
    pub(super) fn findings(&self) -> Table {
        let findings = self.report.findings.iter().map(|finding| self.finding_row(finding));
        let rows = findings.chain(self.report.not_checked.iter().map(gap_row)).collect();
        let titles = ["RULE", "OBJECT", "FIX", "BLOCKS", "NAMESPACE", "CAUSE"];
        Table::new(titles, rows).unless(None, all_clear(&self.report.summary))
    }

    fn finding_row(&self, finding: &Finding) -> Row {
        let waited = finding.blocks.iter().filter_map(|blocked| blocked.since).min();
        let age = waited.map(|since| format!(" {}", self.age(since))).unwrap_or_default();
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
        Row::new(Subject::Finding(Cause::of(finding)), Some(finding), cells)
    }

    pub(super) fn finding_page(&self, cause: &Cause) -> Document {
        let Some(finding) = self.finding(cause) else {
            let title = format!("{}  {}", cause.rule, cause.object);
            return Document::saying(title, Tone::Good.marked("This finding has cleared."));
        };
        let mut page = Document { cause: Some(cause.clone()), ..Document::new(heading(finding)) };
        self.tell(&mut page, finding);
        page
    }

    /// Adds a finding's cause, evidence and way out.
    pub(super) fn tell(&self, page: &mut Document, finding: &Finding) {
        let namespace = &finding.object.namespace;
        let blocked = |Blocked { pod, since, status }: &Blocked| {
            let age = since.map(|since| format!("{status} {}", self.age(since)));
            link_from(namespace, pod, &age.unwrap_or_default())
        };
        let is_blocked =
            |object: &Ref| finding.blocks.binary_search_by(|it| it.pod.cmp(object)).is_ok();
        let affected = finding.affects.iter().filter(|object| !is_blocked(object));
        let pods_first = affected.sorted_by_key(|object| object.kind != Kind::Pod.name());
        let fix = &finding.fix;
        let way_out = Tone::from(fix.safety).of(format!("{}: ", fix.safety)).plain(&*fix.summary);
        // The key does what the command of an automatic fix would.
        let commands = fix.commands.iter().filter(|_| fix.plan.is_none());

        page.say(finding.message.as_str());
        // Many pods would push the fix out of sight.
        let (before, after) = if finding.blocks.len() > 2 {
            (&[][..], &*finding.blocks)
        } else {
            (&*finding.blocks, &[][..])
        };
        page.field("blocks", before.iter().map(blocked));
        page.field("fix", [way_out]);
        page.data(&finding.data);
        page.field("why", finding.evidence.iter().map(String::as_str));
        page.field("next", commands.map(|line| command(self.flags, line)));
        page.field("blocks", after.iter().map(blocked));
        page.field("affects", pods_first.map(|object| link_from(namespace, object, "")));
    }

    fn age(&self, since: Timestamp) -> String {
        words::age(since, self.cluster.snapshot.taken)
    }
}

pub(super) fn gap_page(gap: &Gap) -> Document {
    let title = Tone::Warning.of("not checked  ").and(Tone::Strong, gap_subject(gap));
    let mut page = Document::saying(title, "This could not be judged, so it may not be healthy.");
    page.field("why", [gap.reason.as_str()]);
    page.field("object", gap.object.iter().map(|object| link(object, "")));
    page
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
