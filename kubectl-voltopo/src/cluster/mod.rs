//! A live cluster: the connection to it, its lists and its watches.

pub mod connection;
pub mod live;
mod pages;

pub use self::pages::Pages;
