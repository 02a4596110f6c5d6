//! Steers the helpers of a move's copies through exec, and tells how they get on.

mod crew;
mod program;

use std::collections::BTreeMap;
use std::time::Duration;

use futures::future::select_all;
use indicatif::{BinaryBytes, HumanDuration};
use tokio::time::{Instant, sleep_until};
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::procedure::moves::{Copied, Copying, Helpers, Meter, Move, Task};
use voltopo_mover::protocol::{self, Pass, Report};
use voltopo_mover::steering::{self, Errand, State};

use self::crew::{Crew, Door};
pub(super) use self::program::runs_on;
use super::Progress;
use super::journal;
use super::run::Run;
use super::runner::LEAST_TIMEOUT;

/// The move looks at the cluster this often during a pass: while its pods run, and while they are down.
const WARM_SPELL: Duration = Duration::from_secs(10);
const LAST_SPELL: Duration = Duration::from_secs(1);
const FIRST_REPORT: Duration = Duration::from_secs(2);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the new volume has {} free, and the data take {}. Choose another class or place",
        BinaryBytes(*free), BinaryBytes(*used)
    )]
    NoRoom { used: u64, free: u64 },

    #[error("the connection to a helper broke: {0}")]
    Broken(Text),

    #[error(
        "this voltopo cannot run on {0}, so the helpers of a copy need its image. Build that from \
         deploy/Dockerfile, and name it with --image"
    )]
    NeedsImage(Text),

    #[error("voltopo cannot send itself to the helpers: {0}. Name its image with --image")]
    Unpacked(Text),

    #[error("{0}")]
    Failed(Text),
}

/// The copies of one move.
#[derive(Default)]
pub(super) struct Copies {
    crews: BTreeMap<Ref, Crew>,
    /// The task in hand, when it was begun, and how far into it the next report is due.
    current: Option<(Task, Instant, Duration)>,
}

impl Copies {
    /// Works on a task for a spell. Returns the record if there is news for it.
    pub async fn advance(
        &mut self,
        run: &mut Run<'_>,
        record: &Move,
        copying: &Copying,
    ) -> Result<Option<Move>, super::Error> {
        let deadline = &run.cluster.deadline;
        let (states, copied) = tokio::select! {
            steered = self.steer(run, record, copying) => steered?,
            () = deadline.interruption() => return Err(super::Error::Interrupted),
        };
        let (mut record, is_warm) = (record.clone(), matches!(copying.task, Task::Warm(_)));
        let took = self.current.map(|(_, began, _)| began.elapsed()).unwrap_or_default();
        for (claim, state) in states {
            let moved = record.claims.iter_mut().filter(|it| it.transfer.claim == *claim);
            moved.for_each(|it| it.meter = metered(it.meter, &state, took));
        }
        // A stop is not made longer for the sake of its figures.
        let Some((copied, lines)) = copied else { return Ok(is_warm.then_some(record)) };
        record.note_copied(copying, &copied);
        record.noted = run.cluster.api.connection.now().as_second();
        let lines = lines.into_iter().chain(record.forecast().filter(|_| is_warm));
        lines.for_each(|line| (run.listener)(Progress::Copied(line.into())));
        Ok(Some(record))
    }

    async fn steer<'c>(
        &mut self,
        run: &mut Run<'_>,
        record: &Move,
        Copying { task, helpers }: &'c Copying,
    ) -> Result<(Vec<(&'c Ref, State)>, Option<(Copied, Vec<String>)>), super::Error> {
        let door = Door { api: &run.cluster.api, has_own_image: record.has_own_image };
        self.connect(door, *task, helpers).await?;
        let end =
            Instant::now() + if matches!(task, Task::Last(_)) { LAST_SPELL } else { WARM_SPELL };
        loop {
            let mut states = Vec::new();
            for helpers in helpers {
                states.push((
                    &helpers.claim,
                    self.steer_one(run, door, record, *task, helpers).await?,
                ));
            }
            if let Some(done) = conclusion(record, *task, &states) {
                return Ok((states, Some(done)));
            }
            self.report(run, &states);
            let news =
                select_all(self.crews.values_mut().map(|crew| Box::pin(crew.steering.news())));
            tokio::select! {
                biased;
                () = sleep_until(end) => return Ok((states, None)),
                _ = news => {}
            }
        }
    }

    async fn connect(
        &mut self,
        door: Door<'_>,
        task: Task,
        all: &[Helpers],
    ) -> Result<(), super::Error> {
        for helpers in all {
            match self.crews.get_mut(&helpers.claim) {
                Some(crew) => crew.mend(door, helpers).await?,
                None => drop(
                    self.crews.insert(helpers.claim.clone(), Crew::gather(door, helpers).await?),
                ),
            }
        }
        if self.current.is_none_or(|(current, ..)| current != task) {
            self.current = Some((task, Instant::now(), FIRST_REPORT));
            self.crews.values_mut().for_each(|crew| crew.steering.begin());
        }
        Ok(())
    }

    async fn steer_one(
        &mut self,
        run: &mut Run<'_>,
        door: Door<'_>,
        record: &Move,
        task: Task,
        helpers: &Helpers,
    ) -> Result<State, super::Error> {
        let (claim, attempt) = (&helpers.claim, helpers.turn);
        let crew = self.crews.get_mut(claim).ok_or(super::Error::Bug)?;
        let errand = Errand {
            attempt,
            address: helpers.target.address.parse().ok(),
            bytes: helpers.size.units().try_into().unwrap_or_default(),
            is_lenient: record.is_lenient,
            may_write: helpers.may_write,
            pass: match task {
                Task::Inspect => None,
                Task::Warm(number) => Some(Pass { attempt, number, is_last: false }),
                Task::Last(number) => Some(Pass { attempt, number, is_last: true }),
            },
            patience: run.cluster.deadline.timeout().max(LEAST_TIMEOUT),
        };
        let state = match crew.steering.steer(&errand) {
            Err(steering::Error::Overtaken) => return Err(journal::Error::TakenOver.into()),
            steered => steered.map_err(Error::from)?,
        };
        for (feature, path) in &crew.steering.dropped {
            run.warn(format!("the copy of {claim} goes without {feature}, which {path} has"));
        }
        if state == State::NeedsRelay {
            run.warn(format!(
                "the helpers of {claim} cannot reach each other, so its data go through the API \
                 server and this machine. A network policy may be in the way"
            ));
            crew.relay(door).await?;
        }
        Ok(state)
    }

    fn report(&mut self, run: &mut Run<'_>, states: &[(&Ref, State)]) {
        let Some((task, began, due)) = &mut self.current else { return };
        let took = began.elapsed();
        if took < *due {
            return;
        }
        *due = took + took.min(LONGEST_SILENCE);
        for (claim, state) in states {
            if let State::Working(progress) = state {
                let line = format!("{claim}: {}", standing(*task, progress, took));
                (run.listener)(Progress::Copied(line.into()));
            }
        }
    }
}

/// What a task has come to once every copy has done it, with a line for each pass.
fn conclusion(
    record: &Move,
    task: Task,
    states: &[(&Ref, State)],
) -> Option<(Copied, Vec<String>)> {
    let (mut found, mut lines, mut longest) = (Vec::new(), Vec::new(), Duration::ZERO);
    let pass = match task {
        Task::Last(_) => "the last pass".to_owned(),
        _ => format!("pass {}", record.passes.milliseconds.len() + 1),
    };
    for (claim, state) in states {
        match state {
            State::Working(_) | State::NeedsRelay => return None,
            State::Inspected(name) => found.push(name.as_deref().map(Text::from)),
            State::Passed(Report { read, changed, took, .. }) => {
                longest = longest.max(*took);
                lines.push(format!(
                    "{claim}: {pass} read {} at {}/s, and sent and verified {}, in {:.1}s",
                    BinaryBytes(*read),
                    BinaryBytes(rate(*read, *took)),
                    BinaryBytes(*changed),
                    took.as_secs_f64()
                ));
            }
        }
    }
    let milliseconds = longest.as_millis().try_into().unwrap_or(u64::MAX);
    Some((
        if task == Task::Inspect {
            Copied::Inspected(found)
        } else {
            Copied::Passed { milliseconds }
        },
        lines,
    ))
}

fn metered(meter: Meter, state: &State, took: Duration) -> Meter {
    match state {
        State::Working(progress) => Meter {
            sending: progress.changed,
            left: progress.total.saturating_sub(progress.read),
            per_second: rate(progress.read, took),
            ..meter
        },
        // A pass that finds nothing to read says nothing of the speed.
        State::Passed(report) => Meter {
            sent: meter.sent.saturating_add(report.changed),
            per_second: if report.read == 0 {
                meter.per_second
            } else {
                rate(report.read, report.took)
            },
            ..Meter::default()
        },
        State::NeedsRelay | State::Inspected(_) => meter,
    }
}

fn standing(task: Task, progress: &protocol::Progress, took: Duration) -> String {
    let (read, total, rate) = (progress.read, progress.total, rate(progress.read, took));
    match task {
        Task::Inspect => "looking at both volumes".to_owned(),
        _ if read == 0 => "finding out what differs".to_owned(),
        _ if read >= total => format!("{} read, and being verified", BinaryBytes(read)),
        _ => format!(
            "{} of {} at {}/s, {} left",
            BinaryBytes(read),
            BinaryBytes(total),
            BinaryBytes(rate),
            HumanDuration(Duration::from_secs((total - read) / rate.max(1)))
        ),
    }
}

fn rate(bytes: u64, took: Duration) -> u64 {
    (bytes as f64 / took.as_secs_f64().max(1e-3)) as u64
}

impl From<steering::Error> for Error {
    fn from(error: steering::Error) -> Self {
        match error {
            steering::Error::Broken(cause) => Self::Broken(cause.into()),
            steering::Error::NoRoom { used, free } => Self::NoRoom { used, free },
            other => Self::Failed(other.to_string().into()),
        }
    }
}
