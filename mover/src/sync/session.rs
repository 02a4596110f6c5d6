//! All that passes between one sender and one receiver.
//!
//! The receiver begins with an index of what it holds, so a new pair goes on from what is there.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{self, BufWriter, Cursor, Read, Write};
use std::time::{Duration, Instant};

use tokio::sync::mpsc;

use super::change::{Batch, Change, Outlet};
use super::content::{LARGEST_BLOCK, block_size};
use super::index::Node;
use super::pass::Pass;
use super::scan::Look;
use super::{Meter, Receiver, Result, Volume, nonsense, shown};
use crate::protocol::{Failure, Feature, Report};

const INDEX_FRAME: usize = 256 << 10;

type Inlet = mpsc::Receiver<Vec<u8>>;

pub struct Sender<'a> {
    volume: &'a Volume,
    meter: &'a Meter,
    outlet: Outlet,
    inlet: Inlet,
    block_size: usize,
    index: Node,
    /// What the receiver has said that it went without.
    pub dropped: BTreeMap<Feature, String>,
}

impl<'a> Sender<'a> {
    /// Waits for the receiver's index.
    pub fn begin(
        volume: &'a Volume,
        meter: &'a Meter,
        outlet: Outlet,
        mut inlet: Inlet,
    ) -> Result<Self> {
        let mut frames = Frames { inlet: &mut inlet, frame: Cursor::default() };
        let read = postcard::from_io((&mut frames, &mut [])).map(|(greeting, _)| greeting);
        let (block_size, is_folder, index): (usize, bool, Node) = match read {
            Err(_) if inlet.is_closed() => return Err(Failure::Cancelled),
            read => read.map_err(nonsense)?,
        };
        if is_folder != volume.is_folder || !(1..=LARGEST_BLOCK).contains(&block_size) {
            return Err(nonsense("one volume is a device, and the other is not"));
        }
        Ok(Self { volume, meter, outlet, inlet, block_size, index, dropped: BTreeMap::new() })
    }

    /// A file that has changed within `margin` before a pass is read again in the next.
    pub fn pass(&mut self, is_last: bool, margin: Duration) -> Result<Report> {
        let began = Instant::now();
        self.meter.begin(0);
        let look = Look::begin(self.volume, self.meter, margin)?;
        Pass::new(&look, Some(&self.outlet), self.block_size).run(&mut self.index)?;
        if let Some(path) = look.disturbed.get().filter(|_| is_last) {
            return Err(Failure::Disturbed(shown(path)));
        }
        let mut batch = Batch::new(Some(&self.outlet));
        batch.push(b"", Change::Commit)?;
        batch.flush()?;
        let answer = self.inlet.blocking_recv().ok_or(Failure::Cancelled)?;
        let (read_back, dropped) = postcard::from_bytes(&answer).map_err(nonsense)?;
        self.dropped = dropped;
        let progress = self.meter.progress();
        Ok(Report {
            read: progress.read,
            changed: progress.changed,
            took: began.elapsed(),
            read_back,
        })
    }
}

/// Serves a sender until it is gone. `bytes` is about how much it has.
pub fn receive(
    volume: &Volume,
    meter: &Meter,
    outlet: &Outlet,
    mut inlet: Inlet,
    bytes: u64,
    dispensable: BTreeSet<Feature>,
) -> Result {
    let block_size = block_size(bytes);
    let mut index = Node::default();
    Pass::new(&Look::begin(volume, meter, Duration::ZERO)?, None, block_size).run(&mut index)?;
    let mut frames = BufWriter::with_capacity(INDEX_FRAME, outlet);
    let sent = postcard::to_io(&(block_size, volume.is_folder, index), &mut frames).map(drop);
    sent.ok().and_then(|()| frames.flush().ok()).ok_or(Failure::Cancelled)?;

    let mut receiver = Receiver::new(volume, meter, block_size, dispensable);
    while let Some(frame) = inlet.blocking_recv() {
        meter.step()?;
        if let Some(took) = receiver.take(&frame)? {
            outlet.send(postcard::to_stdvec(&(took, &receiver.dropped)).map_err(nonsense)?)?;
        }
    }
    Ok(())
}

impl Write for &Outlet {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.send(bytes.to_vec()).map(|()| bytes.len()).map_err(io::Error::other)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

/// Frames, read as one stream.
struct Frames<'a> {
    inlet: &'a mut Inlet,
    frame: Cursor<Vec<u8>>,
}

impl Read for Frames<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.frame.position() == self.frame.get_ref().len() as u64 {
            self.frame = Cursor::new(self.inlet.blocking_recv().unwrap_or_default());
        }
        self.frame.read(buffer)
    }
}
