//! Finds the lists that a server gave in pages, and of which the files lack some.

use serde_json::Value;
use voltopo::objects::Kind;
use voltopo::{Gap, Text};

use super::piece::Piece;

/// A list as a server sent it, whole or in part.
pub struct Page {
    place: String,
    pub kinds: Vec<Kind>,
    /// The pages of one list share it.
    resource_version: Value,
    size: u64,
    /// How many items follow. A server does not count them if a selector applies.
    remaining: Option<u64>,
}

impl Page {
    pub fn of(piece: &Piece, text: &str, file: &Text) -> Option<Self> {
        let items = piece.items.as_ref().filter(|_| piece.r#type.kind.ends_with("List"))?;
        let list: Value = serde_json::from_str(text).ok()?;
        let metadata = list.get("metadata")?;
        let continues = metadata["continue"].as_str().is_some_and(|token| !token.is_empty());
        let counted = metadata["remainingItemCount"].as_u64().filter(|count| *count > 0);
        Some(Self {
            place: format!("{file}:{}", piece.line),
            kinds: piece.kinds_of_items(),
            resource_version: metadata["resourceVersion"].clone(),
            size: items.count as u64,
            remaining: if continues { counted } else { Some(0) },
        })
    }

    /// A page does not name the token that led to it, so only the counts can show that it is next.
    fn follows(&self, earlier: &Self) -> bool {
        let from_here = self.remaining.map(|remaining| remaining.saturating_add(self.size));
        (&self.kinds, &self.resource_version) == (&earlier.kinds, &earlier.resource_version)
            && self.size > 0
            && from_here.is_some_and(|count| Some(count) == earlier.remaining)
    }

    fn gap(&self, kind: Kind) -> Gap {
        let all = if kind.is_namespaced() { " -A" } else { "" };
        let reason = format!(
            "{} is one page of a longer list; give `kubectl get {}{all} -o yaml` in its place",
            self.place,
            kind.plural()
        );
        Gap::of_kind(kind, reason)
    }
}

/// A gap for each kind of a page that goes on, unless the next page is there too.
pub fn gaps(pages: &[Page]) -> impl Iterator<Item = Gap> {
    let continued = pages.iter().filter(|page| page.remaining != Some(0));
    let broken_off = continued.filter(|page| !pages.iter().any(|next| next.follows(page)));
    broken_off.flat_map(|page| page.kinds.iter().map(|kind| page.gap(*kind)))
}
