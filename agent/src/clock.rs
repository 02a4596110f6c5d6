//! The wall clock.

use jiff::Timestamp;

/// The time in whole seconds, as Kubernetes writes it.
pub fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).unwrap_or_default()
}
