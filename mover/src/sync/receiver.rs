//! Makes the changes that it is sent, and none outside its volume whatever that is.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::time::Duration;

use rustix::fs::{self, AtFlags, FallocateFlags, FileType, Mode, OFlags};
use rustix::io::Errno;

use super::attributes::supported;
use super::change::{self, Change, Shape};
use super::content::{LARGEST_BLOCK, PAGE, is_zero};
use super::read_back::ReadBack;
use super::volume::{Entry, Finder, Volume, kind};
use super::{Context, Meter, Result, nonsense, shown};
use crate::protocol::{Failure, Feature};

pub struct Receiver<'v> {
    finder: Finder<'v>,
    /// The file that was last written to, by its path.
    file: Option<(Vec<u8>, File)>,
    dispensable: BTreeSet<Feature>,
    /// Those of them that it has gone without, each with a path that has it.
    pub dropped: BTreeMap<Feature, String>,
    read_back: ReadBack<'v>,
}

impl<'v> Receiver<'v> {
    /// It goes without the `dispensable` features.
    pub fn new(
        volume: &'v Volume,
        meter: &'v Meter,
        block_size: usize,
        dispensable: BTreeSet<Feature>,
    ) -> Self {
        let read_back = ReadBack::new(volume, meter, block_size);
        Self {
            finder: volume.finder(),
            file: None,
            dispensable,
            dropped: BTreeMap::new(),
            read_back,
        }
    }

    /// If the frame ends a pass, returns how long reading that back has taken.
    pub fn take(&mut self, frame: &[u8]) -> Result<Option<Duration>> {
        let mut took = None;
        change::unpack(frame, |path, change| match change {
            Change::Commit => {
                self.file = None;
                self.read_back.finish().map(|time| took = Some(time))
            }
            change => self.apply(path, change),
        })?;
        Ok(took)
    }

    pub fn apply(&mut self, path: &[u8], change: Change<'_>) -> Result {
        if !matches!(change, Change::Resize { .. } | Change::Write { .. } | Change::Zero { .. }) {
            // NFS sets a file's time when it is closed.
            self.file = None;
        }
        match change {
            Change::Remove => {
                self.finder.find(path)?.remove().to("remove", path)?;
                self.finder = self.finder.volume.finder();
                Ok(())
            }
            Change::RenameFrom(from) => self.with_both(from, path, |old, new| {
                fs::renameat(old.folder, old.name, new.folder, new.name).to("rename", path)
            }),
            Change::Link(from) => self.with_both(from, path, |old, new| {
                let flags = AtFlags::empty();
                let linked = fs::linkat(old.folder, old.name, new.folder, new.name, flags);
                supported(linked, Feature::HardLinks, path)
            }),
            Change::Create(shape) => self.create(path, shape),
            Change::Resize { size, is_sparse } => self.resize(path, size, is_sparse),
            Change::Write { offset, digest, is_sparse, data } => {
                let end = end_of(offset, data.len())?;
                write(self.file(path)?, offset, data, is_sparse).to("write", path)?;
                self.read_back.expect(path, offset..end, digest)
            }
            Change::Zero { offset, length } => {
                let end = end_of(offset, length as usize)?;
                zero(self.file(path)?, offset, length as usize).to("write", path)?;
                self.read_back.expect(path, offset..end, 0)
            }
            Change::Describe(attributes) => {
                let entry = match path {
                    [] if self.finder.volume.is_folder => self.finder.volume.top(),
                    _ => self.finder.find(path)?,
                };
                for feature in attributes.apply(entry, path, &self.dispensable)? {
                    self.dropped.entry(feature).or_insert_with(|| shown(path));
                }
                Ok(())
            }
            Change::Commit => self.read_back.finish().map(drop),
        }
    }

    /// Only what is no folder gets another name, so no tree grows deeper than a path can be.
    fn with_both(
        &mut self,
        from: &[u8],
        to: &[u8],
        call: impl FnOnce(Entry<'_>, Entry<'_>) -> Result,
    ) -> Result {
        let mut other = self.finder.volume.finder();
        let old = other.find(from)?;
        if kind(&old.stat().to("read", from)?) == FileType::Directory {
            return Err(nonsense("a folder keeps its name"));
        }
        call(old, self.finder.find(to)?)
    }

    fn create(&mut self, path: &[u8], shape: Shape<'_>) -> Result {
        let entry @ Entry { folder, name } = self.finder.find(path)?;
        match shape {
            Shape::Folder => fs::mkdirat(folder, name, Mode::RWXU).to("create", path),
            Shape::File => {
                let file = entry.open(OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL);
                self.file = Some((path.to_vec(), file.to("create", path)?.into()));
                Ok(())
            }
            Shape::Symlink(target) => {
                supported(fs::symlinkat(target, folder, name), Feature::Symlinks, path)
            }
            Shape::Special { mode, device } => {
                let kind = FileType::from_raw_mode(mode);
                let feature =
                    feature(kind).ok_or_else(|| nonsense("there is no such file type"))?;
                supported(fs::mknodat(folder, name, kind, Mode::empty(), device), feature, path)
            }
        }
    }

    fn resize(&mut self, path: &[u8], size: u64, is_sparse: bool) -> Result {
        let volume = self.finder.volume;
        if !volume.is_folder {
            return if size <= volume.size()? { Ok(()) } else { Err(Failure::Full) };
        }
        let file = self.file(path)?;
        let had = file.metadata().to("read", path)?.len();
        file.set_len(size).to("resize", path)?;
        if is_sparse || size <= had {
            return Ok(());
        }
        match fs::fallocate(file, FallocateFlags::empty(), had, size - had) {
            Err(Errno::OPNOTSUPP) => Ok(()),
            reserved => reserved.to("resize", path),
        }
    }

    fn file(&mut self, path: &[u8]) -> Result<&File> {
        let open = match self.file.take().filter(|(last, _)| last == path) {
            Some(open) => open,
            None => (path.to_vec(), self.finder.open_file(path, OFlags::WRONLY)?),
        };
        Ok(&self.file.insert(open).1)
    }
}

/// What a file system needs for a special file.
pub(super) fn feature(kind: FileType) -> Option<Feature> {
    match kind {
        FileType::Fifo | FileType::Socket => Some(Feature::Pipes),
        FileType::BlockDevice | FileType::CharacterDevice => Some(Feature::Devices),
        _ => None,
    }
}

fn end_of(offset: u64, length: usize) -> Result<u64> {
    let end = offset.checked_add(length as u64).filter(|_| length <= LARGEST_BLOCK);
    end.ok_or_else(|| nonsense("a write is too large"))
}

/// A block of a sparse file can have holes of its own. Its last page is written, to grow the file.
fn write(file: &File, offset: u64, data: &[u8], is_sparse: bool) -> std::io::Result<()> {
    let mut done = 0;
    while is_sparse && data.len() - done > PAGE {
        let rest = &data[done..data.len() - 1];
        let is_hole = is_zero(&rest[..PAGE]);
        let alike = rest.chunks_exact(PAGE).take_while(|page| is_zero(page) == is_hole).count();
        match (is_hole, &rest[..alike * PAGE]) {
            (true, run) => zero(file, offset + done as u64, run.len())?,
            (false, run) => file.write_all_at(run, offset + done as u64)?,
        }
        done += alike * PAGE;
    }
    file.write_all_at(&data[done..], offset + done as u64)
}

fn zero(file: &File, offset: u64, length: usize) -> std::io::Result<()> {
    let hole = FallocateFlags::PUNCH_HOLE | FallocateFlags::KEEP_SIZE;
    fs::fallocate(file, hole, offset, length as u64)
        .or_else(|_| file.write_all_at(&vec![0; length], offset))
}
