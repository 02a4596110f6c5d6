//! `move` as text and as data.

use std::io::{self, Write};

use itertools::Itertools;
use serde::Serialize;
use voltopo::Text;
use voltopo::objects::{Quantity, Ref};
use voltopo::plan::moves::{Method, Plan, ProvedMove, Refusal, Transfer};
use voltopo::words::{count, listed};

use super::style::{self, Paint};
use super::{Page, table};
use crate::engine::journal::Entry;
use crate::engine::{Kept, Moved, Verdict};
use crate::source::Source;

/// The command that ends the moves that are half made, and reaches no further.
pub const RESUME: &str = "kubectl voltopo move --resume";

/// A run of `move` as data.
#[derive(Serialize)]
pub struct Document<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    context: Option<&'a Text>,
    moves: &'a [ProvedMove],
    refused: Vec<RefusalView<'a>>,
    outcomes: &'a [Moved],
    warnings: &'a [Text],
}

#[derive(Serialize)]
struct RefusalView<'a> {
    object: &'a Ref,
    message: String,
}

/// `move --list`.
#[derive(Serialize)]
pub struct Listing {
    unfinished: Vec<Unfinished>,
    pub kept: Vec<Kept>,
    snapshots: Vec<Ref>,
    pub warnings: Vec<Text>,
}

#[derive(Serialize)]
struct Unfinished {
    id: Text,
    user: Text,
    summary: Text,
    state: &'static str,
}

impl<'a> Document<'a> {
    pub fn new(
        source: &'a Source,
        plan: &'a Plan,
        outcomes: &'a [Moved],
        warnings: &'a [Text],
    ) -> Self {
        let view = |Refusal { object, obstacle }: &'a Refusal| RefusalView {
            object,
            message: obstacle.to_string(),
        };
        let refused = plan.refused.iter().map(view).collect();
        Self { context: source.context(), moves: &plan.moves, refused, outcomes, warnings }
    }
}

impl Listing {
    pub fn new(open: &[Entry], kept: Vec<Kept>, snapshots: Vec<Ref>) -> Self {
        let unfinished = open.iter().filter_map(|entry| {
            let record = entry.unfinished_move()?;
            let (id, summary) = (entry.id.as_str().into(), record.summary.as_str().into());
            Some(Unfinished { id, user: entry.user.clone(), summary, state: record.aftermath() })
        });
        Self { unfinished: unfinished.collect(), kept, snapshots, warnings: Vec::new() }
    }
}

impl Page<'_> {
    /// What will be done comes last, next to the question.
    pub fn plan(&mut self, plan: &Plan) -> io::Result<()> {
        for Refusal { object, obstacle } in &plan.refused {
            writeln!(
                self.out,
                "{}  {}",
                "cannot move".paint(style::ERROR),
                object.paint(style::STRONG)
            )?;
            self.out.hanging("  ", 2, &format!("{obstacle}."))?;
            writeln!(self.out)?;
        }
        plan.moves.iter().try_for_each(|proposal| self.relocation(proposal))?;
        match (plan.moves.len() + plan.refused.len(), &plan.settled[..]) {
            (0, []) => self.out.hanging("", 0, "Nothing to move: no claim is selected."),
            (0, settled) => {
                self.out.hanging("", 0, &format!("Nothing to move: {} can stay.", listed(settled)))
            }
            _ => Ok(()),
        }
    }

    pub fn relocation(&mut self, proposal: &ProvedMove) -> io::Result<()> {
        let place = &proposal.place;
        let subject = proposal.subject().map(ToString::to_string).unwrap_or_default();
        let to = if place.is_empty() { String::new() } else { format!("  to {place}") };
        writeln!(self.out, "{}  {}{to}", "move".paint(style::GOOD), subject.paint(style::STRONG))?;
        fields(proposal).into_iter().try_for_each(|(label, lines)| self.field(label, lines))?;
        writeln!(self.out)
    }

    pub fn move_outcomes(&mut self, outcomes: &[Moved]) -> io::Result<()> {
        writeln!(self.out)?;
        for Moved { claims, verdict, details, id, can_be_undone, half_made } in outcomes {
            let (word, style) = match verdict {
                Verdict::Fixed | Verdict::Unneeded => ("moved", style::GOOD),
                Verdict::Valid => ("valid", style::GOOD),
                Verdict::Unverified => ("unverified", style::WARNING),
                Verdict::Failed => ("failed", style::ERROR),
            };
            writeln!(self.out, "{}  {}", word.paint(style), listed(claims).paint(style::STRONG))?;
            details.iter().try_for_each(|detail| self.out.hanging("  ", 2, detail))?;
            let undo =
                id.as_ref().map(|id| self.flags.complete(&format!("kubectl voltopo undo {id}")));
            match (half_made, undo) {
                (Some(state), Some(undo)) => {
                    let resume = self.flags.complete(RESUME);
                    writeln!(
                        self.out,
                        "  {state} `{resume}` finishes it, and `{undo}` takes it back."
                    )?;
                }
                (_, Some(undo)) if *can_be_undone => {
                    writeln!(self.out, "  To take it back: `{undo}`")?
                }
                _ => {}
            }
        }
        if outcomes.iter().any(|it| it.can_be_undone) {
            let list = self.flags.complete("kubectl voltopo move --list");
            writeln!(self.out, "\nThe old disks are kept, and cost what they did: `{list}`")?;
        }
        Ok(())
    }

    pub fn listing(&mut self, listing: &Listing) -> io::Result<()> {
        let Listing { unfinished, kept, snapshots, .. } = listing;
        for Unfinished { id, user, summary, state } in unfinished {
            writeln!(
                self.out,
                "{}  {}",
                "unfinished".paint(style::WARNING),
                id.paint(style::STRONG)
            )?;
            self.field("by", Some(user).filter(|it| !it.is_empty()))?;
            self.field("begun", [summary])?;
            self.field("state", [state])?;
            self.commands(&[RESUME.to_owned()])?;
            writeln!(self.out)?;
        }
        if !snapshots.is_empty() {
            let line =
                format!("Kept, since no pod had mounted the new volume: {}.", listed(snapshots));
            self.out.hanging("", 0, &line)?;
            writeln!(self.out)?;
        }
        if kept.is_empty() {
            return writeln!(self.out, "No old disk is kept.");
        }
        let row = |it: &Kept| {
            let cells = [
                &it.volume,
                &it.size.to_string().into(),
                &it.claim.namespace,
                &it.claim.name,
                &it.former_policy,
                &it.id,
            ];
            cells.map(ToString::to_string).to_vec()
        };
        let headings =
            ["KEPT VOLUME", "SIZE", "NAMESPACE", "CLAIM", "POLICY WAS", "MOVE"].map(String::from);
        table::write(self.out, &headings, &kept.iter().map(row).collect_vec())?;
        let total = kept.iter().fold(Quantity::ZERO, |sum, disk| sum + disk.size);
        writeln!(self.out, "\n{}, {total} in all.", count(kept.len(), "kept disk"))
    }
}

/// What a move does, as labelled lines.
pub fn fields(
    ProvedMove { claims, pods, evicts, caveats, .. }: &ProvedMove,
) -> [(&'static str, Vec<String>); 5] {
    let short = |pods: &[Ref]| listed(pods.iter().map(Ref::short));
    let waiting = pods.iter().filter(|pod| !evicts.contains(pod)).cloned().collect_vec();
    let stops = format!("{}, until the data are there; nothing else restarts", short(evicts));
    let old =
        claims.iter().filter_map(|it| Some(format!("pv/{}", it.volume.as_ref()?))).collect_vec();
    let data = match old.is_empty() {
        true => "there is no old disk".to_owned(),
        false => format!("the old disk is kept until `move --prune`: {}", listed(old)),
    };
    [
        ("moves", claims.iter().map(transfer).collect()),
        ("stops", Vec::from_iter((!evicts.is_empty()).then_some(stops))),
        ("frees", Vec::from_iter((!waiting.is_empty()).then(|| short(&waiting)))),
        ("data", vec![data]),
        ("note", caveats.iter().map(ToString::to_string).collect()),
    ]
}

fn transfer(Transfer { claim, size, method, class, target, volume, .. }: &Transfer) -> String {
    let how = match method {
        Method::Copy { source_node } => format!("by copy from {source_node}"),
        Method::Snapshot { snapshot_class: Some(class) } => {
            format!("by snapshot with VolumeSnapshotClass {class}")
        }
        Method::Snapshot { snapshot_class: None } => {
            "by snapshot with a VolumeSnapshotClass of its own".to_owned()
        }
        Method::Empty if volume.is_none() => "made again".to_owned(),
        Method::Empty | Method::Back => method.to_string(),
    };
    let into = target
        .as_ref()
        .map_or(format!("a new volume of class {class}"), |name| format!("pv/{name}"));
    format!("{} ({size}), {how}, onto {into}", claim.short())
}
