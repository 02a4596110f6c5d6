//! `check` as Markdown, for an incident's notes.

use std::fmt::Display;
use std::io::{self, Write};

use anstream::adapter::strip_str;
use itertools::Itertools;
use voltopo::diagnose::analysis::{Finding, Report, Severity};

use super::Page;
use super::report::summary;

impl Page<'_> {
    pub fn markdown(&mut self, report: &Report, place: &str, with_info: bool) -> io::Result<()> {
        writeln!(self.out, "## voltopo check: {}, {:.0}\n", escaped(place), self.now)?;
        writeln!(self.out, "{}", escaped(strip_str(&summary(report, with_info))))?;
        let mut shown =
            report.findings.iter().filter(|it| with_info || it.severity > Severity::Info);
        shown.try_for_each(|finding| self.section(finding))?;
        if !report.not_checked.is_empty() {
            writeln!(self.out, "\n### Not checked\n")?;
        }
        report.not_checked.iter().try_for_each(|gap| {
            let subject = gap.subject().map(|it| it + ": ").unwrap_or_default();
            writeln!(self.out, "- {}", escaped(subject + &gap.reason))
        })
    }

    fn section(&mut self, finding: &Finding) -> io::Result<()> {
        let Finding { severity, rule, object, message, data, fix, .. } = finding;
        let (victims, out) = (self.victims(finding), &mut *self.out);
        writeln!(
            out,
            "\n### {severity}: {} (`{rule}`)\n\n{}\n",
            escaped(object),
            escaped(message)
        )?;
        if let Some((label, names)) = victims {
            writeln!(out, "- **{label}:** {}", escaped(names))?;
        }
        finding
            .evidence
            .iter()
            .try_for_each(|line| writeln!(out, "- **why:** {}", escaped(line)))?;
        let risk = if data.at_risk { "**AT RISK:** " } else { "" };
        writeln!(out, "- **data:** {risk}{}", escaped(&data.note))?;
        writeln!(out, "- **fix ({}):** {}", fix.safety, escaped(&fix.summary))?;
        if fix.commands.is_empty() {
            return Ok(());
        }
        // Each is one line that begins with a command or a `#`, so none can end the block.
        let commands = fix.commands.iter().map(|line| self.flags.complete(line));
        writeln!(out, "\n```sh\n{}\n```", commands.format("\n"))
    }
}

/// Text that can become no link, image, tag or emphasis.
fn escaped(text: impl Display) -> String {
    let escape = |c: char| r"\`*_[]<>|~#&".contains(c).then_some('\\').into_iter().chain([c]);
    text.to_string().chars().flat_map(escape).collect()
}
