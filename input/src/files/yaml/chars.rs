//! The characters that the YAML parser is given.

use std::cell::{Cell, RefCell};
use std::collections::VecDeque;
use std::mem;
use std::rc::Rc;

use granit_parser::Event;

use super::items::{self, Items};
use crate::files::error::{Fault, Problem, REDACTED};
use crate::files::pasted::Aside;
use crate::files::window::Window;
use crate::files::{limits, sniff};
use crate::json::as_text;

/// The one item that the parser sees of many that were translated without it.
const STAND_IN: &str = "\u{e000}";

/// What the characters, which the parser owns, share with whoever takes its events.
#[derive(Default)]
pub struct Progress {
    read: Cell<u64>,
    read_at_last_event: Cell<u64>,
    fault: Cell<Option<Fault>>,
    /// The last few lines that could explain an error. The parser may have read past its own.
    recent: RefCell<VecDeque<(usize, Suspect)>>,
    /// The JSON of each run of items for which the parser was given a stand-in, with its line.
    translated: RefCell<VecDeque<(usize, Vec<u8>)>>,
}

/// What is easily overlooked in a line, and makes the parser talk of something else.
#[derive(Clone, Copy)]
pub enum Suspect {
    Template,
    Redaction,
    /// Text copied from a web page has it for a space.
    NoBreakSpace,
}

impl Progress {
    /// The suspect on this line or next to it.
    pub fn suspect_near(&self, line: usize) -> Option<(usize, Suspect)> {
        let recent = self.recent.borrow();
        let near = recent.iter().filter(|(at, _)| at.abs_diff(line) <= 1);
        near.min_by_key(|(at, _)| at.abs_diff(line)).copied()
    }

    fn remember(&self, number: usize, line: &str) {
        if memchr::memchr3(b'{', b'*', 0xa0, line.as_bytes()).is_none() {
            return;
        }
        let signs = [
            ("{{", Suspect::Template),
            (REDACTED, Suspect::Redaction),
            ("\u{a0}", Suspect::NoBreakSpace),
        ];
        if let Some((_, suspect)) = signs.into_iter().find(|(sign, _)| line.contains(sign)) {
            let mut recent = self.recent.borrow_mut();
            recent.truncate(3);
            recent.push_front((number, suspect));
        }
    }

    /// The JSON of the items that an event stands in for.
    pub fn items_for(&self, event: &Event<'_>) -> Option<Vec<u8>> {
        if !matches!(event, Event::Scalar { value, .. } if value == STAND_IN) {
            return None;
        }
        self.translated.borrow_mut().pop_front().map(|(_, json)| json)
    }

    /// Fails if a stand-in was taken for part of a longer value.
    pub fn finish(&self) -> Result<(), Fault> {
        let problem = || Problem::Yaml("a list item is inside a text that began earlier".into());
        self.translated.borrow().front().map_or(Ok(()), |(line, _)| Err(problem().at(*line)))
    }

    /// The bytes read so far, or the fault that the parser took for the end of the file.
    pub fn note_event(&self) -> Result<u64, Fault> {
        self.read_at_last_event.set(self.read.get());
        self.fault.take().map_or(Ok(self.read.get()), Err)
    }
}

/// Ends where the file does, or at a line that was pasted along with the YAML.
pub struct Chars<'a, 'stream> {
    text: &'a mut Window<'stream>,
    progress: Rc<Progress>,
    /// The indentation of the first line. Nothing less indented can be inside a value.
    margin: usize,
    line: String,
    given: usize,
    /// Whether the last line was one of kubectl's warnings.
    is_warning: bool,
    has_ended: bool,
    /// How many bytes must have been read before items are tried on other threads again.
    alone_until: u64,
}

impl<'a, 'stream> Chars<'a, 'stream> {
    pub fn new(text: &'a mut Window<'stream>, progress: Rc<Progress>) -> Self {
        Self {
            margin: indentation(text.ahead()),
            text,
            progress,
            line: String::new(),
            given: 0,
            is_warning: false,
            has_ended: false,
            alone_until: 0,
        }
    }

    #[cold]
    fn next_line(&mut self) -> Result<(), Fault> {
        let number = self.text.mark();
        let ahead = self.text.peek(limits::LOOKAHEAD)?;
        if ahead.starts_with(sniff::LOG_START) {
            sniff::skip_log(self.text)?;
            self.line = "\n".repeat(self.text.line() - number);
            return Ok(());
        }
        if ahead.starts_with(items::DASH) && self.skip_items(number)? {
            return Ok(());
        }
        let ahead = self.text.ahead();
        let at_margin = ahead.get(indentation(ahead).min(self.margin)..).unwrap_or_default();
        let aside = Aside::of(at_margin).filter(|_| self.progress.read.get() > 0);
        let follows_warning = mem::replace(&mut self.is_warning, aside == Some(Aside::Warning));
        match aside {
            // Standard error can break into a document, so only JSON shows that this one has ended.
            Some(Aside::Warning) => return self.text.next_line().map(|_| self.line.push('\n')),
            Some(_) => return Ok(()),
            None if follows_warning && at_margin.starts_with(b"{") => return Ok(()),
            None => {}
        }
        let line = self.text.next_line()?;
        // The parser would take it for the end of the file, and lose the rest in silence.
        if line.contains(&0) {
            return Err(Problem::Yaml("a NUL byte, so the file is damaged".into()).at(number));
        }
        self.line.push_str(&as_text(line.strip_prefix(sniff::BOM).unwrap_or(line)));
        self.progress.remember(number, &self.line);

        let bytes = line.len();
        self.note_read(bytes, number)
    }

    /// Puts a stand-in in place of the items that follow, if there are many and they parse alone.
    fn skip_items(&mut self, number: usize) -> Result<bool, Fault> {
        let read = self.progress.read.get();
        if read < self.alone_until {
            return Ok(false);
        }
        let Items { json, bytes, declined } = items::translate(self.text.peek(items::appetite())?);
        self.alone_until = read + (bytes + declined) as u64;
        if bytes > 0 {
            self.text.advance(bytes);
            self.line = format!("- '{STAND_IN}'{}", "\n".repeat(self.text.line() - number));
            self.progress.translated.borrow_mut().push_back((number, json));
            self.is_warning = false;
        }
        self.note_read(bytes, number).map(|()| bytes > 0)
    }

    fn note_read(&self, bytes: usize, number: usize) -> Result<(), Fault> {
        let Progress { read, read_at_last_event, .. } = &*self.progress;
        read.set(read.get() + bytes as u64);
        if read.get() - read_at_last_event.get() > limits::OBJECT as u64 {
            return Err(Problem::ObjectTooLarge.at(number));
        }
        Ok(())
    }
}

fn indentation(text: &[u8]) -> usize {
    text.iter().take_while(|byte| **byte == b' ').count()
}

impl Iterator for Chars<'_, '_> {
    type Item = char;

    #[inline]
    fn next(&mut self) -> Option<char> {
        if self.given == self.line.len() && !self.has_ended {
            self.line.clear();
            self.given = 0;
            if let Err(fault) = self.next_line() {
                self.progress.fault.set(Some(fault));
                self.line.clear();
            }
            self.has_ended = self.line.is_empty();
        }
        let next = self.line.get(self.given..)?.chars().next()?;
        self.given += next.len_utf8();
        Some(next)
    }
}
