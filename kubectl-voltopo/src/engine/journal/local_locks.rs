//! The locks of this user's runs on this machine: a file for each, which its process keeps locked.
//!
//! They keep runs apart that may not take the Lease, and tell at once which holders of it are dead.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::engine::Objects;

const ENDING: &str = "run";

/// While this lives, no other process begins a run.
pub(super) struct LocalLocks {
    _turn: File,
    folder: PathBuf,
    pub alive: Vec<Objects>,
    pub dead: Dead,
}

/// The runs that have ended, perhaps without leaving the Lease.
#[derive(Default)]
pub(super) struct Dead {
    pub holders: Vec<String>,
    files: Vec<PathBuf>,
}

impl LocalLocks {
    pub fn read(folder: &Path) -> io::Result<Self> {
        let turn = File::create(folder.join("turn"))?;
        turn.lock()?;
        let (mut alive, mut dead) = (Vec::new(), Dead::default());
        for found in fs::read_dir(folder)? {
            let path = found?.path();
            let is_run = path.extension().is_some_and(|ending| ending == ENDING);
            // Another run may have just forgotten it.
            let Some(file) = is_run.then(|| File::open(&path).ok()).flatten() else { continue };
            let (holder, objects) = serde_json::from_reader(io::BufReader::new(&file))
                .unwrap_or((String::new(), Objects::ALL));
            match file.try_lock() {
                Ok(()) => {
                    dead.holders.push(holder);
                    dead.files.push(path);
                }
                Err(TryLockError::WouldBlock) => alive.push(objects),
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        Ok(Self { _turn: turn, folder: folder.to_owned(), alive, dead })
    }

    /// The objects are locked until the file is closed. `None` while another run has one of them.
    pub fn take(self, holder: &str, objects: &Objects) -> io::Result<Option<(File, Dead)>> {
        if self.alive.iter().any(|other| other.overlap(objects)) {
            return Ok(None);
        }
        let path = self.folder.join(format!("{:016x}.{ENDING}", fastrand::u64(..)));
        fs::write(&path, serde_json::to_vec(&(holder, objects))?)?;
        let file = File::open(path)?;
        // On Windows, an exclusive lock would keep the others from reading it.
        file.lock_shared()?;
        Ok(Some((file, self.dead)))
    }
}

impl Dead {
    /// For when they have left the Lease. A file that stays only costs the next run a look.
    pub fn forget(self) {
        self.files.iter().for_each(|file| drop(fs::remove_file(file)));
    }
}
