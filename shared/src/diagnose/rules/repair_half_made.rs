use super::prelude::*;
use crate::diagnose::evidence::journal;
use crate::objects::ConfigMap;

pub(super) const RULE: Rule = Rule {
    name: "repair-half-made",
    level: Level::Error,
    summary: "A repair has deleted a volume or a class in order to replace it, and has not made it \
        again; or a move was interrupted after it had held pods off. That is a warning if its hold lapses.",
    harm: "The volume's claim is Lost, or the class serves no new claim, until the repair is finished. \
        The disk is retained, and the original is in the journal.",
    remedy: "Manual: `fix --resume` or `move --resume` finishes it from any machine, and `undo` puts the \
        original back. Both wait for a run that is still going.",
    messages: &[
        "Bound claim has lost its PersistentVolume. Data on the volume is lost!",
        "storageclass.storage.k8s.io \"NAME\" not found",
    ],
    diagnosis: Some(Diagnosis::Claim(Stage::Claim, |cx, binding, _| diagnose(cx, binding))),
    scan: Some(scan),
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<Finding> {
    let (Binding::Lost { claim } | Binding::Immediate { claim, class: None }) = binding else {
        return None;
    };
    let (object, run) = journal::half_made(cx.cluster).find(|(it, _)| depends_on(claim, it))?;
    Some(finding(object, run))
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let with_claims = |(object, run): (Ref, &Text)| {
        let claims = cx.cluster.objects.claims.iter().filter(|claim| depends_on(claim, &object));
        let affected: Vec<Ref> = claims.flat_map(|claim| cx.claim_and_pods(claim)).collect();
        finding(object, run).affecting(affected)
    };
    let dead =
        cx.cluster.objects.config_maps.iter().filter(|it| !journal::is_alive(cx.cluster, it));
    let moves = dead.filter_map(|entry| unfinished_move(cx, entry));
    journal::half_made(cx.cluster).map(with_claims).chain(moves).collect()
}

fn unfinished_move(cx: &Context<'_>, entry: &ConfigMap) -> Option<Finding> {
    let (claim, run, until) = (entry.moving().next()?, entry.run()?, entry.time(keys::HELD_UNTIL));
    let message = match until {
        Some(until) if until < cx.cluster.snapshot.taken => format!(
            "The voltopo move {run} was interrupted. Its hold has lapsed, so its pods are free to \
             run on the old disk."
        ),
        Some(until) => format!(
            "The voltopo move {run} was interrupted. It holds its pods off for {} more at most.",
            words::age(cx.cluster.snapshot.taken, until)
        ),
        None => format!(
            "The voltopo move {run} holds its pods off. Unless that run is still going, it was \
             interrupted."
        ),
    };
    let pods = cx.cluster.users_of(&claim.namespace, &claim.name).iter();
    let pods: Vec<Ref> = pods.map(|pod| cx.cluster.pod(*pod).reference()).collect();
    let resume = Command::voltopo("move").args(["--resume", "-n", &claim.namespace]);
    let data = Data::safe("the old disk is retained; do not delete the claim");
    let finding = Finding::new(claim, message, data, finish(resume, run)).affecting(pods);
    Some(if until.is_some() { finding.into_warning() } else { finding })
}

fn finish(resume: Command, run: &str) -> Fix {
    let undo = Command::voltopo("undo").args([run]);
    Fix::manual("finish the repair", [resume, comment("or take it back"), undo.commented()])
}

fn depends_on(claim: &Claim, object: &Ref) -> bool {
    match object.known_kind() {
        Some(Kind::PersistentVolume) => claim.spec.volume_name == object.name,
        _ => !claim.is_bound() && claim.class_name() == Some(&object.name),
    }
}

fn finding(object: Ref, run: &str) -> Finding {
    let data = match object.known_kind() {
        Some(Kind::PersistentVolume) => {
            Data::safe("the disk is retained, and the journal knows where; do not delete the claim")
        }
        _ => Data::new_volumes_only(),
    };
    let message = format!(
        "It is missing in the middle of its replacement by the voltopo repair {run}. Unless that \
         run is still going, it was interrupted."
    );
    Finding::new(object, message, data, finish(Command::voltopo("fix").args(["--resume"]), run))
}
