//! The parts that text outputs have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, Write};

use itertools::Itertools;
use jiff::Timestamp;
use voltopo::diagnose::analysis::{Blocked, Data, Finding};
use voltopo::objects::{Kind, Ref};
use voltopo::{Gap, Text, words};

use super::Output;
use super::style::{self, Paint};
use crate::source::{Flags, ShellLine};

/// The column at which a field's value begins.
const VALUES: usize = 12;

/// Text for people, about one moment of one source.
pub struct Page<'o> {
    pub out: &'o mut Output,
    pub now: Timestamp,
    pub flags: Flags,
}

impl<'o> Page<'o> {
    pub fn new(out: &'o mut Output, now: Timestamp, flags: Flags) -> Self {
        Self { out, now, flags }
    }

    /// A label with its lines beside it. Nothing, if there are no lines.
    pub fn field(
        &mut self,
        label: &str,
        lines: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> io::Result<()> {
        let labels = [label].into_iter().chain(std::iter::repeat(""));
        labels.zip(lines).try_for_each(|(label, line)| {
            self.out.hanging(
                format_args!("    {:<8}", label.paint(style::FAINT)),
                VALUES,
                line.as_ref(),
            )
        })
    }

    /// Shell lines under a field. They are never wrapped, so that they can be pasted.
    pub fn commands(&mut self, lines: &[impl ShellLine]) -> io::Result<()> {
        lines.iter().try_for_each(|line| {
            let line = self.flags.complete(line);
            let style = if line.starts_with('#') { style::FAINT } else { style::COMMAND };
            writeln!(self.out, "{:VALUES$}{}", "", line.paint(style))
        })
    }

    pub fn finding(&mut self, finding: &Finding) -> io::Result<()> {
        let heading = format!("{}[{}]", finding.severity, finding.rule);
        writeln!(
            self.out,
            "{}  {}",
            heading.paint(style::of(finding.severity)),
            finding.object.paint(style::STRONG)
        )?;
        self.out.hanging("  ", 2, &finding.message)?;
        if let Some((label, names)) = self.victims(finding) {
            self.field(label, [names])?;
        }
        self.field("why", &finding.evidence)?;
        self.data(&finding.data)?;
        self.field("fix", [format!("{}: {}", finding.fix.safety, finding.fix.summary)])?;
        self.commands(&finding.fix.commands)?;
        writeln!(self.out)
    }

    pub(super) fn data(&mut self, data: &Data) -> io::Result<()> {
        match data.at_risk {
            true => {
                self.field("data", [format!("{} {}", "AT RISK:".paint(style::ERROR), data.note)])
            }
            false => self.field("data", [&data.note]),
        }
    }

    /// The pods that a finding blocks or else the objects that it affects, after a word for which.
    pub(super) fn victims(&self, finding: &Finding) -> Option<(&'static str, String)> {
        let name = |object: &Ref| {
            if object.namespace == finding.object.namespace {
                object.short()
            } else {
                object.to_string()
            }
        };
        let now = self.now;
        let pending = |Blocked { pod, since, status }: &Blocked| match since {
            Some(since) => format!("{} ({status} {})", name(pod), words::age(*since, now)),
            None => name(pod),
        };
        if !finding.blocks.is_empty() {
            return Some(("blocks", words::listed(finding.blocks.iter().map(pending))));
        }
        let pods_first =
            finding.affects.iter().sorted_by_key(|object| object.kind != Kind::Pod.name());
        (!finding.affects.is_empty()).then(|| ("affects", words::listed(pods_first.map(name))))
    }

    pub fn not_checked(&mut self, gaps: &[Gap]) -> io::Result<()> {
        if gaps.is_empty() {
            return Ok(());
        }
        writeln!(self.out, "{}", "not checked".paint(style::WARNING))?;
        let (forbidden, others): (Vec<_>, Vec<_>) = gaps.iter().partition(|gap| gap.is_forbidden());
        if !forbidden.is_empty() {
            self.out.hanging("  ", 4, &missing_permissions(&forbidden))?;
        }
        let (of_namespaces, others): (Vec<_>, Vec<_>) =
            others.into_iter().partition(|gap| gap.in_namespace().is_some());
        let others = others.into_iter().map(|gap| (gap.subject(), &gap.reason));
        for (subject, reason) in by_namespace(&of_namespaces).chain(others) {
            let subject = subject.map(|it| format!("{}: ", it.paint(style::STRONG)));
            self.out.hanging("  ", 4, &format!("{}{reason}", subject.unwrap_or_default()))?;
        }
        writeln!(self.out)
    }
}

/// One subject for all the namespaces that lack the same kinds for the same reason.
fn by_namespace<'g>(gaps: &[&'g Gap]) -> impl Iterator<Item = (Option<String>, &'g Text)> {
    let mut kinds: BTreeMap<_, BTreeSet<Kind>> = BTreeMap::new();
    for (gap, (kind, namespace)) in gaps.iter().filter_map(|it| Some((it, it.in_namespace()?))) {
        kinds.entry((&gap.reason, namespace)).or_default().insert(kind);
    }
    let mut namespaces: BTreeMap<_, Vec<&Text>> = BTreeMap::new();
    for ((reason, namespace), kinds) in kinds {
        namespaces.entry((kinds, reason)).or_default().push(namespace);
    }
    namespaces.into_iter().map(|((kinds, reason), names)| {
        let kinds = words::listed(kinds.iter().rev().map(|kind| kind.plural()));
        let noun = if names.len() == 1 { "namespace" } else { "namespaces" };
        (Some(format!("{kinds} in {noun} {}", words::listed(names))), reason)
    })
}

/// Every kind that may not be listed, in one sentence that begins with those that matter most.
fn missing_permissions(gaps: &[&Gap]) -> String {
    let names = |gaps: &[&Gap]| {
        let kinds = gaps.iter().filter_map(|gap| gap.kind);
        kinds
            .sorted_by_key(|kind| ![Kind::Node, Kind::PersistentVolume, Kind::Pod].contains(kind))
            .map(Kind::plural)
            .join(", ")
    };
    let (partly, wholly): (Vec<&Gap>, Vec<&Gap>) =
        gaps.iter().partition(|gap| gap.except_namespace.is_some());
    let namespace = partly.first().and_then(|gap| gap.except_namespace.as_ref());
    let outside =
        namespace.map(|namespace| format!("{} outside namespace {namespace}", names(&partly)));
    let lists = (!wholly.is_empty()).then(|| names(&wholly)).into_iter().chain(outside);
    format!("no permission to list {}", lists.format("; nor "))
}
