use super::prelude::*;
use crate::diagnose::remedies::eviction;
use crate::model::autoscaler::{self, Settings};

pub(crate) const RULE: Rule = Rule {
    name: "safe-to-evict-mismatch",
    level: Level::Warning,
    summary: "safe-to-evict-local-volumes is set, but does not cover all of the pod's local volumes.",
    harm: "The autoscaler splits the annotation at commas, trims no spaces, and wants every hostPath \
        and emptyDir volume named. One that is missed, as an injected sidecar's often is, keeps the \
        node from being removed, and nothing says so.",
    remedy: "Disruptive: correct the annotation in the template, which replaces the pods.",
    messages: &["pod with local storage present"],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    if !Settings::of(cx.cluster).skip_local_storage {
        return Vec::new();
    }
    let mismatched = cx.cluster.pods().filter_map(|(_, pod)| {
        let listed = pod.metadata.annotations.get(keys::SAFE_TO_EVICT_VOLUMES)?;
        let decided = autoscaler::is_exempt(pod)
            || pod.metadata.annotations.contains(keys::SAFE_TO_EVICT)
            || pod.metadata.is_terminating();
        (!decided && autoscaler::unlisted_local_volumes(pod).next().is_some())
            .then_some((pod, (pod, listed)))
    });
    let owners = eviction::by_owner(cx.cluster, mismatched).into_iter();
    owners
        .map(|(owner, (pods, (example, listed)))| finding(cx, owner, &pods, example, listed))
        .collect()
}

fn finding(cx: &Context<'_>, owner: Ref, pods: &[&Pod], example: &Pod, listed: &Text) -> Finding {
    let missed = || autoscaler::unlisted_local_volumes(example).map(|volume| &volume.name);
    let spaced = missed().any(|name| listed.split(',').any(|entry| *name == entry.trim()));
    let wanted = eviction::full_list(pods);
    let evidence = [format!("the annotation is {listed:?}; the autoscaler needs {wanted:?}")];
    let message = format!(
        "safe-to-evict-local-volumes misses {}, so the autoscaler will not evict its pods.",
        words::listed(missed())
    );
    let fix = Fix::disruptive(
        format!("set the annotation to {wanted:?}"),
        eviction::annotate(cx.cluster, pods),
    );
    Finding::new(owner, message, Data::safe("nothing is at risk"), fix)
        .because(evidence)
        .because(spaced.then(|| "spaces around a name are not trimmed".to_owned()))
        .affecting(pods.iter().map(|pod| pod.reference()))
}
