//! Collections of objects.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::{Kind, Object, Objects, Owner, Ref, Resource, Workload};
use crate::Text;

/// The objects of one kind, in order of namespace and name.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Table<T>(Arc<BTreeMap<(Text, Text), Arc<T>>>);

impl<T: Resource> Table<T> {
    pub fn get(&self, namespace: &Text, name: &Text) -> Option<&T> {
        self.0.get(&(namespace.clone(), name.clone())).map(Arc::as_ref)
    }

    /// Looks up an object by a reference, whose kind is taken on trust.
    pub fn find(&self, object: &Ref) -> Option<&T> {
        self.get(&object.namespace, &object.name)
    }

    pub fn named(&self, name: &Text) -> Option<&T> {
        self.get(&Text::EMPTY, name)
    }

    pub fn iter(&self) -> impl ExactSizeIterator<Item = &T> + Clone {
        self.0.values().map(Arc::as_ref)
    }

    pub fn in_namespace<'a>(
        &'a self,
        namespace: &Text,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        self.starting_with(namespace, "")
    }

    /// The objects of a namespace whose names begin with `prefix`.
    pub(crate) fn starting_with<'a>(
        &'a self,
        namespace: &Text,
        prefix: &str,
    ) -> impl Iterator<Item = &'a T> + use<'a, T> {
        let first = (namespace.clone(), Text::from(prefix));
        let rest = self.0.range(first.clone()..);
        rest.take_while(move |((namespace, name), _)| {
            *namespace == first.0 && name.starts_with(first.1.as_str())
        })
        .map(|(_, object)| object.as_ref())
    }

    /// Up to `few` names of a namespace on each side of a name, which need not exist.
    pub(crate) fn names_around(
        &self,
        namespace: &Text,
        name: &Text,
        few: usize,
    ) -> impl Iterator<Item = &Text> {
        let middle = (namespace.clone(), name.clone());
        let (before, after) = (self.0.range(..&middle).rev(), self.0.range(&middle..));
        let near = before.take(few).chain(after.take(few));
        near.filter_map(move |((namespace, name), _)| (*namespace == middle.0).then_some(name))
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn shared(&self, reference: &Ref) -> Option<Arc<T>> {
        self.0.get(&(reference.namespace.clone(), reference.name.clone())).cloned()
    }

    pub(super) fn all_shared(&self) -> impl ExactSizeIterator<Item = Arc<T>> {
        self.0.values().cloned()
    }

    pub(super) fn insert(&mut self, object: Arc<T>) -> Option<Arc<T>> {
        let key = (object.namespace().clone(), object.name().clone());
        Arc::make_mut(&mut self.0).insert(key, object)
    }

    pub(super) fn remove(&mut self, reference: &Ref) -> Option<Arc<T>> {
        Arc::make_mut(&mut self.0).remove(&(reference.namespace.clone(), reference.name.clone()))
    }
}

impl Object {
    /// Whether it is worth keeping: most events and ConfigMaps say nothing about volumes.
    pub fn is_relevant(&self) -> bool {
        match self {
            Self::Event(event) => !event.message.is_empty(),
            Self::ConfigMap(map) => {
                map.replacing().or(map.moving().next()).is_some()
                    || map.metadata.annotations.contains(crate::keys::PROGRESS)
                    || !map.data.status.is_empty()
            }
            _ => true,
        }
    }
}

impl Objects {
    /// Every object, by kind, namespace and name.
    pub fn iter(&self) -> impl Iterator<Item = Object> {
        Kind::ALL.iter().flat_map(|kind| self.of_kind(*kind))
    }

    pub fn count(&self, kind: Kind) -> usize {
        self.of_kind(kind).len()
    }

    pub fn workloads(&self, kind: Kind) -> Option<&Table<Workload>> {
        match kind {
            Kind::Deployment => Some(&self.deployments),
            Kind::StatefulSet => Some(&self.stateful_sets),
            Kind::DaemonSet => Some(&self.daemon_sets),
            Kind::ReplicaSet => Some(&self.replica_sets),
            Kind::ReplicationController => Some(&self.replication_controllers),
            Kind::Job => Some(&self.jobs),
            _ => None,
        }
    }

    pub(crate) fn find_workload(&self, workload: &Ref) -> Option<&Workload> {
        self.workloads(workload.known_kind()?)?.find(workload)
    }

    pub fn workload(&self, namespace: &Text, owner: &Owner) -> Option<&Workload> {
        self.workloads(Kind::recognize(&owner.api_version, &owner.kind)?)?
            .get(namespace, &owner.name)
    }
}

impl Extend<Object> for Objects {
    fn extend<I: IntoIterator<Item = Object>>(&mut self, objects: I) {
        for object in objects.into_iter().filter(Object::is_relevant) {
            self.insert(object);
        }
    }
}

impl FromIterator<Object> for Objects {
    fn from_iter<I: IntoIterator<Item = Object>>(objects: I) -> Self {
        let mut all = Self::default();
        all.extend(objects);
        all
    }
}
