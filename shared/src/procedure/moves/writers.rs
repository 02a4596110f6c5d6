//! Knows when the last write to the old disks has been made.
//!
//! A kubelet reports a pod as ended before it deletes it. One that goes without that report was
//! deleted by force, and its containers may run on for their whole grace period.

use serde_json::Value;

use super::hold::is_finished;
use super::{Flow, MoveView, Writer, wait};
use crate::objects::{Kind, Ref};
use crate::procedure::{ObjectVersion, Query, Wait, raw};

const DEFAULT_GRACE: i64 = 30;
/// A kubelet gives a container this much more after a hook that overran.
const EXTENSION: i64 = 2;
/// A busy server can replay only about the last minute of a pod's history.
const FRESH_FOR: i64 = 30;

impl<'a> MoveView<'a> {
    /// Follows the pods that the move began with.
    pub(super) fn track_named_writers(self) -> Flow {
        if !self.carries_data() {
            return Ok(());
        }
        let pods = self.record.pods.iter().map(|pod| self.seen.get(pod));
        self.track(pods.collect::<Result<Vec<_>, _>>()?.into_iter().flatten(), i64::MAX)
    }

    pub(super) fn track_all_writers(self) -> Flow {
        if self.carries_data() { self.track(self.users()?, FRESH_FOR) } else { Ok(()) }
    }

    /// A pod that has ended is deleted only once its volumes are unmounted.
    pub(super) fn await_writers(self) -> Flow {
        let present = self.record.writers.iter().find(|writer| writer.seen_after.is_some());
        present.map_or(Ok(()), |writer| wait(Wait::Gone(writer.pod.clone())))
    }

    /// A detachment shows that they have stopped. Where there was none to see, only time does.
    pub(super) fn outwait_vanished_writers(self, detached: &[Ref]) -> Flow {
        let carried = || self.parts().filter(|part| part.method().carries_data());
        let were_detached = carried().all(|part| part.way().needs_detachment());
        if were_detached && detached.len() >= carried().count() {
            return Ok(());
        }
        for Writer { pod, grace, at, .. } in &self.record.writers {
            if self.seen.now()? <= at.saturating_add(*grace).saturating_add(EXTENSION) {
                let what =
                    format!("{grace}s, in which {pod} may still write: it was deleted by force");
                return wait(Wait::Moment(what));
            }
        }
        Ok(())
    }

    fn carries_data(self) -> bool {
        self.parts().any(|part| part.method().carries_data())
    }

    fn track(self, pods: impl Iterator<Item = &'a Value>, fresh_for: i64) -> Flow {
        let mut writers = Vec::new();
        for writer in &self.record.writers {
            writers.extend(self.follow(writer, fresh_for)?);
        }
        let is_known = |pod: &Value| self.record.writers.iter().any(|it| it.uid == raw::uid(pod));
        for pod in pods.filter(|pod| may_write(pod) && !is_known(pod)) {
            writers.push(self.sighted(pod)?);
        }
        if writers == self.record.writers { Ok(()) } else { self.note(|it| it.writers = writers) }
    }

    /// None once it is known to have ended.
    fn follow(self, writer: &Writer, fresh_for: i64) -> Flow<Option<Writer>> {
        let Some(after) = &writer.seen_after else { return Ok(Some(writer.clone())) };
        let (now, is_it) = (self.seen.now()?, |pod: &&Value| raw::uid(pod) == writer.uid);
        if let Some(pod) = self.seen.get(&writer.pod)?.filter(is_it) {
            // The kubelet's own deletion has no grace period. Only a finalizer holds it then.
            let grace = pod["metadata"]["deletionGracePeriodSeconds"].as_i64();
            return Ok(match is_finished(pod) && grace.is_none_or(|seconds| seconds == 0) {
                true => None,
                false if now.saturating_sub(writer.at) > fresh_for => Some(self.sighted(pod)?),
                false => Some(writer.clone()),
            });
        }
        let history = self.seen.list(Query::History(writer.pod.clone(), after.clone()))?;
        let has_ended = history.iter().filter(is_it).any(is_finished);
        Ok((!has_ended).then(|| Writer { seen_after: None, at: now, ..writer.clone() }))
    }

    fn sighted(self, pod: &Value) -> Flow<Writer> {
        let (name, own) = (raw::reference(Kind::Pod, pod), ObjectVersion::of(pod));
        let listed = self.seen.list(Query::Listed(name.clone()))?.first().map(ObjectVersion::of);
        let version = listed.filter(|listed| listed.uid == own.uid).unwrap_or(own);
        Ok(Writer {
            pod: name,
            uid: version.uid,
            grace: pod["spec"]["terminationGracePeriodSeconds"].as_i64().unwrap_or(DEFAULT_GRACE),
            seen_after: Some(version.resource_version),
            at: self.seen.now()?,
        })
    }
}

fn may_write(pod: &Value) -> bool {
    let mut inits = raw::items(&pod["status"]["initContainerStatuses"]);
    let has_begun = inits.any(|container| container["state"]["waiting"].is_null());
    pod["status"]["phase"] == "Running" || has_begun && !is_finished(pod)
}
