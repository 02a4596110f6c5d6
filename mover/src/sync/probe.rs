//! What a target holds already, and what it cannot hold.

use std::collections::BTreeSet;

use rustix::fs::{self, FileType};

use super::attributes::{ACL, NFS4_ACL};
use super::change::{Change, Shape};
use super::volume::{self, Entry, Volume};
use super::{Attributes, Context, Meter, Receiver, Result, shown, signatures};
use crate::protocol::{Failure, Feature, Target};

const FOLDER: &[u8] = b".voltopo-trial";
const FILE: &[u8] = b".voltopo-trial/file";
/// A new file system comes with this folder.
const LOST_AND_FOUND: &[u8] = b"lost+found";
/// `user::rw-,user:1:r--,group::r--,mask::r--,other::---`
const AN_ACL: &[u8] = b"\x02\0\0\0\x01\0\x06\0\xff\xff\xff\xff\x02\0\x04\0\x01\0\0\0\
    \x04\0\x04\0\xff\xff\xff\xff\x10\0\x04\0\xff\xff\xff\xff\x20\0\0\0\xff\xff\xff\xff";

type Edit = fn(&mut Attributes);

/// It writes only to a volume that is empty, or `is_ours`.
pub fn probe(volume: &Volume, is_ours: bool) -> Result<Target> {
    if !volume.is_folder {
        let found = signatures::find(&volume.root).map(str::to_owned);
        return Ok(Target { found, free: volume.size()?, lacks: BTreeSet::new() });
    }
    let found = first_name(volume)?;
    let lacks = if found.is_none() || is_ours { lacks(volume)? } else { BTreeSet::new() };
    let room = fs::fstatvfs(&volume.root).to("measure", b"")?;
    // A server that does not say has no size at all. Root may use a file system's reserve.
    let free =
        if room.f_blocks == 0 { u64::MAX } else { room.f_bfree.saturating_mul(room.f_frsize) };
    Ok(Target { found, free, lacks })
}

fn first_name(volume: &Volume) -> Result<Option<String>> {
    let list = |entry: Entry<'_>, path| volume::list(&entry.open_folder().to("open", path)?, path);
    for name in list(volume.top(), b"")? {
        let is_nothing = match &*name {
            FOLDER => true,
            LOST_AND_FOUND => list(Entry { name: &name, ..volume.top() }, LOST_AND_FOUND)
                .is_ok_and(|names| names.is_empty()),
            _ => false,
        };
        if !is_nothing {
            return Ok(Some(shown(&name)));
        }
    }
    Ok(None)
}

/// Tries each feature as the receiver would use it.
fn lacks(volume: &Volume) -> Result<BTreeSet<Feature>> {
    let meter = Meter::default();
    let mut receiver = Receiver::new(volume, &meter, 1, BTreeSet::new());
    receiver.apply(FOLDER, Change::Remove).ok();
    receiver.apply(FOLDER, Change::Create(Shape::Folder))?;
    receiver.apply(FILE, Change::Create(Shape::File))?;

    let special =
        |kind: FileType| Change::Create(Shape::Special { mode: kind.as_raw_mode(), device: 1 });
    let entries = [
        (Feature::Symlinks, Change::Create(Shape::Symlink(b"file"))),
        (Feature::HardLinks, Change::Link(FILE)),
        (Feature::Pipes, special(FileType::Fifo)),
        (Feature::Devices, special(FileType::CharacterDevice)),
    ];
    let mut lacks = BTreeSet::new();
    for (feature, change) in entries {
        let path = volume::join(FOLDER, format!("{feature:?}").as_bytes());
        if !is_taken(receiver.apply(&path, change))? {
            lacks.insert(feature);
        }
    }
    let mut finder = volume.finder();
    let file = finder.find(FILE)?;
    let read = || file.stat().and_then(|stat| Attributes::read(file, &stat)).to("read", FILE);
    let attributes: [(Feature, Edit); 5] = [
        (Feature::Modes, |it| it.mode = 0o640),
        (Feature::Times, |it| it.modified = (1_000_000_000, 0)),
        (Feature::ExtendedAttributes, |it| it.extended.push((b"user.a".into(), b"b".into()))),
        (Feature::Acls, |it| it.extended.insert(0, (ACL.into(), AN_ACL.into()))),
        (Feature::Owners, |it| (it.user, it.group) = (it.user ^ 1, it.group ^ 1)),
    ];
    for (feature, change) in attributes {
        let mut wanted = read()?;
        change(&mut wanted);
        // Some servers say yes, and keep nothing.
        if !is_taken(wanted.apply(file, FILE, &BTreeSet::new()).map(drop))? || read()? != wanted {
            lacks.insert(feature);
        }
    }
    if fs::lgetxattr(file.path(), NFS4_ACL, &mut vec![0; 64 << 10]).is_err() {
        lacks.insert(Feature::Nfs4Acls);
    }
    receiver.apply(FOLDER, Change::Remove).map(|()| lacks)
}

fn is_taken(result: Result) -> Result<bool> {
    match result {
        Err(Failure::Full) => Err(Failure::Full),
        other => Ok(other.is_ok()),
    }
}
