//! From the bytes of a file to UTF-8 text. What a file is follows from its content, not its name.

use std::cell::Cell;
use std::io::{self, Cursor, Read};
use std::rc::Rc;

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use super::error::{Fault, Problem};
use super::limits::{self, FILE, PACKING_RATIO};

pub type Stream<'a> = Box<dyn Read + 'a>;

/// What a stream holds, with its first bytes.
pub fn gunzipped(stream: Stream<'_>) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let (head, stream) = with_head(stream)?;
    let stream = Rationed::new(stream, FILE, || Fault::from(Problem::FileTooLarge).into());
    if !head.starts_with(b"\x1f\x8b") {
        return Ok((head, Box::new(stream)));
    }
    with_head(Box::new(Gunzip { packed: MultiGzDecoder::new(stream), unpacked: 0 }))
}

/// UTF-16 is known by its byte order mark.
pub fn as_utf8(stream: Stream<'_>) -> Result<Stream<'_>, Fault> {
    let (_, unpacked) = gunzipped(stream)?;
    let mut decoder = DecodeReaderBytesBuilder::new();
    decoder.utf8_passthru(true);
    let (head, text) = with_head(Box::new(decoder.build(unpacked)))?;
    match head.as_slice() {
        [1..=127, 0, 1..=127, 0, ..] | [0, 1..=127, 0, 1..=127, ..] => {
            Err(Problem::Utf16WithoutBom.into())
        }
        _ if head.iter().any(|byte| matches!(byte, 0..=8)) => Err(Problem::Binary.into()),
        _ => Ok(text),
    }
}

/// Refuses what has unpacked to too much, in itself or for its size.
pub fn check_unpacked(packed: u64, unpacked: u64) -> Result<(), Fault> {
    if unpacked > FILE {
        return Err(Problem::FileTooLarge.into());
    }
    if limits::is_bomb(packed, unpacked, PACKING_RATIO) {
        return Err(Problem::Bomb.into());
    }
    Ok(())
}

/// The first bytes of a stream, and the stream with those bytes put back.
fn with_head(mut stream: Stream<'_>) -> io::Result<(Vec<u8>, Stream<'_>)> {
    let mut head = Vec::new();
    stream.by_ref().take(512).read_to_end(&mut head)?;
    Ok((head.clone(), Box::new(Cursor::new(head).chain(stream))))
}

/// A stream that fails once it has given what it is allowed to.
pub struct Rationed<R> {
    pub stream: R,
    /// How many more bytes it may give.
    pub allowance: Rc<Cell<u64>>,
    excess: fn() -> io::Error,
}

impl<R> Rationed<R> {
    pub fn new(stream: R, allowance: u64, excess: fn() -> io::Error) -> Self {
        Self { stream, allowance: Rc::new(allowance.into()), excess }
    }
}

impl<R: Read> Read for Rationed<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.stream.read(buffer)?;
        let left = self.allowance.get().checked_sub(count as u64);
        self.allowance.set(left.ok_or_else(self.excess)?);
        Ok(count)
    }
}

struct Gunzip<'a> {
    packed: MultiGzDecoder<Rationed<Stream<'a>>>,
    unpacked: u64,
}

impl Read for Gunzip<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        use io::ErrorKind::{InvalidData, InvalidInput, UnexpectedEof};
        let count = self.packed.read(buffer).map_err(|error| match error.kind() {
            InvalidData | InvalidInput | UnexpectedEof => Fault::from(Problem::Gzip(error)).into(),
            _ => error,
        })?;
        self.unpacked += count as u64;
        let packed = FILE - self.packed.get_ref().allowance.get();
        check_unpacked(packed, self.unpacked)?;
        Ok(count)
    }
}
