//! The steps of `fix`: a volume's replacement, a class's recreation, and a single write.

use fastrand::Rng;
use itertools::iproduct;
use serde_json::{Value, json};
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::{Action, Step};
use voltopo::procedure::volume::{self, POLICY, RETAIN};
use voltopo::procedure::{Doubt, Goal, Next, Procedure, Record, Recovery, Request, State, raw};

use crate::cluster::Cluster;

const SEEDS: u64 = 4;
/// Far more than any run needs, however its controllers lag.
const TURNS: usize = 300;

/// What becomes of one write.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    None,
    KilledBefore,
    KilledAfter,
    ReplyLost,
}

/// What a person does at that moment.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meddling {
    None,
    DeletesTheClaim,
    Recreates,
    Deletes,
    Retains,
}

struct Trial {
    cluster: Cluster,
    dice: Rng,
    /// What the journal has.
    record: Record,
    writes: usize,
    /// The number of the write at which things go wrong.
    at: usize,
    fault: Fault,
    meddling: Meddling,
    has_meddled: bool,
    /// The object as the person left it.
    theirs: Option<Value>,
    /// Whether the claim went when the volume had policy Delete, or was just being given it back.
    is_disk_forfeit: bool,
}

fn claim() -> Ref {
    Ref::new(Kind::PersistentVolumeClaim, &"app".into(), &"data".into())
}

fn start(kind: Kind, action: Action, policy: &str, dice: &mut Rng) -> (Cluster, Record) {
    let (mut cluster, object) = (Cluster::default(), Ref::cluster_scoped(kind, &"it".into()));
    let made = cluster.create(&claim(), &json!({"spec": {"volumeName": "it"}}), "helm");
    let manifest = match kind {
        Kind::PersistentVolume => json!({"spec": {
            POLICY: policy, "volumeMode": "Filesystem", "csi": {"volumeHandle": "disk"},
            "claimRef": {"namespace": "app", "name": "data", "uid": raw::uid(&made)},
        }}),
        _ => json!({"provisioner": "disks"}),
    };
    cluster.create(&object, &manifest, "helm");
    cluster.settle(dice);
    let original = cluster.get(&object).unwrap().clone();
    let step = Step { summary: String::new(), object, action, assumes: Vec::new() };
    (cluster, Record::new(&step, original))
}

impl Trial {
    fn new(cluster: Cluster, dice: Rng, record: Record, upset: (usize, Fault, Meddling)) -> Self {
        let (at, fault, meddling) = upset;
        let (writes, has_meddled, theirs, is_disk_forfeit) = Default::default();
        Self {
            cluster,
            dice,
            record,
            writes,
            at,
            fault,
            meddling,
            has_meddled,
            theirs,
            is_disk_forfeit,
        }
    }

    /// One process, as the driver runs it. Returns false if it was killed.
    fn run(&mut self, mut goal: Goal) -> bool {
        for _ in 0..TURNS {
            self.cluster.tick(&mut self.dice);
            let write = match self.cluster.ask(|seen| self.record.next(seen, goal)) {
                Next::Write(write) => write,
                Next::Wait(_) => continue,
                Next::Checkpoint(record) => {
                    self.record = record;
                    continue;
                }
                end => {
                    let is_made = matches!(end, Next::Done(_));
                    self.record.state = if is_made { State::Made } else { State::Abandoned };
                    return true;
                }
            };
            let before = self.record.clone();
            if matches!(write.request, Request::DeleteOrphaning(_)) {
                self.record.retiring(self.cluster.revision.to_string());
            }
            self.writes += 1;
            let is_now = self.writes == self.at;
            // The run that recovers can be killed as well.
            let fault = match self.dice.u8(..8) {
                _ if is_now => self.fault,
                0 if goal != Goal::Make => Fault::KilledBefore,
                1 if goal != Goal::Make => Fault::KilledAfter,
                _ => Fault::None,
            };
            if is_now && matches!(fault, Fault::None | Fault::KilledBefore) {
                let restores = write.summary.as_ref().is_some_and(|it| it.contains("back to"));
                self.meddle(restores && fault == Fault::None);
            }
            if fault == Fault::KilledBefore {
                return false;
            }
            let reply = self.cluster.write(&write);
            if is_now && matches!(fault, Fault::KilledAfter | Fault::ReplyLost) {
                self.meddle(false);
            }
            match (fault, reply) {
                (Fault::KilledAfter, _) => return false,
                (Fault::ReplyLost, _) if self.record.deleted_after().is_some() => {}
                (Fault::ReplyLost, _) => goal = goal.max(Goal::Finish),
                (_, Ok(reply)) => self.record.acknowledge(&write, &reply),
                (_, Err(_)) => self.record = before,
            }
        }
        panic!("it does not end");
    }

    fn recover(&mut self, goal: Goal) -> bool {
        let record = &self.record;
        let history =
            record.deleted_after().map(|it| self.cluster.history(&record.step.object, it));
        match self.cluster.ask(|seen| record.recovery(seen, history.as_deref().unwrap_or(&[]))) {
            Recovery::Proceed | Recovery::Ask(Doubt::Deleter(_) | Doubt::ClaimGone(_)) => {
                self.run(goal)
            }
            Recovery::Leave(_) | Recovery::Ask(Doubt::StillNeeded(_)) => {
                self.record.state = State::Abandoned;
                true
            }
        }
    }

    fn meddle(&mut self, is_being_restored: bool) {
        let (cluster, object) = (&mut self.cluster, &self.record.step.object);
        let found = cluster.get(object).cloned();
        let is_there = found.as_ref().is_some_and(|it| !raw::is_terminating(it));
        self.has_meddled = match self.meddling {
            Meddling::DeletesTheClaim => {
                self.is_disk_forfeit =
                    is_being_restored || found.is_some_and(|it| !volume::is_retained(&it));
                cluster.delete(&claim(), &[]);
                true
            }
            Meddling::Recreates | Meddling::Deletes
                if is_there || self.meddling == Meddling::Recreates =>
            {
                if found.is_some() {
                    cluster.patch(object, &volume::without_finalizers(), "person");
                }
                if cluster.get(object).is_some() {
                    cluster.delete(object, &[]);
                }
                let manifest = volume::successor(&self.record.original, &json!({}));
                let recreates = self.meddling == Meddling::Recreates;
                self.theirs = recreates.then(|| cluster.create(object, &manifest, "person"));
                true
            }
            // To set what is set already leaves no trace.
            Meddling::Retains if is_there && !found.is_some_and(|it| volume::is_retained(&it)) => {
                self.theirs = Some(cluster.patch(object, &volume::policy(RETAIN), "person"));
                true
            }
            _ => false,
        };
    }

    fn check(&self) {
        let Record { step, original, state, .. } = &self.record;
        let found = self.cluster.get(&step.object);
        assert!(self.cluster.destroyed.is_empty() || self.is_disk_forfeit, "the disk is lost");
        match (self.has_meddled.then_some(self.meddling), found) {
            (Some(Meddling::Recreates), _) => {
                let (found, theirs) = (found.unwrap(), self.theirs.as_ref().unwrap());
                assert_eq!((raw::uid(found), &found["spec"]), (raw::uid(theirs), &theirs["spec"]));
            }
            // A process that lives on takes a deletion in the very moment of its own for that.
            (Some(Meddling::Deletes), _) if self.fault == Fault::ReplyLost => {}
            (Some(Meddling::Deletes), found) => assert_eq!(found, None),
            (Some(Meddling::Retains), found) => assert!(volume::is_retained(found.unwrap())),
            (Some(_), found) => {
                let found = found.unwrap();
                assert!(volume::is_same_disk(found, original) && !raw::is_terminating(found));
                assert!(volume::is_retained(found) || self.is_disk_forfeit);
            }
            (None, None) => assert_eq!((&step.action, state), (&Action::RestartPod, &State::Made)),
            (None, Some(found)) => {
                let patch = step.action.patch().filter(|_| *state == State::Made);
                let expected = raw::manifest(original, patch.unwrap_or(&json!({})));
                let bare = |it| raw::manifest(it, &volume::without_finalizers());
                assert_eq!(bare(found), bare(&expected));
                assert_eq!(found["status"], original["status"]);
                assert!(!raw::is_terminating(found));
            }
        }
    }
}

/// Returns how many writes the step takes when nothing goes wrong.
fn survives_everything(kind: Kind, action: &Action, policy: &str, ways: &[Meddling]) -> usize {
    let trial = |seed, at, fault, meddling| {
        let mut dice = Rng::with_seed(seed);
        let (cluster, record) = start(kind, action.clone(), policy, &mut dice);
        Trial::new(cluster, dice, record, (at, fault, meddling))
    };
    let mut undisturbed = trial(0, 0, Fault::None, Meddling::None);
    assert!(undisturbed.run(Goal::Make));
    assert_eq!(undisturbed.record.state, State::Made);

    let faults = [Fault::None, Fault::KilledBefore, Fault::KilledAfter, Fault::ReplyLost];
    let goals = [Goal::Finish, Goal::Revert];
    for case in iproduct!(0..SEEDS, 1..=undisturbed.writes, faults, ways, goals) {
        let (seed, at, fault, meddling, goal) = case;
        let outcome = std::panic::catch_unwind(|| {
            let mut trial = trial(seed, at, fault, *meddling);
            let mut has_ended = trial.run(Goal::Make);
            while !has_ended {
                (0..trial.dice.u8(..6)).for_each(|_| trial.cluster.tick(&mut trial.dice));
                has_ended = trial.recover(goal);
            }
            trial.cluster.settle(&mut trial.dice);
            trial.check();
        });
        assert!(outcome.is_ok(), "{case:?}");
    }
    undisturbed.writes
}

#[test]
fn a_replacement_loses_no_disk_and_overrides_nobody() {
    use Meddling::{Deletes, DeletesTheClaim, Recreates, Retains};

    let action = Action::ReplaceVolume(json!({"spec": {"nodeAffinity": {"required": "new"}}}));
    let ways = [Meddling::None, DeletesTheClaim, Recreates, Deletes, Retains];
    assert_eq!(survives_everything(Kind::PersistentVolume, &action, "Delete", &ways), 5);
    assert_eq!(survives_everything(Kind::PersistentVolume, &action, RETAIN, &ways), 3);
}

#[test]
fn a_class_is_made_again_unless_a_person_has_dealt_with_it() {
    let action = Action::Recreate(json!({"volumeBindingMode": "WaitForFirstConsumer"}));
    let ways = [Meddling::None, Meddling::Recreates, Meddling::Deletes];
    assert_eq!(survives_everything(Kind::StorageClass, &action, "", &ways), 2);
}

#[test]
fn a_single_write_is_known_to_have_arrived_or_not() {
    let patch = Action::Patch(json!({"metadata": {"labels": {"zone": "a"}}}));
    let ways = [Meddling::None, Meddling::Recreates, Meddling::Deletes];
    assert_eq!(survives_everything(Kind::Node, &patch, "", &ways), 1);
    assert_eq!(survives_everything(Kind::Node, &Action::RestartPod, "", &ways[..2]), 1);
}

#[test]
fn without_the_servers_history_it_takes_a_person_to_make_an_object_again() {
    let action = Action::Recreate(json!({}));
    let (mut cluster, mut record) = start(Kind::StorageClass, action, "", &mut Rng::with_seed(0));
    record.retiring(cluster.revision.to_string());
    assert_eq!(cluster.ask(|seen| record.recovery(seen, &[])), Recovery::Proceed);
    cluster.delete(&record.step.object, &[]);
    assert!(matches!(cluster.ask(|seen| record.recovery(seen, &[])), Recovery::Ask(_)));
}

/// Runs a step that is killed at one write and resumed, and returns the cluster.
fn killed_once(
    mut cluster: Cluster,
    record: Record,
    seed: u64,
    at: usize,
    fault: Fault,
) -> (Cluster, State) {
    let mut dice = Rng::with_seed(seed);
    (0..dice.u8(..4)).for_each(|_| cluster.tick(&mut dice));
    let mut trial = Trial::new(cluster, dice, record, (at, fault, Meddling::None));
    let mut has_ended = trial.run(Goal::Make);
    while !has_ended {
        has_ended = trial.recover([Goal::Finish, Goal::Revert][usize::from(seed % 2 == 1)]);
    }
    trial.cluster.settle(&mut trial.dice);
    (trial.cluster, trial.record.state)
}

const FAULTS: [Fault; 4] = [Fault::None, Fault::KilledBefore, Fault::KilledAfter, Fault::ReplyLost];

#[test]
fn an_undeleted_object_is_never_left_missing_and_its_disk_never_lost() {
    let disk = Ref::cluster_scoped(Kind::PersistentVolume, &"it".into());
    for case in iproduct!(0..2 * SEEDS, 1..=4, FAULTS, [claim(), disk.clone()]) {
        let (seed, at, fault, object) = case.clone();
        let (mut cluster, _) =
            start(Kind::PersistentVolume, Action::Undelete, "Delete", &mut Rng::with_seed(seed));
        cluster.set_finalizer(&claim(), voltopo::objects::Claim::PROTECTION, true);
        // The model's provisioner takes any deletion of a volume under Delete for one of its disk.
        if object == disk {
            cluster.patch(&disk, &volume::policy(RETAIN), "person");
            cluster.settle(&mut Rng::with_seed(seed));
        }
        let original = cluster.delete(&object, &[]);
        let step = Step {
            summary: String::new(),
            object: object.clone(),
            action: Action::Undelete,
            assumes: Vec::new(),
        };
        let (cluster, state) = killed_once(cluster, Record::new(&step, original), seed, at, fault);
        assert!(cluster.destroyed.is_empty(), "{case:?}");
        assert_eq!(
            raw::is_terminating(cluster.get(&object).unwrap()),
            state != State::Made,
            "{case:?}"
        );
        assert!(state == State::Made || fault != Fault::None, "{case:?}");
        for name in [&disk, &claim()] {
            assert_eq!(cluster.get(name).unwrap()["status"]["phase"], "Bound", "{case:?}");
        }
    }
}

#[test]
fn a_set_is_never_deleted_while_it_collects_its_claims_and_always_comes_back_doing_so() {
    let object = Ref::new(Kind::StatefulSet, &"app".into(), &"db".into());
    let policy = "/spec/persistentVolumeClaimRetentionPolicy/whenDeleted";
    let patch = json!({"spec": {"volumeClaimTemplates": {voltopo::patch::BY_NAME: {"data": {"spec": {"storageClassName": "new"}}}}}});
    for case @ (seed, at, fault) in iproduct!(0..2 * SEEDS, 1..=3, FAULTS) {
        let mut cluster = Cluster::default();
        let manifest = json!({"spec": {
            "selector": {}, "template": {"spec": {}}, "persistentVolumeClaimRetentionPolicy": {"whenDeleted": "Delete"},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": {"storageClassName": "old"}}],
        }});
        let original = cluster.create(&object, &manifest, "helm");
        let step = Step {
            summary: String::new(),
            object: object.clone(),
            action: Action::Recreate(patch.clone()),
            assumes: Vec::new(),
        };
        let (cluster, state) = killed_once(cluster, Record::new(&step, original), seed, at, fault);
        let set = cluster.get(&object).unwrap();
        assert_eq!(
            (set.pointer(policy), raw::shows(set, &patch)),
            (Some(&json!("Delete")), state == State::Made),
            "{case:?}"
        );
        let mut going =
            cluster.history(&object, "0").into_iter().filter(|it| raw::is_terminating(&it.object));
        assert!(going.all(|it| it.object.pointer(policy) == Some(&json!("Retain"))), "{case:?}");
    }
}
