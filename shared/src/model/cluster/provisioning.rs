//! What a class makes, and what a volume was made with.

use super::{Cluster, NodeSet};
use crate::drivers::{self, Settings};
use crate::objects::{Claim, Class, Volume, VolumeMode};
use crate::{Text, keys};

impl<'a> Cluster<'a> {
    /// Whether a class would make a volume for a claim. A CSI provisioner refuses a selector.
    pub(crate) fn would_provision(&self, class: &Class, claim: &Claim) -> bool {
        class.provisions()
            && (claim.spec.selector.is_none() || self.driver_of_class(class).is_none())
    }

    /// Those of some nodes whose machines can take a class's type of disk.
    pub(crate) fn taking_disks_of(&self, class: &Class, nodes: NodeSet) -> NodeSet {
        let Some(suits) = self.driver_of_class(class).and_then(|it| it.profile.suits_node) else {
            return nodes;
        };
        let labels = |node| self.node(node).metadata.labels.settings();
        nodes.filter(|node| suits(class.parameters.settings(), labels(node)))
    }

    /// A volume's driver, or else the provisioner that has signed it.
    pub(crate) fn provisioner_of<'s>(&'s self, volume: &'s Volume) -> Option<&'s Text> {
        let driver = self.driver_of_volume(volume).map(|driver| &driver.name);
        driver.or(volume.metadata.annotations.get(keys::PROVISIONED_BY))
    }

    /// The parameters that a volume was made with. A class that is younger than the volume may
    /// have been another then.
    pub(crate) fn made_with(&self, volume: &Volume) -> Settings<'a> {
        let class = self.objects.classes.named(volume.class_name()).filter(|class| {
            volume.metadata.annotations.contains(keys::PROVISIONED_BY)
                && class.metadata.creation_timestamp <= volume.metadata.creation_timestamp
        });
        class.map(|class| class.parameters.settings()).unwrap_or_default()
    }

    /// A block volume has none that Kubernetes would mount.
    pub(crate) fn file_system_of(&self, volume: &'a Volume) -> Option<&'a str> {
        let profile = drivers::profile(self.provisioner_of(volume).map_or("", Text::as_str));
        let named = volume.file_system().or(self.made_with(volume).file_system());
        (volume.spec.volume_mode != VolumeMode::Block)
            .then(|| named.map_or(profile.file_system, Text::as_str))
    }
}
