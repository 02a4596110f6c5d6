//! Copies a volume between two helper pods. The bytes pass through the API server and this process,
//! a buffer at a time, so no network policy is in the way.

mod helper;
mod scripts;

use std::time::Duration;

use futures::future::try_join;
use indicatif::{BinaryBytes, HumanDuration};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::time::{Instant, timeout};
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::procedure::Helpers;

use self::helper::{Helper, Output};
use self::scripts::{BLOCK, FILES, Scripts};
use super::Progress;
use super::api::Api;
use super::outcome::Listener;
use super::run::Run;

const FIRST_REPORT: Duration = Duration::from_secs(1);
const LONGEST_SILENCE: Duration = Duration::from_secs(15);

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "the new volume has {} free, and the data take {}. Free some, or choose another class or place",
        BinaryBytes(*free), BinaryBytes(*used)
    )]
    NoRoom { used: u64, free: u64 },

    #[error(
        "the copy failed in {pod}: {said}. The image must have GNU tar, coreutils and findutils"
    )]
    Script { pod: Text, said: Text },

    #[error("the connection to {pod} broke: {cause}")]
    Broken { pod: Text, cause: Text },

    #[error("the copy's checksum differs from the original's. Run the move again")]
    Mismatch,
}

type Result<T> = std::result::Result<T, super::Error>;

/// What a pump tells about itself.
struct Meter<'a> {
    claim: &'a Ref,
    total: u64,
    patience: Duration,
    listener: Listener<'a>,
}

/// The name of anything on the target. An empty one must have room, if that can be told yet.
pub(super) async fn inspect(run: &mut Run<'_>, helpers: &Helpers) -> Result<String> {
    let (scripts, source, target) = sides(&run.cluster.api, helpers);
    let inspection = async {
        let content = target.output(scripts.content, "").await?;
        if content.is_empty() {
            measure(scripts, source, target).await?;
        }
        Ok(content)
    };
    tokio::select! {
        inspected = inspection => inspected,
        () = run.cluster.deadline.interruption() => Err(super::Error::Interrupted),
    }
}

pub(super) async fn copy(run: &mut Run<'_>, claim: &Ref, helpers: &Helpers) -> Result<()> {
    let (cluster, listener) = (run.cluster, &mut *run.listener);
    let (scripts, source, target) = sides(&cluster.api, helpers);
    let source = source.ok_or(super::Error::Conflict(claim.clone()))?;
    let copy = async {
        target.output(scripts.clear, "").await?;
        let total = measure(scripts, Some(source), target).await?;
        let patience = cluster.deadline.timeout().max(super::runner::LEAST_TIMEOUT);
        let (sent, _) = source.start(scripts.send, "", false).await?;
        let (receipt, input) = target.start(scripts.receive, "", true).await?;
        let input = input.ok_or_else(|| target.broken("no stream"))?;
        let pump = Meter { claim, total, patience, listener }.pump(sent, input, source, target);
        try_join(receipt.text(), pump).await?;

        listener(Progress::Waiting(format!("the checksums of {claim}").into()));
        let size = total.to_string();
        let digests = [source, target].map(|helper| helper.output(scripts.digest, &size));
        let [old, new] = digests;
        let (old, new) = try_join(old, new).await?;
        if old == new && !old.is_empty() { Ok(()) } else { Err(Error::Mismatch.into()) }
    };
    tokio::select! {
        copied = copy => copied,
        () = cluster.deadline.interruption() => Err(super::Error::Interrupted),
    }
}

fn sides<'a>(
    api: &'a Api,
    helpers: &'a Helpers,
) -> (&'static Scripts, Option<Helper<'a>>, Helper<'a>) {
    let scripts = if helpers.is_block { &BLOCK } else { &FILES };
    let source = helpers.source.as_ref().map(|pod| Helper { api, pod });
    (scripts, source, Helper { api, pod: &helpers.target })
}

/// The bytes to copy, if they fit.
async fn measure(scripts: &Scripts, source: Option<Helper<'_>>, target: Helper<'_>) -> Result<u64> {
    let free = target.number(scripts.free).await?;
    let Some(source) = source else { return Ok(0) };
    match source.number(scripts.used).await? {
        used if used > free => Err(Error::NoRoom { used, free }.into()),
        used => Ok(used),
    }
}

impl Meter<'_> {
    async fn pump(
        mut self,
        mut from: Output<'_>,
        mut to: impl AsyncWrite + Unpin,
        source: Helper<'_>,
        target: Helper<'_>,
    ) -> Result<()> {
        let (began, mut copied, mut due) = (Instant::now(), 0, FIRST_REPORT);
        while let Some(bytes) =
            timeout(self.patience, from.next()).await.map_err(|it| source.broken(it))??
        {
            let written = timeout(self.patience, to.write_all(&bytes)).await;
            written.map_err(|it| target.broken(it))?.map_err(|it| target.broken(it))?;
            copied += bytes.len() as u64;
            let took = began.elapsed();
            if took >= due {
                due = took + took.min(LONGEST_SILENCE);
                self.report(copied, took, false);
            }
        }
        self.report(copied, began.elapsed(), true);
        to.shutdown().await.map_err(|it| target.broken(it))
    }

    fn report(&mut self, copied: u64, took: Duration, is_done: bool) {
        let rate =
            copied.saturating_mul(1000) / u64::try_from(took.as_millis()).unwrap_or(1).max(1);
        // An archive is a little larger than its files.
        let total = self.total.max(copied);
        let left = Duration::from_secs((total - copied) / rate.max(1));
        let (claim, copied, rate) = (self.claim, BinaryBytes(copied), BinaryBytes(rate));
        let line = match is_done {
            true => format!("{claim}: {copied} at {rate}/s"),
            false => format!(
                "{claim}: {copied} of {} at {rate}/s, {} left",
                BinaryBytes(total),
                HumanDuration(left)
            ),
        };
        (self.listener)(Progress::Copied(line.into()));
    }
}
