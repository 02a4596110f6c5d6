//! What a container that does not work says of a file system.
//!
//! Its messages can hold the end of its log, so only a path and the system's words for the error are kept.

use super::{ContainerState, ContainerStatus, Pod, PodPhase, PodStatus, Terminated};
use crate::{Text, errno};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Ailment {
    Full,
    /// What served the mount has gone.
    Dead,
    /// The device fails, or the kernel has stopped writing to it.
    Failing,
    ReadOnly,
}

/// What a container has said before these, it has survived.
const LAST_LINES: usize = 20;

const ERRORS: [(&str, Ailment); 9] = [
    // CloudNativePG stops before a write can fail.
    ("low-disk space condition", Ailment::Full),
    ("no space left on device", Ailment::Full),
    ("disk quota exceeded", Ailment::Full),
    (errno::NOT_CONNECTED, Ailment::Dead),
    (errno::STALE, Ailment::Dead),
    (errno::STALE_NFS, Ailment::Dead),
    (errno::HOST_DOWN, Ailment::Dead),
    (errno::IO, Ailment::Failing),
    ("read-only file system", Ailment::ReadOnly),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Symptom<'a> {
    pub ailment: Ailment,
    pub error: &'static str,
    pub path: Option<&'a str>,
}

impl<'a> Symptom<'a> {
    pub fn in_message(message: &'a str) -> Option<Self> {
        let lowercase = message.to_ascii_lowercase();
        let (at, error, ailment) =
            ERRORS.iter().find_map(|(error, it)| Some((lowercase.rfind(error)?, *error, *it)))?;
        let start = at.saturating_sub(300);
        let before = message.get(message.ceil_char_boundary(start)..at)?;
        // The kernel has the same words for a lack of inotify watches.
        if lowercase.contains("inotify") {
            return None;
        }
        let is_apart = |c: char| c.is_whitespace() || "\"'`:,()[]=\\".contains(c);
        let is_path = |word: &&str| word.starts_with('/') && !word.starts_with("//");
        // The error's number may stand between the path and its words.
        let is_word = |word: &&str| {
            word.contains(char::is_alphabetic) && !word.to_ascii_lowercase().starts_with("err")
        };
        let near = before.rsplit(is_apart).filter(is_word).take(3);
        let after = message
            .get(at + error.len()..)?
            .split(is_apart)
            .filter(|word| !word.is_empty())
            .take(1);
        Some(Self { ailment, error, path: near.chain(after).find(is_path) })
    }

    pub fn worded(self) -> Text {
        self.path.map_or(self.error.into(), |path| format!("{path}: {}", self.error).into())
    }
}

impl Pod {
    /// Each container that is down with a symptom.
    pub(crate) fn symptoms(&self) -> impl Iterator<Item = (&Text, Symptom<'_>)> {
        self.container_statuses().filter_map(|status| {
            let waiting = status.state.waiting.iter().map(|it| &it.message);
            let ended =
                status.last_state.iter().flat_map(|it| &it.terminated).map(|it| &it.message);
            let mut messages = waiting.chain(ended).filter(|message| !message.is_empty());
            Some((&status.name, messages.find_map(|it| Symptom::in_message(it))?))
        })
    }

    /// The containers with a claim mounted that keep crashing, or else run in a pod that is not ready,
    /// and whose status has no symptom. Each comes with whether it crashes.
    pub fn ailing_on_claims(&self) -> impl Iterator<Item = (&Text, bool)> {
        let containers = self.spec.containers.iter().chain(&self.spec.init_containers);
        containers.filter(|it| !it.volume_mounts.is_empty()).filter_map(|container| {
            let status = self.container_statuses().find(|it| it.name == container.name);
            let crashes = status.is_some_and(|it| is_crashing(it) && it.last_state.is_none());
            let limps = runs_unready(&self.status)
                && self.container_statuses().all(|it| it.state.waiting.is_none())
                && self.spec.containers.contains(container);
            (crashes || limps).then_some((&container.name, crashes))
        })
    }

    /// Takes the symptom from the last lines of such a container's log, and keeps nothing else of it.
    pub fn note_last_words(&mut self, container: &str, log: &str) {
        let lines = log.lines().rev().filter(|line| !line.trim().is_empty()).take(LAST_LINES);
        let Some(symptom) =
            lines.filter_map(Symptom::in_message).min_by_key(|it| it.path.is_none())
        else {
            return;
        };
        if self.container_statuses().all(|it| it.name != container) {
            let status = ContainerStatus { name: container.into(), ..<_>::default() };
            self.status.container_statuses.push(status);
        }
        let status = &mut self.status;
        let statuses =
            status.container_statuses.iter_mut().chain(&mut status.init_container_statuses);
        statuses.filter(|it| it.name == container).for_each(|it| {
            it.last_state = Some(ended_with(symptom.worded()));
            it.is_by_log = true;
        });
    }

    /// Whether only a log shows that container's symptom.
    pub(crate) fn is_by_log(&self, container: &Text) -> bool {
        self.container_statuses().any(|it| it.name == *container && it.is_by_log)
    }
}

fn is_crashing(status: &ContainerStatus) -> bool {
    status.state.waiting.as_ref().is_some_and(|it| it.reason == "CrashLoopBackOff")
}

fn runs_unready(status: &PodStatus) -> bool {
    status.phase == PodPhase::Running && status.is_unready()
}

fn ended_with(message: Text) -> Box<ContainerState> {
    Box::new(ContainerState { terminated: Some(Terminated { message }), ..<_>::default() })
}

/// Says whether a symptom is left, or a log may have one.
pub(super) fn prune(status: &mut PodStatus, has_storage: bool) -> bool {
    let reduced = |message: Text| {
        let is_read = has_storage && !message.is_empty();
        is_read.then(|| Symptom::in_message(&message).map(Symptom::worded)).flatten()
    };
    let mut has_one = has_storage && runs_unready(status);
    for it in status.container_statuses.iter_mut().chain(&mut status.init_container_statuses) {
        let now = it.state.terminated.as_mut().map(|ended| std::mem::take(&mut ended.message));
        let last =
            it.last_state.take().and_then(|state| state.terminated).map(|ended| ended.message);
        // One that runs again has got over it.
        let ended = now
            .filter(|message| !message.is_empty())
            .or(last)
            .filter(|_| it.state.running.is_none())
            .and_then(reduced);
        it.last_state = ended.map(ended_with);
        if let Some(waiting) = &mut it.state.waiting {
            waiting.message = reduced(std::mem::take(&mut waiting.message)).unwrap_or_default();
            has_one |= !waiting.message.is_empty();
        }
        has_one |= it.last_state.is_some() || has_storage && is_crashing(it);
    }
    has_one
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_ailing_containers_log_gives_a_symptom_only_at_its_end() {
        let status = |state: &str| {
            serde_json::json!({
                "phase": "Running",
                "conditions": [{"type": "Ready", "status": "False"}],
                "containerStatuses": [{"name": "main", "state": {state: {"reason": "CrashLoopBackOff"}}}],
            })
        };
        assert_reads_the_end(&status("waiting"), true);
        assert_reads_the_end(&status("running"), false);
    }

    fn assert_reads_the_end(status: &serde_json::Value, crashes: bool) {
        let pod = serde_json::json!({
            "metadata": {"name": "db"},
            "spec": {
                "containers": [{"name": "main", "volumeMounts": [{"name": "data", "mountPath": "/data"}]}],
                "volumes": [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}],
            },
            "status": status,
        });
        let Ok(crate::objects::Object::Pod(pod)) = crate::objects::Kind::Pod.decode_value(&pod)
        else {
            panic!()
        };
        assert_eq!(Vec::from_iter(pod.ailing_on_claims()), [(&"main".into(), crashes)]);
        for (later_lines, symptoms) in [(LAST_LINES - 1, 1), (LAST_LINES, 0)] {
            let mut pod = Pod::clone(&pod);
            pod.note_last_words(
                "main",
                &format!("/data/wal: No space left on device\n{}", "ok\n".repeat(later_lines)),
            );
            assert_eq!(pod.symptoms().count(), symptoms);
        }
    }

    #[test]
    fn only_the_path_and_the_error_are_kept() {
        let kept = |message| Symptom::in_message(message).map(|it| it.worded().to_string());
        for (message, symptom) in [
            (
                "token=hunter2 write /data/wal: No space left on device",
                Some("/data/wal: no space left on device"),
            ),
            (
                "OSError: [Errno 116] Stale file handle: '/mnt/a b'",
                Some("/mnt/a: stale file handle"),
            ),
            (
                "GET /health 200 OK done now panic: preallocate: no space left on device",
                Some("no space left on device"),
            ),
            (
                "cannot write to '/db/x' (Errcode: 30 - Read-only file system)",
                Some("/db/x: read-only file system"),
            ),
            ("inotify_add_watch /data: no space left on device", None),
            ("connection refused", None),
        ] {
            assert_eq!(kept(message).as_deref(), symptom);
            assert_eq!(symptom.and_then(kept).as_deref(), symptom);
        }
    }
}
