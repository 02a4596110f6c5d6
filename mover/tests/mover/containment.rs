//! Nothing that a receiver is sent writes outside its volume. `fuzz/` searches for longer.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::ffi::OsStrExt;
use std::process::Command;

use fastrand::Rng;
use voltopo_mover::sync::{Attributes, Change, Meter, Receiver, Shape, Volume};

#[test]
fn no_sequence_of_changes_reaches_outside() {
    let folder = tempfile::tempdir().unwrap();
    let (inside, outside) = (folder.path().join("volume"), folder.path().join("outside"));
    fs::create_dir(&outside).unwrap();
    fs::write(outside.join("a"), "precious").unwrap();
    fs::create_dir(&inside).unwrap();
    let state = || {
        let mut find = Command::new("find");
        find.arg(folder.path())
            .arg("-path")
            .arg(&inside)
            .args(["-prune", "-o", "-printf", "%p %C@\n"]);
        find.output().unwrap().stdout
    };
    let before = state();

    let secret = outside.join("a");
    let paths: [&[u8]; 12] = [
        b"a",
        b"b",
        b"a/a",
        b"a/b",
        b"b/a",
        b"",
        b"..",
        b"../outside",
        b"../outside/a",
        b"a/../../outside/a",
        outside.as_os_str().as_bytes(),
        secret.as_os_str().as_bytes(),
    ];
    let (volume, meter) = (Volume::open(&inside, true).unwrap(), Meter::default());
    let mut receiver = Receiver::new(&volume, &meter, 4096, BTreeSet::new());
    let (mut dice, mut made) = (Rng::with_seed(0), 0);
    for _ in 0..20_000 {
        let [path, other] = [(); 2].map(|()| dice.choice(paths).unwrap());
        let extended = vec![(b"user.a".to_vec(), vec![dice.u8(..)])];
        let attributes = Attributes { mode: 0o700 | dice.u32(..64), extended, ..<_>::default() };
        let changes = [
            Change::Remove,
            Change::RenameFrom(other),
            Change::Link(other),
            Change::Create(Shape::Folder),
            Change::Create(Shape::File),
            Change::Create(Shape::Symlink(other)),
            Change::Resize { size: 1, is_sparse: false },
            Change::Write { offset: 0, digest: 0, is_sparse: false, data: b"spoilt" },
            Change::Zero { offset: 0, length: 9 },
            Change::Describe(attributes),
        ];
        made += usize::from(receiver.apply(path, dice.choice(changes).unwrap()).is_ok());
    }
    assert!(made > 500, "{made}");
    assert_eq!(String::from_utf8(state()), String::from_utf8(before));
    assert_eq!(fs::read(secret).unwrap(), b"precious");
}
