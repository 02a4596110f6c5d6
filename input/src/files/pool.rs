//! Decodes pieces on worker threads while the calling thread finds more.

use std::sync::mpsc::{self, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, iter, mem, thread};

use super::collection::Collection;
use super::decode::decode;
use super::error::{Error, Fault};
use super::file::File;
use super::limits::workers;
use super::piece::{Piece, Sink};
use super::purpose::Purpose;

const BATCH_BYTES: usize = 256 << 10;

struct Batch {
    /// Its place in the input, so that the first fault is reported whichever is found first.
    number: usize,
    file: Arc<File>,
    pieces: Vec<Piece>,
}

#[derive(Default)]
struct Results {
    collection: Collection,
    first_error: Option<(usize, Error)>,
}

/// Takes the pieces of one file after another, and blocks while the workers are behind.
pub struct Feed<'a> {
    start_workers: &'a dyn Fn() -> SyncSender<Batch>,
    queue: Option<SyncSender<Batch>>,
    sent: usize,
    results: &'a Mutex<Results>,
    pub purpose: Purpose<'a>,
}

/// Decodes and collects everything that `produce` feeds in.
pub fn decode_all<T>(
    purpose: Purpose,
    produce: impl FnOnce(&mut Feed) -> Result<T, Error>,
) -> Result<(Collection, T), Error> {
    let results = Mutex::default();
    let produced = thread::scope(|scope| {
        let results = &results;
        let start_workers = &|| {
            let workers = workers();
            let (queue, batches) = mpsc::sync_channel(4 * workers);
            for batches in iter::repeat_n(Arc::new(Mutex::new(batches)), workers) {
                scope.spawn(move || {
                    let next = || lock(&batches).recv().ok();
                    iter::from_fn(next).for_each(|batch: Batch| batch.decode(results, purpose));
                });
            }
            queue
        };
        produce(&mut Feed { start_workers, queue: None, sent: 0, results, purpose })
    });
    let Results { collection, first_error } = mem::take(&mut *lock(&results));
    // A worker's fault lies before the place that the splitter had reached.
    Ok((collection, first_error.map_or(produced, |(_, error)| Err(error))?))
}

impl Feed<'_> {
    pub fn file(
        &mut self,
        file: &Arc<File>,
        split: impl FnOnce(&mut Sink) -> Result<(), Fault>,
    ) -> Result<(), Fault> {
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        let outcome = split(&mut |piece| {
            bytes += piece.text.len() + size_of::<Piece>();
            pieces.push(piece);
            if bytes < BATCH_BYTES {
                return Ok(());
            }
            bytes = 0;
            self.send(file, mem::take(&mut pieces))
        });
        outcome.and(self.send(file, pieces))
    }

    /// Adds what the calling thread has found by itself.
    pub fn collect(&self, add: impl FnOnce(&mut Collection)) {
        add(&mut lock(self.results).collection);
    }

    /// Whether a worker has met a fault that ends the reading.
    pub fn has_failed(&self) -> bool {
        lock(self.results).first_error.is_some()
    }

    fn send(&mut self, file: &Arc<File>, pieces: Vec<Piece>) -> Result<(), Fault> {
        self.sent += 1;
        let batch = Batch { number: self.sent, file: Arc::clone(file), pieces };
        // A small input is one batch, and not worth a thread.
        let is_taken = if self.sent == 1 {
            batch.decode(self.results, self.purpose);
            true
        } else {
            self.queue.get_or_insert_with(self.start_workers).send(batch).is_ok()
        };
        if !is_taken || self.has_failed() {
            return Err(io::Error::other("decoding has stopped").into());
        }
        Ok(())
    }
}

impl Batch {
    fn decode(self, results: &Mutex<Results>, purpose: Purpose) {
        let Self { number, file, pieces } = self;
        let outcomes: Vec<_> = pieces.iter().map(|piece| decode(piece, &file, purpose)).collect();
        let Results { collection, first_error } = &mut *lock(results);
        for (piece, outcome) in pieces.iter().zip(outcomes) {
            match outcome {
                Ok(None) => {}
                Ok(Some(decoded)) => collection.add(decoded, purpose.place(&file, piece.line)),
                Err(fault) if purpose.tolerates(&file) => {
                    collection.add_damage(&file, fault, piece.r#type.known_kind())
                }
                Err(fault) if first_error.as_ref().is_none_or(|(first, _)| number < *first) => {
                    *first_error = Some((number, fault.in_file(&file.name)))
                }
                Err(_) => {}
            }
        }
    }
}

/// A worker's panic is raised when its scope ends, so poison adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
