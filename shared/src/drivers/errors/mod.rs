//! What drivers' errors mean.
//!
//! Known wording speaks first. Any other error is read by its kind: an HTTP status, the system's
//! words for an errno, a missing program, work in progress. Last comes the gRPC code, since many drivers
//! answer `Internal` or `Aborted` to everything.
//!
//! Each phrase, here and in a driver's file, is from the source of a driver, of Kubernetes or of a
//! mount helper, or is a backend's own error that a driver passes on. Add none from memory.

mod codes;
pub(super) mod common;
mod kinds;
mod kubernetes;
mod mount;
#[cfg(test)]
mod tests;

use itertools::Either;

use self::codes::{BY_CODE, UNKNOWN};
pub use self::kinds::{bound, missing_program, package_of};
use super::known;

const ANY: &[Operation] = {
    use Operation::{Attach, Delete, Detach, Modify, Mount, Provision, Resize, Unmount};
    &[Provision, Attach, Detach, Mount, Unmount, Resize, Modify, Delete]
};

/// A step in a volume's life.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Operation {
    Provision,
    Attach,
    Detach,
    Mount,
    Unmount,
    Resize,
    /// To give it the attributes of another VolumeAttributesClass.
    Modify,
    Delete,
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
    /// Its device or its server fails, which no repair of the file system mends.
    Faulty,
    /// No fault: the backend is filling the volume.
    Copying,
    /// No fault, for a while: the backend is at work.
    Progress,
    /// The size is below the backend's least, or above its greatest.
    Size,
    Program,
    /// A webhook has not added a container to the pod.
    Sidecar,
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
    let worded = wordings(driver).find(fits);
    let by_kind = || kinds::of(operation, &error).or_else(|| kinds::BY_WORDS.iter().find(fits));
    let is_telling = |it: &&Meaning| it.cause != Cause::Vague;
    let telling = worded.filter(is_telling).or_else(|| by_kind().filter(is_telling));
    telling.or(worded).or(by_code).or_else(by_kind).unwrap_or(&UNKNOWN)
}

impl Meaning {
    /// Whether all that it rests on is a gRPC code, if that.
    pub fn is_general(&self) -> bool {
        self.is_unknown() || BY_CODE.iter().any(|it| std::ptr::eq(it, self))
    }

    pub fn is_unknown(&self) -> bool {
        std::ptr::eq(self, &UNKNOWN)
    }

    /// Whether it names no cause, so that a log may say more.
    pub fn is_open(&self) -> bool {
        matches!(self.cause, Cause::Vague | Cause::Progress) || self.is_unknown()
    }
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
