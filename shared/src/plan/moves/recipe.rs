//! What a new volume takes from the old one, so that only what the user asked for changes.

use std::collections::BTreeMap;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::change::Change;
use super::ways::Carries;
use super::{Obstacle, folders};
use crate::drivers::Makes;
use crate::drivers::settings::{self, FS_TYPE, OLD_FS_TYPE, ZONES, with_claim_name};
use crate::objects::{AccessMode, Resource, VolumeMode};
use crate::{Text, words};

/// What stands in the name of a Secret for the name of the volume.
const VOLUME_NAME_TOKEN: &str = "${pv.name}";

/// How a new volume is made. The default is as cautious as knowing nothing of its driver.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Recipe {
    pub provisioner: Text,
    /// Whether it is asked for under a class of the move's own, which differs from the real one
    /// in its provisioner and these parameters. `None` takes a parameter away.
    pub has_own_class: bool,
    pub parameters: BTreeMap<Text, Option<Text>>,
    /// Whether that class names the old volume's node secrets, which the real one need not.
    pub keeps_secrets: bool,
    /// What a restored volume must be mounted as.
    pub file_system: Option<Text>,
    /// The handle of an in-tree disk, which only a CSI volume of that handle can snapshot.
    pub twin: Option<Text>,
    /// Whether the trial volume is attached too, since not every machine takes every type of disk.
    pub tries_attaching: bool,
    pub drops_attributes_class: bool,
    pub keeps_mount_options: bool,
    /// Whether the old volume refuses a helper while its pod runs.
    pub mounts_once: bool,
    /// Whether the old volume is known to have no change times that a copy could trust.
    #[serde(skip)]
    pub is_read_whole: bool,
}

struct Draft<'c, 'a> {
    change: Change<'c, 'a>,
    is_restored: bool,
    recipe: Recipe,
    caveats: Vec<String>,
}

/// The recipe for a volume that a class makes or has, and what it cannot keep.
pub(super) fn new(
    change: Change<'_, '_>,
    carries: Carries,
    is_forced: bool,
) -> Result<(Recipe, Vec<String>), Obstacle> {
    let is_restored = carries == Carries::Image;
    let mut draft = Draft { change, is_restored, recipe: Recipe::default(), caveats: Vec::new() };
    draft.keep_attributes_class();
    draft.recipe.mounts_once = mounts_once(change);
    draft.recipe.is_read_whole = change.claim.spec.volume_mode == VolumeMode::Block
        || change.claim.spec.access_modes.iter().any(|mode| mode.is_shared());
    // A claim that never bound gets its volume under its own name.
    if change.class.provisions() && !change.claim.spec.volume_name.is_empty() {
        draft.recipe.provisioner = change.provisioner().clone();
        let driver = change.cluster.driver_of_class(change.class);
        draft.recipe.tries_attaching = is_restored
            && change.profile().makes != Makes::Volumes
            && driver.is_some_and(|driver| driver.attaches());
        draft.keep_file_system();
        draft.keep_secrets(is_forced)?;
        draft.keep_name();
        draft.keep_mount_options();
        draft.translate_in_tree();
        draft.recipe.has_own_class |= !draft.recipe.parameters.is_empty();
    }
    draft.tell_of_policy();
    Ok((draft.recipe, draft.caveats))
}

fn mounts_once(change: Change<'_, '_>) -> bool {
    change.claim.spec.access_modes == [AccessMode::ReadWriteOncePod]
        || (change.old_profile().mounts_once)(change.old_parameters())
}

impl Draft<'_, '_> {
    fn name(&self) -> String {
        self.change.claim.short()
    }

    fn set(&mut self, key: &str, value: &str) {
        self.recipe.parameters.insert(key.into(), Some(value.into()));
    }

    /// Takes a parameter away, however the class spells it.
    fn unset(&mut self, key: &str) {
        let all = self.change.parameters().iter().map(|(key, _)| key);
        let spellings = all.filter(|spelling| spelling.eq_ignore_ascii_case(key));
        self.recipe.parameters.extend(spellings.map(|spelling| (spelling.clone(), None)));
    }

    fn keep_file_system(&mut self) {
        let change = self.change;
        let Some(old) = change.old_file_system() else { return };
        let default = change.profile().file_system;
        let is_named = change.volume.is_some_and(|volume| volume.file_system().is_some());
        let would_differ = match change.parameters().file_system() {
            Some(_) => {
                change.other_file_system().is_some()
                    && (self.is_restored || change.keeps_class() && is_named)
            }
            None => change.keeps_driver() && !old.eq_ignore_ascii_case(default),
        };
        if would_differ {
            // The provisioner refuses a class that has both.
            self.unset(OLD_FS_TYPE);
            self.set(FS_TYPE, old);
            self.caveats.push(format!("{} keeps its file system, {old}.", self.name()));
        }
        self.recipe.file_system = self.is_restored.then(|| old.into());
    }

    /// A volume names its Secrets for good, and the provisioner fills them in from the staging claim.
    fn keep_secrets(&mut self, is_forced: bool) -> Result<(), Obstacle> {
        let Change { claim, volume, class, .. } = self.change;
        let secrets = self.change.parameters().iter();
        for (key, template) in secrets.filter(|(key, _)| settings::names_a_secret(key)) {
            let mut name = with_claim_name(template, claim.name());
            if let Some(volume) = volume {
                name = name.replace(VOLUME_NAME_TOKEN, volume.name());
            }
            if name == template.as_str() {
                continue;
            } else if !is_forced {
                let (class, template) = (class.name().clone(), template.clone());
                return Err(Obstacle::SecretByName { class, template, secret: name.into() });
            }
            self.set(key, &name);
            self.caveats.push(format!("The new volume uses the secret {name}, which must exist."));
        }
        let csi = volume.and_then(|volume| volume.spec.csi.as_ref());
        let mut stated = self.change.made_with().iter();
        self.recipe.keeps_secrets = csi.is_some_and(|csi| csi.has_node_secret())
            && self.change.keeps_class()
            && self.change.keeps_driver()
            && !stated.any(|(key, _)| settings::names_a_node_secret(key));
        self.recipe.has_own_class |= self.recipe.keeps_secrets;
        Ok(())
    }

    /// A tag gets the real name. Anything else that did could lead to the old volume's storage.
    fn keep_name(&mut self) {
        let (change, name) = (self.change, self.name());
        let mut misnamed = Vec::from_iter(folders::named_after_claim(change));
        for (key, value) in change.parameters().iter() {
            if !settings::names_the_claim(value) || settings::names_a_secret(key) {
                continue;
            } else if key.starts_with("tag") || key == "labels" {
                self.set(key, &with_claim_name(value, change.claim.name()));
                self.caveats.push(format!("The class's tags get the name of {name}, as before."));
            } else {
                misnamed.push(key);
            }
        }
        if !misnamed.is_empty() {
            let parameters = words::listed(misnamed.into_iter().unique_by(|it| it.to_lowercase()));
            self.caveats.push(format!(
                "Class {} puts a claim's name in {parameters}. The new volume gets that of a \
                 temporary claim, so if {name} is ever deleted and made again, it will not find it.",
                change.class.name()
            ));
        }
        if let Some(tag) = change.profile().claim_tag {
            self.caveats.push(format!(
                "The driver's own tag {tag} will name a temporary claim. Correct it if backups or \
                 bills go by it."
            ));
        }
    }

    fn keep_mount_options(&mut self) {
        let change = self.change;
        let (Some(volume), new) = (change.volume, &change.class.mount_options) else { return };
        // The options of one file server need not suit another.
        let are_apt = change.keeps_driver()
            && new.is_empty()
            && change.profile().folder.is_none()
            && (self.is_restored || change.other_file_system().is_none());
        self.recipe.keeps_mount_options = change.keeps_class() || are_apt;
        let mut lost = volume.spec.mount_options.iter().filter(|it| !new.contains(it)).peekable();
        if !self.recipe.keeps_mount_options && lost.peek().is_some() {
            let (name, lost) = (self.name(), words::listed(lost));
            self.caveats
                .push(format!("{name} gets its new class's mount options, without {lost}."));
        }
    }

    fn keep_attributes_class(&mut self) {
        let (change, name) = (self.change, self.name());
        let attributes = &change.claim.spec.volume_attributes_class_name;
        if attributes.is_empty() || change.keeps_class() {
            return;
        }
        let found = change.cluster.objects.attributes_classes.named(attributes);
        let is_apt =
            found.map_or(change.keeps_driver(), |it| it.driver_name == *change.provisioner());
        self.recipe.drops_attributes_class = !is_apt;
        self.caveats.push(match is_apt {
            true => format!(
                "{name} keeps its attributes class {attributes}, whose settings outrank the class's."
            ),
            false => format!("{name} loses its attributes class {attributes}, of another driver."),
        });
    }

    /// In-tree volumes have no snapshots, and in-tree classes restore none.
    fn translate_in_tree(&mut self) {
        let change = self.change;
        if !self.is_restored {
            return;
        }
        let in_tree = change.volume.filter(|volume| volume.spec.csi.is_none());
        self.recipe.twin = in_tree.and_then(|volume| volume.handle());
        if *change.provisioner() != change.class.provisioner {
            self.recipe.has_own_class = true;
            ZONES.iter().for_each(|key| self.unset(key));
            self.unset(OLD_FS_TYPE);
            change.old_file_system().into_iter().for_each(|old| self.set(FS_TYPE, old));
        }
    }

    fn tell_of_policy(&mut self) {
        let Change { volume, class, .. } = self.change;
        let is_retained = volume.is_some_and(|volume| !volume.deletes_its_disk());
        if is_retained && class.reclaim_policy != "Retain" && !self.change.keeps_class() {
            self.caveats.push(format!("{} keeps its reclaim policy, Retain.", self.name()));
        }
    }
}
