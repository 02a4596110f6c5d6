//! `rules`: what voltopo looks for.

use voltopo::{Text, rules};

use super::Status;
use super::globals::rule_name;
use crate::render::{self, Format, Output};

const EXAMPLES: &str = "\
Examples:
  kubectl voltopo rules
  kubectl voltopo rules selected-node-lacks-driver";

/// List the rules, or describe one
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// The rule to describe
    #[arg(value_parser = rule_name)]
    name: Option<Text>,

    /// Output format
    #[arg(short, long, value_name = "FORMAT", default_value = "text")]
    output: Format,
}

impl Args {
    pub fn run(self) -> anyhow::Result<Status> {
        let mut out = Output::stdout();
        match self.name.and_then(|name| rules::named(&name)) {
            Some(rule) => render::write(&mut out, self.output, rule, |out| {
                render::rules::describe(out, rule)
            })?,
            None => render::write(
                &mut out,
                self.output,
                &serde_json::json!({"rules": rules::ALL}),
                render::rules::list,
            )?,
        }
        out.finish()?;
        Ok(Status::Clean)
    }
}
