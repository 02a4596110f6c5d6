//! What can be said of an object's JSON that does not decode, whether a file or a server gave it.

use std::borrow::Cow;
use std::collections::BTreeMap;

use serde_json::Deserializer;
use serde_json::value::RawValue;
use serde_path_to_error::Track;
use voltopo::Text;
use voltopo::objects::{Kind, Ref};

const MAX_MESSAGE_CHARS: usize = 200;

/// What names an object, read on its own. A part that is absent or no string is empty.
pub struct Identity {
    pub namespace: Text,
    pub name: Text,
    pub resource_version: Text,
}

impl Identity {
    pub fn of(json: &str) -> Self {
        let metadata = member(json, "metadata");
        let field = |name| serde_json::from_str(member(metadata, name)).unwrap_or_default();
        Self {
            namespace: field("namespace"),
            name: field("name"),
            resource_version: field("resourceVersion"),
        }
    }

    pub fn reference(&self, kind: Kind) -> Ref {
        let namespace = if kind.is_namespaced() { &self.namespace } else { &Text::EMPTY };
        Ref::new(kind, namespace, &self.name)
    }
}

/// The text of an object's member, which is empty if there is none.
fn member<'a>(json: &'a str, name: &str) -> &'a str {
    let members: BTreeMap<String, &RawValue> = serde_json::from_str(json).unwrap_or_default();
    members.get(name).map_or("", |value| value.get())
}

/// The field that failed to decode, and how. The syntax must be known to be right.
pub fn what_is_wrong(kind: Kind, json: &str, error: &serde_json::Error) -> String {
    failing_field(kind, json) + &plain(&without_position(error))
}

/// serde_json counts from the start of one object, which would mislead.
pub fn without_position(error: &serde_json::Error) -> String {
    let text = error.to_string();
    text.rsplit_once(" at line ").map_or(&*text, |(message, _)| message).to_owned()
}

/// `spec.volumes[0].name: `. Tracking the path is slow, so it is done only after a failure.
fn failing_field(kind: Kind, text: &str) -> String {
    let (mut json, mut track) = (Deserializer::from_str(text), Track::new());
    drop(kind.decode(serde_path_to_error::Deserializer::new(&mut json, &mut track)));
    let path = track.path();
    if path.iter().len() == 0 { String::new() } else { format!("{path}: ") }
}

/// Says which type was found but not the value, which may be a secret on its way into a report.
pub fn plain(message: &str) -> String {
    // The syntax is known to be right, so this is how serde_json refuses a non-string for an enum.
    if message == "expected value" {
        return "expected a string".to_owned();
    }
    let types = message.strip_prefix("invalid type: ").and_then(|it| it.rsplit_once(", expected "));
    let Some((found, expected)) = types else {
        return message.chars().take(MAX_MESSAGE_CHARS).collect();
    };
    let expected = match expected {
        "i32" | "i64" | "u16" | "u32" | "u64" | "usize" => "a whole number",
        other => other,
    };
    let found = found.split(' ').next().unwrap_or_default();
    let advice = match found {
        "integer" | "floating" | "boolean" if expected == "a string" => "; put it in quotes",
        _ => "",
    };
    match found {
        "integer" => format!("expected {expected}, found a number{advice}"),
        "floating" => format!("expected {expected}, found a decimal fraction{advice}"),
        "null" => format!("expected {expected}, found null"),
        _ => format!("expected {expected}, found a {found}{advice}"),
    }
}

/// The text with `�` for what is not UTF-8, such as a comment that was saved in Latin-1.
pub fn as_text(bytes: &[u8]) -> Cow<'_, str> {
    // The lossy conversion is much the slower, even where it has nothing to replace.
    str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}
