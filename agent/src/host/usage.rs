//! How full each mounted volume is. Asking is the one thing that touches a mount, and can hang.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::time::Duration;

use futures::future::join_all;
use jiff::Timestamp;
use tokio::time::Instant;
use voltopo::objects::{MountState, PodMount, Usage};
use voltopo::{Text, errno};

use super::mounts::{CSI_VOLUMES, Key};
use super::{Host, Root};
use crate::clock;

const EVERY: Duration = Duration::from_secs(60);
/// A figure is renewed once it is off by one part in so many of the whole.
const PARTS: u64 = 50;
/// Fewer than a host may lose threads, so that one round cannot lose many more.
const AT_ONCE: usize = 8;

pub struct Gauge {
    host: Host,
    due: Instant,
    readings: HashMap<Key, Reading>,
}

#[derive(Clone, Debug, PartialEq)]
enum Reading {
    Usage(Usage),
    Dead { error: Text, since: Timestamp },
}

impl Gauge {
    pub fn new(host: &Host) -> Self {
        Self { host: host.with_own_threads(), due: Instant::now(), readings: HashMap::new() }
    }

    /// Measures if that is due, and gives each mount its latest reading.
    pub async fn fill(&mut self, mounts: &mut [PodMount], kubelet_dir: &Path) {
        let key = |mount: &PodMount| (mount.pod_uid.clone(), mount.volume.clone());
        let mut mounted: Vec<_> =
            mounts.iter_mut().filter(|it| it.state == MountState::Mounted).collect();
        if Instant::now() >= self.due {
            self.due = Instant::now() + EVERY;
            let keys: Vec<Key> = mounted.iter().map(|it| key(it)).collect();
            let mut readings = HashMap::new();
            for some in keys.chunks(AT_ONCE) {
                readings.extend(
                    join_all(some.iter().map(|key| self.read(key, kubelet_dir)))
                        .await
                        .into_iter()
                        .flatten(),
                );
            }
            self.readings = readings;
        }
        for mount in &mut mounted {
            match self.readings.get(&key(mount)).cloned() {
                Some(Reading::Usage(usage)) => mount.usage = Some(usage),
                Some(Reading::Dead { error, since }) => {
                    (mount.error, mount.since) = (error, Some(since))
                }
                None => {}
            }
        }
    }

    async fn read(&self, key: &Key, kubelet_dir: &Path) -> Option<(Key, Reading)> {
        let folder =
            kubelet_dir.join("pods").join(key.0.as_str()).join(CSI_VOLUMES).join(key.1.as_str());
        let place = folder.display().to_string();
        let outcome = match self.host.look(&place, move |root| Ok(measure(root, &folder))).await {
            Ok(outcome) => outcome,
            // Other mounts may have taken all the threads.
            Err(_) if !self.host.is_stuck_at(&place) => return None,
            Err(_) => Err(io::ErrorKind::TimedOut.into()),
        };
        Some((key.clone(), next(self.readings.get(key), outcome)?))
    }
}

fn measure(root: &Root, folder: &Path) -> io::Result<Usage> {
    let found = rustix::fs::statvfs(root.resolve(folder)?.join("mount"))?;
    Ok(Usage {
        used_bytes: found.f_blocks.saturating_sub(found.f_bfree).saturating_mul(found.f_frsize),
        available_bytes: found.f_bavail.saturating_mul(found.f_frsize),
        inodes_used: found.f_files.saturating_sub(found.f_ffree),
        inodes_free: found.f_ffree,
    })
}

fn next(last: Option<&Reading>, outcome: io::Result<Usage>) -> Option<Reading> {
    use rustix::io::Errno;
    let error = match (outcome, last) {
        (Ok(new), Some(Reading::Usage(old))) if is_near(old, &new) => return last.cloned(),
        (Ok(new), _) => return (new.size() > 0).then_some(Reading::Usage(new)),
        (Err(error), _) => error,
    };
    let error = match Errno::from_io_error(&error) {
        _ if error.kind() == io::ErrorKind::TimedOut => "it does not answer",
        Some(Errno::NOTCONN) => errno::NOT_CONNECTED,
        Some(Errno::STALE) => errno::STALE,
        Some(Errno::IO) => errno::IO,
        Some(Errno::HOSTDOWN) => errno::HOST_DOWN,
        _ => return None,
    };
    let since = match last {
        Some(Reading::Dead { since, .. }) => *since,
        _ => clock::now(),
    };
    Some(Reading::Dead { error: error.into(), since })
}

fn is_near(old: &Usage, new: &Usage) -> bool {
    let (bytes, inodes) =
        (new.size() / PARTS, new.inodes_used.saturating_add(new.inodes_free) / PARTS);
    old.used_bytes.abs_diff(new.used_bytes) <= bytes
        && old.available_bytes.abs_diff(new.available_bytes) <= bytes
        && old.inodes_used.abs_diff(new.inodes_used) <= inodes
        && (new.percent() < 100 || old.percent() == 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn used(bytes: u64) -> Usage {
        Usage { used_bytes: bytes, available_bytes: 1000 - bytes, ..Usage::default() }
    }

    #[test]
    fn only_a_large_change_or_the_last_bytes_renew_the_figure() {
        for (old, new, shown) in [
            (500, 519, 500),
            (500, 521, 521),
            (500, 479, 479),
            (985, 1000, 1000),
            (1000, 990, 1000),
        ] {
            assert_eq!(
                next(Some(&Reading::Usage(used(old))), Ok(used(new))),
                Some(Reading::Usage(used(shown)))
            );
        }
    }

    #[test]
    fn a_dead_mount_keeps_the_time_of_its_death_and_a_refusal_is_no_death() {
        let dead =
            |error: &str| Reading::Dead { error: error.into(), since: Timestamp::UNIX_EPOCH };
        let stale = io::Error::from(rustix::io::Errno::STALE);
        assert_eq!(
            next(Some(&dead("it does not answer")), Err(stale)),
            Some(dead("stale file handle"))
        );
        assert_eq!(next(None, Err(io::ErrorKind::PermissionDenied.into())), None);
    }

    #[tokio::test]
    async fn a_mounted_volume_gets_the_figures_of_its_file_system() {
        let folder = tempfile::tempdir().unwrap();
        std::fs::create_dir_all(folder.path().join(format!("k/pods/a/{CSI_VOLUMES}/disk/mount")))
            .unwrap();
        let mount = |state| PodMount {
            pod_uid: "a".into(),
            volume: "disk".into(),
            state,
            ..PodMount::default()
        };
        let mut mounts = [mount(MountState::Mounted), mount(MountState::NotMounted)];
        Gauge::new(&Host::at(folder.path()).unwrap()).fill(&mut mounts, Path::new("/k")).await;
        assert!(mounts[0].usage.as_ref().is_some_and(|it| it.size() > 0), "{mounts:?}");
        assert_eq!(mounts[1].usage, None);
    }
}
