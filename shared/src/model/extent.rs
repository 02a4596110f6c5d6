//! How far one disk reaches, where its driver makes several kinds.

use crate::drivers::{self, Extent, Settings};
use crate::objects::Volume;

/// What a volume's own fields prove, with the `parameters` that it was made with.
pub fn of(driver: &str, volume: &Volume, parameters: Settings<'_>) -> Extent {
    let csi = volume.spec.csi.as_deref();
    let handle = csi.map_or("", |csi| &csi.volume_handle);
    let attributes = csi.map_or(Settings::default(), |csi| csi.volume_attributes.settings());
    let profile = drivers::profile(driver);
    let proofs = [attributes, parameters].map(|settings| profile.extent_of(handle, settings));
    let strongest = [Extent::Wide, Extent::OnePlace].into_iter().find(|it| proofs.contains(it));
    strongest.unwrap_or(Extent::Unknown)
}
