//! `rules`: what voltopo looks for.

use serde_json::json;
use voltopo::Text;
use voltopo::diagnose::rules;

use super::Status;
use super::values::rule_name;
use crate::view::{self, Document, Output};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo rules
  kubectl voltopo rules selected-node-lacks-driver";

/// List the rules, or describe one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The rule to describe
    #[arg(value_name = "RULE", value_parser = rule_name)]
    name: Option<Text>,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
    Yaml,
    Markdown,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let all = json!({"rules": rules::ALL});
        Output::with(|out| match (self.output, self.name.and_then(|name| rules::named(&name))) {
            (Format::Text, None) => out.print(&Document::default().with(Document::rules)),
            (Format::Text, Some(rule)) => out.print(&Document::default().with(|it| it.rule(rule))),
            (Format::Json, None) => view::json(out, &all),
            (Format::Json, Some(rule)) => view::json(out, rule),
            (Format::Yaml, None) => view::yaml(out, &all),
            (Format::Yaml, Some(rule)) => view::yaml(out, rule),
            (Format::Markdown, None) => view::rules::page(out),
            (Format::Markdown, Some(rule)) => view::rules::section(out, rule),
        })?;
        Ok(Status::Clean)
    }
}
