//! A claim's old volume beside the class of its new one.

use crate::drivers::{self, Profile, Settings};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Class, Resource, Volume, VolumeMode};
use crate::{Text, keys};

#[derive(Clone, Copy)]
pub(super) struct Change<'c, 'a> {
    pub cluster: &'c Cluster<'a>,
    pub claim: &'a Claim,
    pub volume: Option<&'a Volume>,
    pub class: &'a Class,
}

impl<'c, 'a> Change<'c, 'a> {
    /// What makes the new volume. For an in-tree class, that is the driver which has taken over.
    pub fn provisioner(self) -> &'c Text {
        let driver = self.cluster.driver_of_class(self.class);
        driver.map_or(&self.class.provisioner, |driver| &driver.name)
    }

    pub fn profile(self) -> &'static Profile {
        drivers::profile(self.provisioner())
    }

    pub fn parameters(self) -> Settings<'a> {
        self.class.parameters.settings()
    }

    pub fn old_provisioner(self) -> Option<&'c Text> {
        let volume = self.volume?;
        let driver = self.cluster.driver_of_volume(volume).map(|driver| &driver.name);
        driver.or(volume.metadata.annotations.get(keys::PROVISIONED_BY))
    }

    pub fn old_profile(self) -> &'static Profile {
        drivers::profile(self.old_provisioner().map_or("", Text::as_str))
    }

    pub fn old_class(self) -> Option<&'a Class> {
        self.cluster.objects.classes.named(self.volume?.class_name())
    }

    pub fn old_parameters(self) -> Settings<'a> {
        self.old_class().map(|class| class.parameters.settings()).unwrap_or_default()
    }

    /// The parameters that the old volume was made with. A class that is younger than the volume
    /// may have been another then.
    pub fn made_with(self) -> Settings<'a> {
        let made_it = self.old_class().zip(self.volume).is_some_and(|(class, volume)| {
            volume.metadata.annotations.contains(keys::PROVISIONED_BY)
                && class.metadata.creation_timestamp <= volume.metadata.creation_timestamp
        });
        if made_it { self.old_parameters() } else { Settings::default() }
    }

    pub fn old_attributes(self) -> Settings<'a> {
        let csi = self.volume.and_then(|volume| volume.spec.csi.as_ref());
        csi.map(|csi| csi.volume_attributes.settings()).unwrap_or_default()
    }

    /// A setting of the old volume. Its own attributes outrank its class, which may have changed.
    pub fn old_setting(self, key: &str) -> Option<&'a Text> {
        self.old_attributes().get(key).or(self.old_parameters().get(key))
    }

    pub fn keeps_class(self) -> bool {
        self.claim.class_name() == Some(self.class.name())
    }

    pub fn keeps_driver(self) -> bool {
        self.old_provisioner() == Some(self.provisioner())
    }

    /// The file system on the old disk. A block volume has none that Kubernetes would mount.
    pub fn old_file_system(self) -> Option<&'a str> {
        let volume = self.volume.filter(|volume| volume.spec.volume_mode != VolumeMode::Block)?;
        let named = volume.file_system().or(self.made_with().file_system());
        Some(named.map_or(self.old_profile().file_system, Text::as_str))
    }

    /// The file system that the new class asks for, if that is not the old one.
    pub fn other_file_system(self) -> Option<&'a Text> {
        let old = self.old_file_system()?;
        self.parameters().file_system().filter(|new| !new.eq_ignore_ascii_case(old))
    }
}
