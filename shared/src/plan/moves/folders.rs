//! Classes that choose a volume's folder or share, and take it even if it exists.

use super::Obstacle;
use super::change::Change;
use crate::Text;
use crate::drivers::settings::mentions;
use crate::drivers::{self, Folder};
use crate::objects::Resource;

/// Refuses a class whose new volume could be the old one, or hold those of other claims.
pub(super) fn ensure_unique(change: Change<'_, '_>) -> Result<(), Obstacle> {
    let is_shared = |(folder, _, pattern): &(&Folder, &str, &Text)| {
        let mut names = folder.volume_name.iter().chain(folder.claim_name);
        !(folder.is_made_unique)(change.parameters()) && !names.any(|name| mentions(pattern, name))
    };
    // A provisioner of an unknown name may be any of several, which fill in different words.
    let mut all = patterns(change).peekable();
    let first = all.peek().map(|(_, parameter, pattern)| (*parameter, (*pattern).clone()));
    match first.filter(|_| all.all(|pattern| is_shared(&pattern))) {
        Some((parameter, pattern)) => {
            Err(Obstacle::SharedFolder { class: change.class.name().clone(), parameter, pattern })
        }
        None => Ok(()),
    }
}

/// The parameter by which the new folder is named after the staging claim.
pub(super) fn named_after_claim(change: Change<'_, '_>) -> Option<&'static str> {
    let mut all = patterns(change);
    let found =
        all.find(|(folder, _, pattern)| folder.claim_name.iter().any(|it| mentions(pattern, it)));
    found.map(|(_, parameter, _)| parameter)
}

fn patterns<'a>(
    change: Change<'_, 'a>,
) -> impl Iterator<Item = (&'static Folder, &'static str, &'a Text)> + use<'a> {
    let parameters = change.parameters();
    let folders = drivers::candidates(change.provisioner()).filter_map(|it| it.folder.as_ref());
    folders.flat_map(move |folder| {
        folder.parameters.iter().filter_map(move |parameter| {
            let pattern = parameters.get(parameter).filter(|pattern| !pattern.is_empty())?;
            Some((folder, *parameter, pattern))
        })
    })
}
