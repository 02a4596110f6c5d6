//! Names for objects.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Kind, Resource};
use crate::Text;

/// Identifies an object of any kind, custom controllers included.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Ref {
    pub kind: Text,
    #[serde(default, skip_serializing_if = "str::is_empty")]
    pub namespace: Text,
    pub name: Text,
}

impl Ref {
    pub fn new(kind: Kind, namespace: &Text, name: &Text) -> Self {
        Self { kind: kind.name().into(), namespace: namespace.clone(), name: name.clone() }
    }

    pub fn cluster_scoped(kind: Kind, name: &Text) -> Self {
        Self::new(kind, &Text::EMPTY, name)
    }

    /// The kind, if it is one that voltopo reads.
    pub fn known_kind(&self) -> Option<Kind> {
        Kind::ALL.iter().copied().find(|kind| self.kind == kind.name())
    }

    /// `pvc/data`, for where the namespace goes without saying.
    pub fn short(&self) -> String {
        match self.known_kind() {
            Some(Kind::PersistentVolumeClaim) => format!("pvc/{}", self.name),
            Some(Kind::PersistentVolume) => format!("pv/{}", self.name),
            _ => format!("{}/{}", self.kind.to_lowercase(), self.name),
        }
    }
}

impl<T: Resource> From<&T> for Ref {
    fn from(object: &T) -> Self {
        object.reference()
    }
}

impl From<&Ref> for Ref {
    fn from(object: &Ref) -> Self {
        object.clone()
    }
}

impl fmt::Display for Ref {
    /// `pvc/data -n app`, as kubectl takes it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.namespace.as_str() {
            "" => f.pad(&self.short()),
            namespace => f.pad(&format!("{} -n {namespace}", self.short())),
        }
    }
}
