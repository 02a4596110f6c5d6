//! How long a move's pods will be down, and were.

use serde_json::Value;

use super::{Downtime, Failure, Flow, Move, MoveView, Stage, fail};
use crate::objects::Ref;
use crate::procedure::{Query, Seen, Unread, raw};
use crate::words;

impl MoveView<'_> {
    /// Keeps the pods running, if what was measured shows that they would be held too long.
    pub(super) fn ensure_short_enough(self) -> Flow {
        match self.record.expected_outage().zip(self.record.max_downtime) {
            Some((expected, limit)) if expected > limit => {
                fail(Failure::TooSlow { expected, limit })
            }
            _ => Ok(()),
        }
    }

    /// From the swap on, the way forward is the quickest.
    pub(super) fn ensure_in_time(self) -> Flow {
        let since = self.record.outages.iter().map(|outage| outage.since).min();
        let Some((since, limit)) = since.zip(self.record.max_downtime) else { return Ok(()) };
        let is_over = self.seen.now()?.saturating_sub(since) >= limit;
        if is_over && self.record.stage != Stage::Swapping {
            fail(Failure::TooLong(limit))
        } else {
            Ok(())
        }
    }
}

impl Move {
    /// What the data will add to a restart of the pods, in seconds, as far as that was measured.
    pub fn expected_outage(&self) -> Option<i64> {
        let pass = self.passes.milliseconds.last().map(|it| it.div_ceil(1000));
        let restores = self.claims.iter().filter_map(|claim| claim.restored_in);
        restores.chain(pass.and_then(|seconds| seconds.try_into().ok())).max()
    }

    /// For pods that are back. One that has another name now counts as the last to be back.
    pub(super) fn downtimes(&self, seen: &Seen) -> Result<Vec<Downtime>, Unread> {
        let (now, pods) = (seen.now()?, seen.list(Query::Users(self.claim_names()))?);
        let back = |pod: &Value| {
            let mut conditions = raw::items(&pod["status"]["conditions"]);
            let ready = conditions.find(|it| it["type"] == "Ready" && it["status"] == "True");
            ready.and_then(|it| raw::time(&it["lastTransitionTime"])).unwrap_or(now).min(now)
        };
        let downtime = |pod: &Ref, since: i64| {
            let namesake = pods.iter().find(|it| raw::name(it) == pod.name.as_str());
            let back = namesake.map(back).or(pods.iter().map(back).max()).unwrap_or(now);
            Downtime { pod: pod.clone(), seconds: back.saturating_sub(since).max(0) }
        };
        Ok(self.outages.iter().map(|outage| downtime(&outage.pod, outage.since)).collect())
    }

    /// The expected outage, in words.
    pub fn forecast(&self) -> Option<String> {
        let seconds = words::span(self.expected_outage()?);
        Some(format!("a stop now would take about {seconds} more than a restart"))
    }
}
