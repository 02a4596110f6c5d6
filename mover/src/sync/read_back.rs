//! Shows that what was written is on the disk, pass by pass.

use std::ops::Range;
use std::time::{Duration, Instant};

use rayon::prelude::*;
use rustix::fs::{self, Advice, OFlags};

use super::content::{digest, with_bytes};
use super::volume::{Finder, Volume};
use super::{Context, Meter, Result, shown};
use crate::protocol::Failure;

/// So many writes are remembered before they are read back.
const MOST_WRITES: usize = 200_000;

pub(super) struct ReadBack<'v> {
    volume: &'v Volume,
    meter: &'v Meter,
    block_size: usize,
    writes: Vec<Written>,
    took: Duration,
}

struct Written {
    path: Box<[u8]>,
    range: Range<u64>,
    /// As the sender has read it from the source.
    digest: u128,
}

impl<'v> ReadBack<'v> {
    pub fn new(volume: &'v Volume, meter: &'v Meter, block_size: usize) -> Self {
        Self { volume, meter, block_size, writes: Vec::new(), took: Duration::ZERO }
    }

    pub fn expect(&mut self, path: &[u8], range: Range<u64>, digest: u128) -> Result {
        self.writes.push(Written { path: path.into(), range, digest });
        if self.writes.len() < MOST_WRITES { self.meter.step() } else { self.catch_up() }
    }

    /// Returns how long the pass's reading has taken.
    pub fn finish(&mut self) -> Result<Duration> {
        self.catch_up().map(|()| std::mem::take(&mut self.took))
    }

    fn catch_up(&mut self) -> Result {
        self.volume.sync()?;
        let (began, mut writes) = (Instant::now(), std::mem::take(&mut self.writes));
        writes.sort_unstable_by(|a, b| (&a.path, a.range.start).cmp(&(&b.path, b.range.start)));
        let check = |finder: &mut Finder<'_>, written| self.check(finder, written);
        writes.par_iter().try_for_each_init(|| self.volume.finder(), check)?;
        self.took += began.elapsed();
        Ok(())
    }

    fn check(&self, finder: &mut Finder<'_>, written: &Written) -> Result {
        let Written { path, range, .. } = written;
        let file = finder.open_file(path, OFlags::RDONLY)?;
        if self.volume.is_folder && !self.volume.syncs_whole() {
            file.sync_data().to("sync", path)?;
        }
        // The cache would only give back what it was given. It keeps a page that is dropped in part.
        let forget = || {
            let length = (range.end - range.start).try_into().ok();
            fs::fadvise(&file, range.start, length, Advice::DontNeed).ok();
        };
        forget();
        fs::fadvise(&file, 0, None, Advice::Random).ok();
        let found = with_bytes(&file, range, path, |bytes| Ok(digest(bytes, self.block_size)))?;
        forget();
        self.meter.step()?;
        if found == written.digest { Ok(()) } else { Err(Failure::Mismatch(shown(path))) }
    }
}
