//! Many moves at a glance, beforehand and afterwards.

use std::collections::BTreeMap;

use itertools::Itertools;
use jiff::Timestamp;
use serde::Serialize;
use voltopo::Text;
use voltopo::objects::volume_move::{ClaimStatus, Stage, VolumeMove};
use voltopo::objects::{Quantity, Ref};
use voltopo::plan::moves::{Refusal, Spread, shut_budget};
use voltopo::words::{bytes, count, listed, span};

use super::{Document, Form, NONE, Phrase, Tone};
use crate::engine::Moves;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Overview {
    disks: usize,
    size: Quantity,
    /// Only if that is known of every disk.
    #[serde(skip_serializing_if = "Option::is_none")]
    used_bytes: Option<u64>,
    /// The claims that move side by side.
    waves: Vec<Vec<Ref>>,
    spread: Vec<Spread>,
    #[serde(skip)]
    shut_budgets: Vec<Ref>,
    #[serde(skip)]
    stopped: usize,
    /// How many disks there are for each thing that a stop waits for.
    #[serde(skip)]
    outages: BTreeMap<&'static str, usize>,
}

impl Overview {
    pub fn of(all: &Moves) -> Self {
        let moves = &all.plan.moves;
        let transfers = || moves.iter().flat_map(|it| &it.claims);
        let mut waves = BTreeMap::<usize, Vec<Ref>>::new();
        for (wave, proposal) in all.waves().into_iter().zip(moves) {
            waves.entry(wave).or_default().extend(proposal.claim_names());
        }
        let stopping = moves.iter().filter(|it| !it.evicts.is_empty()).flat_map(|it| &it.claims);
        Self {
            disks: transfers().count(),
            size: transfers().fold(Quantity::ZERO, |sum, it| sum + it.size),
            used_bytes: transfers()
                .try_fold(0, |sum: u64, it| sum.checked_add(it.usage.as_ref()?.used_bytes)),
            waves: waves.into_values().collect(),
            spread: all.plan.spreads(),
            shut_budgets: all.plan.shut_budgets(),
            stopped: moves.iter().map(|it| it.evicts.len()).sum(),
            outages: stopping.map(|it| it.outage_in_short()).counts().into_iter().collect(),
        }
    }
}

impl Document {
    pub(super) fn overview(&mut self, overview: &Overview) {
        let Overview { disks, size, used_bytes, waves, spread, shut_budgets, stopped, outages } =
            overview;
        let used = used_bytes.map(|it| format!(" ({} used)", bytes(it))).unwrap_or_default();
        let size = size.roughly();
        let totals =
            format!("{}, {size}{used}, in {}", count(*disks, "disk"), count(waves.len(), "wave"));
        self.heading(Tone::Info.of("plan"), totals);
        for (number, claims) in (1..).zip(waves) {
            let names = claims.iter().map(|it| format!("{}/{}", it.namespace, it.name));
            self.field(&format!("wave {number}"), [listed(names)]);
        }
        let change = |Spread { workload, before, after }: &Spread| {
            format!("{workload}: now {}; then {}", places(before), places(after))
        };
        self.field("spread", spread.iter().map(change));
        self.field(
            "stops",
            [match stopped {
                0 => "no pod".to_owned(),
                pods => format!(
                    "{}; the replicas of a workload take turns, each ready before the next",
                    count(*pods, "pod")
                ),
            }],
        );
        let outage = |(until, disks): (&&str, &usize)| {
            format!("for {}, a stop lasts {until}", count(*disks, "disk"))
        };
        let own =
            (*stopped > 0).then(|| "each pod's own shutdown and start come on top".to_owned());
        self.field("outage", outages.iter().map(outage).chain(own));
        self.field("BLOCKED", shut_budgets.iter().map(shut_budget));
        self.blank();
    }

    /// One claim's news, as a line of progress.
    pub fn claim_status(&mut self, status: &ClaimStatus) {
        let ClaimStatus { namespace, name, stage, message, bytes_left, bytes_per_second, .. } =
            status;
        let lead = format!("{} {namespace}/{name}  ", self.now.strftime("%H:%M:%SZ"));
        let copy = (*bytes_left > 0)
            .then(|| format!("{} left at {}/s", bytes(*bytes_left), bytes(*bytes_per_second)));
        let details = copy.into_iter().chain(message.non_empty().map(Text::to_string)).join("; ");
        self.add(
            Form::Hanging(8),
            Tone::Faint.of(lead).then(stage_name(*stage)).plain("  ").plain(details),
        );
    }

    /// When each claim moved, and what that cost its pods.
    pub fn move_report<'a>(&mut self, claims: impl IntoIterator<Item = &'a ClaimStatus>) {
        let time = |it: Option<Timestamp>| it.map_or(NONE.to_owned(), |it| it.to_string());
        let or_none = |text: String| if text.is_empty() { NONE.to_owned() } else { text };
        let row = |it: &ClaimStatus| {
            let downtime = it
                .downtime
                .iter()
                .map(|it| format!("{}={}", it.pod.name, span(it.seconds)))
                .join(",");
            let names = [&it.namespace, &it.name].map(Phrase::from).into_iter();
            let rest = [
                time(it.started),
                time(it.ended),
                bytes(it.bytes),
                or_none(downtime),
                or_none(it.run.to_string()),
            ];
            names.chain([stage_name(it.stage)]).chain(rest.map(Phrase::from)).collect()
        };
        let headings =
            ["NAMESPACE", "CLAIM", "STAGE", "STARTED", "ENDED", "DATA", "DOWNTIME", "RUN"];
        self.table(headings, claims.into_iter().map(row));
    }

    pub fn volume_move(&mut self, request: &VolumeMove) {
        let (status, claims) = (&request.status, request.claims());
        let phase = status.phase.map_or("New".to_owned(), |it| format!("{it:?}"));
        self.heading(Tone::Strong.of(phase.to_lowercase()), request.identity().reference());
        self.field("reason", request.spec.reason.non_empty());
        self.field("moved", status.moved.non_empty());
        let failed = claims.values().filter(|it| it.stage.is_final() && it.stage != Stage::Moved);
        self.field("failed", failed.map(|it| format!("{}: {}", it.claim(), it.message)));
        self.blank();
        self.move_report(claims.values());
    }
}

/// A VolumeMove as YAML, under its overview for whoever reviews it.
pub fn manifest(request: &VolumeMove, moves: &Moves) -> anyhow::Result<String> {
    let overview = Document::default().with(|page| {
        page.overview(&Overview::of(moves));
        let left_out = |Refusal { object, obstacle }: &Refusal| format!("{object}: {obstacle}.");
        page.field("LEFT OUT", moves.plan.refused.iter().map(left_out));
    });
    let overview = overview.plain();
    let comments =
        overview.lines().filter(|line| !line.is_empty()).map(|line| format!("# {line}\n")).join("");
    Ok(comments + &serde_saphyr::to_string(request)?)
}

fn stage_name(stage: Stage) -> Phrase {
    let tone = match stage {
        Stage::Moved => Tone::Good,
        Stage::Failed => Tone::Error,
        Stage::Unverified | Stage::RollingBack => Tone::Warning,
        _ => Tone::Plain,
    };
    tone.of(format!("{stage:?}"))
}

fn places(counts: &BTreeMap<Text, usize>) -> String {
    match counts.is_empty() {
        true => "on no node".to_owned(),
        false => counts.iter().map(|(place, replicas)| format!("{replicas} in {place}")).join(", "),
    }
}
