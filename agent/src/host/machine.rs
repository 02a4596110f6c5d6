//! What the firmware, the processor and the kernel say about the machine.

use std::time::{Duration, SystemTime};

use voltopo::Dmi;

use super::Root;

/// SMBIOS 2.6 allowed no more, and real names are shorter.
const LONGEST_NAME: usize = 64;

pub fn dmi(root: &Root) -> Dmi {
    let field = |name| {
        let text = root.text(format!("/sys/class/dmi/id/{name}")).unwrap_or_default();
        text.trim().chars().take(LONGEST_NAME).collect()
    };
    let processors = root.text("/proc/cpuinfo").unwrap_or_default();
    let flags = processors.lines().find_map(|line| line.strip_prefix("flags"));
    Dmi {
        sys_vendor: field("sys_vendor"),
        product_name: field("product_name"),
        chassis_asset_tag: field("chassis_asset_tag"),
        bios_version: field("bios_version"),
        hypervisor: flags.map(|flags| flags.split_whitespace().any(|flag| flag == "hypervisor")),
    }
}

pub fn boot_time(root: &Root) -> Option<SystemTime> {
    let seconds = root.text("/proc/uptime").ok()?.split_once('.')?.0.parse().ok()?;
    SystemTime::now().checked_sub(Duration::from_secs(seconds))
}
