//! Why files could not be read.

use std::io;

use voltopo::{Text, printable};

use super::limits::{ALIAS_RATIO, ANCHORS, DEPTH, FILE, MIB, OBJECT, PACKING_RATIO};
use crate::json::without_position;

/// What troubleshoot.sh writes over text.
pub(super) const REDACTED: &str = "***HIDDEN***";
const WAY_OUT: &str = "give the output of `kubectl get ... -o yaml` or `-o json`";

/// Input that cannot be used: the file, the line where there is one, and the cause.
#[derive(Debug, thiserror::Error)]
#[error("{file}{}: {}", fault.place(), printable(&fault.to_string()))]
pub struct Error {
    file: Text,
    pub(super) fault: Fault,
}

/// A problem in a file that is yet to be named.
#[derive(Debug, thiserror::Error)]
#[error("{problem}")]
pub(super) struct Fault {
    pub line: Option<usize>,
    pub problem: Problem,
}

#[derive(Debug, thiserror::Error)]
pub(super) enum Problem {
    #[error("cannot be read: {0}")]
    Io(io::Error),
    #[error("is a terminal; pipe `kubectl get ... -o yaml` into it, or name a file")]
    Terminal,
    #[error("is empty; check that the command which wrote it succeeded")]
    Empty,
    #[error(
        "holds no .yaml, .yml or .json file, gzipped or plain; an archive inside is not opened"
    )]
    NoFiles,
    #[error("no object of a kind that voltopo reads, such as a node, pod or volume; {WAY_OUT}")]
    NoObjects,
    #[error("no usable object: {0}")]
    OnlyBadObjects(Text),
    #[error(
        "is not text, gzip, tar or zip; if it is another archive, unpack it and name the folder"
    )]
    Binary,
    #[error("looks like UTF-16 without a byte order mark; save it as UTF-8")]
    Utf16WithoutBom,
    #[error("is an archive that is damaged or cut short ({0}); copy it again")]
    Archive(String),
    #[error("is packed in a way that voltopo cannot read ({0}); unpack it and name the folder")]
    Packing(String),
    #[error("is a zip archive, which cannot be read from a pipe; name its file")]
    PipedZip,
    #[error(
        "is an OpenShift Insights archive, which holds too little to check: no claims, no CSINodes \
        and few pods; ask for `oc adm must-gather`, and `oc adm inspect` of the namespace"
    )]
    Insights,
    #[error("this is a template; render it first, a chart with `helm template`")]
    Template,
    #[error(
        "is a Helm chart; render it first, and pipe `helm template {0}` into `simulate apply -`"
    )]
    Chart(String),
    #[error(
        "is a kustomization, whose patches are not whole objects; \
        pipe `kubectl kustomize {0}` into `simulate apply -`"
    )]
    Kustomization(String),
    #[error(
        "redaction left an unquoted {REDACTED} here, which is not YAML; put the value in quotes"
    )]
    Redacted,
    #[error("is a gzip file that is damaged or cut short ({0}); copy it again")]
    Gzip(io::Error),
    #[error("this is the output of `kubectl describe`, which leaves fields out; {WAY_OUT}")]
    Describe,
    #[error("this is a table, which leaves fields out; {WAY_OUT}")]
    Table,
    #[error("expected a Kubernetes object, found plain text; {WAY_OUT}")]
    PlainText,
    #[error("the file ends in the middle of {0}, so it was cut short; save it again")]
    Truncated(&'static str),
    #[error("the list ends before its `kind`, so the file was probably cut short; save it again")]
    ListWithoutKind,
    #[error("the `items` of a list must be a sequence")]
    ItemsNotSequence,
    #[error("invalid JSON: {0}")]
    Json(String),
    #[error("invalid YAML: {0}")]
    Yaml(String),
    #[error("is larger than the limit of {} GiB; split it into several files", FILE >> 30)]
    FileTooLarge,
    #[error("one object or line is larger than the limit of {} MiB; {WAY_OUT}", OBJECT / MIB)]
    ObjectTooLarge,
    #[error("nested deeper than the limit of {DEPTH} levels, which no Kubernetes object is")]
    TooDeep,
    #[error(
        "unpacks to over {PACKING_RATIO} times its size, the limit; if you trust it, unpack it"
    )]
    Bomb,
    #[error("aliases expand to over {ALIAS_RATIO} times the file's size, the limit")]
    AliasBomb,
    #[error("anchors hold more than the limit of {} MiB", ANCHORS / MIB)]
    AnchorsTooLarge,
    #[error("cannot set items aside until their list names its kind ({0}); check TMPDIR")]
    Spool(io::Error),
    #[error("this snapshot has the format {0}, which needs a newer voltopo; upgrade to read it")]
    NewerSnapshot(String),
    #[error("this snapshot is damaged ({0}); take it again")]
    DamagedSnapshot(String),
}

impl Problem {
    pub fn at(self, line: usize) -> Fault {
        Fault { line: Some(line), problem: self }
    }
}

impl Fault {
    /// A syntax error in JSON text that begins on `first_line`.
    pub fn of_json(error: &serde_json::Error, first_line: usize) -> Self {
        let problem = if error.is_eof() {
            Problem::Truncated("an object")
        } else {
            Problem::Json(without_position(error))
        };
        problem.at(first_line + error.line().saturating_sub(1))
    }

    /// What follows the file's name in a message.
    fn place(&self) -> String {
        self.line.map(|line| format!(":{line}")).unwrap_or_default()
    }

    pub fn in_file(self, file: &Text) -> Error {
        Error { file: file.clone(), fault: self }
    }
}

impl From<Problem> for Fault {
    fn from(problem: Problem) -> Self {
        Self { line: None, problem }
    }
}

/// Readers are stacked, so a fault travels through `io::Error` and comes out as itself.
impl From<Fault> for io::Error {
    fn from(fault: Fault) -> Self {
        Self::other(fault)
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Problem::Io(error).into())
    }
}
