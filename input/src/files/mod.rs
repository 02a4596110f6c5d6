//! Objects from files, folders, archives and standard input.
//!
//! ```text
//! input -> [folder, archive] -> stream (gzip, UTF-16) -> [yaml, as JSON] -> split -> decode -> collection
//!          '----------------------- reader, on the calling thread ----------------'  '--- workers ---'
//! ```
//!
//! No stage holds more than a few objects' text, so memory follows what is kept, not what is read.

mod archive;
mod bundle;
mod collection;
mod damage;
mod decode;
mod destination;
mod error;
mod file;
mod folder;
mod input;
mod limits;
mod list;
mod logs;
mod manifests;
mod pages;
mod pasted;
mod piece;
mod pool;
mod purpose;
mod reader;
mod scan;
mod snapshot;
mod sniff;
mod split;
mod stream;
#[cfg(test)]
mod tests;
mod trace;
mod window;
mod yaml;

use std::collections::{BTreeMap, HashSet};
use std::path::PathBuf;

use jiff::Timestamp;
use serde_json::Value;
use voltopo::objects::{Kind, Objects, Ref};
use voltopo::{Gap, Snapshot, Text};

use self::collection::Collection;
pub use self::destination::Destination;
pub use self::error::Error;
use self::error::{Fault, Problem};
use self::input::Input;
pub use self::logs::read_logs;
use self::purpose::Purpose;
use self::reader::load;
use self::trace::Extent;
pub use self::trace::{Place, Places, Trace};

/// What is yet to be applied.
pub struct Deploy {
    pub objects: Objects,
    /// The manifests of other kinds, and the idle ones.
    pub others: BTreeMap<Ref, Value>,
    /// The manifests that cannot be used.
    pub gaps: Vec<Gap>,
    pub trace: Trace,
}

/// Reads a cluster from files, folders and archives, and from standard input for `-`.
pub fn read(paths: &[PathBuf], now: Timestamp, locate: bool) -> Result<(Snapshot, Trace), Error> {
    read_cluster(&Input::all(paths), now, locate)
}

/// Reads a cluster from a file that is already in memory.
pub fn parse(name: &str, bytes: &[u8], now: Timestamp) -> Result<Snapshot, Error> {
    Ok(read_cluster(&[Input::Memory { name, bytes }], now, false)?.0)
}

/// Objects that name no namespace go into `namespace`. `is_idle` tells those that are not created.
pub fn read_deploy(
    paths: &[PathBuf],
    namespace: &Text,
    is_idle: fn(&Value) -> bool,
) -> Result<Deploy, Error> {
    let inputs = Input::all(paths);
    manifests::refuse_sources(paths)?;
    let (contents, _, noise) = load(&inputs, Purpose::Manifests { namespace, is_idle })?;
    let gaps = contents.gaps();
    let Collection { objects, others, places, .. } = contents;
    if objects.iter().next().is_none() && others.is_empty() && gaps.is_empty() {
        return Err(fault_of_all(&inputs, Problem::NoObjects));
    }
    let trace = Trace { places, noise, ..Trace::default() };
    Ok(Deploy { objects, others, gaps, trace })
}

fn read_cluster(
    inputs: &[Input],
    now: Timestamp,
    locate: bool,
) -> Result<(Snapshot, Trace), Error> {
    let (contents, mut bundle, noise) = load(inputs, Purpose::Cluster { locate })?;
    bundle.add_lists(contents.listed());
    let mut gaps = contents.gaps();
    let lists_budgets = bundle.has_list_of(Kind::PodDisruptionBudget);
    let Collection { objects, places, capture, has_snapshot_api, .. } = contents;
    if bundle.is_insights(&objects) {
        return Err(fault_of_all(inputs, Problem::Insights));
    }
    if capture.is_none() && objects.iter().next().is_none() {
        let first_bad = gaps.first().map(|gap| Problem::OnlyBadObjects(gap.reason.clone()));
        return Err(fault_of_all(inputs, first_bad.unwrap_or(Problem::NoObjects)));
    }

    // Only a snapshot says all that it lacks. Of other files, the best informed account counts.
    let inferred = capture.is_none().then(|| Gap::left_out_of_files(&objects));
    let subject = |gap: &Gap| (gap.kind, gap.object.clone());
    let mut told: HashSet<_> = gaps.iter().map(subject).collect();
    let found = bundle.gaps(&objects, inferred.unwrap_or_default());
    gaps.extend(found.filter(|gap| told.insert(subject(gap))));

    let extent = match capture {
        Some(_) => Extent::Whole,
        None => bundle.extent(),
    };
    let (taken, version) = capture.unwrap_or_else(|| bundle.capture(&objects, now));
    Ok((
        Snapshot { objects, gaps, version, has_snapshot_api, taken, ..Snapshot::default() },
        Trace { places, noise, extent, lists_budgets },
    ))
}

fn fault_of_all(inputs: &[Input], problem: Problem) -> Error {
    Fault::from(problem).in_file(&name_of_all(inputs))
}

fn name_of_all(inputs: &[Input]) -> Text {
    match inputs {
        [only] => only.name(),
        _ => format!("{} files", inputs.len()).into(),
    }
}
