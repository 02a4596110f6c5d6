//! What several views say in the same way.

use voltopo::diagnose::analysis::Finding;
use voltopo::objects::{Kind, Ref};
use voltopo::{Gap, Text};

use super::{Entry, Phrase, Subject, Tone};
use crate::source::{Flags, ShellLine};

pub fn command(flags: &Flags, line: &(impl ShellLine + ?Sized)) -> Phrase {
    let line = flags.complete(line);
    if line.starts_with('#') { Tone::Faint } else { Tone::Strong }.of(line)
}

pub fn heading(finding: &Finding) -> Phrase {
    let kind = format!("{}[{}]  ", finding.severity, finding.rule);
    Tone::from(finding.severity).of(kind).and(Tone::Strong, finding.object.to_string())
}

/// A link to an object, named in full.
pub fn link(object: &Ref, detail: &str) -> Entry {
    link_from(&Text::EMPTY, object, detail)
}

/// A link to an object, named as seen from `namespace`.
pub fn link_from(namespace: &Text, object: &Ref, detail: &str) -> Entry {
    let name = if object.namespace == *namespace { object.short() } else { object.to_string() };
    Tone::Accent.of(name).plain(format!("  {detail}")).linking(Subject::Object(object.clone()))
}

pub fn gap_subject(gap: &Gap) -> String {
    let kind = gap.kind.map_or("input", Kind::plural);
    match gap.in_namespace() {
        Some((_, namespace)) => format!("{kind} in {namespace}"),
        None => gap.object.as_ref().map_or_else(|| kind.to_owned(), Ref::short),
    }
}

/// `app/data`, or the bare name of what has no namespace.
pub fn qualified(object: &Ref) -> String {
    match object.namespace.as_str() {
        "" => object.name.to_string(),
        namespace => format!("{namespace}/{}", object.name),
    }
}
