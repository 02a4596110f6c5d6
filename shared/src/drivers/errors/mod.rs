//! What drivers' errors mean.
//!
//! The gRPC code is read first, and gives every error a meaning by the CSI specification. Known
//! wording then sharpens or corrects it: many drivers answer `Internal` or `Aborted` to everything.
//!
//! Each phrase, here and in a driver's file, is from the source of a driver, of Kubernetes or of a
//! mount helper, or is a backend's own error that a driver passes on. Add none from memory.

mod codes;
pub(super) mod common;
mod kubernetes;
mod mount;
#[cfg(test)]
mod tests;

use itertools::Either;

use self::codes::{BY_CODE, UNKNOWN};
use super::known;

const ANY: &[Operation] =
    &[Operation::Provision, Operation::Attach, Operation::Detach, Operation::Mount];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Operation {
    Provision,
    Attach,
    Detach,
    Mount,
}

/// The kinds of cause that rules treat in a way of their own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The driver, its account or its class is at fault, so every claim of the class fares alike.
    Setup,
    AccessMode,
    WrongZone,
    DiskType,
    AttachLimit,
    /// The backend has no such disk.
    Gone,
    Damaged,
    /// No fault: the backend is filling the volume.
    Copying,
    /// A timeout or a retry, behind which there may be a better error.
    Vague,
    Other,
}

/// What some errors mean.
#[derive(Debug)]
pub struct Meaning {
    pub during: &'static [Operation],
    /// Any of these, in any case. `*` stands for what varies.
    pub phrases: &'static [&'static str],
    pub cause: Cause,
    /// The obstacle, to follow a colon.
    pub says: &'static str,
    pub remedy: &'static str,
}

/// The meaning of an error. Where its driver is not known, every driver's wording is tried.
pub fn interpret(operation: Operation, driver: Option<&str>, error: &str) -> &'static Meaning {
    let code = code_of(error).unwrap_or_default();
    let by_code =
        BY_CODE.iter().find(|it| it.during.contains(&operation) && it.phrases.contains(&code));

    let error = error.to_ascii_lowercase();
    let fits = |it: &&Meaning| {
        it.during.contains(&operation) && it.phrases.iter().any(|phrase| contains(&error, phrase))
    };
    wordings(driver).find(fits).or(by_code).unwrap_or(&UNKNOWN)
}

/// The first that fits speaks.
fn wordings(driver: Option<&str>) -> impl Iterator<Item = &'static Meaning> {
    let profiles = match driver {
        Some(name) => Either::Left(super::candidates(name)),
        None => Either::Right(known::ALL.iter()),
    };
    let own = profiles.flat_map(|profile| profile.errors);
    kubernetes::ERRORS.iter().chain(mount::ERRORS).chain(own).chain(common::ERRORS)
}

/// The outermost code, which is the one that the driver returned.
pub fn code_of(error: &str) -> Option<&str> {
    error.split_once("rpc error: code = ")?.1.split(' ').next()
}

fn contains(lowercase: &str, phrase: &str) -> bool {
    let mut parts = phrase.split('*').map(str::to_ascii_lowercase);
    parts.try_fold(lowercase, |rest, part| Some(rest.split_once(&part)?.1)).is_some()
}
