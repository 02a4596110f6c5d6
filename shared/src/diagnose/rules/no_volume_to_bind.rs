use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "no-volume-to-bind",
    level: Level::ErrorOrWarning,
    summary: "A claim can only bind an existing volume, and none fits.",
    harm: "Nothing makes a volume for a claim that has the empty class, a class without a \
        provisioner, a selector, or the name of a volume. It waits until a volume exists with the \
        same class and volume mode, enough room, and every access mode that it asks for.",
    remedy: "Manual: create such a volume or correct the nearest miss. For a volume to be made, the \
        claim must be made again with a class that provisions.",
    messages: &[
        "pod has unbound immediate PersistentVolumeClaims",
        "node(s) didn't find available persistent volumes to bind",
        "no persistent volumes available for this claim and no storage class is set",
        "Cannot bind to requested volume",
        "claim Selector is not supported",
    ],
    diagnosis: Some(Diagnosis::Claim(Stage::Class, diagnose)),
    cures: &[Cure::OtherClass],
    ..Rule::BLANK
};

fn diagnose<'a>(
    cx: &Context<'a>,
    binding: Binding<'a>,
    case: Option<&Case<'a>>,
) -> Option<Finding> {
    let Binding::Delayed { claim, class, .. } = binding else { return immediate(cx, binding) };
    let (case, why) = (case?, needs_existing(cx, claim, Some(class))?);
    let found = case.with_existing_volume(claim);
    (found.is_empty() && !case.placement.candidates.is_empty()).then(|| finding(cx, claim, &why))
}

fn immediate<'a>(cx: &Context<'a>, binding: Binding<'a>) -> Option<Finding> {
    let Binding::Immediate { claim, class } = binding else { return None };
    if !claim.spec.volume_name.is_empty() {
        return named(cx, claim);
    }
    let why = needs_existing(cx, claim, class)?;
    (!statics::is_about_to_bind(cx, claim)).then(|| finding(cx, claim, &why))
}

/// Why no volume will be made for a claim.
fn needs_existing(cx: &Context<'_>, claim: &Claim, class: Option<&Class>) -> Option<String> {
    match class {
        None => claim
            .class_name()?
            .is_empty()
            .then(|| "Its class is \"\", which turns provisioning off".to_owned()),
        Some(class) if !class.provisions() => {
            Some(format!("Class {} has no provisioner", class.name()))
        }
        Some(class) => (claim.spec.selector.is_some()
            && cx.cluster.driver_of_class(class).is_some())
        .then(|| "It has a selector, which CSI provisioners refuse".to_owned()),
    }
}

fn finding<'a>(cx: &Context<'a>, claim: &'a Claim, why: &str) -> Finding {
    let wanted = format!(
        "wanted: class {:?}, {}, {:?}, {:?}",
        statics::class_name(cx, claim),
        claim.size(),
        claim.spec.access_modes.iter().format(" and "),
        claim.spec.volume_mode
    );
    let found = statics::nearest_miss(cx, claim).or_else(|| {
        cx.cluster.sees(Kind::PersistentVolume).then(|| "no volume is available".to_owned())
    });
    let message = format!("{why}, and no existing volume fits.");
    Finding::new(claim, message, Data::no_volume_yet(), fix(claim)).because([wanted]).because(found)
}

/// A claim that asks for one volume by name.
fn named<'a>(cx: &Context<'a>, claim: &'a Claim) -> Option<Finding> {
    let (volumes, name) = (&cx.cluster.objects.volumes, &claim.spec.volume_name);
    let finding = |problem: &str, data, fix| {
        let message = format!("It asks for volume {name}, which {problem}.");
        Finding::new(claim, message, data, fix)
    };
    let Some(volume) = volumes.named(name) else {
        let near = near_miss::name(volumes, &Text::EMPTY, name);
        let finding = finding("does not exist", Data::no_volume_yet(), fix(claim));
        return Some(finding.because(near.map(|near| format!("did you mean {near}?"))));
    };
    let objections = statics::objections(cx, volume, claim);
    // The controller binds a volume that is reserved for the claim without comparing them.
    if volume.is_reserved_for(claim) || objections.is_empty() {
        return None;
    }
    let (problem, fix) = if statics::misfits(cx, volume, claim).is_empty() {
        let advice = "add a node that reaches the volume, or correct its affinity";
        let look = [commands::show(volume)];
        ("it will get, and which no node reaches", Fix::manual(advice, look))
    } else if volume.claim().is_some() {
        ("belongs to another claim", fix(claim))
    } else {
        ("does not fit it", fix(claim))
    };
    let data = Data::safe(format!("whatever {} holds is intact", volume.reference()));
    let evidence = format!("{} {}", volume.reference(), objections.join("; it "));
    Some(finding(problem, data, fix).because([evidence]))
}

fn fix(claim: &Claim) -> Fix {
    let look = [Command::kubectl("get persistentvolumes"), commands::show(claim)];
    Fix::manual(
        "create a volume that fits, or make the claim again with a class that provisions",
        look,
    )
}
