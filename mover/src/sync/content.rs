//! A file as the digests of its blocks, and the writes that make one content into another.

use std::cell::RefCell;
use std::fs::File;
use std::ops::Range;
use std::os::unix::fs::FileExt;
use std::{io, iter};

use rayon::prelude::*;
use rustix::fs::{self, SeekFrom};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};
use twox_hash::XxHash3_128;

use super::change::{Batch, Change, Outlet};
use super::{Context, Meter, Result};

pub(super) const PAGE: usize = 4 << 10;
const SMALLEST_BLOCK: usize = 16 << 10;
pub(super) const LARGEST_BLOCK: usize = 16 << 20;
/// Blocks grow so that a volume has about this many, which take 48 MB to remember.
const MOST_BLOCKS: u64 = 2 << 20;
/// What one thread reads at a time. It stays in the processor's cache while it is hashed.
const SPAN: u64 = 512 << 10;
/// How many spans are read side by side before their digests are put in order.
const WINDOW: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Content {
    pub size: u64,
    /// In order, and without those that are all zeros.
    blocks: Box<[Block]>,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Block {
    offset: u64,
    digest: [u8; 16],
}

/// A file of the source.
pub(super) struct Reading<'a> {
    pub file: &'a File,
    pub path: &'a [u8],
    pub size: u64,
    pub is_sparse: bool,
    pub block_size: usize,
    pub outlet: Option<&'a Outlet>,
    pub meter: &'a Meter,
}

/// A hole and the data after it. Either may be empty.
struct Span {
    start: u64,
    data: Range<u64>,
}

impl Content {
    /// Sends what differs in the file. Returns whether anything does.
    pub fn update(&mut self, reading: &Reading<'_>, batch: &mut Batch<'_>) -> Result<bool> {
        let Reading { path, size, is_sparse, .. } = *reading;
        let resize = Change::Resize { size, is_sparse };
        let (mut blocks, mut differs) = (Vec::new(), size != self.size);
        let mut spans = reading.spans();
        if size <= SPAN {
            for span in spans {
                differs |= reading.compare(&span?, &self.blocks, &mut blocks, batch)?;
            }
            let end = blocks.last().map_or(0, |last| last.offset + reading.block_size as u64);
            // The write of its last block has grown the file already.
            if size < self.size || size > self.size.max(end) {
                batch.push(path, resize)?;
            }
        } else {
            if differs {
                batch.push(path, resize)?;
            }
            batch.flush()?;
            blocks.reserve(self.blocks.len());
            loop {
                let window = spans.by_ref().take(WINDOW).collect::<Result<Vec<Span>>>()?;
                if window.is_empty() {
                    break;
                }
                differs |= reading.compare_all(&window, &self.blocks, &mut blocks)?;
            }
        }
        *self = Self { size, blocks: blocks.into() };
        Ok(differs)
    }
}

impl Reading<'_> {
    fn spans(&self) -> impl Iterator<Item = Result<Span>> {
        let (mut start, mut extent) = (0, 0..0);
        iter::from_fn(move || {
            if start >= self.size {
                return None;
            } else if extent.is_empty() {
                match self.next_extent(start) {
                    Ok(next) => extent = next,
                    Err(failure) => return Some(Err(failure)),
                }
            }
            let data = extent.start..extent.end.min(extent.start + self.longest_run());
            let span = Span { start, data };
            (start, extent.start) = (span.data.end, span.data.end);
            Some(Ok(span))
        })
    }

    /// The next whole blocks that are no hole. They are none at the end of the file.
    fn next_extent(&self, from: u64) -> Result<Range<u64>> {
        if !self.is_sparse {
            return Ok(from..self.size);
        }
        let seek = |to| match fs::seek(self.file, to) {
            Err(Errno::NXIO) => Ok(self.size),
            found => found.map(|at| at.min(self.size)).to("find the holes of", self.path),
        };
        let (data, block) = (seek(SeekFrom::Data(from))?, self.block_size as u64);
        if data == self.size {
            return Ok(data..data);
        }
        let end = seek(SeekFrom::Hole(data))?.max(data + 1).next_multiple_of(block);
        Ok(data / block * block..end.min(self.size))
    }

    fn longest_run(&self) -> u64 {
        SPAN.max(self.block_size as u64)
    }

    fn compare_all(&self, spans: &[Span], old: &[Block], new: &mut Vec<Block>) -> Result<bool> {
        let compare = |span| {
            let (mut blocks, mut batch) = (Vec::new(), Batch::new(self.outlet));
            let differs = self.compare(span, old, &mut blocks, &mut batch)?;
            batch.flush().map(|()| (blocks, differs))
        };
        let parts = spans.par_iter().map(compare).collect::<Result<Vec<_>>>()?;
        new.extend(parts.iter().flat_map(|(blocks, _)| blocks));
        Ok(parts.iter().any(|(_, differs)| *differs))
    }

    /// Adds the blocks of a span to `new`, and sends those that are not in `old`.
    fn compare(
        &self,
        Span { start, data }: &Span,
        old: &[Block],
        new: &mut Vec<Block>,
        batch: &mut Batch<'_>,
    ) -> Result<bool> {
        let within = |range: Range<u64>| {
            let at = |offset| old.partition_point(|block| block.offset < offset);
            &old[at(range.start)..at(range.end)]
        };
        let (old, first) = (within(*start..data.end), new.len());
        let changed = with_bytes(self.file, data, self.path, |bytes| {
            for (offset, block) in
                (data.start..).step_by(self.block_size).zip(bytes.chunks(self.block_size))
            {
                let digest = digest_of_block(block);
                new.extend((digest != 0).then(|| Block { offset, digest: digest.to_le_bytes() }));
            }
            self.write(old, &new[first..], data.start, bytes, batch)
        })?;
        let is_cleared = |block: &&Block| find(&new[first..], block.offset).is_none();
        let mut differs = changed > 0;
        for Block { offset, .. } in old.iter().filter(is_cleared) {
            let length = (self.size - offset).min(self.block_size as u64) as u32;
            batch.push(self.path, Change::Zero { offset: *offset, length })?;
            differs = true;
        }
        self.meter.advance(data.end - data.start, changed)?;
        Ok(differs)
    }

    /// Sends each run of changed blocks as one write. Returns how many bytes those have.
    fn write(
        &self,
        old: &[Block],
        new: &[Block],
        start: u64,
        bytes: &[u8],
        batch: &mut Batch<'_>,
    ) -> Result<u64> {
        let is_changed = |block: &Block| find(old, block.offset) != Some(block.digest);
        let is_one_run = |one: &Block, next: &Block| {
            next.offset == one.offset + self.block_size as u64
                && is_changed(one) == is_changed(next)
        };
        let mut changed = 0;
        for run in new.chunk_by(is_one_run).filter(|run| is_changed(&run[0])) {
            let (offset, is_sparse) = (run[0].offset, self.is_sparse);
            let rest = &bytes[(offset - start) as usize..];
            let data = &rest[..rest.len().min(run.len() * self.block_size)];
            let digest = fold(run.iter().map(|block| u128::from_le_bytes(block.digest)));
            batch.push(self.path, Change::Write { offset, digest, is_sparse, data })?;
            changed += data.len() as u64;
        }
        Ok(changed)
    }
}

fn find(blocks: &[Block], offset: u64) -> Option<[u8; 16]> {
    let at = blocks.binary_search_by_key(&offset, |block| block.offset).ok()?;
    Some(blocks[at].digest)
}

pub(super) fn block_size(volume_size: u64) -> usize {
    let size = (volume_size / MOST_BLOCKS).clamp(SMALLEST_BLOCK as u64, LARGEST_BLOCK as u64);
    (size as usize).next_power_of_two()
}

/// The digest of a run of blocks, as a write carries it.
pub(super) fn digest(bytes: &[u8], block_size: usize) -> u128 {
    fold(bytes.chunks(block_size).map(digest_of_block))
}

fn digest_of_block(block: &[u8]) -> u128 {
    if is_zero(block) { 0 } else { XxHash3_128::oneshot(block).max(1) }
}

fn fold(digests: impl Iterator<Item = u128>) -> u128 {
    digests.fold(0, |sum, digest| sum.rotate_left(1) ^ digest)
}

pub(super) fn is_zero(bytes: &[u8]) -> bool {
    static ZEROS: [u8; PAGE] = [0; PAGE];
    bytes.chunks(PAGE).all(|page| page == &ZEROS[..page.len()])
}

/// Reads into this thread's buffer. A file that has shrunk meanwhile gives zeros.
pub(super) fn with_bytes<T>(
    file: &File,
    range: &Range<u64>,
    path: &[u8],
    look: impl FnOnce(&[u8]) -> Result<T>,
) -> Result<T> {
    thread_local!(static BUFFER: RefCell<Vec<u8>> = RefCell::default());
    BUFFER.with_borrow_mut(|buffer| {
        let length = (range.end - range.start) as usize;
        buffer.resize(length.max(buffer.len()), 0);
        let mut filled = 0;
        while filled < length {
            match file.read_at(&mut buffer[filled..length], range.start + filled as u64) {
                Ok(0) => break,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                read => filled += read.to("read", path)?,
            }
        }
        buffer[filled..length].fill(0);
        look(&buffer[..length])
    })
}
