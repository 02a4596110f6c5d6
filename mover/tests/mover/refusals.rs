//! What stops a copy, and is named.

use std::collections::BTreeSet;
use std::fs;
use std::os::unix::fs::MetadataExt;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use tokio::time::sleep;
use voltopo_mover::helper::Role;
use voltopo_mover::protocol::{Failure, Feature, RELAY};
use voltopo_mover::steering::{Error, State, Steering};
use voltopo_mover::sync::{Attributes, Change, Meter, Receiver, Shape, Volume};

use crate::pair::{Helper, Pair, noise, shell};

async fn found(mut pair: Pair) -> Option<String> {
    pair.errand.may_write = false;
    let Ok(State::Inspected(found)) = pair.finish().await else { panic!() };
    found
}

#[tokio::test]
async fn a_target_with_anything_but_an_empty_lost_and_found_is_not_empty() {
    for (script, name) in [
        ("mkdir lost+found", None),
        ("mkdir -p lost+found/#12", Some("\"lost+found\"")),
        ("touch .hidden", Some("\".hidden\"")),
    ] {
        let pair = Pair::of_folders().await;
        shell(&pair.target, script);
        assert_eq!(found(pair).await.as_deref(), name);
    }
}

#[tokio::test]
async fn a_device_with_a_partition_table_is_not_empty() {
    let mut bytes = vec![0; 1 << 20];
    for name in [None, Some("a partition table or a boot sector")] {
        let pair = Pair::new(|source, target| {
            fs::write(source, &bytes).unwrap();
            fs::write(target, &bytes).unwrap();
        });
        assert_eq!(found(pair.await).await.as_deref(), name);
        bytes[510..512].copy_from_slice(&[0x55, 0xaa]);
    }
}

#[tokio::test]
async fn a_target_that_is_too_small_is_found_by_the_inspection() {
    let pair = Pair::new(|source, target| {
        fs::write(source, [0; 2000]).unwrap();
        fs::write(target, [0; 1000]).unwrap();
    });
    assert_eq!(pair.await.finish().await, Err(Error::NoRoom { used: 2000, free: 1000 }));
}

#[test]
fn a_full_target_is_named() {
    let (volume, meter) = (Volume::open("/dev/full".as_ref(), true).unwrap(), Meter::default());
    let write = Change::Write { offset: 0, digest: 0, is_sparse: false, data: b"data" };
    let written = Receiver::new(&volume, &meter, 4096, BTreeSet::new()).apply(b"", write);
    assert_eq!(written, Err(Failure::Full));
}

#[test]
fn only_what_was_gone_without_is_told_of() {
    let (folder, meter) = (tempfile::tempdir().unwrap(), Meter::default());
    let volume = Volume::open(folder.path(), true).unwrap();
    let dispensable = BTreeSet::from([Feature::Acls, Feature::ExtendedAttributes]);
    let mut receiver = Receiver::new(&volume, &meter, 4096, dispensable);
    receiver.apply(b"file", Change::Create(Shape::File)).unwrap();
    let own = fs::metadata(folder.path().join("file")).unwrap();
    let extended = vec![(b"user.a".to_vec(), b"b".to_vec())];
    let attributes =
        Attributes { user: own.uid(), group: own.gid(), extended, ..Attributes::default() };
    receiver.apply(b"file", Change::Describe(attributes)).unwrap();
    assert_eq!(receiver.dropped, [(Feature::ExtendedAttributes, "\"file\"".to_owned())].into());
}

#[test]
fn data_that_come_back_otherwise_are_found() {
    let (folder, meter) = (tempfile::tempdir().unwrap(), Meter::default());
    let volume = Volume::open(folder.path(), true).unwrap();
    let mut receiver = Receiver::new(&volume, &meter, 4096, BTreeSet::new());
    receiver.apply(b"file", Change::Create(Shape::File)).unwrap();
    let zeros = Change::Write { offset: 0, digest: 0, is_sparse: false, data: &[0; 100] };
    receiver.apply(b"file", zeros.clone()).unwrap();
    assert_eq!(receiver.apply(b"", Change::Commit), Ok(()));
    receiver.apply(b"file", zeros).unwrap();
    fs::write(folder.path().join("file"), "rot").unwrap();
    assert_eq!(receiver.apply(b"", Change::Commit), Err(Failure::Mismatch("\"file\"".into())));
}

#[tokio::test]
async fn a_writer_during_the_last_pass_is_named() {
    let mut pair = Pair::of_folders().await;
    let (path, is_done) = (pair.source.join("busy"), &*Box::leak(Box::new(AtomicBool::new(false))));
    let writer = std::thread::spawn(move || {
        while !is_done.load(Ordering::Relaxed) {
            fs::write(&path, noise(0, 1 << 20)).unwrap();
        }
    });
    // It is seen only if it writes within the pass.
    let failure = loop {
        pair.order_pass(true);
        if let Err(failure) = pair.finish().await {
            break failure;
        }
    };
    is_done.store(true, Ordering::Relaxed);
    writer.join().unwrap();
    assert!(matches!(failure, Error::Failed(Failure::Disturbed(_))), "{failure}");
}

#[tokio::test]
async fn an_earlier_attempt_is_not_obeyed() {
    let mut pair = Pair::of_folders().await;
    pair.pass(false).await;
    let (mut stale, mut errand) = (pair.reconnect().await, pair.errand);
    pair.errand.attempt += 1;
    pair.pass(true).await;

    shell(&pair.source, "touch late");
    errand.pass.as_mut().unwrap().number = 99;
    while stale.steer(&errand) != Err(Error::Overtaken) {
        stale.news().await;
    }
    assert!(!pair.target.join("late").exists());
}

#[tokio::test]
async fn a_sender_with_another_key_is_not_heard() {
    let mut pair = Pair::of_folders().await;
    pair.errand.address = None;
    pair.pass(false).await;

    // It knows the receiver's certificate, which does not know its own.
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("intruder"), "").unwrap();
    let stranger = Helper::start(Role::Sender, folder.path(), Duration::from_secs(100));
    let mut steering =
        Steering::new(Some(stranger.line().await), pair.receiver().deaf_line().await);
    steering.steer(&pair.errand).unwrap();
    steering.relay(stranger.connect(RELAY).await, pair.receiver().connect(RELAY).await);
    while steering.steer(&pair.errand) != Ok(State::NeedsRelay) {
        steering.news().await;
    }
    pair.pass(true).await;
    pair.assert_equal();
}

#[tokio::test]
async fn a_helper_that_nobody_steers_ends() {
    let folder = tempfile::tempdir().unwrap();
    let helper = Helper::start(Role::Sender, folder.path(), Duration::from_millis(50));
    while !helper.has_ended() {
        sleep(Duration::from_millis(10)).await;
    }
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}
