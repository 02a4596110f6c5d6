//! Simulations as text, and the parts that they share.

mod applied;
mod outcome;
mod retirement;
mod scale_down;
mod survey;

use std::io::{self, Write};

use anstyle::Style;
use itertools::Itertools;
use voltopo::objects::Ref;
use voltopo::simulate::{Left, Moved, OnlyCopy, Stuck};
use voltopo::{Text, words};

use super::style::{self, Paint};
use super::{Page, table};

/// How many harmless rows a table shows before it counts the rest.
const SHOWN: usize = 20;

const ONE_OUTCOME: &str =
    "The placement is one possible outcome; the scheduler may choose other nodes.";

impl Page<'_> {
    fn entry(
        &mut self,
        heading: &str,
        style: Style,
        object: &Ref,
        aside: &str,
        text: &str,
    ) -> io::Result<()> {
        writeln!(self.out, "{}  {}{aside}", heading.paint(style), object.paint(style::STRONG))?;
        self.out.hanging("  ", 2, text)
    }

    fn stuck(&mut self, label: &str, entries: &[Stuck]) -> io::Result<()> {
        entries.iter().try_for_each(|stuck| {
            let rule = stuck.rule.map(|rule| format!("[{rule}]")).unwrap_or_default();
            let on_a_node = !stuck.node.is_empty() && !stuck.object.namespace.is_empty();
            let aside = if on_a_node { format!("  on {}", stuck.node) } else { String::new() };
            self.entry(
                &format!("{label}{rule}"),
                style::ERROR,
                &stuck.object,
                &aside,
                &stuck.cause,
            )?;
            self.field("why", &stuck.evidence)?;
            self.commands(&stuck.commands)?;
            writeln!(self.out)
        })
    }

    fn only_copies(&mut self, copies: &[OnlyCopy]) -> io::Result<()> {
        copies.iter().try_for_each(|copy| {
            let (heading, style) =
                if copy.lost { ("data lost", style::ERROR) } else { ("only copy", style::WARNING) };
            self.entry(heading, style, &copy.object, "", &copy.cause)?;
            writeln!(self.out)
        })
    }

    /// Each pod that could fare worse, then where the pods go.
    fn moved(&mut self, moved: &[Moved], heading: &str) -> io::Result<()> {
        for (pod, risk) in moved.iter().filter_map(|it| Some((&it.pod, it.risk.as_ref()?))) {
            self.entry("at risk", style::WARNING, pod, "", risk)?;
            writeln!(self.out)?;
        }
        if moved.is_empty() {
            return Ok(());
        }
        let row = |it: &Moved| {
            [&it.pod.namespace, &it.pod.name, &it.node].map(ToString::to_string).to_vec()
        };
        let rows = moved.iter().take(SHOWN).map(row).collect_vec();
        table::write(self.out, &["NAMESPACE", "POD", heading].map(str::to_owned), &rows)?;
        if moved.len() > SHOWN {
            writeln!(self.out, "and {} more; -o json lists all", moved.len() - SHOWN)?;
        }
        writeln!(self.out)
    }

    fn left(&mut self, left: &[Left]) -> io::Result<()> {
        for (cause, pods) in left
            .iter()
            .into_group_map_by(|it| it.cause)
            .into_iter()
            .sorted_by_key(|(cause, _)| *cause)
        {
            let pods = words::listed(pods.iter().map(|it| &it.pod));
            self.sentence(&format!("Not counted, as {cause}: {pods}."))?;
        }
        Ok(())
    }

    /// A verdict on a node must not pass for one about all that is on it.
    fn narrowed_to(&mut self, namespace: Option<&Text>) -> io::Result<()> {
        namespace.map_or(Ok(()), |name| {
            self.sentence(&format!("Harm outside namespace {name} is not shown."))
        })
    }

    fn sentence(&mut self, text: &str) -> io::Result<()> {
        self.out.hanging("", 0, text)
    }
}

/// `2 pods stranded, 1 volume lost`, leaving out what there is none of.
fn tally(counts: &[(usize, &str, &str, Style)]) -> String {
    let found = counts.iter().filter(|(number, ..)| *number > 0);
    found
        .map(|(number, noun, what, style)| {
            format!("{} {what}", words::count(*number, noun)).paint(*style).to_string()
        })
        .join(", ")
}

/// How a result without harm begins: never as good news while something was not checked.
fn all_clear(good_news: &str, incomplete: bool) -> String {
    if incomplete {
        format!(
            "{}: no harm was found in what could be checked",
            "Incomplete".paint(style::WARNING)
        )
    } else {
        good_news.paint(style::GOOD).to_string()
    }
}
