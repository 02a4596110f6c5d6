//! The files in which a bundle tells when it was made, of which cluster, and what failed.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;
use serde::Deserialize;
use voltopo::Text;
use voltopo::objects::Kind;

use super::Bundle;
use super::layout::{Holds, kind_of, troubleshoot_kind};

#[derive(Clone, Copy)]
pub enum Note {
    /// A must-gather's `timestamp`.
    Timestamp,
    /// support-bundle-kit's `metadata.yaml`.
    Metadata,
    /// Its `bundleGenerationError.log`.
    ErrorLog,
    /// troubleshoot.sh's `cluster_version.json`.
    ClusterVersion,
    /// Its `NAME-errors.json`. Custom resources share one, which names their kinds.
    Errors(Option<Kind>),
    /// A file that only an Insights archive has.
    Insights,
}

impl Note {
    pub fn of(path: &Path) -> Option<Self> {
        let mut parts = path.iter().rev().map(|part| part.to_str().unwrap_or_default());
        let [file, folder, above] = [(); 3].map(|()| parts.next().unwrap_or_default());
        Some(match (above, folder, file) {
            (_, _, "timestamp") => Self::Timestamp,
            (_, _, "metadata.yaml") => Self::Metadata,
            (_, _, "bundleGenerationError.log") => Self::ErrorLog,
            (_, "cluster-info", "cluster_version.json") => Self::ClusterVersion,
            (_, "custom-resources", "custom-resources-errors.json") => Self::Errors(None),
            (_, "cluster-resources", _) => {
                Self::Errors(Some(troubleshoot_kind(file.strip_suffix("-errors.json")?)?))
            }
            (_, "insights-operator", "gathers.json") | ("config", "node", _) => Self::Insights,
            _ => return None,
        })
    }
}

impl Bundle {
    /// Takes in what a note says. None if it is another file of the same name.
    pub fn add_note(&mut self, note: Note, file: &Text, text: &str) -> Option<()> {
        let gap = |(holds, why): (Holds, Text)| holds.gap(format!("{file} says: {why}"));
        match note {
            Note::Timestamp => self.taken = self.taken.max(Some(go_time(text)?)),
            Note::Metadata => {
                let metadata: Metadata = serde_saphyr::from_str(text).ok()?;
                self.taken = self.taken.max(Some(metadata.bundlecreatedat));
                self.version = self.version.max(metadata.kubernetesversion.parse().ok());
            }
            Note::ErrorLog => {
                self.failures.extend(text.lines().filter_map(failed_request).map(gap))
            }
            Note::ClusterVersion => {
                let reply: serde_json::Value = serde_json::from_str(text).ok()?;
                self.version = self.version.max(reply["info"]["gitVersion"].as_str()?.parse().ok());
            }
            Note::Errors(kind) => {
                let errors = errors(kind, serde_json::from_str(text).ok()?);
                self.failures.extend(errors.into_iter().map(gap));
            }
            Note::Insights => {
                self.has_insights = true;
                return None;
            }
        }
        Some(())
    }
}

#[derive(Deserialize)]
struct Metadata {
    bundlecreatedat: Timestamp,
    #[serde(default)]
    kubernetesversion: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Errors {
    ByName(BTreeMap<Text, Text>),
    OfAll(Vec<Text>),
}

fn errors(kind: Option<Kind>, errors: Errors) -> Vec<(Holds, Text)> {
    let holds = |kind, namespace| Holds { kind, namespace, name: None };
    let named = |(name, message): (Text, Text)| match kind {
        Some(kind) => Some((holds(kind, Some(name)), message)),
        None => Some((holds(Kind::from_kubectl_name(&name)?, None), message)),
    };
    match errors {
        Errors::ByName(messages) => messages.into_iter().filter_map(named).collect(),
        Errors::OfAll(messages) => {
            kind.map(|it| holds(it, None)).into_iter().zip(messages).collect()
        }
    }
}

/// `Failed to get /apis/apps/v1/namespaces/app/statefulsets: why`.
fn failed_request(line: &str) -> Option<(Holds, Text)> {
    let (url, message) = line.strip_prefix("Failed to get /")?.split_once(": ")?;
    let parts: Vec<&str> = url.split('/').filter(|part| !part.is_empty()).collect();
    let (group, rest) = match parts.as_slice() {
        ["api", _, rest @ ..] => ("", rest),
        ["apis", group, _, rest @ ..] => (*group, rest),
        _ => return None,
    };
    let (namespace, resource) = match *rest {
        ["namespaces", namespace, resource] => (Some(namespace.into()), resource),
        [resource] => (None, resource),
        _ => return None,
    };
    Some((Holds { kind: kind_of(group, resource)?, namespace, name: None }, message.into()))
}

/// The first of the lines such as `2026-03-02 12:00:05.1 +0000 UTC m=+0.2`, which is the start.
fn go_time(text: &str) -> Option<Timestamp> {
    let time = itertools::join(text.split_whitespace().take(3), " ");
    Timestamp::strptime("%Y-%m-%d %H:%M:%S%.f %z", time).ok()
}

/// The clock time in a name such as `support-bundle-2026-03-02T12_00_05`, as if its zone were UTC.
pub fn time_in_name(path: &Path) -> Option<Timestamp> {
    const LENGTH: usize = "2026-03-02T12_00_05".len();
    let time = |part: &str| {
        let time = part.split_once("support-bundle-")?.1.get(..LENGTH)?;
        Offset::UTC.to_timestamp(DateTime::strptime("%Y-%m-%dT%H_%M_%S", time).ok()?).ok()
    };
    path.iter().rev().find_map(|part| time(part.to_str()?))
}
