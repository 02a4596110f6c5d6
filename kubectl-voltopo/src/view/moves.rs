//! Moves as they are planned, and the disks that they have kept.

use itertools::Itertools;
use voltopo::objects::{Quantity, Ref};
use voltopo::plan::moves::{Plan, ProvedMove, Refusal, Transfer};
use voltopo::words::{age, bytes, count, listed, span};

use super::overview::Overview;
use super::{Document, Form, Phrase, Tone};
use crate::engine::{Kept, Moves, Progress, Pruning};

impl Document {
    /// What will be done comes last, next to the question.
    pub(super) fn moves(&mut self, all @ Moves { plan, settings }: &Moves) {
        let Plan { moves, refused, settled, .. } = plan;
        if moves.len() > 1 || self.is_for_a_ticket && !moves.is_empty() {
            self.overview(&Overview::of(all));
        }
        for Refusal { object, obstacle } in refused {
            self.heading(Tone::Error.of("cannot move"), object);
            self.indented(format!("{obstacle}."));
            self.blank();
        }
        moves.iter().for_each(|proposal| self.one_move(proposal));
        let stops_pods = moves.iter().any(|proposal| !proposal.evicts.is_empty());
        if let Some(limit) = settings.max_downtime.filter(|_| stops_pods) {
            self.say(format!(
                "A pod keeps running if its stop is seen to need more than {}. A stop that reaches \
                 that is rolled back.",
                span(limit.as_secs())
            ));
        }
        match (moves.len() + refused.len(), &settled[..]) {
            (0, []) => self.say("Nothing to move: no claim is selected."),
            (0, settled) => self.say(format!("Nothing to move: {} can stay.", listed(settled))),
            _ => {}
        }
    }

    pub(super) fn one_move(&mut self, proposal: &ProvedMove) {
        let ProvedMove { claims, pods, evicts, caveats, place, .. } = proposal;
        let subject = proposal.subject().map(ToString::to_string).unwrap_or_default();
        let to = if place.is_empty() { String::new() } else { format!("  to {place}") };
        self.add(
            Form::Heading,
            Tone::Good.of("move").plain("  ").and(Tone::Strong, subject).plain(to),
        );
        self.field("moves", claims.iter().map(transfer));
        let short = |pods: &[Ref]| (!pods.is_empty()).then(|| listed(pods.iter().map(Ref::short)));
        let stops =
            short(evicts).map(|pods| pods + ", until the data are there; nothing else restarts");
        self.field("stops", stops);
        let outages = claims.iter().filter(|_| !evicts.is_empty()).filter_map(Transfer::outage);
        self.field("outage", outages.map(|outage| outage.to_string()));
        let waiting = pods.iter().filter(|pod| !evicts.contains(pod)).cloned().collect_vec();
        self.field("frees", short(&waiting));
        let old = claims
            .iter()
            .filter_map(|it| Some(format!("pv/{}", it.volume.as_ref()?)))
            .collect_vec();
        let data = match &old[..] {
            [] => "there is no old disk".to_owned(),
            old => format!("the old disk is kept until `move --prune`: {}", listed(old)),
        };
        self.field("data", [data]);
        self.field("note", caveats);
        self.blank();
    }

    pub fn kept(&mut self, Pruning { unfinished, kept, snapshots, .. }: &Pruning) {
        for entry in unfinished {
            self.half_made("unfinished", entry);
            let forget =
                entry.orders.is_some().then(|| entry.undo_command().args(["--forget"]).commented());
            self.commands(&[entry.resume_command()].into_iter().chain(forget).collect_vec());
            self.blank();
        }
        if !snapshots.is_empty() {
            self.say(format!(
                "Kept, since no pod had mounted the new volume: {}.",
                listed(snapshots)
            ));
            self.blank();
        }
        if kept.is_empty() {
            return self.say("No old disk is kept.");
        }
        let now = self.now;
        let row = |Kept { volume, claim, size, id, since, former_policy }: &Kept| {
            let age = since.map_or(super::NONE.to_owned(), |since| age(since, now)).into();
            let cells = [
                volume,
                &size.to_string().into(),
                &claim.namespace,
                &claim.name,
                former_policy,
                id,
                &age,
            ];
            cells.map(Phrase::from).to_vec()
        };
        self.table(
            ["KEPT VOLUME", "SIZE", "NAMESPACE", "CLAIM", "POLICY WAS", "MOVE", "AGE"],
            kept.iter().map(row),
        );
        self.blank();
        let total = kept.iter().fold(Quantity::ZERO, |sum, disk| sum + disk.size).roughly();
        self.say(format!("{}, {total} in all.", count(kept.len(), "kept disk")));
    }

    pub(super) fn pruning(&mut self, pruning: &Pruning) {
        let Pruning { going, doomed_snapshots, doubts, .. } = pruning;
        self.kept(pruning);
        doubts.iter().for_each(|doubt| self.progress(&Progress::Warning(doubt.clone())));
        if going.is_empty() && doomed_snapshots.is_empty() {
            return;
        }
        let doomed = going.iter().filter(|disk| disk.is_deleted_when_let_go()).count();
        let mut effect = format!("This DELETES {}", count(doomed, "disk"));
        if !doomed_snapshots.is_empty() {
            effect += &format!(" and {}", count(doomed_snapshots.len(), "snapshot"));
        }
        effect += " for good, and their moves can no longer be undone.";
        if doomed < going.len() {
            effect += " Those that always had policy Retain only lose their mark, and are yours to delete.";
        }
        self.say(effect);
    }
}

fn transfer(transfer: &Transfer) -> String {
    let Transfer { claim, size, class, target, .. } = transfer;
    let into = target
        .as_ref()
        .map_or(format!("a new volume of class {class}"), |name| format!("pv/{name}"));
    let used = transfer
        .usage
        .as_ref()
        .map(|it| format!(", {} used", bytes(it.used_bytes)))
        .unwrap_or_default();
    format!("{} ({size}{used}), {}, onto {into}", claim.short(), transfer.how())
}
