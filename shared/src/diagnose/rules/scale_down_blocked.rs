use super::prelude::*;
use crate::diagnose::remedies::eviction;
use crate::model::autoscaler::{Blocker, Settings};

pub(crate) const RULE: Rule = Rule {
    name: "scale-down-blocked",
    level: Level::Info,
    summary: "Local storage or a custom controller keeps the cluster autoscaler from removing a node.",
    harm: "By default the autoscaler evicts no pod that has a hostPath or an emptyDir on disk, and \
        none whose controller it does not know. Their nodes stay, however empty. Claims never count, \
        not even those of local volumes.",
    remedy: "Disruptive, and applied only when named: list the volumes in the template's \
        safe-to-evict-local-volumes annotation, if their contents may be lost. For a custom \
        controller, set safe-to-evict through its own resource.",
    messages: &["pod with local storage present", "is not replicated"],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let (cluster, settings) = (cx.cluster, Settings::of(cx.cluster));
    let suspect = |pod: &&Pod| {
        let custom = pod
            .metadata
            .controller()
            .is_some_and(|owner| Kind::recognize("", &owner.kind).is_none_or(Kind::is_custom));
        // A list that misses a volume has a rule of its own.
        let local = pod.spec.volumes.iter().any(|it| it.is_local_storage())
            && !pod.metadata.annotations.contains(keys::SAFE_TO_EVICT_VOLUMES);
        let is_karpenters =
            || cluster.objects.nodes.named(&pod.spec.node_name).is_some_and(Node::is_karpenters);
        pod.state() != PodState::Waiting && (custom || local) && !is_karpenters()
    };
    let blocked = cluster
        .pods()
        .map(|(_, pod)| pod)
        .filter(suspect)
        .filter_map(|pod| Some((pod, settings.blocker(cluster, pod)?)));
    let ours = blocked.filter(|(_, blocker)| {
        matches!(blocker, Blocker::LocalStorage(_) | Blocker::CustomController(_))
    });
    eviction::by_owner(cluster, ours)
        .into_iter()
        .map(|(owner, (pods, blocker))| finding(cx, owner, &pods, &blocker))
        .collect()
}

fn finding(cx: &Context<'_>, owner: Ref, pods: &[&Pod], blocker: &Blocker) -> Finding {
    let (why, data, fix) = if let Blocker::LocalStorage(volumes) = blocker {
        let plan = Plan { only_when_named: true, ..eviction::annotate(cx.cluster, pods) };
        (
            format!("its pods have local storage: {}", words::listed(volumes)),
            Data::safe("nothing is at risk now; an eviction would lose what is in those volumes"),
            Fix::disruptive("if those volumes are scratch space, mark them safe to evict", plan),
        )
    } else {
        let mark = |pod: &&Pod| {
            commands::patch(*pod, &steps::annotation(keys::SAFE_TO_EVICT, Some("true")))
        };
        let steps =
            [comment("for one pod; for all, set the annotation through the controller's resource")]
                .into_iter()
                .chain(pods.first().map(mark));
        (
            format!("the autoscaler does not know controllers of kind {}", owner.kind),
            Data::safe("nothing is at risk"),
            Fix::manual(
                "mark its pods safe to evict, or run the autoscaler with --skip-nodes-with-custom-controller-pods=false",
                steps,
            ),
        )
    };
    let nodes = words::listed(pods.iter().map(|pod| &pod.spec.node_name).sorted().dedup());
    let message = format!("It keeps the cluster autoscaler from removing {nodes}.");
    Finding::new(owner, message, data, fix)
        .because([why])
        .affecting(pods.iter().map(|pod| pod.reference()))
}
