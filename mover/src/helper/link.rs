//! Frames between two helpers, each delivered once and in order however often the stream breaks.
//!
//! A frame is kept until the peer has counted it, and a new stream begins with each side's count.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use futures::future::try_join;
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, watch};
use tokio::time::{Instant, interval, timeout};

use crate::protocol::{HEARTBEAT, SILENCE, Stream};
use crate::sync::{LARGEST_FRAME, Outlet};

/// How many bytes may be on their way.
const WINDOW: usize = 16 << 20;
/// How many frames wait between a link and its threads.
const QUEUE: usize = 8;
/// Below so many bytes a second, compression is quicker than the wire.
const SLOW: f64 = 100e6;

pub(super) struct Link {
    outbox: Outbox,
    incoming: mpsc::Sender<Vec<u8>>,
    received: u64,
}

struct Outbox {
    outgoing: mpsc::Receiver<Vec<u8>>,
    frames: VecDeque<Sent>,
    /// How many frames the peer has counted, which were before these.
    counted: u64,
    bytes: usize,
    is_slow: Arc<AtomicBool>,
}

struct Sent {
    frame: Vec<u8>,
    at: Instant,
    /// The bytes that were on their way with it.
    backlog: usize,
}

/// What one side says of the frames that come to it.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Receipt {
    count: u64,
    /// Whether they wait for its disk.
    is_busy: bool,
}

/// Our own receipt, and the peer's.
type Receipts = (Receipt, Receipt);

impl Link {
    pub fn new() -> (Self, Outlet, mpsc::Receiver<Vec<u8>>) {
        let (frames, outgoing) = mpsc::channel(QUEUE);
        let (incoming, inlet) = mpsc::channel(QUEUE);
        let outlet = Outlet { frames, is_slow: Arc::default() };
        let is_slow = Arc::clone(&outlet.is_slow);
        let outbox = Outbox { outgoing, frames: VecDeque::new(), counted: 0, bytes: 0, is_slow };
        (Self { outbox, incoming, received: 0 }, outlet, inlet)
    }

    /// Uses a stream until it breaks. It may be cancelled at any time.
    pub async fn run(&mut self, stream: impl Stream, is_slow: bool) -> io::Result<()> {
        let Self { outbox, incoming, received } = self;
        outbox.is_slow.store(is_slow, Ordering::Relaxed);
        let (mut reader, mut writer) = tokio::io::split(stream);
        let own = Receipt { count: *received, is_busy: false };
        write(&mut writer, own, &[]).await?;
        writer.flush().await?;
        let (theirs, _) = read(&mut reader).await?;
        let (news, receipts) = watch::channel((own, theirs));

        let listen = async {
            loop {
                let place = incoming.reserve().await.map_err(io::Error::other)?;
                let (theirs, frame) = read(&mut reader).await?;
                if !frame.is_empty() {
                    place.send(frame);
                    *received += 1;
                }
                let own = Receipt { count: *received, is_busy: incoming.capacity() <= QUEUE / 2 };
                news.send_if_modified(|last| std::mem::replace(last, (own, theirs)) != *last);
            }
        };
        try_join::<_, _>(listen, outbox.speak(&mut writer, receipts)).await.map(|((), ())| ())
    }
}

impl Outbox {
    async fn speak(
        &mut self,
        writer: &mut (impl AsyncWrite + Unpin),
        mut receipts: watch::Receiver<Receipts>,
    ) -> io::Result<()> {
        let (mut next, mut told) = (0, None);
        let mut heartbeat = interval(HEARTBEAT);
        loop {
            let (own, theirs) = *receipts.borrow_and_update();
            self.release(theirs)?;
            next = next.max(self.counted);
            if let Some(sent) = self.frames.get((next - self.counted) as usize) {
                write(writer, own, &sent.frame).await?;
                (next, told) = (next + 1, Some(own.count));
                continue;
            } else if told.replace(own.count) != Some(own.count) {
                write(writer, own, &[]).await?;
            }
            writer.flush().await?;
            tokio::select! {
                Some(frame) = self.outgoing.recv(), if self.bytes < WINDOW => {
                    self.bytes += frame.len();
                    self.frames.push_back(Sent { frame, at: Instant::now(), backlog: self.bytes });
                }
                Ok(()) = receipts.changed() => {}
                _ = heartbeat.tick() => told = None,
            }
        }
    }

    fn release(&mut self, Receipt { count, is_busy }: Receipt) -> io::Result<()> {
        let more = count.checked_sub(self.counted).filter(|it| *it <= self.frames.len() as u64);
        let more = more.ok_or_else(|| io::Error::other("the peer has lost count"))?;
        for Sent { frame, at, backlog } in self.frames.drain(..more as usize) {
            self.bytes -= frame.len();
            // Only a backlog shows how much the wire can take.
            if backlog >= WINDOW / 2 {
                let is_slow = !is_busy && (backlog as f64) < SLOW * at.elapsed().as_secs_f64();
                self.is_slow.store(is_slow, Ordering::Relaxed);
            }
        }
        self.counted = count;
        Ok(())
    }
}

/// An empty frame only carries the receipt.
async fn write(
    writer: &mut (impl AsyncWrite + Unpin),
    receipt: Receipt,
    frame: &[u8],
) -> io::Result<()> {
    let length = (frame.len() as u32).to_le_bytes();
    let head = [&receipt.count.to_le_bytes()[..], &[receipt.is_busy.into()], &length].concat();
    writer.write_all(&head).await?;
    writer.write_all(frame).await
}

async fn read(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<(Receipt, Vec<u8>)> {
    let head = async {
        let (count, is_busy) = (reader.read_u64_le().await?, reader.read_u8().await? != 0);
        io::Result::Ok((Receipt { count, is_busy }, reader.read_u32_le().await? as usize))
    };
    let (receipt, length) = timeout(SILENCE, head).await??;
    if length > LARGEST_FRAME {
        return Err(io::Error::other("a frame is too large"));
    }
    let (mut frame, mut body) = (Vec::with_capacity(length), reader.take(length as u64));
    while frame.len() < length {
        if timeout(SILENCE, body.read_buf(&mut frame)).await?? == 0 {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
    }
    Ok((receipt, frame))
}
