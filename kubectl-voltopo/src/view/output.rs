//! Standard output.

use std::io::{self, BufWriter, ErrorKind, Stdout, Write};

use anstream::AutoStream;
use anyhow::Context;

/// Buffered standard output that shows colour only where it is wanted.
///
/// A reader that leaves early, as `head` does, is no error: the rest is dropped, so that the exit
/// status still tells what was found.
pub struct Output {
    stream: BufWriter<AutoStream<Stdout>>,
    /// The terminal's width. Text for anything else is never wrapped.
    pub(super) width: Option<usize>,
}

impl Output {
    pub fn stdout() -> Self {
        let size = terminal_size::terminal_size_of(io::stdout());
        Self {
            stream: BufWriter::new(anstream::stdout()),
            width: size.map(|(width, _)| width.0.into()),
        }
    }

    /// Has `write` write, and then finishes.
    pub fn with(write: impl FnOnce(&mut Self) -> io::Result<()>) -> anyhow::Result<()> {
        let mut out = Self::stdout();
        write(&mut out)?;
        out.finish()
    }

    pub fn finish(mut self) -> anyhow::Result<()> {
        self.flush().context("could not write to standard output")
    }
}

fn unless_reader_left<T>(result: io::Result<T>, otherwise: T) -> io::Result<T> {
    result.or_else(
        |error| if error.kind() == ErrorKind::BrokenPipe { Ok(otherwise) } else { Err(error) },
    )
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        unless_reader_left(self.stream.write(bytes), bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        unless_reader_left(self.stream.flush(), ())
    }
}
