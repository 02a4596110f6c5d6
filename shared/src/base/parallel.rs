//! Two pieces of work at once.

use std::{panic, thread};

/// Runs `aside` on another thread meanwhile. Indexing mostly waits for memory, and two can wait together.
pub(crate) fn both<A, B: Send>(
    here: impl FnOnce() -> A,
    aside: impl FnOnce() -> B + Send,
) -> (A, B) {
    thread::scope(|scope| {
        let aside = scope.spawn(aside);
        (here(), aside.join().unwrap_or_else(|cause| panic::resume_unwind(cause)))
    })
}
