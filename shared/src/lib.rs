//! The voltopo library.
