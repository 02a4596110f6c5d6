//! Gives the items of a typed list, such as a PodList, the kind that they do not state.

use std::io::{self, Read, Seek, Write};

use tempfile::SpooledTempFile;
use voltopo::Text;

use super::error::{Fault, Problem};
use super::limits::MIB;
use super::piece::{Items, Piece, Sink, Type};
use super::snapshot;

/// Passes items on, or holds them back until it is known what they are.
///
/// Wherever keys are sorted, as in all of kubectl's YAML, a list's `kind` follows its `items`.
#[derive(Default)]
pub struct List {
    item_type: Option<Type>,
    /// The texts of the items that wait: in memory while they are few, then in a nameless file.
    held: Option<SpooledTempFile>,
    lines_and_lengths: Vec<(usize, usize)>,
    pub items: Items,
}

impl List {
    pub fn add(&mut self, mut piece: Piece, sink: &mut Sink) -> Result<(), Fault> {
        if piece.text == b"null" {
            return Ok(());
        }
        self.items.count += 1;
        if piece.r#type.kind.is_empty() {
            let Some(item_type) = &self.item_type else {
                self.lines_and_lengths.push((piece.line, piece.text.len()));
                let held = self.held.get_or_insert_with(|| SpooledTempFile::new(16 * MIB));
                return held.write_all(&piece.text).map_err(spool_fault);
            };
            piece.r#type = item_type.clone();
        } else if !self.items.kinds.contains(&piece.r#type.kind) {
            self.items.kinds.insert(piece.r#type.kind.clone());
        }
        sink(piece)
    }

    /// Takes the list's own type, and passes on the items that waited for it.
    pub fn set_type(&mut self, own: &Type, sink: &mut Sink) -> Result<(), Fault> {
        let item_type = self.item_type.insert(type_of_items(own));
        let Some(mut texts) = self.held.take() else { return Ok(()) };
        texts.rewind().map_err(spool_fault)?;
        self.lines_and_lengths.drain(..).try_for_each(|(line, length)| {
            let mut text = vec![0; length];
            texts.read_exact(&mut text).map_err(spool_fault)?;
            sink(Piece::new(text, line, item_type.clone()))
        })
    }
}

fn type_of_items(list: &Type) -> Type {
    // The `items` of some custom resource are not objects. They share its kind, and its fate.
    let kind = match list.kind.strip_suffix("List") {
        Some(kind) => kind.into(),
        None if snapshot::is_snapshot(list) => Text::EMPTY,
        None => list.kind.clone(),
    };
    Type { api_version: list.api_version.clone(), kind }
}

fn spool_fault(error: io::Error) -> Fault {
    Problem::Spool(error).into()
}
