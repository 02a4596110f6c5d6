//! Moves that the controller makes: `-o manifest`, `--detach` and `--attach`.

use std::collections::BTreeMap;
use std::hash::Hasher;
use std::io::Write;
use std::time::Duration;

use anyhow::{Result, ensure};
use fnv::FnvHasher;
use jiff::Timestamp;
use serde_json::json;
use tokio::time::sleep;
use voltopo::Text;
use voltopo::objects::Command;
use voltopo::objects::volume_move::{Phase, Spec, VolumeMove, Window};
use voltopo::plan::moves::{Refusal, shut_budget};
use voltopo::procedure::moves::manifests;
use voltopo::words::count;

use super::args::{Args, Format};
use crate::commands::Status;
use crate::commands::console::Console;
use crate::commands::values::duration;
use crate::engine::{Moves, Plan, Progress};
use crate::view::{self, Document, Output, overview};
use voltopo::objects::volume_move::MOST_MOVES;

const POLL: Duration = Duration::from_secs(1);
/// Any longer, and a first snapshot would have grown stale, with its objects locked meanwhile.
const WARM_UP: &str = "1h";

impl Args {
    pub(super) fn print_manifest(&self, moves: &Moves) -> Result<Status> {
        for Refusal { object, obstacle } in &moves.plan.refused {
            view::note(&format!("cannot move {object}: {obstacle}."));
        }
        moves.plan.shut_budgets().iter().for_each(|budget| view::note(&shut_budget(budget)));
        if moves.plan.moves.is_empty() {
            view::note("Nothing to move, so there is no manifest.");
        } else {
            let manifest = overview::manifest(&self.volume_move(moves)?, moves)?;
            Output::with(|out| out.write_all(manifest.as_bytes()))?;
        }
        Ok(if moves.plan.refused.is_empty() { Status::Clean } else { Status::Findings })
    }

    pub(super) async fn detach(
        &self,
        console: &mut Console,
        plan: &Plan,
        moves: &Moves,
    ) -> Result<()> {
        console.show(|page| page.plan(plan))?;
        if moves.plan.moves.is_empty() {
            return Ok(());
        }
        let (request, requests) = (self.volume_move(moves)?, console.engine.requests()?);
        let name = request.identity().reference();
        requests.create(&request, true).await?;
        if console.has_held_back() {
            return console.say(format!(
                "The server accepts {name}. This was a dry run. Nothing was changed."
            ));
        }
        let (moves, place) =
            (count(request.spec.moves.len(), "move"), console.source.title().to_owned());
        if console.confirm(&format!("Have the controller make {moves} in {place}?"))? {
            requests.create(&request, false).await?;
            let attach = console.command(&Command::voltopo("move").args(["--attach", &name.name]));
            let cancel = console.command(&Command::kubectl("delete").args([name.short()]));
            let told = format!(
                "{name} is created. {attach} follows it, and {cancel} rolls back what is not swapped."
            );
            match self.output {
                Format::Json | Format::Yaml => view::note(&told),
                _ => console.say(told)?,
            }
        }
        Ok(())
    }

    pub(super) async fn attach(&self, mut console: Console, name: &str) -> Result<Status> {
        let name = Text::from(name.rsplit('/').next().unwrap_or(name));
        let (requests, mut told, mut last_wait) =
            (console.engine.requests()?, BTreeMap::new(), None);
        let request = loop {
            let request = console.ask(async |_| requests.get(&name).await).await?;
            for status in &request.status.claims {
                // A rate changes all the time.
                let news = (status.stage, status.message.clone(), status.bytes_left);
                if told.insert(status.claim(), news.clone()) != Some(news) {
                    console.show_in_passing(|page| page.claim_status(status));
                }
            }
            let wait = match request.status.phase {
                Some(Phase::Complete | Phase::Failed) => break request,
                Some(Phase::Moving) => None,
                Some(_) => Some(format!("the VolumeMove: {}", request.status.message)),
                None => Some(
                    "a controller to take it up, which needs the chart's controller.moves"
                        .to_owned(),
                ),
            };
            if let Some(wait) = wait.as_ref().filter(|_| wait != last_wait) {
                console.progress(Progress::Waiting(wait.as_str().into()));
            }
            last_wait = wait;
            tokio::select! {
                () = sleep(POLL) => {}
                () = console.engine.deadline.interruption() => break request,
            }
        };
        console.show(|page| {
            page.blank();
            page.volume_move(&request);
        })?;
        console.write_ticket()?;
        view::answer(self.output.into(), &request, Document::default(), |_| {})?;
        Ok(if request.status.phase == Some(Phase::Complete) {
            Status::Clean
        } else {
            Status::Findings
        })
    }

    fn volume_move(&self, Moves { plan, settings }: &Moves) -> Result<VolumeMove> {
        ensure!(
            plan.moves.len() <= MOST_MOVES,
            "a VolumeMove holds {MOST_MOVES} moves, and this plan has {}. Split it with -n or -l",
            plan.moves.len()
        );
        let spec = Spec {
            reason: self.consent.reason.clone().unwrap_or_default(),
            window: self.window.clone(),
            parallel: settings.parallel.min(manifests::possible_holds().count()),
            ..settings.spec(&plan.moves)
        };
        Ok(VolumeMove::new(self.name.clone().unwrap_or_else(|| self.name_for(&spec)), spec))
    }

    /// The same plan gets the same name.
    fn name_for(&self, spec: &Spec) -> Text {
        let origin =
            [&self.from_zone, &self.from_node, &self.from_class].into_iter().flatten().next();
        let name = origin.map(|it| format!("retire-{it}")).unwrap_or_else(|| {
            let mut hasher = FnvHasher::default();
            hasher.write(json!(spec.moves).to_string().as_bytes());
            let first =
                spec.moves.iter().flat_map(|it| &it.claims).map(|it| it.name.as_str()).next();
            format!("move-{:.200}-{:05x}", first.unwrap_or_default(), hasher.finish() >> 44)
        });
        name.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "-").into()
    }
}

/// `START/END`, where the end may be a duration.
pub(super) fn window(given: &str) -> Result<Window, &'static str> {
    let parsed = given.split_once('/').and_then(|(start, end)| {
        let start: Timestamp = start.parse().ok()?;
        Some((start, end.parse().ok().or_else(|| start.checked_add(duration(end).ok()?).ok())?))
    });
    match parsed {
        Some((start, end)) if end <= start.max(Timestamp::now()) => {
            Err("it must end after its start, and in the future")
        }
        Some((start, end)) => Ok(Window { start, end, warm_up: WARM_UP.into() }),
        None => Err(
            "expected a start with its offset, and an end or a duration, such as 2027-03-06T02:00Z/2h",
        ),
    }
}
