//! The small string maps of the API: labels, annotations and resource lists.

use std::fmt;
use std::marker::PhantomData;
use std::ops::Deref;

use serde::de::{IgnoredAny, MapAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::Quantity;
use super::revision::CHECKSUM;
use crate::drivers::{self, Settings, settings};
use crate::{Text, keys};

/// A map held as a sorted slice, which suits the handful of entries that objects have.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Map<V>(Box<[(Text, V)]>);

pub type Labels = Map<Text>;
pub type Resources = Map<Quantity>;

/// Only the annotations that voltopo reads.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct Annotations(Labels);

impl<V> Map<V> {
    pub fn get(&self, key: &str) -> Option<&V> {
        self.0.iter().find(|(known, _)| known == key).map(|(_, value)| value)
    }

    pub fn contains(&self, key: &str) -> bool {
        self.get(key).is_some()
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = (&Text, &V)> + Clone {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub(super) fn retain(&mut self, wanted: impl Fn(&str) -> bool) {
        let mut entries = std::mem::take(&mut self.0).into_vec();
        entries.retain(|(key, _)| wanted(key));
        self.0 = entries.into();
    }
}

impl<V: Clone> Map<V> {
    pub(crate) fn cloned(&self) -> impl Iterator<Item = (Text, V)> {
        self.0.iter().cloned()
    }

    /// A copy with more entries, except those whose keys it has already.
    pub(crate) fn with(&self, more: impl IntoIterator<Item = (Text, V)>) -> Self {
        self.cloned().chain(more).collect()
    }
}

impl Labels {
    pub fn has(&self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|found| found == value)
    }

    /// As a class's parameters, or a volume's attributes.
    pub(crate) fn settings(&self) -> Settings<'_> {
        Settings(&self.0)
    }

    pub(super) fn prune_settings(&mut self) {
        let kept = |(key, value): &(Text, Text)| Some((key.clone(), settings::kept(key, value)?));
        self.0 = self.0.iter().filter_map(kept).collect();
    }
}

impl<V> FromIterator<(Text, V)> for Map<V> {
    /// The first entry for a key wins.
    fn from_iter<I: IntoIterator<Item = (Text, V)>>(entries: I) -> Self {
        let mut entries: Vec<(Text, V)> = entries.into_iter().collect();
        entries.sort_by(|a, b| a.0.cmp(&b.0));
        entries.dedup_by(|a, b| a.0 == b.0);
        Self(entries.into())
    }
}

impl<V: fmt::Display> fmt::Display for Map<V> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs = self.iter().map(|(key, value)| format!("{key}={value}"));
        f.write_str(&itertools::join(pairs, ", "))
    }
}

impl Deref for Annotations {
    type Target = Labels;

    fn deref(&self) -> &Labels {
        &self.0
    }
}

impl<V: Serialize> Serialize for Map<V> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.iter())
    }
}

impl<'de, V: Deserialize<'de> + Default> Deserialize<'de> for Map<V> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries { wanted: |_| true, value: PhantomData })
    }
}

impl<'de> Deserialize<'de> for Annotations {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_map(Entries { wanted: is_decoded, value: PhantomData }).map(Self)
    }
}

impl From<Labels> for Annotations {
    fn from(mut all: Labels) -> Self {
        all.retain(is_read);
        Self(all)
    }
}

impl Annotations {
    pub(super) fn prune(&mut self) {
        if self.iter().any(|(key, _)| key.starts_with(CHECKSUM)) {
            self.0.retain(is_read);
        }
    }
}

/// A checksum is only read for a template's revision.
fn is_decoded(annotation: &str) -> bool {
    is_read(annotation) || annotation.starts_with(CHECKSUM)
}

fn is_read(annotation: &str) -> bool {
    keys::ANNOTATIONS.contains(&annotation) || drivers::is_encrypting_annotation(annotation)
}

/// Reads the wanted entries of a map and skips the others' values unread.
struct Entries<V> {
    wanted: fn(&str) -> bool,
    value: PhantomData<V>,
}

impl<'de, V: Deserialize<'de> + Default> Visitor<'de> for Entries<V> {
    type Value = Map<V>;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a map")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Map<V>, A::Error> {
        let mut entries = Vec::new();
        while let Some(key) = map.next_key::<Text>()? {
            if (self.wanted)(&key) {
                entries.push((key, map.next_value::<Option<V>>()?.unwrap_or_default()));
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(entries.into_iter().collect())
    }
}
