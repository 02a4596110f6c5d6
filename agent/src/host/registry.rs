//! The sockets in a kubelet's plugin registry.

use std::fs::Metadata;
use std::io;
use std::os::unix::fs::{FileTypeExt, MetadataExt};
use std::path::{Path, PathBuf};

use super::{Root, is_absence};

const MOST_SOCKETS: usize = 64;

pub struct Socket {
    pub path: PathBuf,
    pub kubelet_dir: PathBuf,
    pub identity: Identity,
}

/// Tells a socket from the one that a restarted program makes. Inode numbers are reused at once.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Identity(u64, i64, i64);

impl Identity {
    pub fn of(socket: &Metadata) -> Self {
        Self(socket.ino(), socket.mtime(), socket.mtime_nsec())
    }
}

pub fn registry_in(kubelet_dir: &Path) -> PathBuf {
    kubelet_dir.join("plugins_registry")
}

/// Every socket that a kubelet would find: at any depth, but under no name that begins with a dot.
pub fn sockets(root: &Root, kubelet_dir: &Path) -> io::Result<Vec<Socket>> {
    let (mut folders, mut found) = (vec![registry_in(kubelet_dir)], Vec::new());
    while let Some(folder) = folders.pop() {
        for entry in root.list(&folder)? {
            let entry = entry?;
            if entry.file_name().as_encoded_bytes().starts_with(b".") {
                continue;
            }
            let path = folder.join(entry.file_name());
            match root.metadata(&path) {
                Ok(file) if file.file_type().is_socket() => {
                    let (kubelet_dir, identity) = (kubelet_dir.to_owned(), Identity::of(&file));
                    found.push(Socket { path, kubelet_dir, identity });
                }
                Ok(_) if entry.file_type()?.is_dir() => folders.push(path),
                Err(error) if !is_absence(&error) => return Err(error),
                _ => {}
            }
            if found.len() > MOST_SOCKETS {
                return Err(io::Error::other(format!("it has more than {MOST_SOCKETS} sockets")));
            }
        }
    }
    Ok(found)
}
