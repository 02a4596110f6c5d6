//! What several views say in the same way.

use voltopo::objects::Ref;
use voltopo::{Gap, Text};

use crate::view::Entry;

/// A link to an object, named in full.
pub fn link(object: &Ref, detail: &str) -> Entry {
    Entry::object(&Text::EMPTY, object, &format!("  {detail}"))
}

pub fn gap_subject(gap: &Gap) -> String {
    gap.subject().unwrap_or_else(|| "input".to_owned())
}

/// `app/data`, or the bare name of what has no namespace.
pub fn qualified(object: &Ref) -> String {
    match object.namespace.as_str() {
        "" => object.name.to_string(),
        namespace => format!("{namespace}/{}", object.name),
    }
}
