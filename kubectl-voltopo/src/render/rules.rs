//! The rules' documentation as text.

use std::io::{self, Write};

use voltopo::rules::{self, Rule};

use super::Output;
use super::style::{self, Paint};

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
