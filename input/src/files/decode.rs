//! From the text of one object to the object, or to an account of what is wrong with it.

use std::borrow::Cow;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use voltopo::objects::{Kind, Object, Ref};
use voltopo::{Gap, Text};

use super::collection::Decoded;
use super::error::{Fault, Problem};
use super::file::File;
use super::pages::Page;
use super::piece::{Piece, Type};
use super::purpose::Purpose;
use super::snapshot::{self, Header};
use super::{manifests, yaml};
use crate::json::{Identity, as_text, what_is_wrong};

/// How many `yes`, `0x10` and the like are read again in one object. Each costs a pass.
const MAX_RETYPED: usize = 200;

/// Broken syntax is a fault of the file. A wrong type is a gap, and spoils only its object.
pub fn decode(piece: &Piece, file: &File, purpose: Purpose) -> Result<Option<Decoded>, Fault> {
    let text = file.layout.restored(as_text(&piece.text));
    match purpose {
        Purpose::Cluster { .. } => object(piece, &text, file, None),
        Purpose::Manifests { namespace, is_idle } => {
            let decoded = object(piece, &text, file, Some(namespace))?;
            manifests::review(decoded, piece, &text, file, is_idle)
        }
    }
}

fn object(
    piece: &Piece,
    text: &str,
    file: &File,
    namespace: Option<&Text>,
) -> Result<Option<Decoded>, Fault> {
    let check_syntax = || {
        serde_json::from_str::<IgnoredAny>(text).map_err(|error| Fault::of_json(&error, piece.line))
    };
    let Some(kind) = piece.r#type.known_kind() else {
        check_syntax()?;
        return other_kind(piece, text, file);
    };
    let mut text = Cow::Borrowed(text);
    let mut outcome = kind.decode_json(&text);
    for _ in 0..MAX_RETYPED {
        let retyped = outcome.as_ref().err().and_then(|error| yaml::retype(&text, error));
        let Some(retyped) = retyped else { break };
        outcome = kind.decode_json(&retyped);
        text = Cow::Owned(retyped);
    }
    let completed = namespace.and_then(|namespace| completed(kind, &text, namespace));
    Ok(Some(match completed.map_or(outcome, Ok) {
        Ok(object) => Decoded::Object(object),
        Err(error) => {
            check_syntax()?;
            let line = piece.line + error.line().saturating_sub(1);
            let reason = format!("{}:{line}: {}", file.name, what_is_wrong(kind, &text, &error));
            Decoded::Unusable(match identify(kind, &text, namespace) {
                Some(object) => Gap::of_object(object, reason),
                None => Gap::of_unknown(format!("{reason} (in a {kind})")),
            })
        }
    }))
}

/// Passes over unrelated kinds and unrelated files, but not over what was meant as an object.
fn other_kind(piece: &Piece, text: &str, file: &File) -> Result<Option<Decoded>, Fault> {
    #[derive(Default, Deserialize)]
    struct Outline {
        metadata: Option<IgnoredAny>,
        items: Option<Value>,
    }

    let Piece { line, r#type, .. } = piece;
    let outline = || serde_json::from_str::<Outline>(text).unwrap_or_default();
    let unusable = |why: &str| {
        // In a folder, what states no version either was never meant as an object.
        let is_noise = file.is_member && r#type.api_version.is_empty();
        let gap = || Gap::of_unknown(format!("{}:{line}: {why}", file.name));
        Ok((!is_noise).then(|| Decoded::Unusable(gap())))
    };
    if snapshot::is_snapshot(r#type) {
        let header = Header::parse(r#type, text).map_err(|problem| problem.at(*line))?;
        Ok(Some(Decoded::Snapshot(header, piece.kinds_of_items())))
    } else if let Some(page) = Page::of(piece, text, &file.name) {
        Ok(Some(Decoded::Page(page)))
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

/// A manifest with the namespace and the generated name that it gets when it is created.
fn completed(kind: Kind, text: &str, namespace: &Text) -> Option<Object> {
    let mut manifest: Value = serde_json::from_str(text).ok()?;
    let metadata = manifest.get_mut("metadata")?.as_object_mut()?;
    let generated =
        metadata.get("generateName").and_then(Value::as_str).map(|it| format!("{it}new"));
    for (field, default) in [("namespace", Some(namespace.to_string())), ("name", generated)] {
        let own = metadata.entry(field).or_insert(Value::Null);
        if own.is_null() || own == "" {
            *own = default.into();
        }
    }
    kind.decode_value(&manifest).ok()
}

/// Names an object of which the rest cannot be decoded.
fn identify(kind: Kind, text: &str, namespace: Option<&Text>) -> Option<Ref> {
    let mut identity = Some(Identity::of(text)).filter(|it| !it.name.is_empty())?;
    if identity.namespace.is_empty() {
        identity.namespace = namespace.cloned().unwrap_or_else(|| "default".into());
    }
    Some(identity.reference(kind))
}
