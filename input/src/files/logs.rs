//! The ends of a few containers' logs, from a second pass over bundles.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use voltopo::diagnose::analysis::Log;

use super::bundle::is_log;
use super::error::Error;
use super::file::Member;
use super::input::{Input, Opened};
use super::{archive, folder};

/// How much of a log's end is kept.
const TAIL: usize = 2 << 20;

/// Those of the logs that the files have. What cannot be read was reported with the objects.
pub fn read_logs(paths: &[PathBuf], wanted: &[Log]) -> BTreeMap<Log, String> {
    let mut found = BTreeMap::new();
    let is_wanted = |path: &Path| wanted.iter().any(|log| is_log(path, log));
    let mut keep = |Member { path, content, .. }: Member<'_>| -> Result<(), Error> {
        let text = content.ok().and_then(|it| tail(it).ok()).unwrap_or_default();
        for log in wanted.iter().filter(|log| is_log(path, log)) {
            found.entry(log.clone()).or_insert_with(String::new).push_str(&text);
        }
        Ok(())
    };
    // A pipe cannot be read twice.
    for path in paths.iter().filter(|path| *path != "-" && (path.is_dir() || path.is_file())) {
        let input = Input::Path(path);
        _ = match input.open() {
            Ok(Opened::Folder(path)) => folder::members(path, is_wanted, &mut keep),
            Ok(Opened::Tar(stream)) => archive::tar(&input.name(), stream, is_wanted, &mut keep),
            Ok(Opened::Zip(packed)) => archive::zip(&input.name(), packed, is_wanted, &mut keep),
            Ok(Opened::Text(_)) | Err(_) => Ok(()),
        };
    }
    found
}

fn tail(mut content: impl Read) -> io::Result<String> {
    let mut kept = VecDeque::new();
    while io::copy(&mut content.by_ref().take(TAIL as u64), &mut kept)? > 0 {
        kept.drain(..kept.len().saturating_sub(TAIL));
    }
    Ok(String::from_utf8_lossy(kept.make_contiguous()).into_owned() + "\n")
}
