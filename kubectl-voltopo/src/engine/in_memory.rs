//! Fixes and moves played out on a snapshot in memory.

use tokio::sync::watch;
use voltopo::Snapshot;
use voltopo::plan::fixes::{self, FixSettings, ProvedFix};
use voltopo::plan::moves;

use super::proof::replan;
use super::{Error, Moved, Outcome, Progress, Receipt, Verdict};
use crate::cluster::live::{State, View};

/// Clones share their objects.
#[derive(Clone)]
pub struct InMemoryCluster(watch::Sender<View>);

impl InMemoryCluster {
    pub fn new(snapshot: Snapshot) -> Self {
        Self(watch::Sender::new(View { snapshot: Some(snapshot), state: State::Fresh }))
    }

    /// Shows it heal.
    pub fn views(&self) -> watch::Receiver<View> {
        self.0.subscribe()
    }

    pub fn snapshot(&self) -> Snapshot {
        self.0.borrow().snapshot.clone().unwrap_or_default()
    }

    pub fn apply(
        &self,
        proposals: &[ProvedFix],
        settings: &FixSettings,
        mut listener: impl FnMut(Progress),
    ) -> Receipt {
        let played: Vec<_> =
            proposals.iter().map(|it| self.play(it, settings, &mut listener)).collect();
        let healed = self.snapshot();
        let outcomes = proposals.iter().zip(played).flat_map(|(agreed, played)| match played {
            Ok(Some(ProvedFix { expectation, .. })) => {
                let seen =
                    fixes::observe(&healed, &settings.options, std::slice::from_ref(&expectation));
                seen.into_iter().next().map(|seen| Outcome::observed(&expectation, seen))
            }
            Ok(None) => Some(Outcome::unneeded(agreed)),
            Err(error) => Some(Outcome::of(agreed, Verdict::Failed, error)),
        });
        Receipt { outcomes: outcomes.collect(), ..Receipt::default() }
    }

    pub fn relocate(&self, moves: &[moves::ProvedMove]) -> Vec<Moved> {
        let after = moves::simulate(&self.snapshot(), moves);
        let outcome = |proposal: &moves::ProvedMove| {
            let pods = proposal
                .pods
                .iter()
                .filter_map(|it| Some((it, after.objects.pods.get(&it.namespace, &it.name)?)));
            let running =
                pods.map(|(name, pod)| format!("{name} is running on {}", pod.spec.node_name));
            let detail = format!("{}, in memory only", voltopo::words::listed(running));
            Moved::new(proposal.claim_names(), Verdict::Fixed, detail)
        };
        let outcomes = moves.iter().map(outcome).collect();
        self.0.send_modify(|view| view.snapshot = Some(after));
        outcomes
    }

    fn play(
        &self,
        agreed: &ProvedFix,
        settings: &FixSettings,
        mut listener: impl FnMut(Progress),
    ) -> Result<Option<ProvedFix>, Error> {
        let snapshot = self.snapshot();
        let fresh = replan(&snapshot, std::slice::from_ref(agreed), settings).pop();
        let Some(fresh) = fresh.transpose()?.flatten() else { return Ok(None) };
        let healed = fixes::simulate(&snapshot, &fresh);
        let healed = healed.map_err(|why| Error::Inapplicable(why.into()))?;
        fresh.steps().for_each(|step| listener(Progress::Wrote(step.summary.as_str().into())));
        self.0.send_modify(|view| view.snapshot = Some(healed));
        Ok(Some(fresh))
    }
}

#[cfg(test)]
mod tests {
    use clap::Parser;
    use voltopo::plan::fixes::{Agenda, Selection};

    use super::*;
    use crate::source::{Source, SourceArgs};

    #[derive(Parser)]
    struct Flags {
        #[command(flatten)]
        source: SourceArgs,
    }

    #[tokio::test]
    async fn the_example_heals_and_then_has_nothing_left_to_fix() {
        let source = Source::open(&Flags::parse_from(["", "--demo"]).source).await.unwrap();
        let snapshot = source.read(None).await.unwrap();
        let settings = FixSettings { disruptive: true, ..FixSettings::default() };
        let plan = |snapshot| Agenda::plan(snapshot, &Selection::default(), &settings);
        let agenda = plan(&snapshot);
        let freed: Vec<_> =
            agenda.proposals.iter().flat_map(|it| it.expectation.pods.clone()).collect();
        assert!(!freed.is_empty());

        let example = InMemoryCluster::new(snapshot.clone());
        let receipt = example.apply(&agenda.proposals, &settings, drop);
        assert!(receipt.outcomes.iter().all(|it| it.verdict == Verdict::Fixed), "{receipt:#?}");

        let healed = example.snapshot();
        for name in freed {
            let pod = healed.objects.pods.get(&name.namespace, &name.name).unwrap();
            let claim = |name| healed.objects.claims.get(&pod.metadata.namespace, &name).unwrap();
            assert!(
                pod.is_ready() && pod.claim_names().all(|name| claim(name).is_bound()),
                "{name}"
            );
        }
        let rest = plan(&healed);
        let left = |withheld: &[voltopo::plan::fixes::Withheld]| -> Vec<_> {
            withheld.iter().map(|it| (it.finding.rule, it.finding.object.clone())).collect()
        };
        assert_eq!((rest.proposals, left(&rest.withheld)), (Vec::new(), left(&agenda.withheld)));
    }
}
