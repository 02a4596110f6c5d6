//! A view of a stream that slides forward and counts lines.

use std::io::Read;

use super::error::{Fault, Problem};
use super::limits;
use super::stream::Stream;

pub const CHUNK: usize = 128 << 10;

/// Holds the text from the last mark to a little past the cursor.
pub struct Window<'a> {
    stream: Stream<'a>,
    buffer: Vec<u8>,
    mark: usize,
    cursor: usize,
    line_of_mark: usize,
}

impl<'a> Window<'a> {
    pub fn new(stream: Stream<'a>, first_line: usize) -> Self {
        Self { stream, buffer: Vec::new(), mark: 0, cursor: 0, line_of_mark: first_line }
    }

    /// Lets go of everything before the cursor, and returns the cursor's line.
    pub fn mark(&mut self) -> usize {
        (self.line_of_mark, self.mark) = (self.line(), self.cursor);
        self.line_of_mark
    }

    pub fn line(&self) -> usize {
        self.line_of_mark + count_lines(self.behind())
    }

    /// The text from the mark to the cursor.
    pub fn behind(&self) -> &[u8] {
        self.buffer.get(self.mark..self.cursor).unwrap_or_default()
    }

    /// The text after the cursor that has been read so far.
    pub fn ahead(&self) -> &[u8] {
        self.buffer.get(self.cursor..).unwrap_or_default()
    }

    pub fn advance(&mut self, count: usize) {
        self.cursor += count;
    }

    /// Reads more, unless the stream has ended.
    pub fn fill(&mut self) -> Result<bool, Fault> {
        self.buffer.drain(..self.mark);
        (self.mark, self.cursor) = (0, self.cursor - self.mark);
        if self.buffer.len() > limits::OBJECT {
            return Err(Problem::ObjectTooLarge.at(self.line_of_mark));
        }
        Ok(self.stream.by_ref().take(CHUNK as u64).read_to_end(&mut self.buffer)? > 0)
    }

    /// At least `count` bytes after the cursor, unless the stream ends sooner.
    pub fn peek(&mut self, count: usize) -> Result<&[u8], Fault> {
        while self.ahead().len() < count && self.fill()? {}
        Ok(self.ahead())
    }

    /// Moves to the next byte that `find` picks and returns it, or moves to the end.
    pub fn seek(
        &mut self,
        mut find: impl FnMut(&[u8]) -> Option<usize>,
    ) -> Result<Option<u8>, Fault> {
        loop {
            let found = find(self.ahead());
            self.advance(found.unwrap_or(self.ahead().len()));
            if found.is_some() || !self.fill()? {
                return Ok(self.ahead().first().copied());
            }
        }
    }

    /// The next line with its line feed. It is empty at the end of the stream.
    pub fn next_line(&mut self) -> Result<&[u8], Fault> {
        self.mark();
        if self.seek(|text| memchr::memchr(b'\n', text))?.is_some() {
            self.advance(1);
        }
        Ok(self.behind())
    }
}

pub fn count_lines(text: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', text).count()
}
