//! Each error in a few sentences, for those who can see only the pod that it holds up.

mod privacy;

use std::collections::BTreeMap;

use itertools::Itertools;

use self::privacy::{Reader, Tenants};
use super::cures;
use crate::Text;
use crate::diagnose::analysis::{Basis, Finding, FindingKey, Report, Severity, diagnose, finish};
use crate::diagnose::rules;
use crate::model::placement::Model;
use crate::objects::{Command, Kind, Pod, Ref, Resource};

/// What the Events API allows a note.
const LONGEST: usize = 1024;
/// The room that evidence and steps leave for the other parts.
const LONGEST_SENTENCE: usize = 200;

/// How many errors are told on one pod.
const MOST_ERRORS: usize = 32;
/// More steps or evidence than this never fit.
const MOST_LINES: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub object: Ref,
    pub uid: Text,
    pub key: FindingKey,
    /// The cause and the way out. It names nothing in another namespace than the object's.
    pub text: String,
}

/// The notices for a report on this model: on each pod that an error blocks or else hurts, and on
/// the claims concerned.
pub fn notices(model: &mut Model<'_>, report: &Report) -> Vec<Notice> {
    let cluster = model.cluster;
    let mut errors = report.findings.iter().filter(|it| it.severity == Severity::Error).peekable();
    if errors.peek().is_none() {
        return Vec::new();
    }
    let (mut tenants, mut notices) = (Tenants::of(cluster), BTreeMap::new());
    let mut tell = |model: &Model<'_>, objects: Vec<Ref>, finding: &Finding, whole: &Finding| {
        for object in objects {
            let Some(found) = cluster.objects.get(&object) else { continue };
            notices.entry((object.clone(), whole.key())).or_insert_with(|| Notice {
                text: text(finding, &object, tenants.reader(model, &object.namespace)),
                uid: found.meta().uid.clone(),
                key: whole.key(),
                object,
            });
        }
    };
    let mut told_of = BTreeMap::<&Ref, usize>::new();
    for finding in errors {
        let of_kind = |kind| finding.objects().filter(move |it| it.known_kind() == Some(kind));
        let mut pods = match finding.blocks.as_slice() {
            [] => of_kind(Kind::Pod).collect_vec(),
            blocked => blocked.iter().map(|it| &it.pod).collect(),
        };
        pods.retain(|pod| {
            let count = told_of.entry(pod).or_default();
            *count += 1;
            *count <= MOST_ERRORS
        });
        for pod in pods.iter().filter_map(|it| cluster.objects.pods.find(it)) {
            // A merged finding is in the words of just one of its pods.
            let own = of_kind(Kind::Pod).nth(1).and_then(|_| unmerged(model, pod, finding));
            let told = own.as_ref().unwrap_or(finding);
            tell(model, pod_and_claims(pod, told), told, finding);
        }
        if finding.blocks.is_empty() {
            tell(model, of_kind(Kind::PersistentVolumeClaim).cloned().collect(), finding, finding);
        }
    }
    notices.into_values().collect()
}

fn unmerged(model: &mut Model<'_>, pod: &Pod, merged: &Finding) -> Option<Finding> {
    let placement = model.assess(model.cluster.pod_id(pod.namespace(), pod.name())?);
    let mut findings = diagnose(Basis::Observation, model, &placement);
    cures::advise_moves(model, &placement, &mut findings);
    let is_part = |it: &Finding| {
        it.key() == merged.key()
            || it.rule == merged.rule && it.stalled.is_some() && merged.concerns(&it.object)
    };
    let mut own = finish(findings.into_iter().find(is_part)?);
    // Only the merged finding's plan has been through the proof.
    if own.fix.plan.is_some() || merged.fix.plan.is_some() {
        own.fix = merged.fix.clone();
    }
    Some(own)
}

/// A finding that names none of the pod's claims, such as one about its node, holds up all of them.
fn pod_and_claims(pod: &Pod, finding: &Finding) -> Vec<Ref> {
    let claim = |name| Ref::new(Kind::PersistentVolumeClaim, pod.namespace(), &name);
    let (named, others): (Vec<_>, Vec<_>) =
        pod.claim_names().map(claim).partition(|claim| finding.concerns(claim));
    [pod.reference()].into_iter().chain(if named.is_empty() { others } else { named }).collect()
}

fn text(finding: &Finding, object: &Ref, reader: &Reader) -> String {
    let Finding { rule, data, fix, .. } = finding;
    let is_told = finding.object != *object && reader.may_know_of(&finding.object);
    let subject = if is_told { &format!(" {}:", finding.object.short()) } else { "" };
    let message = match reader.opening(&finding.message) {
        none if none.is_empty() => rules::named(rule).map_or("", |rule| rule.summary).to_owned(),
        opening => opening,
    };
    let cause = cut(format!("[{rule}]{subject} {message}"), 2 * LONGEST_SENTENCE);
    let sentence =
        |words, instead| cut(reader.shown(words).unwrap_or(instead).to_owned(), LONGEST_SENTENCE);
    let risk = if data.at_risk { "AT RISK: " } else { "" };
    let note = sentence(&data.note, "ask an administrator before you delete the claim");
    let summary = sentence(&fix.summary, "an administrator can see how");
    let advice = format!(" Data: {risk}{note}. Fix ({}): {summary}.", fix.safety);
    let room = LONGEST.saturating_sub(cause.len() + advice.len());

    // Some steps are only right after those before them, so it is all of them or none.
    let step = |line: &Command| match line.program() {
        None => format!("({})", line.words().join(" ")),
        Some(_) => format!("`{line}`"),
    };
    let steps = format!(" Steps: {}", fix.commands.iter().take(MOST_LINES).map(step).format(" "));
    let explain = format!(" For the steps: `{}`", Command::voltopo("explain").on(object));
    let is_fit = (1..=MOST_LINES).contains(&fix.commands.len()) && reader.may_see_steps(finding);
    let steps = is_fit.then_some(steps).into_iter().chain([explain]).find(|it| it.len() <= room);
    let steps = steps.unwrap_or_default();

    let mut why = String::new();
    for line in finding.evidence.iter().take(MOST_LINES).filter(|line| reader.may_read(line)) {
        let line = line.trim_end_matches('.');
        let more = if why.is_empty() { format!(" Why: {line}") } else { format!("; {line}") };
        if why.len() + more.len() + steps.len() < room {
            why += &more;
        }
    }
    why.extend((!why.is_empty() && !why.ends_with('?')).then_some('.'));
    format!("{cause}{why}{advice}{steps}")
}

fn cut(mut text: String, longest: usize) -> String {
    if text.len() > longest {
        text.truncate(text.floor_char_boundary(longest - "...".len()));
        text += "...";
    }
    text
}
