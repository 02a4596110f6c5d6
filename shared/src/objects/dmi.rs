//! What a machine's firmware says about whose it is.

use crate::Provider;
use crate::objects::Hardware;

/// The files of `/sys/class/dmi/id` that tell providers apart. A missing one is empty.
#[derive(Clone, Debug, Default)]
pub struct Dmi {
    pub sys_vendor: String,
    pub product_name: String,
    pub chassis_asset_tag: String,
    pub bios_version: String,
    /// Whether the processor reports a hypervisor. Only x86 says.
    pub hypervisor: Option<bool>,
}

const AZURE_ASSET_TAG: &str = "7783-7084-3265-9085-8269-3286-77";

/// Words in the vendor or product of a virtual machine.
const HYPERVISORS: [&str; 12] = [
    "ahv",
    "bhyve",
    "bochs",
    "droplet",
    "kvm",
    "parallels",
    "qemu",
    "virtual",
    "virtualbox",
    "vmware",
    "vserver",
    "xen",
];

/// Words in the vendor of a physical machine.
const MAKERS: [&str; 18] = [
    "asrock",
    "asrockrack",
    "asus",
    "asustek",
    "cisco",
    "dell",
    "fujitsu",
    "giga",
    "gigabyte",
    "hp",
    "hpe",
    "inspur",
    "intel",
    "lenovo",
    "micro",
    "quanta",
    "supermicro",
    "tyan",
];

impl Dmi {
    pub fn provider(&self) -> Option<Provider> {
        let (vendor, product) = (self.sys_vendor.as_str(), self.product_name.as_str());
        Some(match (vendor, product, self.chassis_asset_tag.as_str()) {
            ("Hetzner", ..) => match self.hardware() {
                Hardware::Virtual => Provider::HetznerCloud,
                Hardware::Metal => Provider::HetznerRobot,
                Hardware::Unknown => return None,
            },
            ("Amazon EC2", ..) => Provider::Aws,
            ("Xen", ..) if self.bios_version.ends_with("amazon") => Provider::Aws,
            (_, "Google Compute Engine", _) => Provider::Gce,
            (.., AZURE_ASSET_TAG) => Provider::Azure,
            (.., "OracleCloud.com") => Provider::Oracle,
            (_, "Alibaba Cloud ECS", _) => Provider::Alibaba,
            ("DigitalOcean", ..) => Provider::DigitalOcean,
            ("Linode" | "Akamai", ..) => Provider::Linode,
            ("Scaleway", ..) => Provider::Scaleway,
            (_, "OpenStack Nova" | "OpenStack Compute", _) => Provider::OpenStack,
            ("VMware, Inc.", ..) => Provider::Vsphere,
            _ => return None,
        })
    }

    /// Whether the machine is virtual. Names go first, as a hypervisor can hide its flag.
    pub fn hardware(&self) -> Hardware {
        let (vendor, product) = (&self.sys_vendor, &self.product_name);
        if has_word(vendor, &HYPERVISORS) || has_word(product, &HYPERVISORS) {
            return Hardware::Virtual;
        }
        match (self.hypervisor, vendor.as_str()) {
            (Some(true), _) => Hardware::Virtual,
            (Some(false), _) => Hardware::Metal,
            (None, "Hetzner") if product.is_empty() => Hardware::Unknown,
            (None, "Hetzner") => Hardware::Metal,
            _ if has_word(vendor, &MAKERS) || has_word(product, &["metal"]) => Hardware::Metal,
            _ if self.provider().is_some() => Hardware::Virtual,
            _ => Hardware::Unknown,
        }
    }
}

fn has_word(text: &str, words: &[&str]) -> bool {
    text.split(|c: char| !c.is_ascii_alphabetic())
        .any(|found| words.iter().any(|word| word.eq_ignore_ascii_case(found)))
}

#[cfg(test)]
mod tests {
    use super::Hardware::{Metal, Unknown, Virtual};
    use super::Provider::*;
    use super::*;

    #[test]
    fn machines_are_told_apart() {
        #[rustfmt::skip]
        let machines = [
            ("Hetzner", "vServer", "", None, Some(HetznerCloud), Virtual),
            ("Hetzner", "", "", Some(true), Some(HetznerCloud), Virtual),
            ("Hetzner", "", "", Some(false), Some(HetznerRobot), Metal),
            ("Hetzner", "B665D4U-1L", "", None, Some(HetznerRobot), Metal),
            ("Hetzner", "", "", None, None, Unknown),
            ("ASUSTeK COMPUTER INC.", "System Product Name", "", None, None, Metal),
            ("Micro-Star International Co., Ltd.", "MS-7D25", "", None, None, Metal),
            ("To Be Filled By O.E.M.", "", "", Some(false), None, Metal),
            ("Amazon EC2", "m7g.large", "", None, Some(Aws), Virtual),
            ("Amazon EC2", "m7g.metal", "", None, Some(Aws), Metal),
            ("Google", "Google Compute Engine", "", Some(true), Some(Gce), Virtual),
            ("Microsoft Corporation", "Virtual Machine", AZURE_ASSET_TAG, None, Some(Azure), Virtual),
            ("Microsoft Corporation", "Virtual Machine", "", None, None, Virtual),
            ("QEMU", "Standard PC", "OracleCloud.com", None, Some(Oracle), Virtual),
            ("QEMU", "Standard PC", "", Some(false), None, Virtual),
            ("VMware, Inc.", "VMware7,1", "", None, Some(Vsphere), Virtual),
            ("", "", "", None, None, Unknown),
        ];
        for (vendor, product, tag, hypervisor, provider, hardware) in machines {
            let dmi = Dmi {
                sys_vendor: vendor.into(),
                product_name: product.into(),
                chassis_asset_tag: tag.into(),
                hypervisor,
                ..Dmi::default()
            };
            assert_eq!((dmi.provider(), dmi.hardware()), (provider, hardware), "{dmi:?}");
        }
    }
}
