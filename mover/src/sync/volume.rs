//! A folder or a device, and the ways into it that no path can leave.
//!
//! A path is names joined by slashes, and the volume's own is empty. No link is ever followed.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{self, AtFlags, Dir, FileType, Mode, OFlags, SeekFrom, Stat};
use rustix::io::Errno;

use super::{Context, Result, nonsense, shown};
use crate::protocol::Failure;

/// Each folder on the way takes a descriptor and some stack.
const DEEPEST: usize = 500;
/// ext2 to ext4, XFS and Btrfs: these change a file's time for every write, even through a mapping.
const SOUND_FILE_SYSTEMS: [u32; 3] = [0xEF53, 0x5846_5342, 0x9123_683E];

pub struct Volume {
    pub(super) root: File,
    /// Otherwise it is one run of bytes.
    pub(super) is_folder: bool,
    /// Its device, if the change times there can be trusted.
    sound_device: Option<u64>,
}

/// A name in an open folder.
#[derive(Clone, Copy)]
pub(super) struct Entry<'a> {
    pub folder: BorrowedFd<'a>,
    pub name: &'a [u8],
}

/// Finds entries by their paths, and keeps the last folder open.
pub(super) struct Finder<'v> {
    pub volume: &'v Volume,
    last: Option<(Vec<u8>, OwnedFd)>,
}

impl Volume {
    pub fn open(path: &Path, is_target: bool) -> Result<Self> {
        let is_folder = path.is_dir();
        let root = File::options().read(true).write(is_target && !is_folder).open(path);
        let root = root.to("open", b"")?;
        let kind = fs::fstatfs(&root).to("read", b"")?.f_type as u32;
        let device = fs::fstat(&root).to("read", b"")?.st_dev;
        let is_sound = is_folder && SOUND_FILE_SYSTEMS.contains(&kind);
        Ok(Self { root, is_folder, sound_device: is_sound.then_some(device) })
    }

    pub(super) fn has_sound_times(&self, stat: &Stat) -> bool {
        self.sound_device == Some(stat.st_dev)
    }

    /// Whether [`Self::sync`] is known to reach every file.
    pub(super) fn syncs_whole(&self) -> bool {
        self.sound_device.is_some()
    }

    pub(super) fn sync(&self) -> Result {
        match self.is_folder {
            true => fs::syncfs(&self.root),
            false => fs::fsync(&self.root),
        }
        .or_else(|error| if error == Errno::ROFS { Ok(()) } else { Err(error) })
        .to("sync", b"")
    }

    /// The size of a device.
    pub(super) fn size(&self) -> Result<u64> {
        fs::seek(&self.root, SeekFrom::End(0)).to("measure", b"")
    }

    pub(super) fn top(&self) -> Entry<'_> {
        Entry { folder: self.root.as_fd(), name: b"." }
    }

    pub(super) fn finder(&self) -> Finder<'_> {
        Finder { volume: self, last: None }
    }
}

impl Entry<'_> {
    pub fn stat(self) -> io::Result<Stat> {
        Ok(fs::statat(self.folder, self.name, AtFlags::SYMLINK_NOFOLLOW)?)
    }

    pub fn open_folder(self) -> io::Result<OwnedFd> {
        self.open(OFlags::DIRECTORY)
    }

    /// It does not block on a pipe that has taken the place of a file.
    pub fn open(self, flags: OFlags) -> io::Result<OwnedFd> {
        let flags = flags | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::NOCTTY | OFlags::CLOEXEC;
        Ok(fs::openat(self.folder, self.name, flags, Mode::RUSR | Mode::WUSR)?)
    }

    /// For the calls that take no folder.
    pub fn path(self) -> PathBuf {
        let folder = format!("/proc/self/fd/{}", self.folder.as_raw_fd());
        Path::new(&folder).join(OsStr::from_bytes(self.name))
    }

    pub fn remove(self) -> io::Result<()> {
        match fs::unlinkat(self.folder, self.name, AtFlags::empty()) {
            Err(Errno::ISDIR) => std::fs::remove_dir_all(self.path()),
            removed => Ok(removed?),
        }
    }
}

impl Finder<'_> {
    /// The entry for any path but the volume's own.
    pub fn find<'a>(&'a mut self, path: &'a [u8]) -> Result<Entry<'a>> {
        let is_name = |name: &[u8]| !matches!(name, b"" | b"." | b"..");
        if !self.volume.is_folder || !names(path).all(is_name) || names(path).count() > DEEPEST {
            return Err(nonsense(format!("{} is no path within the volume", shown(path))));
        }
        let Some(slash) = path.iter().rposition(|byte| *byte == b'/') else {
            return Ok(Entry { name: path, ..self.volume.top() });
        };
        let (parent, name) = (&path[..slash], &path[slash + 1..]);
        let last = match self.last.take().filter(|(last, _)| last == parent) {
            Some(last) => last,
            None => (parent.to_vec(), self.descend(parent).to("open", parent)?),
        };
        Ok(Entry { folder: self.last.insert(last).1.as_fd(), name })
    }

    /// Opens a regular file or the volume's device, and nothing that could lead elsewhere.
    pub fn open_file(&mut self, path: &[u8], flags: OFlags) -> Result<File> {
        if path.is_empty() && !self.volume.is_folder {
            return self.volume.root.try_clone().to("open", path);
        }
        let entry = self.find(path)?;
        match kind(&entry.stat().to("open", path)?) {
            FileType::RegularFile => Ok(entry.open(flags).to("open", path)?.into()),
            _ => Err(nonsense(format!("{} is no file", shown(path)))),
        }
    }

    fn descend(&self, path: &[u8]) -> io::Result<OwnedFd> {
        names(path).try_fold(self.volume.top().open_folder()?, |folder, name| {
            Entry { folder: folder.as_fd(), name }.open_folder()
        })
    }
}

pub(super) fn kind(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

pub(super) fn names(path: &[u8]) -> impl Iterator<Item = &[u8]> {
    path.split(|byte| *byte == b'/')
}

pub(super) fn join(folder: &[u8], name: &[u8]) -> Vec<u8> {
    if folder.is_empty() { name.to_vec() } else { [folder, b"/", name].concat() }
}

/// The names in a folder, in order.
pub(super) fn list(folder: &OwnedFd, path: &[u8]) -> Result<Vec<Box<[u8]>>> {
    if names(path).count() >= DEEPEST {
        let cause = format!("it lies {DEEPEST} folders deep");
        return Err(Failure::Io { verb: "copy".to_owned(), path: shown(path), cause });
    }
    let mut found = Vec::new();
    for entry in Dir::read_from(folder).to("list", path)? {
        match entry.to("list", path)?.file_name().to_bytes() {
            b"." | b".." => {}
            name => found.push(name.into()),
        }
    }
    // A name that is renamed meanwhile can be listed twice.
    found.sort_unstable();
    found.dedup();
    Ok(found)
}

/// `None` if the entry has gone, or has become something else, since it was listed.
pub(super) fn unless_gone<T>(
    result: io::Result<T>,
    path: impl Fn() -> Vec<u8>,
) -> Result<Option<T>> {
    const GONE: [Errno; 5] = [Errno::NOENT, Errno::NOTDIR, Errno::LOOP, Errno::STALE, Errno::NXIO];
    match result {
        Ok(found) => Ok(Some(found)),
        Err(error) if Errno::from_io_error(&error).is_some_and(|it| GONE.contains(&it)) => Ok(None),
        Err(error) => Err(error).to("read", &path()),
    }
}
