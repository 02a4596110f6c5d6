//! Volumes that a driver hands to a pod's virtual machine, and rightly never mounts on the host.

use std::io;
use std::path::Path;

use base64::Engine;
use base64::engine::general_purpose::URL_SAFE;

use super::{Root, is_absence};

/// Holds a folder for each direct-assigned volume, whose name is the mount point in Base64.
const KATA_RECORDS: &str = "/run/kata-containers/shared/direct-volumes";
/// Alibaba Cloud's drivers leave this beside the mount point instead.
const ALIBABA_RECORD: &str = "alibabacloudcsiplugin.json";

/// The mount points that Kata Containers serves from inside its guests.
pub fn kata_mount_points(root: &Root) -> io::Result<Vec<String>> {
    let records = match root.list(KATA_RECORDS) {
        Err(error) if is_absence(&error) => return Ok(Vec::new()),
        records => records?,
    };
    let decoded = |record: std::fs::DirEntry| {
        String::from_utf8(URL_SAFE.decode(record.file_name().as_encoded_bytes()).ok()?).ok()
    };
    records.filter_map(|record| record.map(decoded).transpose()).collect()
}

pub fn has_alibaba_record(volume_folder: &Path) -> bool {
    volume_folder.join(ALIBABA_RECORD).symlink_metadata().is_ok()
}
