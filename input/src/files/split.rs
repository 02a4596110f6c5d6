//! Cuts JSON into the texts of single objects, without decoding them.
//!
//! This is the one pass that cannot be shared among threads, so it does as little as it can: it
//! reads each object's own keys and only counts brackets below them. Whoever takes a piece checks
//! its syntax.

use serde::Deserialize;
use serde::de::IgnoredAny;

use super::error::{Fault, Problem};
use super::limits::DEPTH;
use super::list::List;
use super::piece::{Piece, Sink, Type};
use super::scan::Scan;
use super::window::Window;

pub struct Splitter<'a, 'stream, 'sink> {
    text: &'a mut Window<'stream>,
    sink: &'a mut Sink<'sink>,
}

impl<'a, 'stream, 'sink> Splitter<'a, 'stream, 'sink> {
    pub fn new(text: &'a mut Window<'stream>, sink: &'a mut Sink<'sink>) -> Self {
        Self { text, sink }
    }

    pub fn all_documents(&mut self) -> Result<(), Fault> {
        while self.skip_space()?.is_some() {
            self.document()?;
        }
        Ok(())
    }

    /// Reads an object, a list, an array of those, or the `null` of an empty YAML document.
    pub fn document(&mut self) -> Result<(), Fault> {
        if !matches!(self.peek()?, b'{' | b'[') && !self.text.peek(4)?.starts_with(b"null") {
            return Err(Problem::PlainText.at(self.text.line()));
        }
        let mut outermost = List::default();
        outermost.set_type(&Type::default(), self.sink)?;
        self.value(&mut outermost, 0)
    }

    fn value(&mut self, list: &mut List, depth: usize) -> Result<(), Fault> {
        let first = self.peek()?;
        let line = self.text.mark();
        if depth >= DEPTH {
            return Err(Problem::TooDeep.at(line));
        }
        let piece = match first {
            b'[' => return self.sequence(b']', |this| this.value(list, depth + 1)),
            b'{' => self.object(line, depth + 1)?,
            _ => {
                self.skip_value(depth)?;
                Piece::new(self.text.behind().to_vec(), line, Type::default())
            }
        };
        list.add(piece, self.sink)
    }

    /// Reads one object. If it has items, they go to the sink and are left out of its text.
    fn object(&mut self, line: usize, depth: usize) -> Result<Piece, Fault> {
        let mut piece = Piece::new(Vec::new(), line, Type::default());
        let mut items = None;
        let members = self.sequence(b'}', |this| this.member(&mut piece, &mut items, depth));
        piece.text.extend_from_slice(self.text.behind());
        if let Err(fault) = members {
            return Err(if items.is_none() { self.first_fault(piece, fault) } else { fault });
        }
        if let Some(mut items) = items {
            // kubectl's YAML has `kind` after the items, and YAML has no other sign of its end.
            if piece.r#type.kind.is_empty() && !piece.r#type.api_version.is_empty() {
                return Err(Problem::ListWithoutKind.at(self.text.line()));
            }
            items.set_type(&piece.r#type, self.sink)?;
            if piece.r#type.kind.is_empty() {
                piece.r#type.kind = "List".into();
            }
            piece.items = Some(Box::new(items.items));
        }
        Ok(piece)
    }

    fn member(
        &mut self,
        piece: &mut Piece,
        items: &mut Option<List>,
        depth: usize,
    ) -> Result<(), Fault> {
        if self.peek()? != b'"' {
            return Err(self.expected("a key in double quotes"));
        }
        let key = match self.skip_value(depth)? {
            br#""apiVersion""# => Key::ApiVersion,
            br#""kind""# => Key::Kind,
            br#""items""# => Key::Items,
            _ => Key::Other,
        };
        if self.peek()? != b':' {
            return Err(self.expected("`:`"));
        }
        self.text.advance(1);
        let string = |value| serde_json::from_slice(value).unwrap_or_default();
        match (key, self.peek()?) {
            (Key::ApiVersion, _) => piece.r#type.api_version = string(self.skip_value(depth)?),
            (Key::Kind, _) => piece.r#type.kind = string(self.skip_value(depth)?),
            (Key::Items, b'[') => {
                piece.text.extend([self.text.behind(), b"[]"].concat());
                let items = items.get_or_insert_default();
                if piece.r#type.is_complete() {
                    items.set_type(&piece.r#type, self.sink)?;
                }
                self.value(items, depth)?;
                self.text.mark();
            }
            // Go writes an empty list so.
            (Key::Items, b'n') => {
                items.get_or_insert_default();
                self.skip_value(depth)?;
            }
            _ => drop(self.skip_value(depth)?),
        }
        Ok(())
    }

    /// Reads from an opening bracket to `close`, with `element` reading what the commas separate.
    fn sequence(
        &mut self,
        close: u8,
        mut element: impl FnMut(&mut Self) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        self.text.advance(1);
        let mut more = self.peek()? != close;
        while more {
            element(self)?;
            match self.peek()? {
                b',' => self.text.advance(1),
                byte if byte == close => more = false,
                _ => return Err(self.expected(&format!("`,` or `{}`", char::from(close)))),
            }
        }
        self.text.advance(1);
        Ok(())
    }

    /// Moves past the value at the cursor, and returns its text.
    fn skip_value(&mut self, depth: usize) -> Result<&[u8], Fault> {
        let first = self.peek()?;
        let start = self.text.behind().len();
        if matches!(first, b'"' | b'{' | b'[') {
            let mut scan = Scan::new(DEPTH.saturating_sub(depth));
            self.text.seek(|text| scan.find_end(text))?.ok_or_else(|| self.truncated())?;
            if scan.is_too_deep() {
                return Err(Problem::TooDeep.at(self.text.line()));
            }
            self.text.advance(1);
        } else {
            let ends = |byte: &u8| !byte.is_ascii_alphanumeric() && !b"+-.".contains(byte);
            if ends(&first) {
                return Err(self.expected("a value"));
            }
            self.text.seek(|text| text.iter().position(ends))?;
        }
        Ok(self.text.behind().get(start..).unwrap_or_default())
    }

    fn skip_space(&mut self) -> Result<Option<u8>, Fault> {
        self.text.seek(|text| text.iter().position(|byte| !byte.is_ascii_whitespace()))
    }

    /// The first byte of the next token.
    fn peek(&mut self) -> Result<u8, Fault> {
        self.skip_space()?.ok_or_else(|| self.truncated())
    }

    fn truncated(&self) -> Fault {
        Problem::Truncated("an object or list").at(self.text.line())
    }

    fn expected(&self, what: &str) -> Fault {
        Problem::Json(format!("expected {what}")).at(self.text.line())
    }

    /// A missing quote or bracket leads the count astray, so that it fails far from the cause.
    fn first_fault(&self, mut piece: Piece, noticed: Fault) -> Fault {
        piece.text.extend_from_slice(self.text.ahead());
        // Other objects may follow, if the fault is one of reading further on.
        match IgnoredAny::deserialize(&mut serde_json::Deserializer::from_slice(&piece.text)) {
            Err(error) if error.is_syntax() => {
                let first = Fault::of_json(&error, piece.line);
                let is_cause =
                    first.line < noticed.line || matches!(noticed.problem, Problem::ObjectTooLarge);
                if is_cause { first } else { noticed }
            }
            _ => noticed,
        }
    }
}

enum Key {
    ApiVersion,
    Kind,
    Items,
    Other,
}
