//! What a source needs of its target.

use std::collections::BTreeMap;
use std::os::fd::AsFd;

use rayon::prelude::*;
use rustix::fs::{FileType, Stat};
use rustix::process::{getegid, geteuid};

use super::scan::share_of;
use super::volume::{self, Entry, Volume, join, kind, unless_gone};
use super::{Attributes, Meter, Result, receiver, shown};
use crate::protocol::{Feature, Source};

pub fn inspect(volume: &Volume, meter: &Meter) -> Result<Source> {
    if !volume.is_folder {
        return Ok(Source { bytes: volume.size()?, needs: BTreeMap::new() });
    }
    let mut source = Source::default();
    Inspector { meter, own: (geteuid().as_raw(), getegid().as_raw()) }.visit(
        volume.top(),
        b"",
        &mut source,
    )?;
    Ok(source)
}

struct Inspector<'a> {
    meter: &'a Meter,
    /// The user and group that a new file gets anyway.
    own: (u32, u32),
}

impl Inspector<'_> {
    fn visit(&self, entry: Entry<'_>, path: &[u8], source: &mut Source) -> Result {
        let read = entry.stat().and_then(|stat| Ok((Attributes::read(entry, &stat)?, stat)));
        let Some((attributes, stat)) = unless_gone(read, || path.to_vec())? else { return Ok(()) };
        for feature in self.features(&stat).chain(attributes.features()) {
            source.needs.entry(feature).or_insert_with(|| shown(path));
        }
        if kind(&stat) != FileType::Directory {
            source.bytes += share_of(&stat);
            return Ok(());
        }
        self.meter.step()?;
        let Some(folder) = unless_gone(entry.open_folder(), || path.to_vec())? else {
            return Ok(());
        };
        let names = volume::list(&folder, path)?;
        let parts = names.par_iter().try_fold(Source::default, |mut part, name| {
            let entry = Entry { folder: folder.as_fd(), name };
            self.visit(entry, &join(path, name), &mut part).map(|()| part)
        });
        for part in parts.collect::<Result<Vec<Source>>>()? {
            source.bytes += part.bytes;
            for (feature, path) in part.needs {
                source.needs.entry(feature).or_insert(path);
            }
        }
        Ok(())
    }

    fn features(&self, stat: &Stat) -> impl Iterator<Item = Feature> {
        let is_linked = stat.st_nlink > 1 && kind(stat) != FileType::Directory;
        let needs = [
            (Feature::Modes, true),
            (Feature::Times, true),
            (Feature::Owners, (stat.st_uid, stat.st_gid) != self.own),
            (Feature::Symlinks, kind(stat) == FileType::Symlink),
            (Feature::HardLinks, is_linked),
        ];
        let needed =
            needs.into_iter().filter_map(|(feature, is_needed)| is_needed.then_some(feature));
        needed.chain(receiver::feature(kind(stat)))
    }
}
