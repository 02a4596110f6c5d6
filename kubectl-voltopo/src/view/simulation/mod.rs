//! Simulations as text, and the parts that they share.

mod applied;
mod outcome;
mod retirement;
mod scale_down;
mod survey;

use itertools::Itertools;
use voltopo::objects::Ref;
use voltopo::simulate::{Left, Moved, OnlyCopy, Stuck};
use voltopo::{Text, words};

use super::report::tally;
use super::{Document, Entry, Form, Phrase, Tone};

/// How many harmless rows a table shows before it counts the rest.
const SHOWN: usize = 20;

const ONE_OUTCOME: &str =
    "The placement is one possible outcome; the scheduler may choose other nodes.";

impl Document {
    fn entry(&mut self, word: Phrase, object: &Ref, aside: &str, text: &str) {
        let heading = word.plain("  ").and(Tone::Accent, object.to_string()).plain(aside);
        self.add(Form::Heading, Entry::linking(heading, object));
        self.indented(text);
    }

    fn stuck(&mut self, label: &str, entries: &[Stuck]) {
        for stuck in entries {
            let rule = stuck.rule.map(|rule| format!("[{rule}]")).unwrap_or_default();
            let on_a_node = !stuck.node.is_empty() && !stuck.object.namespace.is_empty();
            let aside = if on_a_node { format!("  on {}", stuck.node) } else { String::new() };
            self.entry(
                Tone::Error.of(format!("{label}{rule}")),
                &stuck.object,
                &aside,
                &stuck.cause,
            );
            self.stuck_details(stuck);
            self.blank();
        }
    }

    pub(super) fn stuck_details(&mut self, stuck: &Stuck) {
        self.field("why", &stuck.evidence);
        self.commands(&stuck.commands);
    }

    fn only_copies(&mut self, copies: &[OnlyCopy]) {
        for copy in copies {
            let word =
                if copy.lost { Tone::Error.of("data lost") } else { Tone::Warning.of("only copy") };
            self.entry(word, &copy.object, "", &copy.cause);
            self.blank();
        }
    }

    /// Each pod that could fare worse, then where the pods go.
    fn moved(&mut self, moved: &[Moved], heading: &str) {
        for (pod, risk) in moved.iter().filter_map(|it| Some((&it.pod, it.risk.as_ref()?))) {
            self.entry(Tone::Warning.of("at risk"), pod, "", risk);
            self.blank();
        }
        if moved.is_empty() {
            return;
        }
        let row =
            |it: &Moved| [&it.pod.namespace, &it.pod.name, &it.node].map(Phrase::from).to_vec();
        self.table(["NAMESPACE", "POD", heading], moved.iter().take(SHOWN).map(row));
        if moved.len() > SHOWN {
            self.say(format!("and {} more; -o json lists all", moved.len() - SHOWN));
        }
        self.blank();
    }

    fn left(&mut self, left: &[Left]) {
        for (cause, pods) in left
            .iter()
            .into_group_map_by(|it| it.cause)
            .into_iter()
            .sorted_by_key(|(cause, _)| *cause)
        {
            let pods = words::listed(pods.iter().map(|it| &it.pod));
            self.say(format!("Not counted, as {cause}: {pods}."));
        }
    }

    /// A verdict on a node must not pass for one about all that is on it.
    fn narrowed_to(&mut self, namespace: Option<&Text>) {
        if let Some(name) = namespace {
            self.say(format!("Harm outside namespace {name} is not shown."));
        }
    }
}

/// How a result without harm begins: never as good news while something was not checked.
fn all_clear(good_news: &str, incomplete: bool) -> Phrase {
    if incomplete {
        Tone::Warning.of("Incomplete").plain(": no harm was found in what could be checked")
    } else {
        Tone::Good.of(good_news)
    }
}
