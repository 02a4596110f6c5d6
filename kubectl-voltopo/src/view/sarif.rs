//! Results as SARIF 2.1.0, within what GitHub code scanning reads.

use std::io::{self, Write};
use std::path::{Component, Path, Prefix};

use itertools::Itertools;
use serde_json::{Value, json};
use voltopo::diagnose::analysis::Severity;
use voltopo::diagnose::rules::{self, Level, Rule};
use voltopo::objects::Ref;

use super::results::{Entry, Gate, OTHER_RULES, Results};

/// A log with a run for each cluster.
pub fn write(out: &mut impl Write, all: &[Results], gate: Gate) -> io::Result<()> {
    let log = json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": all.iter().map(|results| run(results, gate)).collect_vec(),
    });
    super::json(out, &log)
}

/// Code scanning shows no notifications, so the gaps that fail a run are results too.
fn run(Results { context, found, not_checked, .. }: &Results, gate: Gate) -> Value {
    let entries =
        found.iter().chain(not_checked.iter().filter(|it| gate.fails_on_gap(it.severity)));
    let others =
        OTHER_RULES.map(|(id, text)| json!({"id": id, "shortDescription": {"text": text}}));
    let rules = rules::ALL.iter().map(descriptor).chain(others).collect_vec();
    let mut run = json!({
        "tool": {"driver": {
            "name": "voltopo",
            "semanticVersion": env!("CARGO_PKG_VERSION"),
            "rules": rules,
        }},
        "invocations": [{
            "executionSuccessful": true,
            "toolExecutionNotifications": not_checked.iter().map(notification).collect_vec(),
        }],
        "results": entries.map(|entry| result(entry, &rules)).collect_vec(),
    });
    // Code scanning keeps runs apart by what comes before the last slash.
    if let Some(context) = context {
        run["automationDetails"] = json!({"id": format!("voltopo/{context}/")});
    }
    run
}

fn descriptor(rule: &Rule) -> Value {
    let usual = match rule.level {
        Level::Error | Level::ErrorOrWarning => Severity::Error,
        Level::Warning => Severity::Warning,
        Level::Info => Severity::Info,
    };
    json!({
        "id": rule.name,
        "shortDescription": {"text": rule.summary},
        "fullDescription": {"text": rule.harm},
        "help": {"text": rule.remedy},
        "defaultConfiguration": {"level": level(usual)},
    })
}

fn result(entry: &Entry, rules: &[Value]) -> Value {
    json!({
        "ruleId": entry.rule,
        "ruleIndex": rules.iter().position(|rule| rule["id"] == entry.rule),
        "level": level(entry.severity),
        "message": message(&entry.details),
        "locations": [location(entry)],
        // The one fingerprint that code scanning reads. Ages and affected pods stay out of it.
        "partialFingerprints": {"primaryLocationLineHash": format!("{}/{}", entry.rule, identity(entry))},
    })
}

fn notification(entry: &Entry) -> Value {
    let locations = entry.place.iter().map(|_| location(entry)).collect_vec();
    json!({"level": "warning", "message": message(&entry.details), "locations": locations})
}

fn location(entry: &Entry) -> Value {
    let identity = identity(entry);
    // Code scanning refuses a result that is in no file, so an object of a cluster is given a path.
    let (uri, line) = entry
        .place
        .map_or_else(|| (format!("cluster/{identity}"), 1), |it| (uri(&it.path), it.line));
    let name = entry.object.map_or(entry.subject.as_str(), |object| &object.name);
    json!({
        "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": line}},
        "logicalLocations": [{"name": name, "fullyQualifiedName": identity, "kind": "resource"}],
    })
}

fn identity(entry: &Entry) -> String {
    let Some(Ref { kind, namespace, name }) = entry.object else { return segment(&entry.subject) };
    [namespace, kind, name].into_iter().filter(|it| !it.is_empty()).map(|it| segment(it)).join("/")
}

fn level(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "error",
        Severity::Warning => "warning",
        Severity::Info => "note",
    }
}

/// Brackets would make a link, and braces a placeholder.
fn message(text: &str) -> Value {
    let escapes = [("\\", r"\\"), ("[", r"\["), ("]", r"\]"), ("{", "{{"), ("}", "}}")];
    json!({"text": escapes.iter().fold(text.to_owned(), |text, (from, to)| text.replace(from, to))})
}

fn uri(file: &Path) -> String {
    let mut parts = file.components().filter_map(|part| match part {
        Component::RootDir | Component::CurDir => None,
        Component::Prefix(prefix) => drive_or_share(prefix.kind()),
        named => Some(segment(&named.as_os_str().to_string_lossy())),
    });
    let path = parts.join("/");
    if file.is_absolute() { format!("file:///{path}") } else { path }
}

/// The start of a Windows path, as in appendix E of RFC 8089.
fn drive_or_share(prefix: Prefix) -> Option<String> {
    match prefix {
        Prefix::Disk(letter) | Prefix::VerbatimDisk(letter) => {
            Some(format!("{}:", char::from(letter)))
        }
        Prefix::UNC(server, share) | Prefix::VerbatimUNC(server, share) => {
            let [server, share] = [server, share].map(|name| segment(&name.to_string_lossy()));
            Some(format!("/{server}/{share}"))
        }
        Prefix::Verbatim(_) | Prefix::DeviceNS(_) => None,
    }
}

fn segment(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>().replace('+', "%20")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_drive_keeps_its_colon_and_a_share_its_slashes() {
        assert_eq!(drive_or_share(Prefix::Disk(b'C')).unwrap(), "C:");
        let share = Prefix::UNC("files".as_ref(), "on call".as_ref());
        assert_eq!(drive_or_share(share).unwrap(), "/files/on%20call");
    }
}
