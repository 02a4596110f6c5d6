//! The characters that the YAML parser is given.

use std::cell::Cell;
use std::rc::Rc;

use crate::source::files::error::{Fault, Problem};
use crate::source::files::window::{Window, as_text};
use crate::source::files::{limits, sniff};

/// What the characters, which the parser owns, share with whoever takes its events.
#[derive(Default)]
pub struct Progress {
    read: Cell<u64>,
    read_at_last_event: Cell<u64>,
    fault: Cell<Option<Fault>>,
    /// The last line with a no-break space, which text copied from a web page has for a space.
    pub no_break_space: Cell<Option<usize>>,
}

impl Progress {
    /// The bytes read so far, or the fault that the parser took for the end of the file.
    pub fn note_event(&self) -> Result<u64, Fault> {
        self.read_at_last_event.set(self.read.get());
        self.fault.take().map_or(Ok(self.read.get()), Err)
    }
}

pub struct Chars<'a> {
    text: Window<'a>,
    progress: Rc<Progress>,
    line: String,
    given: usize,
}

impl<'a> Chars<'a> {
    pub fn new(text: Window<'a>, progress: Rc<Progress>) -> Self {
        Self { text, progress, line: String::new(), given: 0 }
    }

    #[cold]
    fn next_line(&mut self) -> Result<(), Fault> {
        self.line.clear();
        self.given = 0;
        let number = self.text.mark();
        if self.text.peek(sniff::LOG_START.len())?.starts_with(sniff::LOG_START) {
            sniff::skip_log(&mut self.text)?;
            self.line = "\n".repeat(self.text.line() - number);
            return Ok(());
        }
        let line = self.text.next_line()?;
        // The parser would take it for the end of the file, and lose the rest in silence.
        if line.contains(&0) {
            return Err(Problem::Yaml("a NUL byte, so the file is damaged".into()).at(number));
        }
        self.line.push_str(&as_text(line.strip_prefix(sniff::BOM).unwrap_or(line)));
        if !self.line.is_ascii() && self.line.contains('\u{a0}') {
            self.progress.no_break_space.set(Some(number));
        }

        let Progress { read, read_at_last_event, .. } = &*self.progress;
        read.set(read.get() + line.len() as u64);
        if read.get() - read_at_last_event.get() > limits::OBJECT as u64 {
            return Err(Problem::ObjectTooLarge.at(number));
        }
        Ok(())
    }
}

impl Iterator for Chars<'_> {
    type Item = char;

    #[inline]
    fn next(&mut self) -> Option<char> {
        if self.given == self.line.len()
            && let Err(fault) = self.next_line()
        {
            self.progress.fault.set(Some(fault));
            (self.text, self.line) = (Window::new(Box::new(std::io::empty()), 1), String::new());
        }
        let next = self.line.get(self.given..)?.chars().next()?;
        self.given += next.len_utf8();
        Some(next)
    }
}
