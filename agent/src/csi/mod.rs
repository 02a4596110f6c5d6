//! The kubelet's plugin registration and CSI, spoken over Unix sockets.
//!
//! ```text
//! monitor (one socket over time) -> driver (its rare calls) -> protocol -> grpc (one connection)
//!                                   call_policy (which, and when)
//! ```

mod call_policy;
mod driver;
mod grpc;
mod monitor;
mod protocol;
mod verdict;

use voltopo::Text;
use voltopo::objects::Health;

pub use self::call_policy::CallPolicy;
pub use self::grpc::Connection;
pub use self::monitor::{Monitor, Round};

/// Why a socket gave no good answer.
#[derive(Clone, Debug)]
pub struct Fault {
    health: Health,
    detail: Text,
}

impl Fault {
    fn new(health: Health, detail: impl std::fmt::Display) -> Self {
        Self { health, detail: bounded(&detail.to_string()) }
    }
}

/// What a plugin says is kept short, so that it cannot bloat the report.
fn bounded(text: &str) -> Text {
    const LONGEST: usize = 320;
    format!("{text:.LONGEST$}").into()
}
