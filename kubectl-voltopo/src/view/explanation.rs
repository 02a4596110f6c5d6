//! `explain` as text.

use std::collections::{HashMap, HashSet};
use std::io::{self, Write};
use std::sync::Arc;

use itertools::Itertools;
use voltopo::diagnose::analysis::Finding;
use voltopo::diagnose::explain::{Explanation, Link, NodeGroup};
use voltopo::{Gap, keys, words};

use super::Page;
use super::style::{self, Paint};

/// How many pods with the same trouble are each told in full.
const TOLD_APART: usize = 3;
/// How many links of one chain are shown.
const LINKS: usize = 40;

/// Explanations share their findings, so a finding is known by its address.
type Identity = *const Finding;

/// What two waiting pods must have in common for one to stand for both.
#[derive(PartialEq, Eq, Hash)]
enum Trouble<'e> {
    Findings(Vec<Identity>),
    /// No finding blocks them, and the same things keep them off nodes.
    Obstacles(Vec<&'e str>),
}

impl Page<'_> {
    /// Objects that were asked for by name or label, each in full.
    pub fn explanations(&mut self, explanations: &[Explanation], gaps: &[Gap]) -> io::Result<()> {
        let mut told = HashSet::new();
        explanations.iter().try_for_each(|it| self.explanation(it, &[], &mut told))?;
        self.not_checked(gaps)
    }

    /// Every waiting pod, where one stands for many that have the same trouble.
    pub fn waiting_pods(&mut self, pods: &[Explanation], gaps: &[Gap]) -> io::Result<()> {
        let mut told = HashSet::new();
        for alike in by_trouble(pods) {
            match alike.as_slice() {
                [first, others @ ..] if alike.len() > TOLD_APART => {
                    self.explanation(first, others, &mut told)?;
                }
                few => few.iter().try_for_each(|it| self.explanation(it, &[], &mut told))?,
            }
        }
        self.not_checked(gaps)?;
        if pods.is_empty() {
            let among = if gaps.is_empty() { "" } else { " among those that could be read" };
            let hint = "Name an object to explain, such as pod/NAME or pvc/NAME.";
            self.out.hanging("", 0, &format!("No pod is waiting{among}. {hint}"))?;
        }
        Ok(())
    }

    /// Says why a stuck pod may have been shown without its cause.
    pub fn silenced(&mut self, findings: usize) -> io::Result<()> {
        if findings == 0 {
            return Ok(());
        }
        let findings = words::count(findings, "finding");
        let by = format!("--ignore or {}", keys::IGNORE);
        self.out.hanging("", 0, &format!("Not shown: {findings} in the cluster, silenced by {by}."))
    }

    fn explanation(
        &mut self,
        explanation: &Explanation,
        alike: &[&Explanation],
        told: &mut HashSet<Identity>,
    ) -> io::Result<()> {
        writeln!(self.out, "{}", explanation.object.paint(style::STRONG))?;
        self.out.hanging("  ", 2, &explanation.verdict)?;
        self.field("chain", chain(explanation))?;
        self.field("nodes", explanation.nodes.iter().map(group))?;
        self.field("unblock", &explanation.unblock)?;
        let said = explanation.placement.iter().filter_map(|pod| pod.scheduler_message.as_ref());
        self.field("said", said)?;
        if !alike.is_empty() {
            let names = words::listed(alike.iter().map(|other| &other.object));
            self.field("also", [format!("{names} wait for the same reason")])?;
        }
        let findings =
            [explanation].into_iter().chain(alike.iter().copied()).flat_map(|it| &it.findings);
        let (new, repeated): (Vec<_>, Vec<_>) =
            findings.unique_by(|it| Arc::as_ptr(it)).partition(|it| told.insert(Arc::as_ptr(it)));
        let mention =
            |it: &Arc<Finding>| format!("{}[{}] {}, above", it.severity, it.rule, it.object);
        self.field("see", repeated.into_iter().map(mention))?;
        writeln!(self.out)?;
        new.into_iter().try_for_each(|finding| self.finding(finding))
    }
}

/// Groups pods by their trouble, in the order in which each trouble first appears.
fn by_trouble(pods: &[Explanation]) -> Vec<Vec<&Explanation>> {
    let mut groups: HashMap<Trouble<'_>, Vec<&Explanation>> = HashMap::new();
    for pod in pods {
        let causes = pod.findings.iter().filter(|finding| finding.stops(&pod.object));
        let trouble = match causes.map(Arc::as_ptr).collect_vec() {
            causes if !causes.is_empty() => Trouble::Findings(causes),
            _ => Trouble::Obstacles(pod.nodes.iter().map(|it| it.reason.as_str()).collect()),
        };
        groups.entry(trouble).or_default().push(pod);
    }
    groups.into_values().sorted_by_key(|group| group.first().map(|pod| &pod.object)).collect()
}

fn chain(explanation: &Explanation) -> impl Iterator<Item = String> {
    let link = |Link { depth, object, detail }: &Link| {
        let branch = depth.checked_sub(1).map(|above| format!("{}└ ", "  ".repeat(above)));
        let near = object.namespace == explanation.object.namespace;
        let name = if near { object.short() } else { object.to_string() };
        format!("{}{}  {detail}", branch.unwrap_or_default(), name.paint(style::STRONG))
    };
    let rest = explanation.chain.len().saturating_sub(LINKS);
    let rest = (rest > 0).then(|| format!("and {rest} more; -o yaml has them all"));
    explanation.chain.iter().take(LINKS).map(link).chain(rest)
}

fn group(NodeGroup { usable, reason, nodes, .. }: &NodeGroup) -> String {
    let (mark, style) = if *usable { ("✓", style::GOOD) } else { ("✗", style::ERROR) };
    format!("{} {nodes}: {reason}", mark.paint(style))
}
