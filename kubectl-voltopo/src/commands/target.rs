//! Objects as users name them: `pod/db-0`, `pvc data logs`.

use anyhow::{Context, bail};
use itertools::Itertools;
use voltopo::diagnose::rules;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, Ref, Resource, Workload};
use voltopo::{Snapshot, Text, words};

use super::values::suggestion;

/// A kind and a name, in a namespace that is yet to be worked out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    pub kind: Kind,
    pub name: Text,
}

/// Where to look for a namespaced object.
#[derive(Clone, Copy)]
pub enum Lookup<'a> {
    /// In the namespace that the user gave.
    In(&'a Text),
    /// In the context's namespace if it is there, and otherwise in the only one that has it.
    Preferring(Option<&'a Text>),
}

impl<'a> Lookup<'a> {
    /// From `-n`, and the context's namespace.
    pub fn new(given: Option<&'a Text>, usual: Option<&'a Text>) -> Self {
        given.map_or(Self::Preferring(usual), Self::In)
    }
}

/// A node as `kubectl get nodes` or its `-o name` gives it.
pub fn node_name(word: &str) -> Text {
    word.strip_prefix("node/").unwrap_or(word).into()
}

/// The kind that kubectl knows by this name.
pub fn kind(typed: &str) -> anyhow::Result<Kind> {
    Kind::from_kubectl_name(typed).with_context(|| {
        format!(
            "{typed:?} is not a type that voltopo knows; try pod, pvc, pv, sc, node, sts or deploy"
        )
    })
}

impl Target {
    /// Reads `TYPE/NAME...` or `TYPE NAME...`.
    pub fn parse_all(arguments: &[String]) -> anyhow::Result<Vec<Self>> {
        match arguments {
            [kind, names @ ..]
                if !names.is_empty() && !arguments.iter().any(|word| word.contains('/')) =>
            {
                names.iter().map(|name| Self::new(kind, name)).collect()
            }
            [word] if rules::named(word).is_some() => bail!(
                "{word} is a rule: `rules {word}` describes it, and `fix --rule {word}` selects its findings"
            ),
            _ => arguments
                .iter()
                .map(|word| {
                    let parts = word
                        .split_once('/')
                        .filter(|(_, name)| !name.is_empty() && !name.contains('/'));
                    let (kind, name) = parts.with_context(|| {
                        format!(
                            "expected TYPE/NAME, such as pod/db-0 or pvc/data, and found {word:?}"
                        )
                    })?;
                    Self::new(kind, name)
                })
                .collect(),
        }
    }

    fn new(typed: &str, name: &str) -> anyhow::Result<Self> {
        Ok(Self { kind: kind(typed)?, name: name.into() })
    }

    /// The one object that is meant.
    pub fn resolve(&self, snapshot: &Snapshot, lookup: Lookup<'_>) -> anyhow::Result<Ref> {
        let all =
            snapshot.objects.of_kind(self.kind).map(|object| object.reference()).collect_vec();
        let named = all.iter().filter(|object| object.name == self.name).collect_vec();
        let (wanted, strict) = match lookup {
            _ if !self.kind.is_namespaced() => (None, false),
            Lookup::In(namespace) => (Some(namespace), true),
            Lookup::Preferring(namespace) => (namespace, false),
        };
        if let Some(found) = named.iter().find(|object| Some(&object.namespace) == wanted) {
            return Ok((*found).clone());
        }
        let title =
            Ref::new(self.kind, wanted.filter(|_| strict).unwrap_or(&Text::EMPTY), &self.name);
        let namespaces = words::listed(named.iter().map(|object| &object.namespace));
        match named.as_slice() {
            [only] if !strict => Ok((*only).clone()),
            [_, ..] if strict => {
                bail!("{title} was not found; that name exists in namespace {namespaces}")
            }
            [_, ..] => bail!("{title} exists in namespaces {namespaces}; choose one with -n"),
            // A driver needs no CSIDriver object.
            [] if self.kind == Kind::CSIDriver
                && Cluster::new(snapshot).driver(&self.name).is_some() =>
            {
                Ok(title)
            }
            [] => {
                let mut gaps = snapshot.gaps.iter().filter(|gap| gap.kind == Some(self.kind));
                let hides_it = |gap: &&voltopo::Gap| match (gap.in_namespace(), &gap.object) {
                    (Some((_, namespace)), _) => !strict || wanted == Some(namespace),
                    (None, Some(object)) => object.name == self.name,
                    (None, None) => {
                        gap.except_namespace.is_none() || gap.except_namespace.as_ref() != wanted
                    }
                };
                if let Some(gap) = gaps.find(hides_it) {
                    bail!("{title} could not be read: {}", gap.reason);
                }
                let mut sets = snapshot.objects.stateful_sets.iter();
                let makes_it = |set: &&Workload| {
                    set.wants_pod(&self.name) && (!strict || wanted == Some(set.namespace()))
                };
                if let Some(set) = sets.find(makes_it).filter(|_| self.kind == Kind::Pod) {
                    bail!("{title} does not exist yet. For why, explain {}", set.reference());
                }
                let candidates =
                    all.iter().filter(|object| !strict || Some(&object.namespace) == wanted);
                let nearest =
                    words::nearest(&self.name, candidates.clone().map(|object| &object.name));
                let meant = candidates.filter(|object| {
                    Some(&object.name) == nearest || object.name.starts_with(&*self.name)
                });
                bail!(
                    "{title} was not found{}",
                    suggestion(meant.min_by_key(|object| Some(&object.name) != nearest))
                )
            }
        }
    }
}
