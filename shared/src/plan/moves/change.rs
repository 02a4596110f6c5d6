//! A claim's old volume beside the class of its new one.

use crate::Text;
use crate::drivers::{self, Profile, Settings};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Class, Resource, Volume};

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
        self.cluster.provisioner_of(self.volume?)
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

    pub fn made_with(self) -> Settings<'a> {
        self.volume.map(|volume| self.cluster.made_with(volume)).unwrap_or_default()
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

    pub fn old_file_system(self) -> Option<&'a str> {
        self.cluster.file_system_of(self.volume?)
    }

    /// The file system that the new class asks for, if that is not the old one.
    pub fn other_file_system(self) -> Option<&'a Text> {
        let old = self.old_file_system()?;
        self.parameters().file_system().filter(|new| !new.eq_ignore_ascii_case(old))
    }
}
