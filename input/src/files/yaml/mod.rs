//! YAML as a stream of JSON, so that lists, kinds and wrong types are each handled in one place.
//!
//! Every value stays on the line that it had, so a line of the JSON is a line of the file.

mod chars;
mod items;
mod scalar;
mod writer;

use std::io::{self, Read};
use std::rc::Rc;

use granit_parser::{BufferedInput, Parser, ScanError};

use self::chars::{Chars, Progress, Suspect};
pub use self::scalar::retype;
use self::writer::{Writer, options};
use super::error::{Fault, Problem};
use super::limits::{self, ALIAS_RATIO};
use super::window::Window;

const CHUNK: usize = 64 << 10;

pub struct AsJson<'a, 'stream> {
    parser: Parser<'static, BufferedInput<Chars<'a, 'stream>>>,
    progress: Rc<Progress>,
    /// The lines of the file before the YAML begins.
    lines_before: usize,
    writer: Writer<'static>,
    ready: io::Cursor<Vec<u8>>,
}

impl<'a, 'stream> AsJson<'a, 'stream> {
    pub fn new(text: &'a mut Window<'stream>) -> Self {
        let (lines_before, progress) = (text.line() - 1, Rc::default());
        let chars = Chars::new(text, Rc::clone(&progress));
        let parser = Parser::new_from_iter_with_options(chars, options());
        Self {
            parser,
            progress,
            lines_before,
            writer: Writer::default(),
            ready: io::Cursor::default(),
        }
    }

    /// The next stretch of JSON, which is empty at the end.
    fn translate(&mut self) -> Result<Vec<u8>, Fault> {
        while !self.writer.can_give(CHUNK) {
            let event = self.parser.next_event();
            let read = self.progress.note_event()?;
            let Some(event) = event else {
                return self.progress.finish().map(|()| self.writer.take());
            };
            let (event, span) = event.map_err(|error| self.syntax_fault(&error))?;
            let line = span.start.line();
            let at_line = |problem: Problem| problem.at(self.lines_before + line);
            let written = match self.progress.items_for(&event) {
                Some(json) => self.writer.splice(&json, line),
                None => self.writer.write(event, line),
            };
            written.map_err(at_line)?;
            if limits::is_bomb(read, self.writer.expanded(), ALIAS_RATIO) {
                return Err(at_line(Problem::AliasBomb));
            }
        }
        Ok(self.writer.take())
    }

    fn syntax_fault(&self, error: &ScanError) -> Fault {
        let line = self.lines_before + error.marker().line();
        match self.progress.suspect_near(line) {
            Some((at, Suspect::Template)) => Problem::Template.at(at),
            Some((at, Suspect::Redaction)) => Problem::Redacted.at(at),
            Some((at, Suspect::NoBreakSpace)) => {
                Problem::Yaml(format!("{}; replace the no-break space on line {at}", error.info()))
                    .at(line)
            }
            None => Problem::Yaml(error.info()).at(line),
        }
    }
}

impl Read for AsJson<'_, '_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.ready.position() == self.ready.get_ref().len() as u64 {
            self.ready = io::Cursor::new(self.translate()?);
        }
        self.ready.read(buffer)
    }
}
