//! Whether a device holds something. One that is new need not read as zeros.

use std::fs::File;
use std::os::unix::fs::FileExt;

/// Each with its offset and its bytes.
const SIGNATURES: [(&str, u64, &[u8]); 17] = [
    ("an ext file system", 1080, b"\x53\xef"),
    ("an XFS file system", 0, b"XFSB"),
    ("a Btrfs file system", 65600, b"_BHRfS_M"),
    ("an F2FS file system", 1024, b"\x10\x20\xf5\xf2"),
    ("a ZFS pool", 16384, b"\x01\x01\0\0\0\0\0\0\0\0\0\x01"),
    ("an ISO image", 32769, b"CD001"),
    ("a QEMU image", 0, b"QFI\xfb"),
    ("LUKS encryption", 0, b"LUKS\xba\xbe"),
    ("an LVM volume", 512, b"LABELONE"),
    ("a RAID member", 4096, b"\xfc\x4e\x2b\xa9"),
    ("a RAID member", 0, b"\xfc\x4e\x2b\xa9"),
    ("a Ceph OSD", 0, b"bluestore block device"),
    ("an Oracle ASM disk", 32, b"ORCLDISK"),
    ("swap space", 4086, b"SWAPSPACE2"),
    ("a partition table", 512, b"EFI PART"),
    ("a partition table", 4096, b"EFI PART"),
    ("a partition table or a boot sector", 510, b"\x55\xaa"),
];

pub(super) fn find(device: &File) -> Option<&'static str> {
    let is_there = |(_, offset, bytes): &(&str, u64, &[u8])| {
        let mut found = vec![0; bytes.len()];
        device.read_exact_at(&mut found, *offset).is_ok() && found == *bytes
    };
    SIGNATURES.into_iter().find(is_there).map(|(name, ..)| name)
}
