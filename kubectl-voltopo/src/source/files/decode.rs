//! From the text of one object to the object, or to an account of what is wrong with it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Deserializer, Value};
use serde_path_to_error::Track;
use voltopo::objects::{Kind, Object, Ref};
use voltopo::{Gap, Text};

use super::error::{Fault, Problem, without_position};
use super::list::Type;
use super::snapshot::{self, Header};
use super::split::Piece;
use super::window::as_text;
use super::yaml;

/// How many `yes`, `0x10` and the like are read again in one object. Each costs a pass.
const MAX_RETYPED: usize = 200;
const MAX_MESSAGE_CHARS: usize = 200;

pub enum Decoded {
    Object(Object),
    Unusable(Gap),
    Snapshot(Header),
}

/// Broken syntax is a fault of the file. A wrong type is a gap, and spoils only its object.
pub fn decode(
    piece: &Piece,
    file: &Text,
    namespace: Option<&Text>,
) -> Result<Option<Decoded>, Fault> {
    let text = as_text(&piece.text);
    let check_syntax = || {
        serde_json::from_str::<IgnoredAny>(&text)
            .map_err(|error| Fault::of_json(&error, piece.line))
    };
    let Some(kind) = Kind::recognize(&piece.r#type.api_version, &piece.r#type.kind) else {
        check_syntax()?;
        return other_kind(piece, &text, file);
    };
    let mut text = Cow::Borrowed(&*text);
    let mut outcome = kind.decode(&mut Deserializer::from_str(&text));
    for _ in 0..MAX_RETYPED {
        let retyped = outcome.as_ref().err().and_then(|error| yaml::retype(&text, error));
        let Some(retyped) = retyped else { break };
        outcome = kind.decode(&mut Deserializer::from_str(&retyped));
        text = Cow::Owned(retyped);
    }
    Ok(Some(match outcome {
        Ok(object) => {
            let moved = namespace.and_then(|namespace| with_namespace(kind, &text, namespace));
            Decoded::Object(moved.unwrap_or(object))
        }
        Err(error) => {
            check_syntax()?;
            let line = piece.line + error.line().saturating_sub(1);
            let reason = format!("{file}:{line}: {}{}", failing_field(kind, &text), plain(&error));
            Decoded::Unusable(match identify(kind, &text, namespace) {
                Some(object) => Gap::of_object(object, reason),
                None => nameless(format!("{reason} (in a {kind})")),
            })
        }
    }))
}

/// Passes over unrelated kinds and unrelated files, but not over what was meant as an object.
fn other_kind(piece: &Piece, text: &str, file: &Text) -> Result<Option<Decoded>, Fault> {
    #[derive(Default, Deserialize)]
    struct Outline {
        metadata: Option<IgnoredAny>,
        items: Option<Value>,
    }

    let Piece { line, r#type, .. } = piece;
    let outline = || serde_json::from_str::<Outline>(text).unwrap_or_default();
    let unusable =
        |why: &str| Ok(Some(Decoded::Unusable(nameless(format!("{file}:{line}: {why}")))));
    if snapshot::is_snapshot(r#type) {
        let header = Header::parse(r#type, text).map_err(|problem| problem.at(*line))?;
        Ok(Some(Decoded::Snapshot(header)))
    } else if r#type.kind.ends_with("List") && outline().items.is_some_and(|it| !it.is_array()) {
        Err(Problem::ItemsNotSequence.at(*line))
    } else if let Some(kind) = misspelt(r#type) {
        unusable(&format!("a {kind} needs `apiVersion: {}` and `kind: {kind}`", kind.api_version()))
    } else if !r#type.kind.is_empty() {
        Ok(None)
    } else if !text.starts_with('{') {
        unusable("this item is not an object")
    } else if outline().metadata.is_some() {
        unusable("this object does not state its `kind`")
    } else {
        Ok(None)
    }
}

/// The kind that `kind: pod`, or a StorageClass with `apiVersion: v1`, was meant to be.
fn misspelt(r#type: &Type) -> Option<Kind> {
    let kind = Kind::from_kubectl_name(r#type.kind.trim())?;
    let group = r#type.api_version.split_once('/').map(|(group, _)| group);
    group.is_none_or(|group| group.eq_ignore_ascii_case(kind.group())).then_some(kind)
}

/// A gap that names no kind, since a kind without an object would stand for all of that kind.
fn nameless(reason: String) -> Gap {
    Gap { kind: None, object: None, except_namespace: None, reason: reason.into() }
}

/// The object in `namespace`, if its text names none.
fn with_namespace(kind: Kind, text: &str, namespace: &Text) -> Option<Object> {
    let mut manifest: Value = serde_json::from_str(text).ok()?;
    let metadata = manifest.get_mut("metadata")?.as_object_mut()?;
    if metadata.get("namespace").and_then(Value::as_str).is_some_and(|own| !own.is_empty()) {
        return None;
    }
    metadata.insert("namespace".to_owned(), namespace.as_str().into());
    kind.decode(manifest).ok()
}

/// Names an object of which the rest cannot be decoded.
fn identify(kind: Kind, text: &str, namespace: Option<&Text>) -> Option<Ref> {
    let manifest: Value = serde_json::from_str(text).ok()?;
    let field = |name| {
        let value = manifest.get("metadata")?.get(name)?;
        value.as_str().filter(|text| !text.is_empty()).map(Text::from)
    };
    let own = field("namespace").or(namespace.cloned()).unwrap_or_else(|| "default".into());
    let namespace = if kind.is_namespaced() { own } else { Text::EMPTY };
    Some(Ref::new(kind, &namespace, &field("name")?))
}

/// `spec.volumes[0].name: `. Tracking the path is slow, so it is done only after a failure.
fn failing_field(kind: Kind, text: &str) -> String {
    let (mut json, mut track) = (Deserializer::from_str(text), Track::new());
    drop(kind.decode(serde_path_to_error::Deserializer::new(&mut json, &mut track)));
    let path = track.path();
    if path.iter().len() == 0 { String::new() } else { format!("{path}: ") }
}

/// Says which type was found but not the value, which may be a secret on its way into a report.
fn plain(error: &serde_json::Error) -> String {
    let message = without_position(error);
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
