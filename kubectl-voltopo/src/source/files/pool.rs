//! Decodes pieces on worker threads while the calling thread finds more.

use std::sync::mpsc::{self, Receiver, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::{io, mem, thread};

use voltopo::Text;

use super::collection::{Collection, Contents};
use super::decode::decode;
use super::error::{Error, Fault};
use super::piece::{Piece, Sink};

/// One thread that splits cannot keep more than this many busy.
const MAX_WORKERS: usize = 4;
const BATCH_BYTES: usize = 256 << 10;

struct Batch {
    /// Its place in the input, so that the first fault is reported whichever is found first.
    number: usize,
    file: Text,
    pieces: Vec<Piece>,
}

#[derive(Default)]
struct Results {
    collection: Collection,
    first_error: Option<(usize, Error)>,
}

/// Takes the pieces of one file after another, and blocks while the workers are behind.
pub struct Feed<'a> {
    queue: SyncSender<Batch>,
    sent: usize,
    results: &'a Mutex<Results>,
}

/// Decodes and collects everything that `produce` feeds in.
pub fn decode_all(
    namespace: Option<&Text>,
    produce: impl FnOnce(&mut Feed) -> Result<(), Error>,
) -> Result<Contents, Error> {
    let workers = thread::available_parallelism().map_or(1, usize::from).min(MAX_WORKERS);
    let results = Mutex::default();
    let produced = thread::scope(|scope| {
        let (queue, batches) = mpsc::sync_channel(4 * workers);
        let batches = Arc::new(Mutex::new(batches));
        for batches in std::iter::repeat_n(batches, workers) {
            let results = &results;
            scope.spawn(move || work(&batches, results, namespace));
        }
        produce(&mut Feed { queue, sent: 0, results: &results })
    });
    let Results { collection, first_error } = mem::take(&mut *lock(&results));
    // A worker's fault lies before the place that the splitter had reached.
    first_error.map_or(produced, |(_, error)| Err(error))?;
    Ok(collection.finish())
}

impl Feed<'_> {
    pub fn file(
        &mut self,
        file: Text,
        split: impl FnOnce(&mut Sink) -> Result<(), Fault>,
    ) -> Result<(), Error> {
        let (mut pieces, mut bytes) = (Vec::new(), 0);
        let outcome = split(&mut |piece| {
            bytes += piece.text.len() + size_of::<Piece>();
            pieces.push(piece);
            if bytes < BATCH_BYTES {
                return Ok(());
            }
            bytes = 0;
            self.send(&file, mem::take(&mut pieces))
        });
        outcome.and(self.send(&file, pieces)).map_err(|fault| fault.in_file(&file))
    }

    fn send(&mut self, file: &Text, pieces: Vec<Piece>) -> Result<(), Fault> {
        self.sent += 1;
        let batch = Batch { number: self.sent, file: file.clone(), pieces };
        if self.queue.send(batch).is_err() || lock(self.results).first_error.is_some() {
            return Err(io::Error::other("decoding has stopped").into());
        }
        Ok(())
    }
}

fn work(batches: &Mutex<Receiver<Batch>>, results: &Mutex<Results>, namespace: Option<&Text>) {
    let next = || lock(batches).recv().ok();
    while let Some(Batch { number, file, pieces }) = next() {
        let decoded: Result<Vec<_>, _> =
            pieces.iter().map(|piece| decode(piece, &file, namespace)).collect();
        let mut results = lock(results);
        match decoded {
            Ok(decoded) => decoded.into_iter().flatten().for_each(|it| results.collection.add(it)),
            Err(fault) => {
                if results.first_error.as_ref().is_none_or(|(first, _)| number < *first) {
                    results.first_error = Some((number, fault.in_file(&file)));
                }
            }
        }
    }
}

/// A worker's panic is raised when its scope ends, so poison adds nothing.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
