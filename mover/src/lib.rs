//! Copies a tree or a device that is in use, pass by pass. It knows no Kubernetes.
//!
//! ```text
//!                       steering
//!          orders, status /    \ orders, status
//! volume -> sending helper ====== receiving helper -> volume
//!                    TLS, directly or relayed
//! ```
//!
//! The sender remembers what the target holds, so a later pass reads only what may have changed,
//! and sends only the blocks that have.
#![allow(missing_docs, reason = "a comment is for what a name cannot say")]

#[cfg(target_os = "linux")]
pub mod helper;
pub mod protocol;
pub mod steering;
#[cfg(target_os = "linux")]
pub mod sync;
