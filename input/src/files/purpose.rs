//! What files are read for.

use serde_json::Value;
use voltopo::Text;

use super::file::File;
use super::trace::Place;

#[derive(Clone, Copy)]
pub enum Purpose<'a> {
    /// To see a cluster. `locate` keeps the place of each object.
    Cluster { locate: bool },
    /// To apply them. Those that name no namespace go into this one.
    Manifests { namespace: &'a Text, is_idle: fn(&Value) -> bool },
}

impl Purpose<'_> {
    /// The place of an object, if places are kept.
    pub fn place(self, file: &File, line: usize) -> Option<Place> {
        match self {
            Self::Cluster { locate: false } => None,
            _ => file.place(line),
        }
    }

    /// Whether the reading goes on if this file is broken. A deploy would not.
    pub fn tolerates(self, file: &File) -> bool {
        file.is_member && matches!(self, Self::Cluster { .. })
    }
}
