//! The metrics. Each scrape has a registry of its own, so no series outlives its finding.

use itertools::Itertools;
use prometheus::{Gauge, GaugeVec, IntCounterVec, Opts, Registry, Result, TextEncoder};
use voltopo::diagnose::analysis::{Report, Severity};
use voltopo::objects::Kind;
use voltopo::objects::volume_move::{Phase, Stage};
use voltopo::{Snapshot, Text};

use super::Analysis;
use super::controller::Stats;
use super::controller::moves::MoveStats;
use crate::cluster::live::{State, View};
use crate::engine::unattended::SkipReason;
use crate::engine::{Kept, Verdict};

/// The text for one scrape. Until there is an analysis it has no counts, since zero means healthy.
pub fn encode(view: &View, latest: Option<&Analysis>, stats: Option<&Stats>) -> Result<String> {
    let page = Page(Registry::new_custom(Some("voltopo".to_owned()), None)?);
    let version = [([env!("CARGO_PKG_VERSION")], 1)];
    page.family("build_info", "The version of voltopo.", ["version"], version)?;
    page.single("synced", "1 once the cluster has been read and judged.", latest.is_some())?;
    if let (Some(synced), Some(latest)) = (view.synced(), latest) {
        let stale = if let State::Stale { kinds, .. } = &view.state { &kinds[..] } else { &[] };
        page.single("stale", "1 while the last data of some kind is served.", !stale.is_empty())?;
        let kinds = stale.iter().map(|kind| ([kind.name()], 1));
        page.family("stale_kinds", "1 for each kind that is not followed.", ["kind"], kinds)?;
        page.single(
            "last_sync_timestamp_seconds",
            "When all of the data was last known to be current.",
            synced.as_second() as f64,
        )?;
        let took = latest.took.as_secs_f64();
        page.single("analysis_duration_seconds", "How long the last analysis took.", took)?;
        page.report(&latest.report)?;
        page.kept_disks(&latest.snapshot)?;
    }
    stats.map_or(Ok(()), |stats| page.controller(stats))?;
    TextEncoder::new().encode_to_string(&page.0.gather())
}

struct Page(Registry);

impl Page {
    fn report(&self, Report { findings, summary, .. }: &Report) -> Result<()> {
        let causes = findings.iter().map(|finding| {
            [finding.rule, finding.severity.name(), finding.object.namespace.as_str()]
        });
        self.family(
            "findings",
            "Findings, by the namespace of the object at fault.",
            ["rule", "severity", "namespace"],
            causes.counts(),
        )?;
        let totals = [
            ([Severity::Error.name()], summary.errors),
            ([Severity::Warning.name()], summary.warnings),
            ([Severity::Info.name()], summary.infos),
        ];
        self.family("findings_by_severity", "All findings, zeros included.", ["severity"], totals)?;
        let pods = findings.iter().flat_map(|it| &it.blocks).map(|blocked| &blocked.pod).unique();
        let pods = pods.counts_by(|pod| [pod.namespace.as_str()]);
        self.family("blocked_pods", "Pods that a finding keeps waiting.", ["namespace"], pods)?;
        let pods = findings.iter().flat_map(|it| it.blocks.iter().map(|pod| (it.rule, &pod.pod)));
        self.family(
            "blocked_pods_by_rule",
            "Pods that a rule's findings keep waiting, by the namespace of the pods.",
            ["rule", "namespace"],
            pods.unique().counts_by(|(rule, pod)| [rule, pod.namespace.as_str()]),
        )?;
        let hidden = [(["ignored"], summary.ignored), (["settling"], summary.settling)];
        self.family("findings_suppressed", "Findings that are not reported.", ["reason"], hidden)?;
        let gaps = summary.not_checked as f64;
        self.single("not_checked", "Kinds and objects that could not be read or judged.", gaps)
    }

    fn kept_disks(&self, snapshot: &Snapshot) -> Result<()> {
        let kept = Kept::all(snapshot, &[]);
        self.single("kept_disks", "Old disks that moves have kept.", kept.len() as f64)?;
        let labels = ["namespace", "claim", "volume"];
        let named = kept
            .iter()
            .map(|it| ([&it.claim.namespace, &it.claim.name, &it.volume].map(Text::as_str), it));
        let sizes = named.clone().map(|(names, disk)| (names, disk.size.units()));
        self.family("kept_disk_bytes", "The size of each.", labels, sizes)?;
        let age =
            |disk: &Kept| snapshot.taken.duration_since(disk.since?).as_secs().try_into().ok();
        let ages = named.filter_map(|(names, disk)| Some((names, age(disk)?)));
        self.family("kept_disk_age_seconds", "For how long each has been kept.", labels, ages)
    }

    fn moves(&self, stats: &MoveStats) -> Result<()> {
        let stages =
            [(Stage::Moved, "moved"), (Stage::Unverified, "unverified"), (Stage::Failed, "failed")];
        let claims = stages.map(|(stage, name)| ([name], stats.claims.get(&stage)));
        self.counters(
            "moves_total",
            "Claims whose moves this replica has seen end.",
            ["result"],
            claims,
        )?;
        for (name, help, count) in [
            (
                "moved_bytes_total",
                "The bytes that those moves have copied or restored.",
                &stats.bytes,
            ),
            (
                "move_stops_total",
                "The pods that they have stopped and seen come back.",
                &stats.stops,
            ),
            (
                "move_downtime_seconds_total",
                "For how long those pods were down.",
                &stats.downtime_seconds,
            ),
        ] {
            self.counters(name, help, [], [([], Some(count))])?;
        }
        let phases = Phase::ALL.map(|phase| {
            (format!("{phase:?}"), stats.phases.iter().filter(|it| **it == phase).count())
        });
        let phases = phases.iter().map(|(name, count)| ([name.as_str()], *count));
        self.family("volume_moves", "VolumeMoves, as the leader sees them.", ["phase"], phases)
    }

    /// Every series is there from the start, so that the first failure shows as an increase.
    fn controller(&self, stats: &Stats) -> Result<()> {
        self.single("leader", "1 while this replica holds the Lease.", stats.is_leader)?;
        self.moves(&stats.moves)?;
        let verdicts = [
            (Verdict::Fixed, "fixed"),
            (Verdict::Unneeded, "unneeded"),
            (Verdict::Unverified, "unverified"),
            (Verdict::Failed, "failed"),
        ];
        let fixes = verdicts.map(|(verdict, name)| ([name], stats.fixes.get(&verdict)));
        self.counters("fixes_total", "Fixes that this replica began.", ["result"], fixes)?;
        let count = |reason| stats.skipped.iter().filter(|it| **it == reason).count();
        let skipped = SkipReason::ALL.map(|(reason, name)| ([name], count(reason)));
        self.family("fixes_withheld", "Safe fixes that are not made.", ["reason"], skipped)?;
        let writes = [Kind::Event, Kind::NodeReport]
            .into_iter()
            .cartesian_product([(true, "success"), (false, "failure")])
            .map(|(kind, (is_ok, result))| {
                ([kind.name(), result], stats.writes.get(&(kind, is_ok)))
            });
        self.counters("writes_total", "Writes other than fixes.", ["kind", "result"], writes)
    }

    fn counters<'v, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        series: impl IntoIterator<Item = ([&'v str; N], Option<&'v u64>)>,
    ) -> Result<()> {
        let counters = IntCounterVec::new(Opts::new(name, help), &labels)?;
        for (values, count) in series {
            counters.get_metric_with_label_values(&values)?.inc_by(*count.unwrap_or(&0));
        }
        self.0.register(Box::new(counters))
    }

    fn single(&self, name: &str, help: &str, value: impl Into<f64>) -> Result<()> {
        let gauge = Gauge::new(name, help)?;
        gauge.set(value.into());
        self.0.register(Box::new(gauge))
    }

    fn family<'v, const N: usize>(
        &self,
        name: &str,
        help: &str,
        labels: [&str; N],
        series: impl IntoIterator<Item = ([&'v str; N], usize)>,
    ) -> Result<()> {
        let gauges = GaugeVec::new(Opts::new(name, help), &labels)?;
        for (values, count) in series {
            gauges.get_metric_with_label_values(&values)?.set(count as f64);
        }
        self.0.register(Box::new(gauges))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nothing_is_counted_before_the_first_judgement() {
        for (snapshot, state) in
            [(None, State::Loading(Default::default())), (Some(Default::default()), State::Fresh)]
        {
            let text = encode(&View { snapshot, state }, None, None).unwrap();
            let series = text.lines().filter(|line| line.starts_with("voltopo_"));
            let series = series.filter(|line| !line.starts_with("voltopo_build_info"));
            assert_eq!(series.collect_vec(), ["voltopo_synced 0"]);
        }
    }
}
