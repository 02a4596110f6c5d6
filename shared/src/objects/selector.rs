//! Selectors over labels.

use std::fmt;

use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::Labels;
use crate::{Text, keys};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Operator {
    #[default]
    In,
    NotIn,
    Exists,
    DoesNotExist,
    Gt,
    Lt,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(expecting = "a key, an operator and values")]
pub struct Requirement {
    pub key: Text,
    pub operator: Operator,
    #[serde(default, deserialize_with = "super::null_as_default")]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub values: Vec<Text>,
}

pruned! {
    /// Everything must hold, so the empty selector matches all.
    pub struct LabelSelector {
        pub match_labels: Labels,
        pub match_expressions: Vec<Requirement>,
    }

    /// One term must hold.
    pub struct NodeSelector {
        pub node_selector_terms: Vec<NodeSelectorTerm>,
    }

    pub struct NodeSelectorTerm {
        pub match_expressions: Vec<Requirement>,
        pub match_fields: Vec<Requirement>,
    }
}

impl Requirement {
    pub fn one_of(key: &str, values: impl IntoIterator<Item = Text>) -> Self {
        Self { key: key.into(), operator: Operator::In, values: values.into_iter().collect() }
    }

    pub(crate) fn none_of(key: &str, values: Vec<Text>) -> Self {
        Self { key: key.into(), operator: Operator::NotIn, values }
    }

    /// Whether a label with this value, or without any, satisfies the requirement.
    pub fn accepts(&self, value: Option<&Text>) -> bool {
        let listed = || value.is_some_and(|value| self.values.contains(value));
        let numbers = || Some((value?.parse::<i64>().ok()?, self.bound()?));
        match self.operator {
            Operator::In => listed(),
            Operator::NotIn => !listed(),
            Operator::Exists => value.is_some(),
            Operator::DoesNotExist => value.is_none(),
            Operator::Gt => numbers().is_some_and(|(found, bound)| found > bound),
            Operator::Lt => numbers().is_some_and(|(found, bound)| found < bound),
        }
    }

    pub fn matches(&self, labels: &Labels) -> bool {
        self.accepts(labels.get(&self.key))
    }

    /// Whether the scheduler can parse it. The server stores some that it cannot.
    pub fn is_valid(&self) -> bool {
        let well_formed = match self.operator {
            Operator::In | Operator::NotIn => !self.values.is_empty(),
            Operator::Exists | Operator::DoesNotExist => self.values.is_empty(),
            Operator::Gt | Operator::Lt => self.bound().is_some(),
        };
        well_formed && self.values.iter().all(|value| is_label_value(value))
    }

    fn bound(&self) -> Option<i64> {
        self.values.iter().exactly_one().ok()?.parse().ok()
    }
}

pub(super) fn is_label_value(value: &str) -> bool {
    let alphanumeric = |c: char| c.is_ascii_alphanumeric();
    value.is_empty()
        || value.len() <= 63
            && value.starts_with(alphanumeric)
            && value.ends_with(alphanumeric)
            && value.chars().all(|c| alphanumeric(c) || "-_.".contains(c))
}

impl LabelSelector {
    pub fn matches(&self, labels: &Labels) -> bool {
        self.match_labels.iter().all(|(key, value)| labels.has(key, value))
            && self.match_expressions.iter().all(|requirement| requirement.matches(labels))
    }

    pub fn is_empty(&self) -> bool {
        self.match_labels.is_empty() && self.match_expressions.is_empty()
    }
}

impl NodeSelector {
    /// The terms of a volume's affinity that tie it to some nodes. One of fields alone admits all.
    pub fn pinning_terms(&self) -> impl Iterator<Item = &NodeSelectorTerm> {
        self.node_selector_terms.iter().filter(|term| !term.match_expressions.is_empty())
    }

    pub(crate) fn all_of(match_expressions: Vec<Requirement>) -> Self {
        let term = NodeSelectorTerm { match_expressions, ..Default::default() };
        Self { node_selector_terms: vec![term] }
    }

    /// The label requirements of every term.
    pub fn requirements(&self) -> impl Iterator<Item = &Requirement> {
        self.node_selector_terms.iter().flat_map(|term| &term.match_expressions)
    }

    /// Those that list the values which they accept.
    pub(crate) fn listings(&self) -> impl Iterator<Item = &Requirement> {
        self.requirements().filter(|requirement| requirement.operator == Operator::In)
    }

    pub(crate) fn requirements_mut(&mut self) -> impl Iterator<Item = &mut Requirement> {
        self.node_selector_terms.iter_mut().flat_map(|term| &mut term.match_expressions)
    }

    pub fn uses(&self, key: &str) -> bool {
        self.requirements().any(|requirement| requirement.key == key)
    }

    /// Whether all label requirements of some term pass a test.
    pub(crate) fn holds(&self, test: impl Fn(&Requirement) -> bool) -> bool {
        self.node_selector_terms.iter().any(|term| term.match_expressions.iter().all(&test))
    }

    /// With each beta key renamed: the one change that a server allows in a volume's affinity.
    pub(crate) fn with_ga_keys(&self) -> Self {
        let mut renamed = self.clone();
        for requirement in renamed.requirements_mut() {
            if let Some(key) = keys::ga_of(&requirement.key) {
                requirement.key = key.into();
            }
        }
        renamed
    }
}

impl fmt::Display for Requirement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (key, values) = (&self.key, self.values.iter().format(", "));
        match (self.operator, self.values.len()) {
            (Operator::In, 1) => write!(f, "{key}={values}"),
            (Operator::In, _) => write!(f, "{key} in ({values})"),
            (Operator::NotIn, 1) => write!(f, "{key}!={values}"),
            (Operator::NotIn, _) => write!(f, "{key} notin ({values})"),
            (Operator::Exists, _) => write!(f, "{key}"),
            (Operator::DoesNotExist, _) => write!(f, "!{key}"),
            (Operator::Gt, _) => write!(f, "{key}>{values}"),
            (Operator::Lt, _) => write!(f, "{key}<{values}"),
        }
    }
}

impl fmt::Display for LabelSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let labels = self.match_labels.iter().map(|(key, value)| format!("{key}={value}"));
        let expressions = self.match_expressions.iter().map(Requirement::to_string);
        f.write_str(&labels.chain(expressions).join(", "))
    }
}

impl fmt::Display for NodeSelector {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let term = |term: &NodeSelectorTerm| {
            let mut requirements =
                term.match_expressions.iter().chain(&term.match_fields).peekable();
            match requirements.peek() {
                Some(_) => requirements.join(" and "),
                None => "an empty term".to_owned(),
            }
        };
        f.write_str(&self.node_selector_terms.iter().map(term).join(", or "))
    }
}
