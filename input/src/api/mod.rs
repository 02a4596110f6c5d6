//! What an API server sends: the pages of lists, the objects of watches, and refusals.

mod page;
pub mod protobuf;
mod wire;

pub use self::page::{Item, Page, item_from_json};
pub use crate::json::Identity;
