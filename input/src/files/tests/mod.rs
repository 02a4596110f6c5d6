//! `list.yaml` and the dumps are what kubectl printed after `hand-written.yaml` was applied.

mod archives;
mod bad_input;
mod bundles;
mod forms;
mod long_lists;
mod merging;
mod omissions;
mod pages;
mod pasted;
mod places;
mod snapshots;

use std::io::Write;

use flate2::Compression;
use flate2::write::GzEncoder;
use itertools::Itertools;
use serde_json::json;

use super::*;

const LIST: &str = include_str!("samples/list.yaml");
const NOW: Timestamp = Timestamp::constant(1_800_000_000, 0);

#[track_caller]
fn cluster(bytes: impl AsRef<[u8]>) -> Snapshot {
    parse("file", bytes.as_ref(), NOW).unwrap()
}

#[track_caller]
fn refusal(bytes: impl AsRef<[u8]>) -> String {
    parse("file", bytes.as_ref(), NOW).unwrap_err().to_string()
}

/// The items of the list, as read by another YAML library.
fn items() -> Vec<Value> {
    let list: Value = serde_saphyr::from_str(LIST).unwrap();
    list["items"].as_array().unwrap().clone()
}

fn json_list() -> String {
    format!("{:#}\n", json!({"apiVersion": "v1", "items": items(), "kind": "List"}))
}

fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::default());
    encoder.write_all(bytes.as_ref()).unwrap();
    encoder.finish().unwrap()
}

/// The gaps that are not about a kind left out of the files.
fn bad_objects(snapshot: &Snapshot) -> Vec<String> {
    let describe = |gap: &Gap| match (&gap.object, gap.kind) {
        (Some(object), _) => Some(format!("{object}: {}", gap.reason)),
        (None, None) => Some(gap.reason.to_string()),
        (None, Some(_)) => None,
    };
    snapshot.gaps.iter().filter_map(describe).collect()
}

/// Each gap as the text shows it.
fn gaps(snapshot: &Snapshot) -> Vec<String> {
    let lead = |gap: &Gap| gap.subject().map(|subject| subject + ": ").unwrap_or_default();
    snapshot.gaps.iter().map(|gap| lead(gap) + &gap.reason).collect()
}

fn subjects(gaps: &[Gap]) -> Vec<String> {
    gaps.iter().map(|gap| gap.subject().unwrap_or_default()).sorted().collect()
}

fn read(paths: &[PathBuf], now: Timestamp) -> Result<Snapshot, Error> {
    super::read(paths, now, false).map(|(snapshot, _)| snapshot)
}

/// An archive whose members were all written at this second.
fn tar_at(seconds: i64, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, bytes) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(bytes.len() as u64);
        header.set_mtime(seconds.unsigned_abs());
        archive.append_data(&mut header, name, *bytes).unwrap();
    }
    archive.into_inner().unwrap()
}

fn tar(files: &[(&str, &[u8])]) -> Vec<u8> {
    tar_at(0, files)
}

fn folder(files: &[(&str, &[u8])]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (name, bytes) in files {
        let path = folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, bytes).unwrap();
    }
    folder
}
