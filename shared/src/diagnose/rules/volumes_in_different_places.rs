use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "volumes-in-different-places",
    level: Level::Error,
    summary: "Each of a pod's volumes has nodes, but no node reaches them all.",
    harm: "Volumes that were made apart, by an Immediate class or for different pods, can be in \
        different zones. No pod can ever mount them together.",
    remedy: "Manual: restore one volume's data into a new volume beside the other.",
    messages: AFFINITY_CONFLICT,
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Pod(Stage::Together, diagnose)),
    cures: &[Cure::Move],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>) -> Option<Finding> {
    let (placement, mounts) = (case.placement, &case.placement.mounts);
    if mounts.len() < 2 || !case.placement.joint_reach().is_empty() {
        return None;
    }
    let reaches = placement.each_passing(Check::is_location);
    if reaches.iter().any(|(_, reach)| reach.is_empty()) {
        return None;
    }
    let look = mounts.iter().filter_map(Mount::volume).map(commands::describe);
    // A driver makes a copy beside its source, whichever node the scheduler chose.
    let copy = reaches.iter().find_map(|(mount, reach)| {
        let claim = mount.claim()?;
        let original =
            cx.cluster.volume(&restore::original(cx.cluster, claim)?.spec.volume_name)?;
        (cx.cluster.reach(original) == *reach).then_some((mount, claim.source()?, reach))
    });
    let (message, fix) = match copy {
        Some((mount, source, reach)) => {
            let place = whereabouts::place(cx, case, reach);
            let others = reaches.iter().filter(|(_, other)| !other.intersects(reach));
            let away = others.clone().map(|(_, other)| other).unique();
            let (away, title) = (away.map(|it| whereabouts::place(cx, case, it)), mount.title());
            let others = words::listed(others.map(|(other, _)| other.title()));
            let message = format!(
                "{title} is a copy of {}, and so was made beside its source {place}, but {others} is {}.",
                source.short(),
                words::listed(away)
            );
            let summary = format!(
                "pin the pod to run {place}, and make {others} again there: empty if it is only a cache, or else as a copy"
            );
            (message, Fix::manual(summary, look))
        }
        None => {
            let fix =
                Fix::manual("copy one volume's data into a new volume beside the other", look);
            ("No node reaches all of its volumes.".to_owned(), fix)
        }
    };
    let fix = commands::choose_again(case).unwrap_or(fix);
    let finding = Finding::new(case.pod, message, whereabouts::data(case), fix);
    Some(finding.because(whereabouts::of_volumes(cx, case)))
}
