//! Finds out what may have changed, without opening a file.

use std::collections::HashSet;
use std::os::fd::{AsFd, OwnedFd};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};
use std::time::{Duration, SystemTime};

use rayon::prelude::*;
use rustix::fs::{FileType, Stat};

use super::attributes::fingerprint;
use super::index::{Body, Mark, Node};
use super::volume::{self, Entry, Volume, join, kind, unless_gone};
use super::{Meter, Result};

/// A smaller file is sent again when it has been renamed.
pub(super) const WORTH_FOLLOWING: u64 = 256 << 10;

/// The source, as one pass sees it.
pub(super) struct Look<'a> {
    pub volume: &'a Volume,
    pub meter: &'a Meter,
    /// When the pass began, since the epoch. The volume was synced after that.
    began: Duration,
    /// A write that has changed a file's time may go on for this long.
    margin: Duration,
    /// The first path that was seen to change during the pass.
    pub disturbed: OnceLock<Vec<u8>>,
}

/// What a scan finds, beside its marks in the index.
#[derive(Default)]
pub(super) struct Scan {
    /// What the target holds and must not, by path.
    pub gone: Vec<(Vec<u8>, Node)>,
    /// The inodes of large files that have a new path.
    pub arrivals: HashSet<u64>,
    /// The inodes that have several names, with each path.
    pub linked: Vec<(u64, Vec<u8>)>,
    /// How much has to be read.
    pub bytes: u64,
}

struct Scanner<'a> {
    look: &'a Look<'a>,
    found: Mutex<Scan>,
}

impl<'a> Look<'a> {
    /// A write through a mapping changes a file's time only once for each writeback, so this syncs.
    pub fn begin(volume: &'a Volume, meter: &'a Meter, margin: Duration) -> Result<Self> {
        let began = now();
        volume.sync()?;
        Ok(Self { volume, meter, began, margin, disturbed: OnceLock::new() })
    }

    pub fn scan(&self, root: &mut Node) -> Result<Scan> {
        let scanner = Scanner { look: self, found: Mutex::default() };
        scanner.visit(self.volume.top(), b"", root)?;
        Ok(scanner.found.into_inner().unwrap_or_else(PoisonError::into_inner))
    }

    /// What changes with any later write to an entry, or zero if that cannot be relied on.
    pub fn stamp(&self, stat: &Stat) -> u64 {
        let is_settled = changed(stat) + self.margin < self.began;
        match is_settled && self.volume.has_sound_times(stat) {
            true => fingerprint((stat.st_ino, stat.st_size, changed(stat))),
            false => 0,
        }
    }

    pub fn is_busy(&self, stat: &Stat) -> bool {
        self.volume.has_sound_times(stat) && changed(stat) > self.began && changed(stat) <= now()
    }

    /// `None` for an entry that has gone since it was seen.
    pub fn still<T>(
        &self,
        result: std::io::Result<T>,
        path: impl Fn() -> Vec<u8>,
    ) -> Result<Option<T>> {
        let found = unless_gone(result, &path)?;
        if found.is_none() {
            self.disturbed.get_or_init(path);
        }
        Ok(found)
    }
}

impl Scanner<'_> {
    /// `parent` is the path of the node's folder.
    fn visit(&self, entry: Entry<'_>, parent: &[u8], node: &mut Node) -> Result {
        let name = if entry.name == b"." { b"" } else { entry.name };
        let path = || join(parent, name);
        let Some(stat) = self.look.still(entry.stat(), path)? else {
            node.mark = Mark::Gone;
            return Ok(());
        };
        if self.look.is_busy(&stat) {
            self.look.disturbed.get_or_init(path);
        }
        let (inode, is_folder) = (inode(&stat), kind(&stat) == FileType::Directory);
        // The file that had this name may have another now, as when a log is rotated.
        let is_successor = ![0, inode].contains(&node.inode)
            && node.size() >= WORTH_FOLLOWING
            && self.look.volume.has_sound_times(&stat);
        if is_successor || is_folder != matches!(node.body, Body::Folder(_)) {
            self.discard(parent, node.take());
            if is_folder {
                node.body = Body::Folder(Vec::new());
            }
        }
        let is_unchanged = node.stamp != 0 && node.stamp == self.look.stamp(&stat);
        node.mark = if is_unchanged { Mark::Unchanged } else { Mark::Changed };
        if is_folder {
            return self.enter(entry, &path(), node);
        }
        if !is_unchanged || stat.st_nlink > 1 {
            self.count(&stat, node, path);
        }
        node.inode = inode;
        Ok(())
    }

    fn count(&self, stat: &Stat, node: &Node, path: impl Fn() -> Vec<u8>) {
        let (mut found, inode) = (self.found(), inode(stat));
        if stat.st_nlink > 1 {
            found.linked.push((inode, path()));
        }
        if node.mark == Mark::Changed && !matches!(node.body, Body::Link) {
            found.bytes += share_of(stat);
        }
        if node.size() == 0 && stat.st_size as u64 >= WORTH_FOLLOWING {
            found.arrivals.insert(inode);
        }
    }

    fn enter(&self, entry: Entry<'_>, path: &[u8], node: &mut Node) -> Result {
        self.look.meter.step()?;
        let Some(folder) = self.look.still(entry.open_folder(), || path.to_vec())? else {
            node.mark = Mark::Gone;
            return Ok(());
        };
        let Body::Folder(children) = &mut node.body else { return Ok(()) };
        if node.mark == Mark::Changed {
            self.relist(&folder, path, children)?;
        }
        let visit = |child: &mut Node| {
            let name = child.name.clone();
            self.visit(Entry { folder: folder.as_fd(), name: &name }, path, child)?;
            Ok(child.mark != Mark::Unchanged)
        };
        if children.par_iter_mut().map(visit).try_reduce(|| false, |a, b| Ok(a || b))? {
            node.mark = Mark::Changed;
            let gone = children.extract_if(.., |child| child.mark == Mark::Gone);
            gone.for_each(|child| self.discard(path, child));
        }
        Ok(())
    }

    fn relist(&self, folder: &OwnedFd, path: &[u8], children: &mut Vec<Node>) -> Result {
        let mut names = volume::list(folder, path)?;
        let gone = children.extract_if(.., |child| names.binary_search(&child.name).is_err());
        gone.for_each(|child| self.discard(path, child));
        names.retain(|name| children.binary_search_by(|child| child.name.cmp(name)).is_err());
        children.reserve_exact(names.len());
        children.extend(names.into_iter().map(|name| Node { name, ..Node::default() }));
        children.sort_unstable_by(|one, other| one.name.cmp(&other.name));
        Ok(())
    }

    fn discard(&self, parent: &[u8], node: Node) {
        if node.exists() {
            self.found().gone.push((join(parent, &node.name), node));
        }
    }

    fn found(&self) -> MutexGuard<'_, Scan> {
        self.found.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// What an entry takes on its disk.
pub(super) fn stored_bytes(stat: &Stat) -> u64 {
    (stat.st_blocks as u64).saturating_mul(512)
}

/// One name's share of what there is to read of a file. A target may round sizes otherwise, so no
/// more than this is certain.
pub(super) fn share_of(stat: &Stat) -> u64 {
    stored_bytes(stat).min(stat.st_size as u64) / (stat.st_nlink as usize).max(1) as u64
}

fn inode(stat: &Stat) -> u64 {
    fingerprint((stat.st_dev, stat.st_ino))
}

fn changed(stat: &Stat) -> Duration {
    Duration::new(stat.st_ctime.max(0) as u64, stat.st_ctime_nsec as u32)
}

fn now() -> Duration {
    SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()
}
