//! Gives the items of a typed list, such as a PodList, the kind that they do not state.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;
use voltopo::Text;

use super::error::{Fault, Problem};
use super::limits::MIB;
use super::snapshot;
use super::split::{Piece, Sink};

/// What an object says it is. A part that it leaves out is empty.
#[derive(Clone, Default)]
pub struct Type {
    pub api_version: Text,
    pub kind: Text,
}

impl Type {
    pub fn is_complete(&self) -> bool {
        !self.api_version.is_empty() && !self.kind.is_empty()
    }

    /// The type of the items in a list of this type.
    pub fn of_items(&self) -> Self {
        // The `items` of some custom resource are not objects. They share its kind, and its fate.
        let kind = match self.kind.strip_suffix("List") {
            Some(kind) => kind.into(),
            None if snapshot::is_snapshot(self) => Text::EMPTY,
            None => self.kind.clone(),
        };
        Self { api_version: self.api_version.clone(), kind }
    }
}

/// Passes items on, or holds them back until it is known what they are.
///
/// Wherever keys are sorted, as in all of kubectl's YAML, a list's `kind` follows its `items`.
#[derive(Default)]
pub struct List {
    item_type: Option<Type>,
    held: Option<Held>,
}

impl List {
    pub fn add(&mut self, mut piece: Piece, sink: &mut Sink) -> Result<(), Fault> {
        if piece.text == b"null" {
            return Ok(());
        }
        if piece.r#type.kind.is_empty() {
            let Some(item_type) = &self.item_type else {
                return self.held.get_or_insert_with(Held::new).push(&piece).map_err(spool_fault);
            };
            piece.r#type = item_type.clone();
        }
        sink(piece)
    }

    pub fn set_type(&mut self, item_type: Type, sink: &mut Sink) -> Result<(), Fault> {
        let item_type = self.item_type.insert(item_type);
        let Some(Held { mut texts, lines_and_lengths }) = self.held.take() else { return Ok(()) };
        texts.rewind().map_err(spool_fault)?;
        lines_and_lengths.into_iter().try_for_each(|(line, length)| {
            let mut text = vec![0; length];
            texts.read_exact(&mut text).map_err(spool_fault)?;
            sink(Piece { text, line, r#type: item_type.clone() })
        })
    }
}

/// Items in memory while they are few, then in a temporary file that has no name.
struct Held {
    texts: SpooledTempFile,
    lines_and_lengths: Vec<(usize, usize)>,
}

impl Held {
    fn new() -> Self {
        Self { texts: SpooledTempFile::new(16 * MIB), lines_and_lengths: Vec::new() }
    }

    fn push(&mut self, piece: &Piece) -> io::Result<()> {
        self.lines_and_lengths.push((piece.line, piece.text.len()));
        self.texts.write_all(&piece.text)
    }
}

fn spool_fault(error: io::Error) -> Fault {
    Problem::Spool(error).into()
}
