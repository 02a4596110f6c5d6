//! The record of one run.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use voltopo::Text;
use voltopo::objects::volume_move::{ClaimStatus, Order, Spec};
use voltopo::objects::{Command, Ref};
use voltopo::plan::fixes::Expectation;
use voltopo::procedure::moves::{Disk, Move};
use voltopo::procedure::{self, Procedure, Record};
use voltopo::words::count;

use super::{Author, v1, v2, v3};
use crate::engine::Objects;

const VERSION: u64 = 4;

/// One run of `fix` or `undo`, one move, or a batch of moves.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Entry {
    version: u64,
    pub id: String,
    /// The UID of the cluster's kube-system.
    pub(super) cluster: String,
    server: Text,
    /// Whoever began it, as the cluster knows them.
    pub user: Text,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<Text>,
    /// The ID of the batch that it is a move of, or its VolumeMove.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub batch: Option<Text>,
    pub started: Timestamp,
    pub state: State,
    /// How often it has been saved, which tells the newer of two copies.
    pub(super) revision: u64,
    /// The entry that this one takes back.
    pub undoes: Option<String>,
    pub writes: Vec<Record>,
    #[serde(rename = "move", default, skip_serializing_if = "Option::is_none")]
    pub relocation: Option<Move>,
    /// If it is a batch. Its entry exists only for as long as that is unfinished.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub orders: Option<Box<Orders>>,
    /// What the fix that is under way should bring about.
    pub expectation: Option<Expectation>,
}

/// All the moves that a person has agreed to at once.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Orders {
    pub spec: Spec,
    pub image: String,
}

/// An entry only ever moves down this list.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum State {
    /// It is running, or was interrupted.
    Open,
    /// No step is half made.
    Closed,
    Undone,
}

/// Why some bytes are no entry.
#[derive(Debug, thiserror::Error)]
pub(super) enum Unreadable {
    #[error(transparent)]
    Malformed(#[from] serde_json::Error),
    #[error("version {0} needs a newer voltopo")]
    Version(Value),
    #[error("it has been renamed, or has lost a part")]
    Misplaced,
    #[error("it describes a step that voltopo never makes")]
    Unsound,
    #[error("the controller has written it, and it holds more than a safe fix or a move")]
    BeyondTheController,
}

impl Entry {
    pub(super) fn new(cluster: String, server: Text, user: Text) -> Self {
        let started = Timestamp::now();
        Self {
            version: VERSION,
            id: format!("{}-{:06x}", started.strftime("%Y%m%d-%H%M%S"), fastrand::u32(..1 << 24)),
            cluster,
            server,
            user,
            reason: None,
            batch: None,
            started,
            state: State::Open,
            revision: 0,
            undoes: None,
            writes: Vec::new(),
            relocation: None,
            orders: None,
            expectation: None,
        }
    }

    /// Reads an entry of any version, which must have this ID.
    pub(super) fn parse(id: &str, mut value: Value) -> Result<Self, Unreadable> {
        match value["version"].as_u64() {
            Some(1) => value = v3::migrate(v2::migrate(v1::migrate(value)?)),
            Some(2) => value = v3::migrate(v2::migrate(value)),
            Some(3) => value = v3::migrate(value),
            Some(VERSION) => {}
            _ => return Err(Unreadable::Version(value["version"].clone())),
        }
        let entry: Self = serde_json::from_value(value)?;
        // The ID becomes the name of a file, and a word of printed commands.
        let is_plain = id.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        if entry.id != id || !is_plain {
            return Err(Unreadable::Misplaced);
        }
        entry.checked(Author::Person)
    }

    /// An entry decides what an administrator's next run creates, so it is input like any other.
    pub(super) fn checked(self, writer: Author) -> Result<Self, Unreadable> {
        let is_its_move = |record: &Move| record.id == self.id && record.is_sound();
        let is_within_rights = match if self.is_controllers() { Author::Controller } else { writer }
        {
            Author::Person => true,
            Author::Controller => {
                self.is_fix()
                    && self.undoes.is_none()
                    && self.writes.iter().all(|it| it.step.is_safe_patch())
            }
            Author::Mover => self.writes.is_empty() && self.orders.is_none(),
        };
        if !self.writes.iter().all(Record::is_sound) || !self.relocation.iter().all(is_its_move) {
            Err(Unreadable::Unsound)
        } else if !is_within_rights {
            Err(Unreadable::BeyondTheController)
        } else {
            Ok(self)
        }
    }

    /// A copy with other steps, for which its own need not be copied.
    pub(super) fn with_writes(&self, writes: Vec<Record>) -> Self {
        Self {
            id: self.id.clone(),
            cluster: self.cluster.clone(),
            server: self.server.clone(),
            user: self.user.clone(),
            reason: self.reason.clone(),
            batch: self.batch.clone(),
            orders: self.orders.clone(),
            undoes: self.undoes.clone(),
            writes,
            relocation: self.relocation.clone(),
            expectation: self.expectation.clone(),
            ..*self
        }
    }

    pub fn is_controllers(&self) -> bool {
        self.user == super::CONTROLLER
    }

    /// Whether it is a run of steps, and neither a move nor a batch.
    pub fn is_fix(&self) -> bool {
        self.relocation.is_none() && self.orders.is_none()
    }

    /// The moves of a batch.
    pub fn orders(&self) -> &[Order] {
        self.orders.as_ref().map_or(&[], |orders| &orders.spec.moves)
    }

    /// What a move or a batch is for.
    pub fn summary(&self) -> Option<String> {
        let of_batch = self
            .orders
            .as_ref()
            .map(|it| format!("a batch of {}", count(it.spec.moves.len(), "move")));
        self.relocation.as_ref().map(|record| record.summary.clone()).or(of_batch)
    }

    /// The namespaces of a move or a batch that is unfinished.
    pub fn namespaces(&self) -> impl Iterator<Item = Text> {
        let of_batch = self.orders().iter().map(|order| order.namespace.clone());
        self.unfinished_move().map(Move::namespace).into_iter().chain(of_batch)
    }

    pub fn statuses(&self) -> Vec<ClaimStatus> {
        self.relocation.iter().flat_map(|record| record.statuses(self.started)).collect()
    }

    /// Also while the undo is under way.
    pub fn is_undone(&self, journal: &[Self]) -> bool {
        self.state == State::Undone || journal.iter().any(|it| it.undoes.as_ref() == Some(&self.id))
    }

    pub fn is_open(&self) -> bool {
        self.state == State::Open
    }

    /// The step that is half made.
    pub fn in_flight(&self) -> Option<&Record> {
        self.writes.last().filter(|record| record.outcome().is_none())
    }

    pub fn unfinished_move(&self) -> Option<&Move> {
        self.relocation.as_ref().filter(|record| record.outcome().is_none())
    }

    pub fn made_move(&self) -> Option<&Move> {
        self.relocation.as_ref().filter(|record| record.outcome() == Some(true))
    }

    pub fn is_half_made(&self) -> bool {
        self.in_flight().is_some() || self.unfinished_move().is_some()
    }

    /// What is half made may have left, in words.
    pub fn aftermath(&self) -> Option<String> {
        let of_move = || self.unfinished_move().map(|record| record.aftermath().to_owned());
        self.in_flight().map(Record::aftermath).or_else(of_move)
    }

    /// It ends what is half made, and reaches no further.
    pub fn resume_command(&self) -> Command {
        Command::voltopo(if self.is_fix() { "fix" } else { "move" }).args(["--resume"])
    }

    pub fn undo_command(&self) -> Command {
        Command::voltopo("undo").args([&self.id])
    }

    /// What its last step or its move works on. Its process has locked at least these.
    pub(in crate::engine) fn objects(&self) -> impl Iterator<Item = Ref> {
        let claims = self.relocation.iter().flat_map(|record| &record.claims);
        let of_move = claims.flat_map(|claim| {
            let old = claim.old.as_ref().map(Disk::reference);
            old.into_iter().chain([claim.transfer.claim.clone()])
        });
        let pods = self.relocation.iter().flat_map(|record| record.pods.iter().cloned());
        let of_batch = self.orders().iter().flat_map(Order::claim_names);
        of_move
            .chain(pods)
            .chain(of_batch)
            .chain(self.writes.last().map(|record| record.step.object.clone()))
    }

    pub(in crate::engine) fn touches(&self, objects: &Objects) -> bool {
        self.objects().collect::<Objects>().overlap(objects)
    }

    /// Whether it has neither been undone nor, as a move, been rolled back.
    pub fn stands(&self) -> bool {
        self.state != State::Undone && (self.relocation.is_none() || self.made_move().is_some())
    }

    pub fn has_changed_anything(&self) -> bool {
        self.made().next().is_some() || self.made_move().is_some()
    }

    pub fn made(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.writes.iter().filter(|record| record.state == procedure::State::Made)
    }

    pub fn can_be_undone(&self) -> bool {
        let has_old_disk = |record: &Move| record.claims.iter().any(|claim| claim.old.is_some());
        self.undoes.is_none()
            && (self.made().any(|record| record.step.action.is_reversible())
                || self.made_move().is_some_and(has_old_disk))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;
    use voltopo::plan::fixes::Action;
    use voltopo::procedure::{class, volume};

    use super::*;

    fn parse(value: &Value) -> Result<Entry, Unreadable> {
        Entry::parse(value["id"].as_str().unwrap(), value.clone())
    }

    fn version_1() -> Value {
        include_str!("samples/journal-v1.json").parse().unwrap()
    }

    #[test]
    fn version_1_opens_whole() {
        let (old, entry) = (version_1(), parse(&version_1()).unwrap());
        assert!(matches!(entry.made().next().unwrap().step.action, Action::ReplaceVolume(_)));
        let new = json!(entry);
        for field in ["id", "cluster", "server", "started", "state", "undoes", "expectation"] {
            assert_eq!(new[field], old[field], "{field}");
        }
        for field in ["step", "original"] {
            assert_eq!(new["writes"][0][field], old["writes"][0][field], "{field}");
        }
    }

    #[test]
    fn each_stage_of_version_1_has_its_state() {
        use procedure::State::{Abandoned, Class, Edit, Volume};

        let after = || "213".to_owned();
        for (action, stage, state) in [
            ("replaceVolume", "begun", Volume(volume::State::Retaining)),
            ("replaceVolume", "deleting", Volume(volume::State::Deleting { after: after() })),
            ("replaceVolume", "created", Volume(volume::State::Settling { uid: None })),
            ("recreateClass", "begun", Class(class::State::Intact)),
            ("recreateClass", "deleting", Class(class::State::Deleting { after: after() })),
            ("patch", "begun", Edit),
            ("patch", "abandoned", Abandoned),
        ] {
            let mut old = version_1();
            old["writes"][0]["step"]["action"] = json!({action: {}});
            old["writes"][0]["stage"] = json!(stage);
            if action == "recreateClass" {
                old["writes"][0]["step"]["object"]["kind"] = json!("StorageClass");
            }
            assert_eq!(parse(&old).unwrap().writes[0].state, state, "{action} {stage}");
        }
    }

    fn version_2() -> Value {
        include_str!("samples/journal-v2.json").parse().unwrap()
    }

    fn move_of_version_2() -> Value {
        include_str!("samples/journal-v2-move.json").parse().unwrap()
    }

    #[test]
    fn version_2_opens_whole() {
        assert!(parse(&version_2()).unwrap().in_flight().unwrap().deleted_after().is_some());
        assert!(parse(&move_of_version_2()).unwrap().made_move().is_some());
        for mut old in [version_2(), move_of_version_2()] {
            let new = json!(parse(&old).unwrap());
            old["version"] = json!(VERSION);
            assert!(holds(&new, &old), "{new:#}");
        }
    }

    /// Whether all that `part` says is in `whole`.
    fn holds(whole: &Value, part: &Value) -> bool {
        match part {
            Value::Object(fields) => fields.iter().all(|(name, it)| holds(&whole[name], it)),
            Value::Array(items) => items.iter().enumerate().all(|(at, it)| holds(&whole[at], it)),
            _ => whole == part,
        }
    }

    #[test]
    fn a_half_made_move_of_version_2_goes_on_where_it_was() {
        for (old, new) in
            [("stopping", "holding"), ("filling", "filling"), ("swapping", "swapping")]
        {
            let mut entry = move_of_version_2();
            entry["move"]["stage"] = json!(old);
            let record = parse(&entry).unwrap().unfinished_move().cloned().unwrap();
            assert_eq!((json!(record.stage), record.expected.mounted), (json!(new), 1));
        }
    }

    #[test]
    fn version_3_opens_whole_and_its_move_finds_its_hold() {
        let mut old: Value = include_str!("samples/journal-v3-move.json").parse().unwrap();
        let entry = parse(&old).unwrap();
        assert_eq!(entry.unfinished_move().unwrap().hold, "voltopo-move-20270102-193957-6d5419");
        old["version"] = json!(VERSION);
        assert!(holds(&json!(entry), &old));
    }

    #[test]
    fn version_4_is_read_and_written_alike() {
        for sample in [
            include_str!("samples/journal-v4-move.json"),
            include_str!("samples/journal-v4-batch.json"),
        ] {
            let sample: Value = sample.parse().unwrap();
            assert_eq!(json!(parse(&sample).unwrap()), sample);
        }
    }

    #[test]
    fn a_record_that_would_create_something_else_is_refused() {
        let refusal = |mut entry: Value, pointer: &str, value: Value| {
            *entry.pointer_mut(pointer).unwrap() = value;
            parse(&entry).unwrap_err().to_string()
        };
        let unsound = Unreadable::Unsound.to_string();
        for (pointer, value) in [
            ("/writes/0/step/object/kind", json!("DaemonSet")),
            ("/writes/0/step/action", json!({"patch": {}})),
            ("/writes/0/original/metadata/name", json!("another")),
        ] {
            assert_eq!(refusal(version_2(), pointer, value), unsound, "{pointer}");
        }
        let kind = "/move/claims/0/transfer/claim/kind";
        assert_eq!(refusal(move_of_version_2(), kind, json!("Pod")), unsound);

        let beyond = Unreadable::BeyondTheController.to_string();
        for entry in [version_2(), move_of_version_2()] {
            assert_eq!(
                parse(&entry).unwrap().checked(Author::Controller).unwrap_err().to_string(),
                beyond
            );
            assert_eq!(refusal(entry, "/user", json!(super::super::CONTROLLER)), beyond);
        }
        assert!(parse(&move_of_version_2()).unwrap().checked(Author::Mover).is_ok());
        assert!(parse(&version_2()).unwrap().checked(Author::Mover).is_err());
    }

    #[test]
    fn a_newer_version_and_an_id_that_is_a_path_are_refused() {
        let with = |field: &str, value| {
            let mut entry = version_1();
            entry[field] = value;
            parse(&entry).unwrap_err().to_string()
        };
        assert_eq!(with("version", json!(5)), "version 5 needs a newer voltopo");
        assert_eq!(with("id", json!("../x")), Unreadable::Misplaced.to_string());
    }
}
