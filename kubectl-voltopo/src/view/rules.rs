//! The rules' documentation as text.

use std::io::{self, Write};

use voltopo::diagnose::rules::{self, Rule};

use super::{Document, Form, Tone};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from the rules by `kubectl voltopo rules -o markdown`. -->

An **error** means that something is stuck, or data is at risk, now. A **warning** means that it will
be at the next restart, drain or new claim. **info** is worth knowing, and hidden unless asked for.
A rule marked error/warning is an error while it blocks a pod, and a warning before that.
[Commands](commands.md#silencing-a-rule) says how to silence one.";

impl Document {
    pub fn rules(&mut self) {
        let names = rules::ALL.iter().map(|rule| rule.name.len()).max().unwrap_or(0) + 2;
        self.say(Tone::Strong.of(format!("{:<names$}{:<15}FIRES WHEN", "RULE", "SEVERITY")));
        for Rule { name, level, summary, .. } in rules::ALL {
            self.add(Form::Hanging(names + 15), format!("{name:<names$}{level:<15}{summary}"));
        }
    }

    pub fn rule(&mut self, rule: &Rule) {
        self.add(Form::Heading, Tone::Strong.of(rule.name).plain(format!("  {}", rule.level)));
        self.indented(rule.summary);
        for (heading, paragraphs) in [
            ("Why it matters", &[rule.harm][..]),
            ("Fix", &[rule.remedy]),
            ("Kubernetes says", rule.messages),
        ] {
            if !paragraphs.is_empty() {
                self.blank();
                self.add(Form::Heading, Tone::Strong.of(heading));
            }
            paragraphs.iter().for_each(|paragraph| self.indented(paragraph));
        }
    }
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
