//! How far one disk reaches, where its driver makes several kinds.

use crate::drivers::{self, Extent, Settings};
use crate::keys;
use crate::objects::{Class, Volume};

/// What a volume's own fields prove. A class speaks only for the volumes that were made from it.
pub fn of(driver: &str, volume: &Volume, class: Option<&Class>) -> Extent {
    let csi = volume.spec.csi.as_deref();
    let handle = csi.map_or("", |csi| &csi.volume_handle);
    let attributes = csi.map_or(Settings::default(), |csi| csi.volume_attributes.settings());
    let class = class.filter(|_| volume.metadata.annotations.contains(keys::PROVISIONED_BY));
    let parameters = class.map_or(Settings::default(), |class| class.parameters.settings());
    let profile = drivers::profile(driver);
    let proofs = [attributes, parameters].map(|settings| profile.extent_of(handle, settings));
    let strongest = [Extent::Wide, Extent::OnePlace].into_iter().find(|it| proofs.contains(it));
    strongest.unwrap_or(Extent::Unknown)
}
