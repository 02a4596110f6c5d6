//! A container's environment, of which only the paths of plugin sockets are ever held.

use std::borrow::Cow;
use std::fmt;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize};

use super::revision::Digest;
use crate::Text;

/// The variables whose value is a path under a kubelet's `plugins` folder.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize)]
pub struct SocketVariables {
    paths: Vec<(Text, Text)>,
    /// Of all the variables, in any order, since a server merges them by name.
    digest: u16,
}

impl SocketVariables {
    pub(super) fn digest(&self) -> u16 {
        self.digest
    }

    /// The path that `$(NAME)` stands for.
    pub fn resolve(&self, reference: &str) -> Option<&str> {
        let wanted = reference.strip_prefix("$(")?.strip_suffix(')')?;
        self.paths.iter().find(|(name, _)| name == wanted).map(|(_, path)| path.as_str())
    }
}

/// Borrowed, since a large cluster has millions and nearly all are dropped.
#[derive(Deserialize)]
#[serde(expecting = "a name and a value")]
struct Variable<'a> {
    #[serde(borrow, default)]
    name: Word<'a>,
    #[serde(borrow, default)]
    value: Option<Word<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(transparent)]
struct Word<'a>(#[serde(borrow)] Cow<'a, str>);

impl<'de> Deserialize<'de> for SocketVariables {
    fn deserialize<D: Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
        source.deserialize_seq(Self::default())
    }
}

impl<'de> Visitor<'de> for SocketVariables {
    type Value = Self;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a sequence")
    }

    fn visit_seq<A: SeqAccess<'de>>(mut self, mut variables: A) -> Result<Self, A::Error> {
        while let Some(Variable { name: Word(name), value }) = variables.next_element()? {
            let mut digest = Digest::default();
            digest.add(&name);
            digest.add(value.as_ref().map_or("", |Word(value)| value));
            self.digest = self.digest.wrapping_add(digest.finish());
            let path =
                value.filter(|Word(path)| path.starts_with('/') && path.contains("/plugins/"));
            self.paths.extend(path.map(|Word(path)| (name.as_ref().into(), path.as_ref().into())));
        }
        Ok(self)
    }
}
