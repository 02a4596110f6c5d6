//! The rules' documentation as text.

use std::io::{self, Write};

use voltopo::diagnose::rules::{self, Rule};

use super::Output;
use super::style::{self, Paint};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from the rules by `kubectl voltopo rules -o markdown`. -->

An **error** means that something is stuck, or data is at risk, now. A **warning** means that it will
be at the next restart, drain or new claim. **info** is worth knowing, and hidden unless asked for.
A rule marked error/warning is an error while it blocks a pod, and a warning before that.
[Commands](commands.md#silencing-a-rule) says how to silence one.";

pub fn list(out: &mut Output) -> io::Result<()> {
    let names = rules::ALL.iter().map(|rule| rule.name.len()).max().unwrap_or(0) + 2;
    writeln!(
        out,
        "{}",
        format!("{:<names$}{:<15}FIRES WHEN", "RULE", "SEVERITY").paint(style::STRONG)
    )?;
    rules::ALL.iter().try_for_each(|rule| {
        out.hanging(
            format_args!("{:<names$}{:<15}", rule.name, rule.level),
            names + 15,
            rule.summary,
        )
    })
}

pub fn describe(out: &mut Output, rule: &Rule) -> io::Result<()> {
    writeln!(out, "{}  {}", rule.name.paint(style::STRONG), rule.level)?;
    out.hanging("  ", 2, rule.summary)?;
    for (heading, paragraphs) in [
        ("Why it matters", &[rule.harm][..]),
        ("Fix", &[rule.remedy]),
        ("Kubernetes says", rule.messages),
    ] {
        if !paragraphs.is_empty() {
            writeln!(out, "\n{}", heading.paint(style::STRONG))?;
        }
        paragraphs.iter().try_for_each(|paragraph| out.hanging("  ", 2, paragraph))?;
    }
    Ok(())
}

/// The manual's page about the rules.
pub fn page(out: &mut impl Write) -> io::Result<()> {
    writeln!(out, "{INTRODUCTION}\n\n| Rule | Severity | Fires when |\n|---|---|---|")?;
    for Rule { name, level, summary, .. } in rules::ALL {
        writeln!(out, "| [`{name}`](#{name}) | {level} | {} |", summary.replace('|', r"\|"))?;
    }
    rules::ALL.iter().try_for_each(|rule| writeln!(out).and_then(|()| section(out, rule)))
}

/// One rule as Markdown.
pub fn section(out: &mut impl Write, rule: &Rule) -> io::Result<()> {
    let Rule { name, level, summary, harm, remedy, messages, .. } = rule;
    writeln!(out, "## {name}\n\n**{level}.** {summary}\n\n{harm}\n\n**Fix.** {remedy}")?;
    if !messages.is_empty() {
        writeln!(out, "\nKubernetes says:\n\n```text\n{}\n```", messages.join("\n"))?;
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    #[test]
    fn the_manual_has_todays_rules() {
        let mut page = Vec::new();
        super::page(&mut page).unwrap();
        let written = include_str!("../../../docs/rules.md");
        assert!(
            written.lines().eq(String::from_utf8(page).unwrap().lines()),
            "docs/rules.md is stale: run `cargo run -p kubectl-voltopo -- rules -o markdown > docs/rules.md`"
        );
    }
}
