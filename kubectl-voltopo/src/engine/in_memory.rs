//! Fixes and moves played out on a snapshot in memory.

use tokio::sync::watch;
use voltopo::objects::Ref;
use voltopo::plan::fixes::{self, Expectation, FixSettings, ProvedFix};
use voltopo::plan::moves::{self, ProvedMove};
use voltopo::{Snapshot, words};

use super::outcome::Listener;
use super::proof::replan;
use super::{Error, Fixes, Outcome, Plan, Progress, Receipt, Verdict};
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

    pub fn apply(&self, plan: &Plan, listener: Listener<'_>) -> Result<Receipt, Error> {
        match plan {
            Plan::Fixes(fixes) => Ok(self.fix(fixes, listener)),
            Plan::Moves(_) => Ok(self.make_moves(plan.moves())),
            Plan::Undo(_) | Plan::Prune(_) => Err(Error::NoJournal),
        }
    }

    fn fix(&self, plan: &Fixes, listener: Listener<'_>) -> Receipt {
        let played = plan.agenda.proposals.iter().map(|it| self.play(it, &plan.settings, listener));
        let mut receipt = plan.receipt(played.collect());
        let expected = receipt.expectations();
        receipt.observe(fixes::observe(&self.snapshot(), &plan.settings.options, &expected));
        receipt
    }

    fn make_moves(&self, moves: &[ProvedMove]) -> Receipt {
        let after = moves::simulate(&self.snapshot(), moves);
        let running = |name: &Ref| {
            let pod = after.objects.pods.get(&name.namespace, &name.name)?;
            Some(format!("{name} is running on {}", pod.spec.node_name))
        };
        let outcome = |proposal: &ProvedMove| {
            let running = words::listed(proposal.pods.iter().filter_map(running));
            Outcome::new(
                proposal.claim_names(),
                Verdict::Fixed,
                format!("{running}, in memory only"),
            )
        };
        let outcomes: Vec<Outcome> = moves.iter().map(outcome).collect();
        self.0.send_modify(|view| view.snapshot = Some(after));
        outcomes.into()
    }

    fn play(
        &self,
        agreed: &ProvedFix,
        settings: &FixSettings,
        listener: Listener<'_>,
    ) -> Result<Option<Expectation>, Error> {
        let snapshot = self.snapshot();
        let fresh = replan(&snapshot, std::slice::from_ref(agreed), settings).pop();
        let Some(fresh) = fresh.transpose()?.flatten() else { return Ok(None) };
        let healed = fixes::simulate(&snapshot, &fresh);
        let healed = healed.map_err(|why| Error::Inapplicable(why.into()))?;
        fresh.steps().for_each(|step| listener(Progress::Wrote(step.summary.as_str().into())));
        self.0.send_modify(|view| view.snapshot = Some(healed));
        Ok(Some(fresh.expectation))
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
        let receipt =
            example.fix(&Fixes { agenda: agenda.clone(), settings: settings.clone() }, &mut drop);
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
