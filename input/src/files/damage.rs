//! The members of folders and archives that could not be parsed, and what they may have held.

use std::collections::{BTreeMap, BTreeSet};

use voltopo::objects::Kind;
use voltopo::{Gap, Text, words};

use super::bundle::Holds;
use super::error::{Error, Problem};
use super::file::File;

#[derive(Default)]
pub struct Damage(BTreeMap<Text, Broken>);

struct Broken {
    /// The first of its faults.
    error: Error,
    holds: Option<Holds>,
    /// The kinds of which it has objects.
    kinds: BTreeSet<Kind>,
}

impl Damage {
    pub fn add(&mut self, file: &File, error: Error, kinds: impl IntoIterator<Item = Kind>) {
        let Some(broken) = self.0.get_mut(&file.name) else {
            let holds = file.layout.holds.clone();
            self.0.insert(
                file.name.clone(),
                Broken { error, holds, kinds: kinds.into_iter().collect() },
            );
            return;
        };
        broken.kinds.extend(kinds);
        if error.fault.line < broken.error.fault.line {
            broken.error = error;
        }
    }

    /// A gap for each file, but only one for all the templates of a chart.
    pub fn gaps(&self) -> Vec<Gap> {
        let (templates, others): (Vec<_>, Vec<_>) =
            self.0.iter().partition(|(_, it)| matches!(it.error.fault.problem, Problem::Template));
        let templates = templates.split_first().map(|((_, first), rest)| match rest.len() {
            0 => first.error.to_string(),
            more => format!("{} (and {})", first.error, words::count(more, "more template")),
        });
        let others = others.into_iter().flat_map(|(name, broken)| broken.gaps(name));
        others.chain(templates.map(Gap::of_unknown)).collect()
    }
}

impl Broken {
    fn gaps(&self, name: &Text) -> Vec<Gap> {
        let reason = self.error.to_string();
        if let Some(holds) = &self.holds {
            return vec![holds.gap(reason)];
        }
        // What is absent from the part that was read must not pass for absent from the cluster.
        let partly = |kind| Gap::of_kind(kind, format!("{name} may hold more than could be read"));
        self.kinds.iter().copied().map(partly).chain([Gap::of_unknown(reason)]).collect()
    }
}
