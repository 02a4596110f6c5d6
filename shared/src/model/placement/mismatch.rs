//! Why a volume does not suit a claim, as `FindMatchingVolume` decides it.

use std::hash::Hash;

use itertools::Itertools;

use crate::Text;
use crate::objects::{Claim, Class, Resource, StoragePhase, Volume};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mismatch {
    Reserved,
    Terminating,
    NotAvailable,
    TooSmall,
    VolumeMode,
    AttributesClass,
    Selector,
    AccessModes,
}

/// Why a volume of the right class does not suit a claim, wherever the pod runs.
pub(crate) fn mismatches(volume: &Volume, claim: &Claim) -> impl Iterator<Item = Mismatch> {
    let (offer, want) = (&volume.spec, &claim.spec);
    // A volume reserved for the claim is spared the checks of phase, selector and access modes.
    let open = !volume.is_reserved_for(claim);
    let selected =
        want.selector.as_ref().is_none_or(|selector| selector.matches(&volume.metadata.labels));
    [
        (Mismatch::Reserved, open && offer.claim_ref.is_some()),
        (Mismatch::Terminating, volume.metadata.is_terminating()),
        (
            Mismatch::NotAvailable,
            offer.claim_ref.is_none() && volume.phase() != StoragePhase::Available,
        ),
        (Mismatch::TooSmall, volume.size() < claim.size()),
        (Mismatch::VolumeMode, offer.volume_mode != want.volume_mode),
        (
            Mismatch::AttributesClass,
            offer.volume_attributes_class_name != want.volume_attributes_class_name,
        ),
        (Mismatch::Selector, open && !selected),
        (
            Mismatch::AccessModes,
            open && !want.access_modes.iter().all(|mode| offer.access_modes.contains(mode)),
        ),
    ]
    .into_iter()
    .filter_map(|(mismatch, found)| found.then_some(mismatch))
}

/// The volume that the controller gives an Immediate claim: one meant for it, or else the smallest
/// of the `open` ones that fits. The next claim cannot have it.
pub(crate) fn take_best_match<'v>(
    claim: &Claim,
    class: Option<&Class>,
    open: &mut Vec<&'v Volume>,
) -> Option<&'v Volume> {
    let class_name = claim.class_name().or(class.map(Resource::name)).map_or("", Text::as_str);
    let wanted = &claim.spec.volume_name;
    let fits = |(_, volume): &(usize, &&Volume)| {
        (wanted.is_empty() || volume.name() == wanted)
            && volume.class_name() == class_name
            && mismatches(volume, claim).next().is_none()
    };
    let fitting = open.iter().enumerate().filter(fits);
    let (best, _) = fitting.min_by_key(|(_, it)| (!it.is_reserved_for(claim), it.size()))?;
    Some(open.remove(best))
}

/// All that [`mismatches`] reads of a volume that names no claim, but for its size and labels.
pub(super) fn offer(volume: &Volume) -> impl Eq + Hash {
    let spec = &volume.spec;
    let state = (volume.metadata.is_terminating(), volume.phase());
    (state, spec.volume_mode, &spec.volume_attributes_class_name, &spec.access_modes)
}

impl Mismatch {
    /// The values wanted and found.
    pub fn describe(self, volume: &Volume, claim: &Claim) -> String {
        let (offer, want) = (&volume.spec, &claim.spec);
        match self {
            Self::Reserved => {
                let holder = volume.claim().map(|holder| holder.to_string()).unwrap_or_default();
                format!("is {:?} and belongs to {holder}", volume.phase())
            }
            Self::Terminating => "is being deleted".to_owned(),
            Self::NotAvailable => format!("is {:?}, not Available", volume.phase()),
            Self::TooSmall => {
                format!("has {}, and the claim wants {}", volume.size(), claim.size())
            }
            Self::VolumeMode => format!(
                "has volumeMode {:?}, and the claim wants {:?}",
                offer.volume_mode, want.volume_mode
            ),
            Self::AttributesClass => {
                let (found, wanted) =
                    (&offer.volume_attributes_class_name, &want.volume_attributes_class_name);
                format!("has volumeAttributesClassName {found:?}, and the claim wants {wanted:?}")
            }
            Self::Selector => format!(
                "lacks the labels that the claim selects: {}",
                want.selector.iter().format("")
            ),
            Self::AccessModes => {
                let (found, wanted) =
                    (offer.access_modes.iter().format(", "), want.access_modes.iter().format(", "));
                format!("offers {found:?}, and the claim wants {wanted:?}")
            }
        }
    }
}
