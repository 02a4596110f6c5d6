//! What an entry has beside its content: owner, mode, time, ACLs and extended attributes.

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::io;
use std::mem::MaybeUninit;

use rustix::fs::{self, AtFlags, FileType, Gid, Mode, Stat, Timespec, Timestamps, Uid, XattrFlags};
use rustix::io::Errno;
use serde::{Deserialize, Serialize};

use super::volume::{Entry, kind};
use super::{Context, Result, nonsense, shown};
use crate::protocol::{Failure, Feature};

pub(super) const ACL: &[u8] = b"system.posix_acl_access";
pub(super) const NFS4_ACL: &[u8] = b"system.nfs4_acl";
const PERMISSIONS: u32 = 0o7777;
/// The kernel's limit for a value, and for the list of names.
const LARGEST: usize = 64 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Attributes {
    pub mode: u32,
    pub user: u32,
    pub group: u32,
    /// In seconds and nanoseconds.
    pub modified: (i64, u32),
    /// Names and values, in order.
    pub extended: Vec<(Vec<u8>, Vec<u8>)>,
}

impl Attributes {
    pub(super) fn read(entry: Entry<'_>, stat: &Stat) -> io::Result<Self> {
        let extended = extended(entry)?;
        let is_same = |now: Stat| (now.st_ino, kind(&now)) == (stat.st_ino, kind(stat));
        // They are read by name, which something else may have taken meanwhile.
        match extended.is_empty() || is_same(entry.stat()?) {
            true => Ok(Self { extended, ..Self::of(stat) }),
            false => Err(Errno::STALE.into()),
        }
    }

    pub(super) fn of(stat: &Stat) -> Self {
        Self {
            mode: stat.st_mode & PERMISSIONS,
            user: stat.st_uid,
            group: stat.st_gid,
            modified: (stat.st_mtime, stat.st_mtime_nsec as u32),
            extended: Vec::new(),
        }
    }

    /// Gives them to an entry, but for the `dispensable` features, and returns those that it left out.
    pub(super) fn apply(
        &self,
        entry: Entry<'_>,
        path: &[u8],
        dispensable: &BTreeSet<Feature>,
    ) -> Result<Vec<Feature>> {
        if self.user == u32::MAX || self.group == u32::MAX {
            return Err(nonsense("there is no such owner"));
        }
        let stat = entry.stat().to("read", path)?;
        let (now, Entry { folder, name }) = (Self::of(&stat), entry);
        let mut dropped = Vec::new();
        let mut set = |feature: Feature, call: &dyn Fn() -> rustix::io::Result<()>| {
            if dispensable.contains(&feature) {
                dropped.push(feature);
                return Ok(());
            }
            supported(call(), feature, path)
        };
        // A new owner clears the set-ID bits and capabilities, so it comes first.
        let is_new_owner = (now.user, now.group) != (self.user, self.group);
        if is_new_owner {
            let (user, group) = (Uid::from_raw(self.user), Gid::from_raw(self.group));
            let flags = AtFlags::SYMLINK_NOFOLLOW;
            set(Feature::Owners, &|| fs::chownat(folder, name, Some(user), Some(group), flags))?;
        }
        let present = extended(entry).to("read", path)?;
        for (key, _) in present.iter().filter(|(key, _)| !self.has(key)) {
            let Some(feature) = feature(key) else { continue };
            set(feature, &|| fs::lremovexattr(entry.path(), key.as_slice()))?;
        }
        for (key, value) in self.extended.iter().filter(|it| !present.contains(it)) {
            let feature = feature(key).ok_or_else(|| nonsense("there is no such attribute"))?;
            let flags = XattrFlags::empty();
            set(feature, &|| fs::lsetxattr(entry.path(), key.as_slice(), value, flags))?;
        }
        // An ACL changes the mode. An NFSv4 one would be rewritten by it.
        let may_differ = now.mode != self.mode || is_new_owner || present != self.extended;
        let is_in_acl = self.has(NFS4_ACL) && !dispensable.contains(&Feature::Nfs4Acls);
        if may_differ && !is_in_acl && kind(&stat) != FileType::Symlink {
            let mode = Mode::from_raw_mode(self.mode & PERMISSIONS);
            set(Feature::Modes, &|| fs::chmodat(folder, name, mode, AtFlags::empty()))?;
        }
        if now.modified != self.modified {
            let times = Timestamps {
                last_access: Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT },
                last_modification: Timespec {
                    tv_sec: self.modified.0,
                    tv_nsec: self.modified.1.into(),
                },
            };
            let flags = AtFlags::SYMLINK_NOFOLLOW;
            set(Feature::Times, &|| fs::utimensat(folder, name, &times, flags))?;
        }
        Ok(dropped)
    }

    pub(super) fn features(&self) -> impl Iterator<Item = Feature> {
        self.extended.iter().filter_map(|(key, _)| feature(key))
    }

    fn has(&self, key: &[u8]) -> bool {
        self.extended.iter().any(|(own, _)| own == key)
    }
}

/// A short digest. It is never zero, which stands for none.
pub(super) fn fingerprint(value: impl Hash) -> u64 {
    let mut hasher = std::hash::DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish().max(1)
}

/// Tells a file system's refusal of a feature from other errors.
pub(super) fn supported(result: rustix::io::Result<()>, feature: Feature, path: &[u8]) -> Result {
    match result {
        Err(Errno::OPNOTSUPP | Errno::PERM | Errno::ACCESS | Errno::INVAL | Errno::NOSYS) => {
            Err(Failure::Unfit { feature, path: shown(path) })
        }
        other => other.to(&format!("keep the {feature} of"), path),
    }
}

/// Other attributes, such as security labels, belong to the node or the file system that set them.
fn feature(key: &[u8]) -> Option<Feature> {
    match key {
        ACL | b"system.posix_acl_default" => Some(Feature::Acls),
        NFS4_ACL => Some(Feature::Nfs4Acls),
        b"security.capability" => Some(Feature::ExtendedAttributes),
        _ if key.starts_with(b"user.") || key.starts_with(b"trusted.") => {
            Some(Feature::ExtendedAttributes)
        }
        _ => None,
    }
}

fn extended(entry: Entry<'_>) -> io::Result<Vec<(Vec<u8>, Vec<u8>)>> {
    let (path, mut room) = (entry.path(), [MaybeUninit::uninit(); LARGEST]);
    let keys = match fs::llistxattr(&path, &mut room) {
        Err(Errno::OPNOTSUPP) => Vec::new(),
        listed => listed?.0.to_vec(),
    };
    let mut found = Vec::new();
    for key in keys.split(|byte| *byte == 0).filter(|key| feature(key).is_some()) {
        let value = match fs::lgetxattr(&path, key, &mut room) {
            Err(Errno::NODATA | Errno::OPNOTSUPP) => continue,
            read => read?.0,
        };
        if key != NFS4_ACL || names_anyone(value) {
            found.push((key.to_vec(), value.to_vec()));
        }
    }
    found.sort();
    Ok(found)
}

/// Every file on NFSv4 has an ACL, which mostly repeats its mode.
fn names_anyone(acl: &[u8]) -> bool {
    let mut rest = acl.get(4..).unwrap_or_default();
    // Each entry has a type, flags, a mask, and a name that is padded to four bytes.
    while let Some((head, tail)) = rest.split_first_chunk::<16>() {
        let length = u32::from_be_bytes([head[12], head[13], head[14], head[15]]) as usize;
        if !matches!(tail.get(..length), Some(b"OWNER@" | b"GROUP@" | b"EVERYONE@")) {
            return true;
        }
        rest = tail.get(length.next_multiple_of(4)..).unwrap_or_default();
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_nfs_acl_that_only_repeats_the_mode_is_none() {
        let acl = |names: &[&str]| {
            let mut bytes = (names.len() as u32).to_be_bytes().to_vec();
            for name in names {
                bytes.extend([0; 12].iter().chain(&(name.len() as u32).to_be_bytes()));
                bytes.extend(name.bytes());
                bytes.resize(bytes.len().next_multiple_of(4), 0);
            }
            bytes
        };
        assert!(!names_anyone(&acl(&["OWNER@", "GROUP@", "EVERYONE@"])));
        assert!(names_anyone(&acl(&["OWNER@", "EVERYONE@", "1001"])));
    }
}
