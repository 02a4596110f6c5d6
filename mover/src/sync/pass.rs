//! One pass: sends the changes that make what the index says into what the source holds.
//!
//! The index always has what was sent, whatever the source did meanwhile. So a pass over a busy
//! volume leaves work for the next, and a pass over a quiet one leaves none.

use std::collections::HashMap;
use std::fs::File;
use std::os::fd::AsFd;
use std::sync::{Mutex, PoisonError};

use rayon::prelude::*;
use rustix::fs::{self, Advice, FileType, OFlags, Stat};

use super::attributes::fingerprint;
use super::change::{Batch, Change, Outlet, Shape};
use super::content::{Content, Reading};
use super::index::{Body, Mark, Node};
use super::scan::{Look, Scan, WORTH_FOLLOWING, stored_bytes};
use super::volume::{Entry, join, kind};
use super::{Attributes, Context, Result};

pub(super) struct Pass<'a> {
    look: &'a Look<'a>,
    outlet: Option<&'a Outlet>,
    block_size: usize,
    /// Large files that wait at the top of the target for their new paths, by the source's inode.
    parked: Mutex<HashMap<u64, Node>>,
}

/// The paths of one inode. The first is copied, and the others are linked to it.
type Group = Vec<Vec<u8>>;

impl<'a> Pass<'a> {
    /// Without an outlet, it only brings the index up to date.
    pub fn new(look: &'a Look<'a>, outlet: Option<&'a Outlet>, block_size: usize) -> Self {
        Self { look, outlet, block_size, parked: Mutex::default() }
    }

    pub fn run(mut self, root: &mut Node) -> Result {
        let (volume, mut batch) = (self.look.volume, Batch::new(self.outlet));
        if !volume.is_folder {
            let size = volume.size()?;
            self.look.meter.begin(size);
            let stat = fs::fstat(&volume.root).to("read", b"")?;
            self.send_content(&volume.root, &stat, b"", root, &mut batch)?;
            return batch.flush();
        }
        let Scan { gone, arrivals, linked, bytes } = self.look.scan(root)?;
        self.look.meter.begin(bytes);
        // First, so that the target has the room.
        for (path, mut node) in gone {
            if !self.park(&path, &mut node, &|inode| arrivals.contains(&inode), &mut batch)? {
                batch.push(&path, Change::Remove)?;
            }
        }
        let groups = group(root, linked);
        root.id = 1;
        self.send_folder(volume.top(), b"", root, &mut batch)?;
        for group in &groups {
            link(root, group, &mut batch)?;
        }
        for node in self.parked.get_mut().unwrap_or_else(PoisonError::into_inner).values() {
            batch.push(&parking_place(node), Change::Remove)?;
        }
        // Last, since every change within a folder changes its time.
        self.describe_folders(volume.top(), b"", root, &mut batch)?;
        batch.flush()
    }

    /// Moves the wanted files at or below a path out of the way. Returns whether it was one itself.
    fn park(
        &mut self,
        path: &[u8],
        node: &mut Node,
        is_wanted: &dyn Fn(u64) -> bool,
        batch: &mut Batch<'_>,
    ) -> Result<bool> {
        for child in node.children() {
            self.park(&join(path, &child.name), child, is_wanted, batch)?;
        }
        let parked = self.parked.get_mut().unwrap_or_else(PoisonError::into_inner);
        let is_parked = node.size() >= WORTH_FOLLOWING
            && is_wanted(node.inode)
            && !parked.contains_key(&node.inode);
        if is_parked {
            batch.push(&parking_place(node), Change::RenameFrom(path))?;
            parked.insert(node.inode, node.take());
        }
        Ok(is_parked)
    }

    fn send_folder(
        &self,
        entry: Entry<'_>,
        path: &[u8],
        node: &mut Node,
        batch: &mut Batch<'_>,
    ) -> Result {
        let Some(folder) = self.look.still(entry.open_folder(), || path.to_vec())? else {
            return Ok(());
        };
        if !node.exists() {
            batch.push(path, Change::Create(Shape::Folder))?;
            node.id = fastrand::u64(1..);
        }
        batch.flush()?;
        let send = |mut batch: Batch<'a>, child: &mut Node| {
            let (name, path) = (child.name.clone(), join(path, &child.name));
            let entry = Entry { folder: folder.as_fd(), name: &name };
            match child.body {
                Body::Folder(_) => self.send_folder(entry, &path, child, &mut batch)?,
                _ => self.send_leaf(entry, &path, child, &mut batch)?,
            }
            Ok(batch)
        };
        let changed = node.children().par_iter_mut().filter(|child| child.mark == Mark::Changed);
        changed.try_fold(|| Batch::new(self.outlet), send).try_for_each(|batch| batch?.flush())
    }

    fn send_leaf(
        &self,
        entry: Entry<'_>,
        path: &[u8],
        node: &mut Node,
        batch: &mut Batch<'_>,
    ) -> Result {
        node.stamp = 0;
        let Some((stat, file)) = self.look.still(open(entry), || path.to_vec())? else {
            return Ok(());
        };
        let is_touched = match (&file, kind(&stat)) {
            (Some(file), FileType::RegularFile) => {
                self.send_file(file, &stat, path, node, batch)?
            }
            (_, FileType::Symlink) => {
                let read = fs::readlinkat(entry.folder, entry.name, Vec::new());
                // What is no longer a link is refused as an argument.
                let Ok(target) = read else { return self.skip(path) };
                reshape(path, node, Shape::Symlink(target.as_bytes()), batch)?
            }
            (_, FileType::Directory) => return self.skip(path),
            (_, special) => {
                let shape = Shape::Special { mode: special.as_raw_mode(), device: stat.st_rdev };
                reshape(path, node, shape, batch)?
            }
        };
        self.describe(entry, &stat, path, node, is_touched, batch)
    }

    fn skip(&self, path: &[u8]) -> Result {
        self.look.disturbed.get_or_init(|| path.to_vec());
        Ok(())
    }

    fn send_file(
        &self,
        file: &File,
        stat: &Stat,
        path: &[u8],
        node: &mut Node,
        batch: &mut Batch<'_>,
    ) -> Result<bool> {
        let parked = self.parked.lock().unwrap_or_else(PoisonError::into_inner).remove(&node.inode);
        let is_new = parked.is_some() || !matches!(node.body, Body::File(_));
        if is_new && node.exists() {
            batch.push(path, Change::Remove)?;
        }
        if let Some(parked) = parked {
            batch.push(path, Change::RenameFrom(&parking_place(&parked)))?;
            (node.id, node.body) = (parked.id, parked.body);
        } else if is_new {
            batch.push(path, Change::Create(Shape::File))?;
            node.renew(Body::File(Content::default()));
        }
        let differs = self.send_content(file, stat, path, node, batch)?;
        if node.size() >= WORTH_FOLLOWING && self.look.is_busy(&fs::fstat(file).to("read", path)?) {
            self.skip(path)?;
        }
        Ok(is_new || differs)
    }

    fn send_content(
        &self,
        file: &File,
        stat: &Stat,
        path: &[u8],
        node: &mut Node,
        batch: &mut Batch<'_>,
    ) -> Result<bool> {
        let Self { look: Look { volume, meter, .. }, outlet, block_size, .. } = *self;
        // The cache may lack what was written past it or elsewhere, and a survey must read the disk.
        if !volume.has_sound_times(stat) || outlet.is_none() {
            fs::fadvise(file, 0, None, Advice::DontNeed).ok();
        }
        let size = if volume.is_folder { stat.st_size as u64 } else { volume.size()? };
        let is_sparse = kind(stat) == FileType::RegularFile && stored_bytes(stat) < size;
        let mut content = match std::mem::take(&mut node.body) {
            Body::File(content) => content,
            _ => Content::default(),
        };
        let reading = Reading { file, path, size, is_sparse, block_size, outlet, meter };
        let differs = content.update(&reading, batch)?;
        node.body = Body::File(content);
        Ok(differs)
    }

    fn describe_folders(
        &self,
        entry: Entry<'_>,
        path: &[u8],
        node: &mut Node,
        batch: &mut Batch<'_>,
    ) -> Result {
        node.stamp = 0;
        let opened = entry.open_folder().and_then(|it| Ok((fs::fstat(&it)?, it)));
        let Some((stat, folder)) = self.look.still(opened, || path.to_vec())? else {
            return Ok(());
        };
        for child in node.children() {
            if matches!(child.body, Body::Folder(_))
                && child.mark == Mark::Changed
                && child.exists()
            {
                let (name, path) = (child.name.clone(), join(path, &child.name));
                let entry = Entry { folder: folder.as_fd(), name: &name };
                self.describe_folders(entry, &path, child, batch)?;
            }
        }
        self.describe(entry, &stat, path, node, true, batch)
    }

    /// `stat` is from before the entry was read. A write to the target has spoilt its attributes.
    fn describe(
        &self,
        entry: Entry<'_>,
        stat: &Stat,
        path: &[u8],
        node: &mut Node,
        is_touched: bool,
        batch: &mut Batch<'_>,
    ) -> Result {
        if is_touched {
            node.attributes = 0;
        }
        let Some(attributes) = self.look.still(Attributes::read(entry, stat), || path.to_vec())?
        else {
            return Ok(());
        };
        let known = std::mem::replace(&mut node.attributes, fingerprint(&attributes));
        node.stamp = self.look.stamp(stat);
        if known == node.attributes {
            Ok(())
        } else {
            batch.push(path, Change::Describe(attributes))
        }
    }
}

/// Only a regular file is opened, since opening a device can set it to work.
fn open(entry: Entry<'_>) -> std::io::Result<(Stat, Option<File>)> {
    match entry.stat()? {
        stat if kind(&stat) != FileType::RegularFile => Ok((stat, None)),
        _ => {
            let file = File::from(entry.open(OFlags::RDONLY)?);
            Ok((fs::fstat(&file)?, Some(file)))
        }
    }
}

/// Returns whether the target's entry had to be made anew.
fn reshape(path: &[u8], node: &mut Node, shape: Shape<'_>, batch: &mut Batch<'_>) -> Result<bool> {
    let wanted = fingerprint(shape);
    if matches!(node.body, Body::Other(held) if held == wanted) {
        return Ok(false);
    } else if node.exists() {
        batch.push(path, Change::Remove)?;
    }
    node.renew(Body::Other(wanted));
    batch.push(path, Change::Create(shape)).map(|()| true)
}

fn parking_place(node: &Node) -> Vec<u8> {
    format!(".voltopo-{:016x}", node.id).into_bytes()
}

/// Leads each inode's names by one whose content the target has, and marks the others.
fn group(root: &mut Node, mut linked: Vec<(u64, Vec<u8>)>) -> Vec<Group> {
    linked.sort_unstable();
    let mut groups = Vec::new();
    for names in linked.chunk_by_mut(|one, other| one.0 == other.0).filter(|it| it.len() > 1) {
        let mut paths: Group = names.iter_mut().map(|(_, path)| std::mem::take(path)).collect();
        let has_content = |path: &Vec<u8>| {
            root.find(path).is_some_and(|(it, _)| it.exists() && !matches!(it.body, Body::Link))
        };
        let leader = paths.iter().position(has_content).unwrap_or(0);
        paths.swap(0, leader);
        for path in &paths[1..] {
            root.find(path).into_iter().for_each(|(node, _)| node.mark = Mark::Follower);
        }
        groups.push(paths);
    }
    groups
}

fn link(root: &mut Node, group: &Group, batch: &mut Batch<'_>) -> Result {
    let Some((leader, followers)) = group.split_first() else { return Ok(()) };
    let found = root.find(leader).filter(|(it, _)| it.exists() && !matches!(it.body, Body::Link));
    let Some(id) = found.map(|(node, _)| node.id) else { return Ok(()) };
    for path in followers {
        let Some((node, true)) = root.find(path) else { continue };
        if node.id != id {
            if node.exists() {
                batch.push(path, Change::Remove)?;
            }
            batch.push(path, Change::Link(leader))?;
        }
        (node.id, node.stamp, node.body) = (id, 0, Body::Link);
    }
    Ok(())
}
