//! One file that is read: one that was named, or a member of a folder or an archive.

use std::path::Path;
use std::sync::Arc;

use jiff::Timestamp;
use voltopo::Text;

use super::bundle::{Layout, Note};
use super::error::Fault;
use super::input::name_of;
use super::stream::Stream;
use super::trace::Place;

pub struct File {
    pub name: Text,
    pub path: Option<Arc<Path>>,
    /// Whether it merely lay in what the user named.
    pub is_member: bool,
    pub layout: Layout,
}

/// A file that a folder or an archive offers.
pub struct Member<'a> {
    pub path: &'a Path,
    pub modified: Option<Timestamp>,
    pub content: Result<Stream<'a>, Fault>,
}

impl File {
    pub fn named(name: Text, path: Option<&Path>) -> Self {
        let layout = path.map(Layout::of).unwrap_or_default();
        Self { name, path: path.map(Arc::from), is_member: false, layout }
    }

    pub fn member(path: &Path) -> Self {
        Self { is_member: true, ..Self::named(name_of(path), Some(path)) }
    }

    pub fn place(&self, line: usize) -> Option<Place> {
        Some(Place { path: self.path.clone()?, line })
    }
}

/// Whether a member is worth opening: most of a bundle is logs.
pub fn is_wanted(path: &Path) -> bool {
    is_manifest(path) || Note::of(path).is_some()
}

pub fn is_manifest(path: &Path) -> bool {
    let name = path.to_string_lossy().to_lowercase();
    let name = name.strip_suffix(".gz").unwrap_or(&name);
    [".yaml", ".yml", ".json"].iter().any(|extension| name.ends_with(extension))
}

pub fn is_hidden(name: &[u8]) -> bool {
    name.starts_with(b".")
}
