//! Objects from files, folders and standard input.
//!
//! ```text
//! input -> stream (gzip, UTF-16) -> [yaml, rewritten as JSON] -> split -> decode -> collection
//!          '------------------- the calling thread --------------------'  '--- workers ---'
//! ```
//!
//! No stage holds more than a few objects' text, so memory follows what is kept, not what is read.

mod collection;
mod decode;
mod destination;
mod error;
mod input;
mod limits;
mod list;
mod pages;
mod piece;
mod pool;
mod scan;
mod snapshot;
mod sniff;
mod split;
mod stream;
#[cfg(test)]
mod tests;
mod window;
mod yaml;

use std::path::PathBuf;

use jiff::Timestamp;
use voltopo::{Gap, Snapshot, Text};

pub use self::collection::Contents;
pub use self::destination::Destination;
pub use self::error::Error;
use self::error::{Fault, Problem};
use self::input::Input;
use self::piece::Sink;
use self::sniff::Syntax;
use self::split::Splitter;
use self::window::Window;

/// Reads a cluster from files, from folders at any depth, and from standard input for `-`.
pub fn read(paths: &[PathBuf], now: Timestamp) -> Result<Snapshot, Error> {
    load(&input::find(paths)?, None).map(|contents| as_cluster(contents, now))
}

/// Reads a cluster from a file that is already in memory.
pub fn parse(name: &str, bytes: &[u8], now: Timestamp) -> Result<Snapshot, Error> {
    load(&[Input::Memory { name, bytes }], None).map(|contents| as_cluster(contents, now))
}

/// Reads objects that are yet to be applied. Those that name no namespace go into `namespace`.
pub fn read_manifests(paths: &[PathBuf], namespace: &Text) -> Result<Contents, Error> {
    load(&input::find(paths)?, Some(namespace))
}

/// Takes the contents for a whole cluster. Only a snapshot knows what it lacks and when it was.
fn as_cluster(contents: Contents, now: Timestamp) -> Snapshot {
    let Contents { objects, mut gaps, capture } = contents;
    if capture.is_none() {
        gaps.extend(Gap::left_out_of_files(&objects));
    }
    let (taken, version) = capture.unwrap_or((now, None));
    Snapshot { objects, gaps, version, taken }
}

fn load(inputs: &[Input], namespace: Option<&Text>) -> Result<Contents, Error> {
    let contents = pool::decode_all(namespace, |feed| {
        inputs.iter().try_for_each(|input| {
            // An empty pipe means that the command before it failed, whatever else was read.
            let may_be_empty = inputs.len() > 1 && !matches!(input, Input::Stdin);
            feed.file(input.name(), |sink| split_input(input, may_be_empty, sink))
        })
    })?;
    if contents.capture.is_none() && contents.objects.iter().next().is_none() {
        return Err(nothing_usable(inputs, &contents.gaps));
    }
    Ok(contents)
}

fn nothing_usable(inputs: &[Input], gaps: &[Gap]) -> Error {
    let file = match inputs {
        [only] => only.name(),
        _ => format!("{} files", inputs.len()).into(),
    };
    let first_bad = gaps.first().map(|gap| Problem::OnlyBadObjects(gap.reason.clone()));
    Fault::from(first_bad.unwrap_or(Problem::NoObjects)).in_file(&file)
}

fn split_input(input: &Input, may_be_empty: bool, sink: &mut Sink) -> Result<(), Fault> {
    let mut text = Window::new(stream::as_utf8(input.open()?)?, 1);
    if !may_be_empty && sniff::next(&mut text)?.is_none() {
        return Err(Problem::Empty.into());
    }
    split_text(text, sink)
}

/// Finds the objects in any number of JSON documents, followed by any number of YAML documents.
fn split_text(mut text: Window, sink: &mut Sink) -> Result<(), Fault> {
    while let Some(syntax) = sniff::next(&mut text)? {
        if syntax == Syntax::Yaml {
            let line = text.line();
            let mut json = Window::new(Box::new(yaml::AsJson::new(text)), line);
            return Splitter::new(&mut json, sink).all_documents();
        }
        Splitter::new(&mut text, sink).document()?;
    }
    Ok(())
}
