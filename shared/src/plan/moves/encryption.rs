//! Whether a new volume is encrypted as the old one is.

use std::collections::BTreeSet;

use super::Obstacle;
use super::change::Change;
use super::ways::Carries;
use crate::Text;
use crate::drivers::{self, Reencryption, Settings, settings};
use crate::objects::{Resource, Volume};

/// Whether the new class would read the old disk's bytes as they were written.
pub(super) fn is_alike(change: Change<'_, '_>) -> bool {
    if change.profile().snapshots.encryption != Reencryption::None {
        return true;
    }
    match (is_surely_encrypted(change), will_be_encrypted(change)) {
        // The recipe gives an unchanged class the old volume's secrets.
        (true, true) => change.keeps_class() || has_the_same_key(change),
        (old, new) => old == new,
    }
}

/// Refuses to put encrypted data in the clear. `target` is the existing volume that they go to.
pub(super) fn review(
    change: Change<'_, '_>,
    carries: Carries,
    target: Option<&Volume>,
    is_forced: bool,
) -> Result<Option<String>, Obstacle> {
    let target = target.and_then(|volume| volume.spec.csi.as_ref());
    let is_kept = will_be_encrypted(change)
        || target.is_some_and(|csi| is_on(csi.volume_attributes.settings()));
    if is_kept || !may_be_encrypted(change) {
        return Ok(None);
    }
    let (claim, class) = (change.claim.reference(), change.class.name().clone());
    let name = claim.short();
    if carries == Carries::Image
        && change.profile().snapshots.encryption == Reencryption::OnlyUpwards
    {
        Ok(Some(format!("{name} stays encrypted, although class {class} does not ask for it.")))
    } else if is_forced {
        Ok(Some(format!("{name} is encrypted now, and will NOT be in class {class}.")))
    } else {
        Err(Obstacle::Unencrypted { claim, class })
    }
}

fn is_on(settings: Settings<'_>) -> bool {
    settings.encryption().next().is_some()
}

/// What the volume says of itself, if anything.
fn as_stated(change: Change<'_, '_>) -> Option<bool> {
    let attributes = change.old_attributes();
    let csi = change.volume?.spec.csi.as_ref();
    let has_secret = csi.is_some_and(|csi| csi.has_node_secret());
    let is_encrypted = is_on(attributes)
        || change.old_profile().encrypts_by_secret && has_secret
        || is_asked_for(change, change.old_profile());
    let speaks = attributes.iter().any(|(key, _)| settings::is_about_encryption(key));
    (is_encrypted || speaks).then_some(is_encrypted)
}

fn may_be_encrypted(change: Change<'_, '_>) -> bool {
    as_stated(change).unwrap_or(is_on(change.old_parameters()))
}

fn is_surely_encrypted(change: Change<'_, '_>) -> bool {
    as_stated(change).unwrap_or(is_on(change.made_with()))
}

fn will_be_encrypted(change: Change<'_, '_>) -> bool {
    let (profile, parameters) = (change.profile(), change.parameters());
    let has_secret = parameters.iter().any(|(key, _)| settings::names_a_node_secret(key));
    let keeps_secret = change.keeps_class() && as_stated(change) == Some(true);
    is_on(parameters)
        || profile.encrypts_by_secret && (has_secret || keeps_secret)
        || is_asked_for(change, profile)
}

/// The staging claim has the claim's annotations too.
fn is_asked_for(change: Change<'_, '_>, profile: &drivers::Profile) -> bool {
    let annotations = &change.claim.metadata.annotations;
    let value = profile.encrypting_annotation.and_then(|key| annotations.get(key));
    value.is_some_and(|value| !settings::is_off(value))
}

fn has_the_same_key(change: Change<'_, '_>) -> bool {
    fn key(class: Settings<'_>) -> BTreeSet<(String, &Text)> {
        let secrets = class.iter().filter(|(key, _)| settings::names_a_node_secret(key));
        let all = class.encryption().chain(secrets);
        all.map(|(key, value)| (key.to_ascii_lowercase(), value)).collect()
    }

    key(change.old_parameters()) == key(change.parameters())
}
