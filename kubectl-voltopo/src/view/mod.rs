//! Results as one kind of document for people, and as data for programs.
//!
//! ```text
//! a result -> Document -> text | Markdown | the dashboard's panes
//! ```

mod clusters;
mod data;
mod diff;
mod document;
mod explanation;
mod findings;
mod fixes;
mod fleet;
pub mod journal;
pub mod junit;
mod markdown;
mod moves;
mod nodes;
mod operation;
mod output;
pub mod overview;
pub mod patches;
mod phrase;
mod report;
mod results;
pub mod rules;
pub mod sarif;
mod simulation;
mod text;
pub mod volumes;

use std::io::{self, Write};

use serde::Serialize;

pub use self::clusters::{Answer, Answers};
pub use self::data::Data;
pub use self::document::{Cause, Document, Entry, Form, Link};
pub use self::operation::question;
pub use self::output::Output;
pub use self::phrase::{Phrase, Tone};
pub use self::results::{Gate, Results};

/// What kubectl has in an empty cell.
const NONE: &str = "<none>";

/// The formats that every command has.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Format {
    Text,
    Json,
    Yaml,
}

/// The formats of a command that prints a table.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum TableFormat {
    Text,
    Wide,
    Json,
    Yaml,
}

impl From<TableFormat> for Format {
    fn from(format: TableFormat) -> Self {
        match format {
            TableFormat::Text | TableFormat::Wide => Self::Text,
            TableFormat::Json => Self::Json,
            TableFormat::Yaml => Self::Yaml,
        }
    }
}

/// Answers on standard output with `data` as JSON or YAML, or with what `text` puts on `blank`.
pub fn answer(
    format: Format,
    data: &impl Serialize,
    blank: Document,
    text: impl FnOnce(&mut Document),
) -> anyhow::Result<()> {
    Output::with(|out| match format {
        Format::Text => out.print(&blank.with(text)),
        Format::Json => json(out, &blank.flags.in_data(data)),
        Format::Yaml => yaml(out, &blank.flags.in_data(data)),
    })
}

/// A line for whoever watches the command. It goes on if nobody does.
pub fn note(line: &str) {
    let _ = writeln!(anstream::stderr(), "{}", voltopo::printable(line));
}

/// Says, once, that the cluster may schedule by rules that are not modelled.
pub fn note_a_newer_release(snapshot: &voltopo::Snapshot) {
    static NOTED: std::sync::Once = std::sync::Once::new();
    let version = snapshot.release();
    if version.is_newer_than_known() {
        let newest = voltopo::Version::NEWEST;
        let line = format!(
            "note: Kubernetes {version} is newer than this voltopo, which judges it as {newest}"
        );
        NOTED.call_once(|| note(&line));
    }
}

pub fn json(out: &mut impl Write, data: &impl Serialize) -> io::Result<()> {
    serde_json::to_writer_pretty(&mut *out, data)?;
    writeln!(out)
}

pub fn yaml(out: &mut impl Write, data: &impl Serialize) -> io::Result<()> {
    serde_saphyr::to_io_writer(out, data).map_err(io::Error::other)
}
