//! Makes one volume equal to another, with threads that block.
//!
//! ```text
//! sender:   scan -> pass -> content -> Batch of Changes
//!             `--- index ---'             |
//! receiver:                            Receiver -> read_back
//! ```

mod attributes;
mod change;
mod content;
mod index;
mod inspect;
mod meter;
mod pass;
mod probe;
mod read_back;
mod receiver;
mod scan;
mod session;
mod signatures;
mod volume;

use std::io;

use rustix::io::Errno;

pub use self::attributes::Attributes;
pub use self::change::{Change, Shape};
pub(crate) use self::change::{LARGEST_FRAME, Outlet};
pub(crate) use self::inspect::inspect;
pub use self::meter::Meter;
pub(crate) use self::probe::probe;
pub use self::receiver::Receiver;
pub(crate) use self::session::{Sender, receive};
pub use self::volume::Volume;
use crate::protocol::Failure;

type Result<T = ()> = std::result::Result<T, Failure>;

/// Names what a system call was for.
trait Context<T> {
    fn to(self, verb: &str, path: &[u8]) -> Result<T>;
}

impl<T, E: Into<io::Error>> Context<T> for std::result::Result<T, E> {
    fn to(self, verb: &str, path: &[u8]) -> Result<T> {
        self.map_err(Into::into).map_err(|cause: io::Error| match Errno::from_io_error(&cause) {
            Some(Errno::NOSPC | Errno::DQUOT) => Failure::Full,
            _ => Failure::Io { verb: verb.to_owned(), path: shown(path), cause: cause.to_string() },
        })
    }
}

/// A path within a volume, for a message.
fn shown(path: &[u8]) -> String {
    match path {
        [] => "the volume".to_owned(),
        _ => format!("{:?}", format!("{:.300}", String::from_utf8_lossy(path))),
    }
}

fn nonsense(cause: impl ToString) -> Failure {
    Failure::Nonsense(cause.to_string())
}
