//! Keeps the names of one namespace's objects from the readers of another.
//!
//! Findings are written for administrators, and quote what drivers and kubelets have said. So the
//! names are found in the finished text, in each form in which they are written.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use crate::Text;
use crate::objects::{Kind, Objects, Resource};

/// The namespaces in which each name is in use. That of a node, say, is in the empty one.
pub struct Names(FxHashMap<Text, Vec<Text>>);

/// Someone who can see one namespace.
pub struct Reader<'a> {
    names: &'a Names,
    namespace: &'a str,
}

impl Names {
    pub fn of(objects: &Objects) -> Self {
        let mut homes = FxHashMap::<Text, Vec<Text>>::default();
        let mut add = |name: &Text, namespace: &Text| {
            let known = homes.entry(name.clone()).or_default();
            if known.last() != Some(namespace) {
                known.push(namespace.clone());
            }
        };
        for object in objects.iter().filter(|it| it.kind() != Kind::Event) {
            match object.kind() {
                Kind::Namespace => add(object.name(), object.name()),
                _ => add(object.name(), object.namespace()),
            }
            add(object.namespace(), object.namespace());
        }
        // A volume goes on naming a claim that is gone.
        for claim in objects.volumes.iter().filter_map(|volume| volume.spec.claim_ref.as_ref()) {
            add(&claim.name, &claim.namespace);
            add(&claim.namespace, &claim.namespace);
        }
        Self(homes)
    }

    pub fn for_reader_of<'a>(&'a self, namespace: &'a str) -> Reader<'a> {
        Reader { names: self, namespace }
    }
}

impl Reader<'_> {
    pub fn may_see(&self, text: &str) -> bool {
        self.redacted(text) == text
    }

    pub fn redacted(&self, text: &str) -> String {
        let words = text.split(' ').collect_vec();
        let (mut rest, mut kept) = (words.as_slice(), Vec::new());
        loop {
            let (word, hidden, more) = match rest {
                [] => return kept.join(" "),
                [word, "-n", namespace, more @ ..] if bare(namespace) != self.namespace => {
                    (word, Some(namespace), more)
                }
                [word, more @ ..] => {
                    let before = kept.last().map_or("", String::as_str);
                    (word, self.is_foreign(word, before).then_some(word), more)
                }
            };
            kept.push(hidden.map_or((*word).to_owned(), |last| stand_in(word, last)));
            rest = more;
        }
    }

    fn is_foreign(&self, word: &str, before: &str) -> bool {
        // A claim may well be called `data`, which as a mere word gives nothing away.
        let is_path = bare(word).split_once('/').is_some_and(|(first, _)| !first.contains('.'));
        let is_a_name = is_path
            || word.contains(['"', '_'])
            || ["namespace", "claim", "pod", "pvc"].contains(&before);
        let parts = word.split(|c: char| !is_in_names(c)).map(|part| part.trim_matches('.'));
        parts
            .filter(|part| is_a_name || !part.chars().all(|c| c.is_ascii_alphabetic()))
            .filter_map(|part| self.names.0.get(part))
            .any(|homes| homes.iter().all(|home| !home.is_empty() && home != self.namespace))
    }
}

fn is_in_names(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '.'
}

/// A word without the punctuation around it.
fn bare(word: &str) -> &str {
    word.trim_matches(|c: char| !c.is_ascii_alphanumeric())
}

/// What takes the place of the words from `first` to `last`, with the punctuation after them.
fn stand_in(first: &str, last: &str) -> String {
    let kind = bare(first).split_once('/').map(|(kind, _)| kind);
    let kind = kind.filter(|kind| Kind::from_kubectl_name(kind).is_some()).unwrap_or("name");
    let end = last.strip_prefix(last.trim_end_matches([',', '.', ':', ';'])).unwrap_or_default();
    format!("a {kind} in another namespace{end}")
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_foreign_name_is_hidden_in_every_form_and_nothing_else_is() {
        let objects = [
            (Kind::Pod, "app", "db-0"),
            (Kind::Pod, "bank", "db-0"),
            (Kind::Pod, "bank", "ledger-0"),
            (Kind::PersistentVolumeClaim, "bank", "data"),
            (Kind::Pod, "bank", "node-1"),
            (Kind::Node, "", "node-1"),
        ];
        let objects = objects.map(|(kind, namespace, name)| {
            kind.decode(json!({"metadata": {"namespace": namespace, "name": name}})).unwrap()
        });
        let names = Names::of(&objects.into_iter().collect());
        let reader = names.for_reader_of("app");
        for (text, shown) in [
            ("pod/db-0 -n bank, and", "a pod in another namespace, and"),
            ("pvc/gone -n gone.", "a pvc in another namespace."),
            ("used by pod/ledger-0", "used by a pod in another namespace"),
            ("used by ledger-0.", "used by a name in another namespace."),
            ("bound to bank/data", "bound to a name in another namespace"),
            (r#"claim "data" is"#, "claim a name in another namespace is"),
            ("locked by db_bank", "locked by a name in another namespace"),
            ("for claim data", "for claim a name in another namespace"),
            ("in namespace bank", "in namespace a name in another namespace"),
        ] {
            assert_eq!(reader.redacted(text), shown);
        }
        assert!(reader.may_see("pod/db-0 -n app has its data on node-1, in the bank"));
        assert!(!reader.may_see("kubectl get pods -n bank"));
    }
}
