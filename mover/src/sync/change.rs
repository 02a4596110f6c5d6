//! What the sender tells the receiver to do, and the frames in which that travels.

use std::borrow::Cow;
use std::mem;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde::{Deserialize, Serialize};
use tokio::sync::mpsc;

use super::content::LARGEST_BLOCK;
use super::{Attributes, Result, nonsense};
use crate::protocol::Failure;

pub const LARGEST_FRAME: usize = 2 * LARGEST_BLOCK;
/// A batch is sent once it is this large.
const FULL: usize = 128 << 10;
/// A frame's first byte.
const PLAIN: u8 = 0;
const COMPRESSED: u8 = 1;

/// Each but `Commit` is about the path that travels with it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Change<'a> {
    Remove,
    RenameFrom(&'a [u8]),
    Create(#[serde(borrow)] Shape<'a>),
    /// Makes it another name of this path.
    Link(&'a [u8]),
    /// A file that is not sparse is also given its room.
    Resize {
        size: u64,
        is_sparse: bool,
    },
    Write {
        offset: u64,
        digest: u128,
        is_sparse: bool,
        #[serde(with = "serde_bytes")]
        data: &'a [u8],
    },
    Zero {
        offset: u64,
        length: u32,
    },
    Describe(Attributes),
    /// Ends a pass. The receiver answers once all of it is on its disk, and has been read back.
    Commit,
}

#[derive(Clone, Copy, Debug, Hash, Serialize, Deserialize)]
pub enum Shape<'a> {
    Folder,
    File,
    Symlink(&'a [u8]),
    /// A pipe, socket or device, by the type bits of its mode.
    Special {
        mode: u32,
        device: u64,
    },
}

/// Where frames go.
pub struct Outlet {
    pub frames: mpsc::Sender<Vec<u8>>,
    /// Whether the wire is what holds the copy up, so that compression pays.
    pub is_slow: Arc<AtomicBool>,
}

/// Changes that arrive in their order. Those of two batches have none, until one is flushed.
pub(super) struct Batch<'o> {
    /// Without one they are dropped.
    outlet: Option<&'o Outlet>,
    frame: Vec<u8>,
}

impl Outlet {
    pub(super) fn send(&self, frame: Vec<u8>) -> Result {
        self.frames.blocking_send(frame).map_err(|_| Failure::Cancelled)
    }
}

impl<'o> Batch<'o> {
    pub fn new(outlet: Option<&'o Outlet>) -> Self {
        Self { outlet, frame: Vec::new() }
    }

    pub fn push(&mut self, path: &[u8], change: Change<'_>) -> Result {
        if self.outlet.is_none() {
            return Ok(());
        }
        if self.frame.is_empty() {
            self.frame.push(PLAIN);
        }
        let addressed = (serde_bytes::Bytes::new(path), change);
        postcard::to_io(&addressed, &mut self.frame).map_err(nonsense)?;
        if self.frame.len() >= FULL { self.flush() } else { Ok(()) }
    }

    pub fn flush(&mut self) -> Result {
        let Some(outlet) = self.outlet.filter(|_| !self.frame.is_empty()) else { return Ok(()) };
        let mut frame = mem::take(&mut self.frame);
        if outlet.is_slow.load(Ordering::Relaxed) {
            let packed = zstd::bulk::compress(&frame[1..], 1).map_err(nonsense)?;
            if packed.len() < frame.len() / 16 * 15 {
                frame = [&[COMPRESSED], packed.as_slice()].concat();
            }
        }
        outlet.send(frame)
    }
}

/// Calls `apply` with each path and change of a frame.
pub(super) fn unpack(frame: &[u8], mut apply: impl FnMut(&[u8], Change<'_>) -> Result) -> Result {
    let bytes = match frame.split_first() {
        Some((&PLAIN, rest)) => Cow::Borrowed(rest),
        Some((&COMPRESSED, rest)) => {
            Cow::Owned(zstd::bulk::decompress(rest, LARGEST_FRAME).map_err(nonsense)?)
        }
        _ => return Err(nonsense("a frame is of no known kind")),
    };
    let mut rest = &*bytes;
    while !rest.is_empty() {
        let ((path, change), tail) = postcard::take_from_bytes(rest).map_err(nonsense)?;
        apply(path, change)?;
        rest = tail;
    }
    Ok(())
}
