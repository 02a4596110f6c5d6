//! A move by each method, while its replica writes and its controller races for the claim.

use fastrand::Rng;
use itertools::iproduct;
use serde_json::{Value, json};
use voltopo::keys;
use voltopo::objects::AccessMode;
use voltopo::objects::volume_move::Identity;
use voltopo::plan::moves::{ByCopy, BySnapshot, Fallback, Method, NewNode, Recipe, Transfer};
use voltopo::procedure::moves::manifests::{
    BINDING, POLICY, hold_names, placeholder, possible_holds,
};
use voltopo::procedure::moves::{
    ClaimMove, Copying, Disk, Expected, Failure, Move, Rehearsal, Stage,
};
use voltopo::procedure::{Goal, Next, Procedure, Request, Seen, raw, volume};

use crate::workload::{Workload, backup, claim, node, owner, pod};

/// How many turns a wait lasts before it times out.
const PATIENCE: usize = 200;
/// For how many turns a run remembers what it has read.
const MEMORY: usize = 12;
/// Far more than any run needs, however its controllers lag.
const TURNS: usize = 3000;

/// What happens at one write.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    KilledBefore,
    KilledAfter,
}

struct Trial {
    world: Workload,
    dice: Rng,
    /// What the journal has.
    record: Move,
    writes: usize,
    /// The write or copy at which the last run was killed, and what that run knew.
    killed: Option<(Next<Move, Copying>, Move)>,
}

impl Trial {
    fn new(method: &Method, seed: u64) -> Self {
        let mut dice = Rng::with_seed(seed);
        let mut world = Workload::new(&mut dice);
        world.rebuilds = *method == Method::Empty;
        let old = world.volume_of(&claim()).unwrap();
        let transfer = Transfer {
            usage: None,
            is_resized: false,
            claim: claim(),
            volume: Some(old.name.clone()),
            size: "1Gi".parse().unwrap(),
            method: method.clone(),
            class: "".into(),
            access_modes: vec![AccessMode::ReadWriteOnce],
            target: None,
            recipe: Recipe {
                mounts_once: seed % 2 == 1,
                tries_attaching: true,
                ..Recipe::default()
            },
        };
        let original = world.cluster.get(&claim()).unwrap().clone();
        let mut moved = ClaimMove::new(transfer, original, world.cluster.get(&old).map(Disk::of));
        if matches!(method, Method::Snapshot(_)) {
            moved.rehearsal = Rehearsal::Due;
        }
        let mut record = Move {
            id: "id".to_owned(),
            hold: possible_holds().next().unwrap(),
            guard: Some(keys::DO_NOT_DISRUPT.into()),
            pods: vec![pod()],
            is_warm: true,
            expected: Expected { mounted: 1, ready: 1 },
            claims: vec![moved],
            ..Move::default()
        };
        record.choose_node(world.cluster.get(&node()).unwrap());
        Self { world, dice, record, writes: 0, killed: None }
    }

    /// One process, as the driver runs it, until it ends or is killed at the write with this number.
    fn run(&mut self, mut goal: Goal, kill: Option<(usize, Fault)>) {
        self.record = serde_json::from_value(json!(self.record)).unwrap();
        let (mut waited, mut remembered) = (0, Seen::default());
        for turn in 0..TURNS {
            self.world.tick(&mut self.dice);
            let Self { world, record, .. } = self;
            world.consolidates = record.is_holding() && record.stage != Stage::RollingBack;
            let mut seen = std::mem::take(&mut remembered).into_objects();
            if turn % MEMORY == 0 {
                seen = Seen::default();
            }
            let ask = |seen: &Seen| record.next(seen, goal);
            let next = world.cluster.ask_knowing(&mut seen, ask, |it| world.answer(it));
            waited = if matches!(next, Next::Wait(_)) { waited + 1 } else { 0 };
            match next {
                Next::Wait(wait) if waited < PATIENCE => {
                    seen.forget(&wait);
                    if record.may_remember(record) {
                        remembered = seen;
                    }
                }
                Next::Wait(_) | Next::Fail(_) => goal = Goal::Revert,
                Next::Checkpoint(noted) => {
                    if record.may_remember(&noted) {
                        remembered = seen;
                    }
                    *record = noted;
                }
                Next::Done(_) => return record.conclude(true),
                Next::Abandoned(_) => return record.conclude(false),
                Next::Write(_) | Next::Work(_) => {
                    self.writes += 1;
                    let fault = kill.filter(|(at, _)| *at == self.writes).map(|(_, fault)| fault);
                    self.killed = fault.map(|_| (next.clone(), record.clone()));
                    if fault == Some(Fault::KilledBefore) {
                        return;
                    }
                    // The cluster does not stand still between a read and a write.
                    world.tick(&mut self.dice);
                    let mut after = record.clone();
                    if let (Some(reply), Next::Write(write)) =
                        (act(world, &mut after, &next), &next)
                        && record.may_remember(&after)
                    {
                        seen.note(write, reply);
                        remembered = seen;
                    }
                    if fault.is_some() {
                        return;
                    }
                    *record = after;
                }
            }
        }
        panic!("it does not end, at {:?}", self.record.stage);
    }

    /// Later runs, each of which may be killed as well.
    fn recover(&mut self, goal: Goal) {
        while self.record.outcome().is_none() {
            (0..self.dice.u8(..8)).for_each(|_| self.world.tick(&mut self.dice));
            let fault = self.dice.choice([Fault::KilledBefore, Fault::KilledAfter]).unwrap();
            let kill = (self.writes + self.dice.usize(1..16), fault);
            self.run(if self.record.is_committed() { Goal::Make } else { goal }, Some(kill));
        }
    }

    /// Returns whether the move was made. The workload itself sees to it that no write is lost.
    fn check(&mut self) -> bool {
        self.world.settle(&mut self.dice);
        let (cluster, ClaimMove { old, new, .. }) = (&self.world.cluster, &self.record.claims[0]);
        let (old, is_made) = (old.as_ref().unwrap(), self.record.outcome().unwrap());
        let used = if is_made { new.as_ref().unwrap() } else { old };
        assert!(self.world.is_running() && !cluster.destroyed.contains(&old.name.to_string()));
        assert_eq!(self.world.volume_of(&claim()).unwrap(), used.reference());
        let guards = &cluster.get(&node()).unwrap()["metadata"]["annotations"];
        assert!(guards.as_object().is_none_or(|all| all.is_empty()), "{guards}");

        let mut expected = vec![old.reference(), used.reference(), claim(), pod(), node(), owner()];
        expected.sort();
        expected.dedup();
        assert_eq!(cluster.names(), expected);
        for disk in [old, used] {
            let (found, is_kept) = (cluster.get(&disk.reference()).unwrap(), disk != used);
            let is_marked = found["metadata"]["labels"][keys::MOVE].is_string();
            assert_eq!((volume::is_retained(found), is_marked), (is_kept, is_kept));
        }
        is_made
    }
}

/// Returns the reply to a write that was made.
fn act(world: &mut Workload, record: &mut Move, next: &Next<Move, Copying>) -> Option<Value> {
    if let Next::Work(copying) = next {
        record.note_copied(copying, &world.copy(copying)?);
    }
    let Next::Write(write) = next else { return None };
    let reply = world.write(write).ok()?;
    record.acknowledge(write, &reply);
    if matches!(write.request, Request::Evict(_)) {
        record.note_eviction(&write.object, world.cluster.clock);
    }
    Some(reply)
}

fn methods() -> [Method; 3] {
    [
        Method::Snapshot(BySnapshot { snapshot_class: None, fallback: None }),
        Method::Copy(ByCopy { source_node: "old".into() }),
        Method::Empty,
    ]
}

/// Runs `test` on a move that has met the fault, at each of its writes in turn.
fn at_every_write(
    methods: &[Method],
    fault: Fault,
    test: impl Fn(&mut Trial, Goal) + std::panic::RefUnwindSafe,
) {
    for method in methods {
        let mut undisturbed = Trial::new(method, 0);
        undisturbed.run(Goal::Make, None);
        assert!(undisturbed.check());
        for case in iproduct!(1..=undisturbed.writes, [Goal::Make, Goal::Revert]) {
            let (at, goal) = case;
            let outcome = std::panic::catch_unwind(|| {
                let mut trial = Trial::new(method, at as u64);
                trial.run(Goal::Make, Some((at, fault)));
                test(&mut trial, goal);
            });
            assert!(outcome.is_ok(), "{method:?} {fault:?} {case:?}");
        }
    }
}

#[test]
fn a_killed_move_is_finished_or_rolled_back_and_no_write_is_lost() {
    for fault in [Fault::KilledBefore, Fault::KilledAfter] {
        at_every_write(&methods(), fault, |trial, goal| {
            let must_finish = goal == Goal::Make || trial.record.is_committed();
            trial.recover(goal);
            assert_eq!(trial.check(), must_finish);
        });
    }
}

#[test]
fn a_hold_that_someone_lifts_ends_the_move_and_no_write_is_lost() {
    at_every_write(&methods(), Fault::KilledAfter, |trial, goal| {
        let names = trial.world.cluster.names();
        let was_held = names.iter().any(|it| it.kind == POLICY);
        for binding in names.iter().filter(|it| it.kind == BINDING) {
            trial.world.cluster.delete(binding, &[]);
        }
        trial.world.settle(&mut trial.dice);
        let (evictions, was_committed) = (trial.world.evictions, trial.record.is_committed());
        trial.recover(goal);
        let is_made = trial.check();
        assert!(!was_held || trial.world.evictions == evictions && (was_committed || !is_made));
    });
}

#[test]
fn the_pod_of_a_killed_move_comes_back_by_itself_and_no_write_is_lost() {
    at_every_write(&methods(), Fault::KilledBefore, |trial, goal| {
        let is_swapping = trial.record.held_until.is_none() && trial.record.stage != Stage::Holding;
        let stalled = trial.killed.take();
        (0..3).for_each(|_| trial.world.settle(&mut trial.dice));
        (0..20).for_each(|_| trial.world.tick(&mut trial.dice));
        assert!(trial.world.is_running() || is_swapping && trial.record.stage != Stage::Preparing);

        // The write that it was about to make arrives after all, be it the hold's renewal.
        if let Some((late, mut record)) = stalled {
            act(&mut trial.world, &mut record, &late);
        }
        let must_finish = goal == Goal::Make || trial.record.is_committed();
        trial.recover(goal);
        assert_eq!(trial.check(), must_finish);
    });
}

#[test]
fn passes_go_on_while_the_pod_runs_until_one_is_not_much_shorter_than_the_last() {
    let mut trial = Trial::new(&methods()[1], 0);
    trial.run(Goal::Make, None);
    assert!(trial.check());
    assert_eq!(
        (trial.record.passes.milliseconds.as_slice(), trial.world.passes),
        (&[9000, 4500][..], 3)
    );
}

#[test]
fn a_limit_on_the_downtime_keeps_the_pod_running_or_rolls_back() {
    for (method, evictions) in [(&methods()[1], 0), (&methods()[0], 1)] {
        let mut trial = Trial::new(method, 0);
        trial.record.max_downtime = Some(4);
        trial.run(Goal::Make, None);
        assert!(!trial.check());
        assert_eq!(trial.world.evictions, evictions);
    }
}

#[test]
fn an_eviction_counts_as_downtime_though_its_run_was_killed_before_noting_it() {
    at_every_write(&methods(), Fault::KilledAfter, |trial, _| {
        trial.recover(Goal::Make);
        assert_eq!(trial.record.downtime.as_ref().map(Vec::len), Some(1));
    });
}

#[test]
fn a_snapshot_that_does_not_restore_there_gives_way_to_a_copy() {
    let way = ByCopy { source_node: "old".into() };
    let fallback = Some(Fallback { way, recipe: Recipe::default() }.into());
    let method = Method::Snapshot(BySnapshot { snapshot_class: None, fallback });
    for at in 1..40 {
        let mut trial = Trial::new(&method, at as u64);
        trial.world.restores_in_place = true;
        trial.run(Goal::Make, Some((at, Fault::KilledAfter)));
        trial.recover(Goal::Make);
        assert!(trial.check() && trial.world.passes > 1, "{at}");
    }
}

#[test]
fn a_pod_that_is_deleted_by_force_loses_no_write() {
    at_every_write(&methods()[..2], Fault::KilledAfter, |trial, goal| {
        if !trial.record.is_committed() {
            trial.world.delete_pod_by_force();
        }
        trial.recover(goal);
        trial.check();
    });
}

#[test]
fn a_copy_that_has_lost_its_turn_cannot_write() {
    at_every_write(&methods()[1..2], Fault::KilledBefore, |trial, _| {
        let Some((Next::Work(stalled), _)) = trial.killed.take() else { return };
        while trial.record.outcome().is_none() {
            let kill = (trial.writes + trial.dice.usize(1..24), Fault::KilledAfter);
            trial.run(Goal::Make, Some(kill));
            trial.world.wake(&stalled);
        }
        assert!(trial.check());
    });
}

#[test]
fn a_copy_that_broke_off_and_was_taken_over_does_not_take_its_turn_back() {
    let mut trial = Trial::new(&methods()[1], 0);
    while !trial.killed.as_ref().is_some_and(|(it, _)| matches!(it, Next::Work(_))) {
        let at = trial.writes + 1;
        trial = Trial::new(&methods()[1], 0);
        trial.run(Goal::Make, Some((at, Fault::KilledBefore)));
    }
    let (_, stale) = trial.killed.take().unwrap();
    trial.run(Goal::Make, Some((trial.writes + 1, Fault::KilledAfter)));
    for goal in [Goal::Make, Goal::Revert] {
        let world = &trial.world;
        let next = world.cluster.ask_with(|seen| stale.next(seen, goal), |it| world.answer(it));
        assert_eq!(next, Next::Fail(Failure::Overtaken));
    }
}

#[test]
fn what_is_done_to_the_claim_meanwhile_is_kept() {
    let relabel = json!({"metadata": {"labels": {"tier": "gold"}}});
    let resize = json!({"spec": {"resources": {"requests": {"storage": "2Gi"}}}});
    for change in [relabel, resize] {
        at_every_write(&methods()[..1], Fault::KilledBefore, |trial, goal| {
            if trial.world.cluster.get(&claim()).is_none_or(raw::is_terminating) {
                return;
            }
            let was_swapped = trial.world.volume_of(&claim()).map(|it| it.name)
                != trial.record.claims[0].transfer.volume;
            trial.world.cluster.patch(&claim(), &change, "someone");
            trial.recover(goal);
            let (is_made, world) = (trial.check(), &trial.world);
            let found = world.cluster.get(&claim()).unwrap();
            assert!(raw::shows(found, &change));
            let volume = world.cluster.get(&world.volume_of(&claim()).unwrap()).unwrap();
            let size = raw::quantity(&volume["spec"]["capacity"]["storage"]);
            assert!(!is_made || was_swapped || size == raw::requested_size(found));
        });
    }
}

#[test]
fn a_claim_outlives_an_owner_that_is_deleted_with_orphaning_and_applied_again() {
    at_every_write(&methods()[..1], Fault::KilledAfter, |trial, goal| {
        let cluster = &mut trial.world.cluster;
        if cluster.get(&claim()).is_some() {
            cluster.patch(&claim(), &json!({"metadata": {"ownerReferences": null}}), "collector");
        }
        cluster.delete(&owner(), &[]);
        cluster.create(&owner(), &json!({}), "helm");
        trial.recover(goal);
        trial.check();
    });
}

#[test]
fn a_backup_that_fails_meanwhile_does_not_keep_the_pod_down() {
    at_every_write(&methods(), Fault::KilledBefore, |trial, goal| {
        let failed = json!({"status": {"error": {"message": "no"}}});
        trial.world.cluster.create(&backup(), &json!({}), "velero");
        trial.world.cluster.patch(&backup(), &failed, "cloud");
        trial.world.settle(&mut trial.dice);
        trial.recover(goal);
        trial.world.cluster.delete(&backup(), &[]);
        trial.check();
    });
}

#[test]
fn a_rollback_deletes_no_folder_that_existed() {
    for (method, is_the_source) in iproduct!(&methods()[1..], [false, true]) {
        for at in 1..20 {
            let mut trial = Trial::new(method, at as u64);
            let source = trial.world.disk_of(&claim()).unwrap();
            let folder = if is_the_source { source } else { "export/app".to_owned() };
            trial.world.fill(&folder);
            trial.world.shares = Some(folder);
            trial.run(Goal::Make, Some((at, Fault::KilledAfter)));
            trial.recover(Goal::Revert);
            trial.world.settle(&mut trial.dice);
            assert_eq!(trial.world.cluster.destroyed, Vec::<String>::new(), "{method:?} {at}");
            assert!(trial.world.is_running());
        }
    }
}

#[test]
fn a_volume_that_turns_up_elsewhere_is_found_before_the_pod_stops() {
    for method in &methods() {
        let mut trial = Trial::new(method, 0);
        trial.world.misplaces = Some("old");
        trial.run(Goal::Make, None);
        assert!(!trial.check());
        assert_eq!(trial.world.evictions, 0);
    }
}

#[test]
fn a_disk_that_its_node_cannot_attach_is_found_before_the_pod_stops() {
    let mut trial = Trial::new(&methods()[0], 0);
    trial.world.cannot_attach = true;
    trial.run(Goal::Make, None);
    assert!(!trial.check());
    assert_eq!(trial.world.evictions, 0);
}

impl Trial {
    /// Makes it the move of a VolumeMove with this spec, and returns that.
    fn asked_for(&mut self, spec: &Value) -> Identity {
        let mut request = Identity { name: "retire".into(), ..Identity::default() };
        let made = self.world.cluster.create(&request.reference(), &json!({"spec": spec}), "");
        request.uid = raw::uid(&made).into();
        self.record.request = Some(request.clone());
        request
    }
}

#[test]
fn a_deleted_request_rolls_back_what_is_not_swapped() {
    at_every_write(&methods(), Fault::KilledAfter, |trial, _| {
        let request = trial.asked_for(&json!({}));
        trial.world.cluster.remove(&request.reference());
        let was_committed = trial.record.is_committed();
        trial.recover(Goal::Make);
        assert_eq!(trial.check(), was_committed);
    });
}

#[test]
fn no_stop_begins_after_the_window() {
    let window =
        json!({"window": {"start": "1969-01-01T00:00:00Z", "end": "1969-01-02T00:00:00Z"}});
    at_every_write(&methods(), Fault::KilledBefore, |trial, _| {
        let (request, evictions) = (trial.asked_for(&window), trial.world.evictions);
        trial.recover(Goal::Make);
        trial.world.cluster.remove(&request.reference());
        let is_made = trial.check();
        assert!(evictions > 0 || trial.world.evictions == 0 && !is_made);
    });
}

#[test]
fn a_hold_takes_a_name_that_no_other_move_has() {
    let mut trial = Trial::new(&methods()[0], 0);
    let [_, taken] = hold_names(&trial.record.hold);
    let theirs = trial.world.cluster.create(&taken, &json!({}), "");
    trial.run(Goal::Make, None);
    assert_eq!(trial.world.cluster.get(&taken), Some(&theirs));
    trial.world.cluster.remove(&taken);
    assert!(trial.check() && trial.record.hold != taken.name);
}

#[test]
fn a_retain_that_is_applied_meanwhile_outlasts_a_rollback() {
    let applied = json!({"kubectl.kubernetes.io/last-applied-configuration": volume::policy("Retain").to_string()});
    let is_retained_at = |at| {
        let mut trial = Trial::new(&Method::Empty, 0);
        trial.run(Goal::Make, Some((at, Fault::KilledBefore)));
        let old = trial.record.claims[0].old.as_ref().unwrap().reference();
        let is_retained =
            |trial: &Trial| volume::is_retained(trial.world.cluster.get(&old).unwrap());
        (is_retained(&trial) && !trial.record.is_committed()).then(|| {
            trial.world.cluster.patch(
                &old,
                &json!({"metadata": {"annotations": applied}}),
                "kubectl",
            );
            trial.run(Goal::Revert, None);
            is_retained(&trial)
        })
    };
    let outcomes = Vec::from_iter((1..20).filter_map(is_retained_at));
    assert!(!outcomes.is_empty() && outcomes.iter().all(|it| *it), "{outcomes:?}");
}

#[test]
fn a_placeholder_asks_for_what_sidecars_and_init_containers_do_too() {
    let asking = |cpu| json!({"resources": {"requests": {"cpu": cpu}}});
    let sidecar = raw::merged(&asking("2"), &json!({"restartPolicy": "Always"}));
    let real =
        json!({"spec": {"containers": [asking("1")], "initContainers": [sidecar, asking("4")]}});
    let node = NewNode { pool: "pool".into(), zone: "a".into(), drivers: Vec::new() };
    let pod = placeholder(&Trial::new(&Method::Empty, 0).record, &node, &real);
    let asked = |list: &str| {
        let each = |it: &Value| json!([it["resources"]["requests"]["cpu"], it["restartPolicy"]]);
        Value::from_iter(raw::items(&pod["spec"][list]).map(each))
    };
    assert_eq!(asked("containers"), json!([["1", null]]));
    assert_eq!(asked("initContainers"), json!([["2", "Always"], ["4", null]]));
}
