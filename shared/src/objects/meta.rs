//! What every object has.

use std::sync::Arc;

use jiff::Timestamp;

use super::{Annotations, Kind, Labels, Prune, Shared, share};
use crate::{Text, keys};

pruned! {
    pub struct Meta {
        pub name: Text,
        pub namespace: Text,
        pub uid: Text,
        pub resource_version: Text,
        pub creation_timestamp: Option<Timestamp>,
        pub deletion_timestamp: Option<Timestamp>,
        pub labels: Labels,
        pub annotations: Annotations,
        pub owner_references: Shared<Owner>,
        pub finalizers: Vec<Text>,
    }

    pub struct Owner {
        pub api_version: Text,
        pub kind: Text,
        pub name: Text,
        pub uid: Text,
        pub controller: bool,
    }

    /// Read for its labels, which pod affinity can select.
    pub struct Namespace {
        pub metadata: Meta,
    }
}

impl Meta {
    pub fn controller(&self) -> Option<&Owner> {
        self.owner_references.iter().find(|owner| owner.controller)
    }

    /// Its controller, if that has the name of this kind, in whichever group.
    pub(crate) fn controller_of_kind(&self, kind: Kind) -> Option<&Owner> {
        self.controller().filter(|owner| owner.kind == kind.name())
    }

    pub fn is_terminating(&self) -> bool {
        self.deletion_timestamp.is_some()
    }

    pub fn ignores(&self, rule: &str) -> bool {
        let list = self.annotations.get(keys::IGNORE);
        list.is_some_and(|list| list.split(',').any(|name| name.trim() == rule))
    }
}

impl Prune for Meta {
    fn prune(&mut self, kind: Kind) {
        if !kind.is_namespaced() {
            self.namespace = Text::EMPTY;
        } else if self.namespace.is_empty() {
            self.namespace = "default".into();
        }
        self.annotations.prune();
        Arc::make_mut(&mut self.owner_references).retain(|owner| owner.controller);
        share(&mut self.owner_references);
    }
}

impl Prune for Namespace {}
