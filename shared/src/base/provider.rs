//! Whose machine a node is.

use std::fmt;

use serde::{Deserialize, Serialize};

/// A cloud, or a kind of machine within one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Provider {
    Alibaba,
    Aws,
    Azure,
    DigitalOcean,
    Gce,
    #[serde(rename = "hetzner-cloud")]
    HetznerCloud,
    /// A dedicated server, which cannot attach Hetzner Cloud's volumes.
    #[serde(rename = "hetzner-robot")]
    HetznerRobot,
    Linode,
    OpenStack,
    Oracle,
    Scaleway,
    Vsphere,
}

/// The first prefix that fits decides.
const PREFIXES: [(&str, Provider); 14] = [
    ("hcloud://bm-", Provider::HetznerRobot),
    ("hrobot://", Provider::HetznerRobot),
    ("hcloud://", Provider::HetznerCloud),
    ("alicloud://", Provider::Alibaba),
    ("aws://", Provider::Aws),
    ("azure://", Provider::Azure),
    ("digitalocean://", Provider::DigitalOcean),
    ("gce://", Provider::Gce),
    ("linode://", Provider::Linode),
    ("openstack://", Provider::OpenStack),
    ("oci://", Provider::Oracle),
    ("ocid1.", Provider::Oracle),
    ("scaleway://", Provider::Scaleway),
    ("vsphere://", Provider::Vsphere),
];

impl Provider {
    /// The provider that a node's `providerID` names.
    pub fn of(id: &str) -> Option<Self> {
        PREFIXES.iter().find(|(prefix, _)| id.starts_with(prefix)).map(|(_, provider)| *provider)
    }
}

impl fmt::Display for Provider {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
