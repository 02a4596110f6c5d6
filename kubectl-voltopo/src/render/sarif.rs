//! `check` as SARIF 2.1.0, within what GitHub code scanning reads.

use std::path::{Component, Path, Prefix};

use itertools::Itertools;
use serde_json::{Value, json};
use voltopo::Gap;
use voltopo::analysis::{Finding, Report, Severity};
use voltopo::objects::Ref;
use voltopo::rules::{self, Level, Rule};

use super::plain;
use crate::source::Flags;

/// The log of one run. `file` is the input, if that was a single file.
pub fn log(report: &Report, file: Option<&Path>, flags: &Flags) -> Value {
    let results = report.findings.iter().map(|finding| result(finding, file, flags));
    json!({
        "$schema": "https://json.schemastore.org/sarif-2.1.0.json",
        "version": "2.1.0",
        "runs": [{
            "tool": {"driver": {
                "name": "voltopo",
                "semanticVersion": env!("CARGO_PKG_VERSION"),
                "rules": rules::ALL.iter().map(descriptor).collect_vec(),
            }},
            "invocations": [{
                "executionSuccessful": true,
                "toolExecutionNotifications": report.not_checked.iter().map(notification).collect_vec(),
            }],
            "results": results.collect_vec(),
        }],
    })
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

fn result(finding: &Finding, file: Option<&Path>, flags: &Flags) -> Value {
    let Ref { kind, namespace, name } = &finding.object;
    let parts = [namespace, kind, name].into_iter().filter(|part| !part.is_empty());
    let identity = parts.map(|part| segment(part)).join("/");
    // Code scanning refuses a result that is in no file, so an object of a cluster is given a path.
    let uri = file.map_or_else(|| format!("cluster/{identity}"), uri);
    json!({
        "ruleId": finding.rule,
        "ruleIndex": rules::ALL.iter().position(|rule| rule.name == finding.rule),
        "level": level(finding.severity),
        "message": message(&plain::details(finding, flags)),
        "locations": [{
            "physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": 1}},
            "logicalLocations": [{"name": name, "fullyQualifiedName": identity, "kind": "resource"}],
        }],
        // The one fingerprint that code scanning reads. Ages and affected pods stay out of it.
        "partialFingerprints": {"primaryLocationLineHash": format!("{}/{identity}", finding.rule)},
    })
}

fn notification(gap: &Gap) -> Value {
    let subject = plain::subject(gap).map(|subject| format!("{subject}: ")).unwrap_or_default();
    json!({"level": "warning", "message": message(&format!("Not checked: {subject}{}", gap.reason))})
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
