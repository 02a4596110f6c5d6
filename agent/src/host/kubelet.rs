//! Which folder is the kubelet's.

use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use itertools::Itertools;
use voltopo::keys;
use voltopo::objects::FoundBy;

use super::{Root, mounts, registry_in};

const DEFAULT_DIR: &str = "/var/lib/kubelet";

/// The default, k0s, MicroK8s and early k3s. Today's k3s, RKE2 and Talos use the default.
const KNOWN_DIRS: [&str; 4] = [
    DEFAULT_DIR,
    keys::K0S_KUBELET_DIR,
    keys::MICROK8S_KUBELET_DIR,
    "/var/lib/rancher/k3s/agent/kubelet",
];

/// What only a kubelet makes. A misconfigured driver's host mounts make the folders beside them.
const OWN_FILES: [&str; 4] =
    ["cpu_manager_state", "memory_manager_state", "pod-resources/kubelet.sock", "pki"];

#[derive(Debug, PartialEq, Eq)]
pub struct KubeletDirs {
    pub watched: PathBuf,
    pub found_by: FoundBy,
    /// The other folders in which a plugin may have registered.
    pub others: Vec<PathBuf>,
}

impl KubeletDirs {
    pub fn find(root: &Root, stated: Option<(PathBuf, FoundBy)>) -> io::Result<Self> {
        let known = || KNOWN_DIRS.into_iter().map(Path::new);
        let by_files = || Some((most_recently_used(root, known())?.to_owned(), FoundBy::Files));
        let (watched, found_by) = stated.or_else(by_files).ok_or_else(|| {
            io::Error::other("none of the usual ones exists; set --kubelet-dir or --host-root")
        })?;
        // A link or a bind mount gives one registry a second name.
        let identity =
            |dir: &Path| root.metadata(registry_in(dir)).ok().map(|it| (it.dev(), it.ino()));
        let own = identity(&watched);
        let others = known()
            .filter_map(|dir| Some((dir, identity(dir).filter(|it| Some(*it) != own)?)))
            .unique_by(|(_, identity)| *identity)
            .map(|(dir, _)| dir.to_owned())
            .collect();
        Ok(Self { watched, found_by, others })
    }
}

fn most_recently_used<'a>(root: &Root, dirs: impl Iterator<Item = &'a Path>) -> Option<&'a Path> {
    let exists = |path: PathBuf| root.resolve(path).is_ok();
    dirs.filter(|dir| exists(registry_in(dir)) || exists(dir.join("pods"))).max_by_key(|dir| {
        let pods = dir.join("pods");
        // Of two kubelets' folders, the one that an earlier installation left has the older pods.
        let last_used = (OWN_FILES.iter().any(|file| exists(dir.join(file))))
            .then(|| root.metadata(&pods).and_then(|it| it.modified()).ok());
        let has_pods = root.list(&pods).ok().map(|mut pods| pods.next().is_some());
        // Drivers make the default folder by mistake, and hardly ever a distribution's.
        (last_used, has_pods, *dir != Path::new(DEFAULT_DIR))
    })
}

/// What the host shows of the kubelet that runs on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Running {
    In(PathBuf, FoundBy),
    /// k3s embeds its kubelet and blanks its own command line, so the folder could be any.
    InK3s,
}

pub fn running_kubelet(root: &Root) -> io::Result<Option<Running>> {
    let names = root.list("/proc")?.flatten().filter_map(|it| it.file_name().into_string().ok());
    let mut has_k3s = false;
    for id in names.filter(|name| name.parse::<u32>().is_ok()) {
        let file = |name| root.text(format!("/proc/{id}/{name}")).unwrap_or_default();
        let is_the_hosts = || !is_contained(&file("status"));
        match file("comm").trim_end() {
            "kubelet" if is_the_hosts() => {
                let command = file("cmdline");
                if !command.is_empty() {
                    let dir = root_dir(&command).unwrap_or(DEFAULT_DIR);
                    return Ok(Some(Running::In(dir.into(), FoundBy::Process)));
                }
            }
            "k3s" | "k3s-agent" | "k3s-server" => has_k3s |= is_the_hosts(),
            _ => {}
        }
    }
    let by_mounts = dir_of_newest_token(root).map(|dir| Running::In(dir, FoundBy::Files));
    Ok(by_mounts.or(has_k3s.then_some(Running::InK3s)))
}

/// A kubelet mounts each pod's token below its own folder, and the agent's pod has one too.
/// The mounts of an earlier installation last until a reboot, so the newest counts.
fn dir_of_newest_token(root: &Root) -> Option<PathBuf> {
    let split = |point: &str| {
        let (pod, _) = point.split_once("/volumes/kubernetes.io~projected/")?;
        let (dir, uid) = pod.rsplit_once("/pods/")?;
        Some((PathBuf::from(dir), uid.to_owned()))
    };
    let tokens: Vec<_> = mounts::in_table(&root.resolve(mounts::HOST_TABLE).ok()?, split).ok()?;
    let (_, newest) = tokens.last()?;
    // Bind mounts give the folder further and longer names.
    let names = tokens.iter().filter(|(_, uid)| uid == newest).map(|(dir, _)| dir);
    let names = names.filter(|dir| root.resolve(registry_in(dir)).is_ok());
    names.min_by_key(|dir| dir.components().count()).cloned()
}

/// Whether a process has a second ID, as the kubelet of a cluster inside a pod has.
fn is_contained(status: &str) -> bool {
    let ids = status.lines().find_map(|line| line.strip_prefix("NSpid:"));
    ids.is_some_and(|ids| ids.split_whitespace().count() > 1)
}

fn root_dir(command: &str) -> Option<&str> {
    let pairs = command.split('\0').chain([""]).tuple_windows();
    pairs
        .filter_map(|(word, next)| match word {
            "--root-dir" => Some(next),
            _ => word.strip_prefix("--root-dir="),
        })
        .last()
}

#[cfg(test)]
mod tests {
    use super::super::root::scratch;
    use super::*;

    #[test]
    fn a_folder_that_a_driver_made_is_not_taken_for_the_kubelets() {
        for own in ["plugins_registry/", "pods/uid/", "cpu_manager_state"] {
            let (_folder, root) = scratch(&[
                ("var/lib/kubelet/plugins_registry/", ""),
                ("var/lib/k0s/kubelet/plugins_registry/", ""),
                (&format!("var/lib/k0s/kubelet/{own}"), ""),
            ]);
            let KubeletDirs { watched, others, .. } = KubeletDirs::find(&root, None).unwrap();
            assert_eq!(
                (watched, others),
                (KNOWN_DIRS[1].into(), vec![DEFAULT_DIR.into()]),
                "{own}"
            );
        }
        let (_folder, root) = scratch(&[
            ("var/lib/kubelet/pods/uid/", ""),
            ("var/lib/k0s/kubelet/pods/", ""),
            ("var/lib/k0s/kubelet/plugins_registry/", ""),
        ]);
        assert_eq!(KubeletDirs::find(&root, None).unwrap().watched, Path::new(DEFAULT_DIR));
    }

    #[test]
    fn a_link_to_the_kubelets_folder_is_no_second_folder() {
        let (folder, root) = scratch(&[
            ("var/snap/microk8s/common/var/lib/kubelet/plugins_registry/", ""),
            ("var/lib/", ""),
        ]);
        std::os::unix::fs::symlink(KNOWN_DIRS[2], folder.path().join("var/lib/kubelet")).unwrap();
        let KubeletDirs { watched, others, .. } = KubeletDirs::find(&root, None).unwrap();
        assert_eq!((watched, others), (KNOWN_DIRS[2].into(), vec![]));
    }

    #[test]
    fn only_the_hosts_own_kubelet_names_the_folder() {
        let commands = [
            ("kubelet\0--root-dir=/data/k\0", "NSpid:\t7\n", Some("/data/k")),
            ("kubelet\0--root-dir\0/data/k\0--v=2\0", "NSpid:\t7\n", Some("/data/k")),
            ("kubelet\0--v=2\0", "NSpid:\t7\n", Some(DEFAULT_DIR)),
            ("kubelet\0--root-dir=/data/k\0", "NSpid:\t7\t1\n", None),
            ("", "NSpid:\t7\n", None),
        ];
        for (command, status, dir) in commands {
            let (_folder, root) = scratch(&[
                ("proc/7/comm", "kubelet\n"),
                ("proc/7/status", status),
                ("proc/7/cmdline", command),
            ]);
            let expected = dir.map(|dir| Running::In(dir.into(), FoundBy::Process));
            assert_eq!(running_kubelet(&root).unwrap(), expected, "{command}");
        }
    }

    #[test]
    fn an_embedded_kubelet_is_where_it_last_mounted_a_token() {
        let token = |dir, uid| {
            let point = format!("{dir}/pods/{uid}/volumes/kubernetes.io~projected/kube-api-access");
            format!("90 25 0:50 / {point} rw - tmpfs tmpfs rw\n")
        };
        let moved = [token(DEFAULT_DIR, "old"), token("/data/k", "new"), token("/mnt/a/k", "new")];
        for (table, expected) in [
            (moved.concat(), Running::In("/data/k".into(), FoundBy::Files)),
            (String::new(), Running::InK3s),
        ] {
            let (_folder, root) = scratch(&[
                ("proc/1/mountinfo", &table),
                ("proc/7/comm", "k3s-server\n"),
                ("var/lib/kubelet/plugins_registry/", ""),
                ("data/k/plugins_registry/", ""),
                ("mnt/a/k/plugins_registry/", ""),
            ]);
            assert_eq!(running_kubelet(&root).unwrap(), Some(expected));
        }
    }
}
