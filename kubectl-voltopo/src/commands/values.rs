//! Parsers for the values of flags.

use itertools::Itertools;
use voltopo::diagnose::rules;
pub use voltopo::flags::duration;
use voltopo::{Text, words};

/// The end of a message about a name that was not found.
pub fn suggestion(nearest: Option<impl std::fmt::Display>) -> String {
    nearest.map(|name| format!("; did you mean {name}?")).unwrap_or_default()
}

/// The name of a rule that exists.
pub fn rule_name(given: &str) -> Result<Text, String> {
    let names: Vec<Text> = rules::ALL.iter().map(|rule| rule.name.into()).collect();
    if names.iter().any(|name| name == given) {
        return Ok(given.into());
    }
    // It may be the start of a name, or a whole heading such as `error[NAME]`.
    let overlaps = |name: &&Text| name.starts_with(given) || given.contains(name.as_str());
    let meant = match words::nearest(given, &names) {
        Some(nearest) => vec![nearest],
        None => names.iter().filter(overlaps).collect(),
    };
    Err(match meant.len() {
        1..=3 => format!("there is no such rule{}", suggestion(Some(meant.iter().join(" or ")))),
        _ => "there is no such rule; `kubectl voltopo rules` lists them".to_owned(),
    })
}
