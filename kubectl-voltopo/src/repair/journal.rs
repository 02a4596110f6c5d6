//! The record that is made before each write: one private file for each run, in a folder for each cluster.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write as _};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tempfile::NamedTempFile;
use voltopo::Text;
use voltopo::repair::{Action, Expectation, Step};

use super::{Api, Error};

const VERSION: u32 = 1;

/// The entries about one cluster.
#[derive(Clone)]
pub struct Journal {
    folder: PathBuf,
    cluster: String,
    server: Text,
}

/// One run of `fix` or `undo`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    version: u32,
    pub id: String,
    /// The UID of the cluster's kube-system.
    cluster: String,
    server: Text,
    pub started: Timestamp,
    pub state: State,
    /// The entry that this one takes back.
    pub undoes: Option<String>,
    pub writes: Vec<Write>,
    /// What the fix that is under way should bring about.
    pub expectation: Option<Expectation>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// It is running, or was interrupted.
    Open,
    /// No step is half made.
    Closed,
    Undone,
}

/// One step, with its object in full as it was before.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Write {
    pub step: Step,
    pub stage: Stage,
    pub original: Value,
}

/// How far a step may have come. The cluster itself tells the rest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Stage {
    Begun,
    /// If the object is gone, that is our doing.
    Deleting,
    /// Its successor was created.
    Created,
    Made,
    /// It ended without its change.
    Abandoned,
}

/// While this lives, no other process of this user changes the cluster. A killed one lets go.
pub(super) struct Lock(#[expect(dead_code, reason = "held for its lock")] File);

impl Journal {
    /// Finds the journal of a cluster. Nothing is created yet.
    pub async fn of(api: &Api) -> Result<Self, Error> {
        let cluster = api.identity().await?;
        let folder = state_folder()?.join("voltopo").join("journal").join(&cluster);
        Ok(Self { folder, cluster, server: api.server().clone() })
    }

    pub(super) fn begin(&self, undoes: Option<String>) -> Entry {
        let started = Timestamp::now();
        Entry {
            version: VERSION,
            id: format!("{}-{:04x}", started.strftime("%Y%m%d-%H%M%S"), fastrand::u16(..)),
            cluster: self.cluster.clone(),
            server: self.server.clone(),
            started,
            state: State::Open,
            undoes,
            writes: Vec::new(),
            expectation: None,
        }
    }

    /// Every entry, oldest first. One that cannot be read may hide a half-made step, so it is an error.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let files = match fs::read_dir(&self.folder) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
            listing => listing.map_err(failed(&self.folder))?,
        };
        let mut entries = Vec::new();
        for file in files {
            let path = file.map_err(failed(&self.folder))?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                entries.push(self.load(&path).map_err(failed(&path))?);
            }
        }
        entries.sort_by_key(|entry| entry.started);
        Ok(entries)
    }

    /// The entries that their process left open. None while another run holds the lock.
    pub fn interrupted(&self) -> Result<Vec<Entry>, Error> {
        // Taking the lock creates the folder, which a dry run must not.
        if self.open_entries()?.is_empty() {
            return Ok(Vec::new());
        }
        self.try_lock()?.map_or(Ok(Vec::new()), |_lock| self.open_entries())
    }

    pub(super) fn open_entries(&self) -> Result<Vec<Entry>, Error> {
        Ok(self.entries()?.into_iter().filter(Entry::is_open).collect())
    }

    pub fn path(&self, entry: &Entry) -> PathBuf {
        self.folder.join(format!("{}.json", entry.id))
    }

    /// Replaces an entry whole or not at all, and returns once it is on the disk.
    pub(super) fn save(&self, entry: &Entry) -> Result<(), Error> {
        let path = self.path(entry);
        let save = || {
            let mut draft = NamedTempFile::with_prefix_in(".draft-", &self.folder)?;
            draft.write_all(&serde_json::to_vec_pretty(entry)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            if cfg!(unix) { File::open(&self.folder)?.sync_all() } else { Ok(()) }
        };
        save().map_err(failed(&path))
    }

    pub(super) fn forget(&self, entry: &Entry) -> Result<(), Error> {
        let path = self.path(entry);
        if path.exists() { fs::remove_file(&path).map_err(failed(&path)) } else { Ok(()) }
    }

    pub(super) fn try_lock(&self) -> Result<Option<Lock>, Error> {
        let lock = || {
            let mut folder = fs::DirBuilder::new();
            #[cfg(unix)]
            std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
            folder.recursive(true).create(&self.folder)?;
            // Windows refuses to lock a file that is open only for appending.
            let file = File::options()
                .read(true)
                .append(true)
                .create(true)
                .open(self.folder.join("lock"))?;
            match file.try_lock() {
                Ok(()) => Ok(Some(Lock(file))),
                Err(TryLockError::WouldBlock) => Ok(None),
                Err(TryLockError::Error(error)) => Err(error),
            }
        };
        lock().map_err(failed(&self.folder))
    }

    fn load(&self, path: &Path) -> io::Result<Entry> {
        let entry = Entry::parse(&fs::read(path)?)?;
        if entry.cluster != self.cluster || self.path(&entry) != path {
            return Err(io::Error::other("it belongs to another cluster, or was renamed"));
        }
        Ok(entry)
    }
}

impl Entry {
    fn parse(bytes: &[u8]) -> io::Result<Self> {
        let value: Value = serde_json::from_slice(bytes)?;
        if value["version"] != VERSION {
            let version = &value["version"];
            return Err(io::Error::other(format!("version {version} needs a newer voltopo")));
        }
        Ok(serde_json::from_value(value)?)
    }

    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    /// The step that is half made.
    pub fn in_flight(&self) -> Option<&Write> {
        self.writes.last().filter(|write| !matches!(write.stage, Stage::Made | Stage::Abandoned))
    }

    pub fn made(&self) -> impl DoubleEndedIterator<Item = &Write> {
        self.writes.iter().filter(|write| write.stage == Stage::Made)
    }

    pub fn can_be_undone(&self) -> bool {
        self.undoes.is_none() && self.made().any(|write| write.step.action.is_reversible())
    }
}

impl Write {
    /// What a step that is half made may have left, in words.
    pub fn state(&self) -> String {
        let object = &self.step.object;
        match (&self.step.action, self.stage) {
            (Action::ReplaceVolume(_), Stage::Begun) => {
                format!("{object} may have policy Retain, and is otherwise as it was.")
            }
            (Action::ReplaceVolume(_), Stage::Deleting) => format!(
                "{object} may be deleted and its claim Lost. The disk is retained; keep the claim."
            ),
            (Action::ReplaceVolume(_), _) => {
                format!("{object} has been made again, and may still have policy Retain.")
            }
            (Action::RecreateClass(_), _) => {
                format!("{object} may be deleted or about to go, and then serves no new claim.")
            }
            _ => format!("The change to {object} may or may not have arrived."),
        }
    }
}

fn state_folder() -> Result<PathBuf, Error> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let at_home = || Some(std::env::home_dir().filter(|it| it.is_absolute())?.join(".local/state"));
    let on_windows = || named("LOCALAPPDATA").filter(|_| cfg!(windows));
    named("XDG_STATE_HOME").or_else(on_windows).or_else(at_home).ok_or_else(|| Error::Journal {
        path: "~/.local/state".into(),
        cause: "there is no home folder".into(),
    })
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Journal { path: path.to_owned(), cause: cause.to_string() }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SAMPLE: &str = include_str!("samples/journal-v1.json");

    #[test]
    fn version_1_is_read_and_written_alike() {
        let entry = Entry::parse(SAMPLE.as_bytes()).unwrap();
        assert!(matches!(entry.made().next().unwrap().step.action, Action::ReplaceVolume(_)));
        assert_eq!(serde_json::json!(entry), SAMPLE.parse::<Value>().unwrap());
    }

    #[test]
    fn a_newer_version_is_refused() {
        let newer = SAMPLE.replacen(r#""version": 1"#, r#""version": 2"#, 1);
        let error = Entry::parse(newer.as_bytes()).unwrap_err();
        assert_eq!(error.to_string(), "version 2 needs a newer voltopo");
    }
}
