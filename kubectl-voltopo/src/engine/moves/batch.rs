//! What the moves of one command share.

use std::sync::Arc;

use tokio::sync::Mutex;
use tokio::time::Instant;
use voltopo::Snapshot;
use voltopo::objects::Kind;

use super::MoveSettings;
use crate::engine::journal::{Entry, Lock};
use crate::engine::{Engine, Error};

pub(super) struct Batch<'a> {
    pub lock: &'a Lock<'a>,
    pub settings: &'a MoveSettings,
    /// The last reading, and when it was begun.
    last: Mutex<Option<(Instant, Arc<Reading>)>>,
}

/// What a move is proved on just before it begins.
pub(super) struct Reading {
    pub snapshot: Snapshot,
    pub open_entries: Vec<Entry>,
}

impl<'a> Batch<'a> {
    pub fn new(lock: &'a Lock<'a>, settings: &'a MoveSettings) -> Self {
        Self { lock, settings, last: Mutex::default() }
    }

    /// A reading that began after this call. Moves that ask together share one.
    pub async fn read(&self, engine: &Engine) -> Result<Arc<Reading>, Error> {
        let asked = Instant::now();
        tokio::task::yield_now().await;
        let mut last = self.last.lock().await;
        if let Some((_, reading)) = last.as_ref().filter(|(began, _)| *began > asked) {
            return Ok(Arc::clone(reading));
        }
        let began = Instant::now();
        let (snapshot, open_entries) =
            tokio::try_join!(engine.read(Kind::ALL), self.lock.journal.open_entries())?;
        let reading = Arc::new(Reading { snapshot, open_entries });
        *last = Some((began, Arc::clone(&reading)));
        Ok(reading)
    }
}
