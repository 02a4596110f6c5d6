//! What the splitter hands to the decoders.

use std::collections::BTreeSet;

use voltopo::Text;
use voltopo::objects::Kind;

use super::error::Fault;

/// The text of one value.
pub struct Piece {
    pub text: Vec<u8>,
    pub line: usize,
    pub r#type: Type,
    /// What went ahead of it, if it is a list. Its text leaves the items out.
    pub items: Option<Box<Items>>,
}

pub type Sink<'a> = dyn FnMut(Piece) -> Result<(), Fault> + 'a;

/// What an object says it is. A part that it leaves out is empty.
#[derive(Clone, Default)]
pub struct Type {
    pub api_version: Text,
    pub kind: Text,
}

/// A summary of a list's items.
#[derive(Default)]
pub struct Items {
    pub count: usize,
    /// The kinds that the items state.
    pub kinds: BTreeSet<Text>,
}

impl Piece {
    pub fn new(text: Vec<u8>, line: usize, r#type: Type) -> Self {
        Self { text, line, r#type, items: None }
    }

    /// The kinds that voltopo reads among a list's items.
    pub fn kinds_of_items(&self) -> Vec<Kind> {
        let Type { api_version, kind } = &self.r#type;
        let typed = kind.strip_suffix("List").filter(|kind| !kind.is_empty());
        if let Some(kind) = typed {
            return Kind::recognize(api_version, kind).into_iter().collect();
        }
        let stated = self.items.iter().flat_map(|items| &items.kinds);
        stated.filter_map(|kind| Kind::recognize("", kind)).collect()
    }
}

impl Type {
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::recognize(&self.api_version, &self.kind)
    }

    pub fn is_complete(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }
}
