//! What a copy's receiver is sent: changes to paths that try to leave the volume, and raw frames.
#![no_main]

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use libfuzzer_sys::arbitrary::{Result, Unstructured};
use voltopo_mover::sync::{Attributes, Change, Meter, Receiver, Shape, Volume};

/// Paths climb less than this, so that even a receiver that fails stays in the test's folder.
const DEPTH: usize = 8;
const LARGEST_FILE: u64 = 1 << 20;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let folder = tempfile::tempdir().unwrap();
    let beside = folder.path().join("a/".repeat(DEPTH));
    let (inside, precious) = (beside.join("volume"), beside.join("b"));
    fs::create_dir_all(&inside).unwrap();
    fs::write(&precious, "precious").unwrap();
    let outside = || Vec::from_iter(precious.ancestors().take(DEPTH + 2).map(state));
    let before = outside();

    let (volume, meter) = (Volume::open(&inside, true).unwrap(), Meter::default());
    let mut receiver = Receiver::new(&volume, &meter, 4096, BTreeSet::new());
    let mut input = Unstructured::new(bytes);
    while !input.is_empty() && send(&mut input, &mut receiver, &beside).is_ok() {}
    assert_eq!(outside(), before);
});

fn state(path: &Path) -> impl PartialEq + std::fmt::Debug {
    let it = fs::symlink_metadata(path).unwrap();
    let names = fs::read_dir(path).map(Iterator::count).ok();
    (it.ino(), it.mode(), it.nlink(), it.mtime(), it.ctime_nsec(), names, fs::read(path).ok())
}

fn send(input: &mut Unstructured<'_>, receiver: &mut Receiver<'_>, beside: &Path) -> Result<()> {
    let (path, other) = (path(input, beside)?, path(input, beside)?);
    let (offset, is_sparse) = (input.int_in_range(0..=LARGEST_FILE)?, input.arbitrary()?);
    let change = match input.int_in_range(0..=12)? {
        0 => Change::Remove,
        1 => Change::RenameFrom(&other),
        2 => Change::Link(&other),
        3 => Change::Create(Shape::Folder),
        4 => Change::Create(Shape::File),
        5 => Change::Create(Shape::Symlink(&other)),
        // No driver answers to device 0.
        6 => Change::Create(Shape::Special { mode: input.arbitrary()?, device: 0 }),
        7 => Change::Resize { size: offset, is_sparse },
        8 => Change::Write { offset, digest: 0, is_sparse, data: input.arbitrary()? },
        9 => Change::Zero { offset, length: input.arbitrary::<u16>()?.into() },
        10 => Change::Describe(Attributes {
            mode: input.arbitrary::<u32>()? | 0o700,
            extended: vec![(b"user.a".to_vec(), input.arbitrary()?)],
            ..Attributes::default()
        }),
        11 => Change::Commit,
        _ => {
            receiver.take(input.arbitrary()?).ok();
            return Ok(());
        }
    };
    receiver.apply(&path, change).ok();
    Ok(())
}

fn path(input: &mut Unstructured<'_>, beside: &Path) -> Result<Vec<u8>> {
    let mut names: Vec<&[u8]> = Vec::new();
    if input.ratio(1, 8)? {
        names.push(beside.as_os_str().as_bytes());
    }
    for _ in 0..input.int_in_range(0..=3)? {
        names.push(input.choose::<&[u8]>(&[b"a", b"b", b"..", b".", b"volume", b"a\0", b"b/"])?);
    }
    Ok(names.join(&b'/'))
}
