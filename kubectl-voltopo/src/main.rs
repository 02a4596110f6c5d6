//! The kubectl plugin.

#[allow(dead_code, unused_imports)]
mod connection;
#[allow(dead_code, unused_imports)]
mod source;

fn main() {}
