//! The journal on this machine: one private file for each run, in a folder for each cluster.

use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::entry::Unreadable;
use super::local_locks::LocalLocks;
use super::{Entry, Error};

#[derive(Default)]
pub(super) struct Folder {
    /// None where there is no home folder.
    path: Option<PathBuf>,
    cluster: String,
}

impl Folder {
    /// Nothing is created yet.
    pub fn of(cluster: &str) -> Self {
        let path = state_folder().map(|it| it.join("voltopo").join("journal").join(cluster));
        Self { path, cluster: cluster.to_owned() }
    }

    /// Every entry. One that cannot be read may hide a half-made step, so it is an error.
    pub fn entries(&self) -> Result<Vec<Entry>, Error> {
        let Some(folder) = self.path.as_ref().filter(|it| it.is_dir()) else {
            return Ok(Vec::new());
        };
        let mut entries = Vec::new();
        for file in fs::read_dir(folder).map_err(failed(folder))? {
            let path = file.map_err(failed(folder))?.path();
            if path.extension().is_some_and(|ending| ending == "json") {
                entries.push(self.load(&path).map_err(failed(&path))?);
            }
        }
        Ok(entries)
    }

    pub fn file(&self, id: &str) -> Result<PathBuf, Error> {
        Ok(self.path()?.join(format!("{id}.json")))
    }

    /// Replaces an entry whole or not at all, and returns once it is on the disk.
    pub fn save(&self, entry: &Entry) -> Result<(), Error> {
        let (folder, path) = (self.path()?, self.file(&entry.id)?);
        let save = || {
            let mut draft = NamedTempFile::with_prefix_in(".draft-", folder)?;
            draft.write_all(&serde_json::to_vec_pretty(entry)?)?;
            draft.as_file().sync_all()?;
            draft.persist(&path)?;
            if cfg!(unix) { File::open(folder)?.sync_all() } else { Ok(()) }
        };
        save().map_err(failed(&path))
    }

    pub fn remove(&self, id: &str) -> Result<(), Error> {
        let Some(path) = self.file(id).ok().filter(|it| it.exists()) else { return Ok(()) };
        fs::remove_file(&path).map_err(failed(&path))
    }

    /// Creates the folder, if it is missing.
    pub fn with_locks<T>(
        &self,
        work: impl FnOnce(LocalLocks) -> io::Result<T>,
    ) -> Result<T, Error> {
        let path = self.path()?;
        let mut folder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut folder, 0o700);
        let locks = path.join("locks");
        let created = folder.recursive(true).create(&locks);
        created.and_then(|()| LocalLocks::read(&locks)).and_then(work).map_err(failed(path))
    }

    pub fn exists(&self) -> bool {
        self.path.as_ref().is_some_and(|it| it.is_dir())
    }

    fn path(&self) -> Result<&Path, Error> {
        self.path.as_deref().ok_or_else(|| Error::Folder {
            path: "~/.local/state".into(),
            cause: "there is no home folder".into(),
        })
    }

    fn load(&self, path: &Path) -> io::Result<Entry> {
        let id = path.file_stem().unwrap_or_default().to_string_lossy();
        let entry = Entry::parse(&id, serde_json::from_slice(&fs::read(path)?)?);
        match entry.map_err(io::Error::other)? {
            entry if entry.cluster == self.cluster => Ok(entry),
            _ => Err(io::Error::other(Unreadable::Misplaced)),
        }
    }
}

fn state_folder() -> Option<PathBuf> {
    let named = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let at_home = || Some(std::env::home_dir().filter(|it| it.is_absolute())?.join(".local/state"));
    let on_windows = || named("LOCALAPPDATA").filter(|_| cfg!(windows));
    named("XDG_STATE_HOME").or_else(on_windows).or_else(at_home)
}

fn failed(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| Error::Folder { path: path.to_owned(), cause: cause.to_string().into() }
}
