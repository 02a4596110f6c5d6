//! The host's mount table, on a node with one volume.
#![no_main]

use std::fs;

use voltopo::objects::MountState;
use voltopo_agent::Mounts;
use voltopo_fuzz::NODE;

const MOUNT_POINT: &str = "/a/volumes/kubernetes.io~csi/disk/mount";

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    // A zero byte stands for the mount point, which is too long to come about by chance.
    let table = bytes.split(|byte| *byte == 0).collect::<Vec<_>>().join(MOUNT_POINT.as_bytes());
    for folder in ["proc/1", &format!("k/pods{MOUNT_POINT}")] {
        fs::create_dir_all(NODE.root.path().join(folder)).unwrap();
    }
    fs::write(NODE.root.path().join("proc/1/mountinfo"), &table).unwrap();

    let mut mounts = Mounts::default();
    NODE.runtime.block_on(mounts.refresh(&NODE.host, "/k".as_ref()));
    if mounts.found.iter().any(|mount| mount.state == MountState::Mounted) {
        let text = String::from_utf8_lossy(&table);
        let mut points = text.split('\n').filter_map(|line| line.split(' ').nth(4));
        assert!(points.any(|point| point.ends_with(MOUNT_POINT)));
    }
});
