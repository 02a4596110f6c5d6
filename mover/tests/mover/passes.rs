//! What passes copy, and what they leave out.

use std::fs::{self, File};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::time::Duration;

use tokio::time::{sleep, timeout};
use voltopo_mover::helper::Role;
use voltopo_mover::steering::State;

use crate::pair::{MARGIN, Pair, noise, shell};
use crate::writer::{Mapping, Writer};

const BLOCK: u64 = 16 << 10;

/// `MOVER_SEEDS=1000` searches for longer.
#[tokio::test(flavor = "multi_thread")]
async fn the_last_pass_leaves_no_difference_whatever_was_done_and_whoever_was_killed() {
    let seeds = std::env::var("MOVER_SEEDS").map_or(12, |seeds| seeds.parse().unwrap());
    for seed in 0..seeds {
        println!("seed {seed}");
        let (mut pair, mut dice) = (Pair::of_folders().await, fastrand::Rng::with_seed(seed));
        pair.errand.address = pair.errand.address.filter(|_| dice.bool());
        let mut writer = Writer::new(&pair.source, seed);
        (0..150).for_each(|_| writer.act());
        for _ in 0..6 {
            if dice.bool() {
                sleep(MARGIN).await;
            }
            let acts = dice.usize(..120);
            let writing = tokio::task::spawn_blocking(move || {
                (0..acts).for_each(|_| writer.act());
                writer
            });
            pair.order_pass(false);
            if dice.u8(..3) == 0 {
                timeout(Duration::from_millis(dice.u64(..60)), pair.finish()).await.ok();
                match dice.u8(..3) {
                    0 => pair.restart(Role::Sender).await,
                    1 => pair.restart(Role::Receiver).await,
                    _ => drop(pair.reconnect().await),
                }
            }
            pair.finish().await.unwrap();
            writer = writing.await.unwrap();
        }
        drop(writer);
        pair.pass(true).await;
        pair.assert_equal();
    }
}

#[tokio::test]
async fn a_later_pass_reads_only_changed_files_and_sends_only_changed_blocks() {
    let mut pair = Pair::of_folders().await;
    shell(&pair.source, "mkdir old");
    for name in ["busy", "quiet", "log", "old/renamed"] {
        fs::write(pair.source.join(name), noise(name.len() as u64, 1 << 20)).unwrap();
    }
    sleep(MARGIN).await;
    assert_eq!(pair.pass(false).await.changed, 4 << 20);
    assert_eq!(pair.pass(false).await.read, 0);

    let busy = File::options().write(true).open(pair.source.join("busy")).unwrap();
    busy.write_all_at(b"new", 500_000).unwrap();
    sleep(MARGIN).await;
    let report = pair.pass(false).await;
    assert_eq!((report.read, report.changed), (1 << 20, BLOCK));

    shell(&pair.source, "mv old new && mv log log.1 && echo > log && ln quiet also");
    assert_eq!(pair.pass(true).await.changed, 1);
    pair.assert_equal();
}

#[tokio::test]
async fn a_second_write_through_a_mapping_is_seen() {
    let mut pair = Pair::of_folders().await;
    let mut mapping = Mapping::new(&pair.source.join("mapped"));
    mapping.raise(0);
    sleep(MARGIN).await;
    pair.pass(false).await;
    mapping.raise(0);
    sleep(MARGIN).await;
    assert_eq!(pair.pass(true).await.changed, BLOCK);
    pair.assert_equal();
}

#[tokio::test]
async fn new_helpers_go_on_from_what_is_there() {
    let mut pair = Pair::of_folders().await;
    fs::write(pair.source.join("data"), noise(1, 2 << 20)).unwrap();
    shell(&pair.source, "ln data again");
    pair.pass(false).await;
    for role in [Role::Sender, Role::Receiver] {
        pair.restart(role).await;
        assert_eq!(pair.pass(false).await.changed, 0);
    }
    pair.assert_equal();
}

#[tokio::test]
async fn a_stream_that_keeps_breaking_loses_nothing_and_gets_there() {
    let mut pair = Pair::of_folders().await;
    fs::write(pair.source.join("data"), noise(1, 6 << 20)).unwrap();
    pair.errand.address = None;
    pair.order_pass(true);
    let mut relays = Vec::new();
    let report = loop {
        match pair.steering.steer(&pair.errand).unwrap() {
            State::NeedsRelay => relays.push(pair.relay_briefly(1_500_000).await),
            State::Passed(report) => break report,
            _ => pair.steering.news().await,
        }
    };
    assert!(relays.len() > 3 && report.changed == 6 << 20, "{} {report:?}", relays.len());
    pair.assert_equal();
}

#[tokio::test]
async fn holes_are_kept_and_never_read() {
    let mut pair = Pair::of_folders().await;
    let file = File::create(pair.source.join("sparse")).unwrap();
    file.set_len(100 << 30).unwrap();
    for offset in [0, 50 << 30] {
        file.write_all_at(b"data", offset).unwrap();
    }
    assert_eq!(pair.pass(true).await.read, 2 * BLOCK);
    let (copy, mut bytes) = (File::open(pair.target.join("sparse")).unwrap(), [0; 4]);
    copy.read_exact_at(&mut bytes, 50 << 30).unwrap();
    let stored = copy.metadata().unwrap();
    assert_eq!((&bytes, stored.len()), (b"data", 100 << 30));
    assert!(stored.blocks() * 512 <= 2 * BLOCK, "{}", stored.blocks());
}

#[tokio::test]
async fn a_path_longer_than_the_kernel_takes_is_copied() {
    let mut pair = Pair::of_folders().await;
    let descend = "name=$(printf %0200d 0); for _ in $(seq 30); do";
    shell(&pair.source, &format!("{descend} mkdir $name; cd -P $name; done; echo deep > file"));
    pair.pass(true).await;
    shell(&pair.target, &format!("{descend} cd -P $name; done; grep -q deep file"));
}

#[tokio::test]
async fn a_device_is_copied_over_whatever_was_there_and_read_whole_each_time() {
    let mut image = noise(1, 3 << 20);
    image[1 << 20..2 << 20].fill(0);
    let mut pair = Pair::new(|source, target| {
        fs::write(source, &image).unwrap();
        fs::write(target, noise(2, 4 << 20)).unwrap();
    })
    .await;
    sleep(MARGIN).await;
    pair.pass(false).await;
    image[12345] ^= 1;
    fs::write(&pair.source, &image).unwrap();
    let report = pair.pass(true).await;
    assert_eq!((report.read, report.changed), (3 << 20, BLOCK));
    assert!(fs::read(&pair.target).unwrap()[..3 << 20] == image);
}
