use super::prelude::*;
use crate::diagnose::evidence::symptoms;
use crate::objects::{Ailment, Symptom};

pub(super) const RULE: Rule = Rule {
    name: "mount-died",
    level: Level::Error,
    summary: "A volume was mounted, and has stopped working under its pod.",
    harm: "A FUSE process has ended, a server has gone, or the kernel has stopped writing to a disk \
        that failed. The kubelet restarts only the container, on the same dead mount.",
    remedy: "Disruptive: restart the pods, so that the volume is mounted anew. Manual if they are new, or the disk fails.",
    messages: &[
        "transport endpoint is not connected",
        "stale file handle",
        "input/output error",
        "read-only file system",
    ],
    scan: Some(|cx| by_containers(cx).chain(by_agents(cx)).collect()),
    is_observed: true,
    ..Rule::BLANK
};

fn by_containers<'a>(cx: &Context<'a>) -> impl Iterator<Item = Finding> {
    let complaints = symptoms::all(cx.cluster).filter(|it| it.symptom.ailment != Ailment::Full);
    complaints.map(|it| {
        let mut finding = finding(cx, &it.mount, it.symptom.ailment, it.symptom.error);
        // A fix is proved again on the objects alone, which would not show this.
        if it.mount.pod.is_by_log(it.container) && finding.fix.plan.is_some() {
            let steps = finding.fix.steps().map(|step| step.by_hand()).collect_vec();
            finding.fix = Fix::manual(finding.fix.summary, steps);
        }
        finding.because([it.quote()])
    })
}

fn by_agents<'a>(cx: &Context<'a>) -> impl Iterator<Item = Finding> {
    let cluster = cx.cluster;
    let suspect =
        cluster.reports().filter(|(_, report)| report.mounts.iter().any(|it| !it.error.is_empty()));
    suspect.flat_map(move |(node, report)| {
        let pods = cx.model.pods_on(node).iter().map(|id| cluster.pod(*id));
        let running =
            pods.filter(|pod| pod.state() == PodState::Running && !pod.metadata.is_terminating());
        running.flat_map(|pod| Mount::all(cluster, pod)).filter_map(move |mount| {
            let seen = report.mount(&mount.pod.metadata.uid, mount.volume_name())?;
            let error = seen.error.non_empty()?;
            let ailment = Symptom::in_message(error).map_or(Ailment::Dead, |it| it.ailment);
            let found = finding(cx, &mount, ailment, error).not_before(seen.since);
            Some(found.because([format!(
                "the agent on {} cannot read its size",
                mount.pod.spec.node_name
            )]))
        })
    })
}

fn finding<'a>(cx: &Context<'a>, mount: &Mount<'a>, ailment: Ailment, error: &str) -> Finding {
    let (pod, duty) = (mount.pod, Duty::of_mount(cx.cluster, Operation::Mount, mount));
    let node = &pod.spec.node_name;
    let (state, data, first) = match ailment {
        Ailment::Dead | Ailment::Full => (
            "is dead",
            Data::safe("what was stored is on the backend; writes since it died are lost"),
            "check that its server is up".to_owned(),
        ),
        Ailment::Failing | Ailment::ReadOnly => (
            "has stopped working",
            Data::maybe_damaged(),
            format!("read dmesg on {node} and check the backend's health"),
        ),
    };
    let summary = format!(
        "{first}; then take all pods that use the volume off {node} together, so that it is mounted anew"
    );
    let claim = mount.claim().filter(|_| ailment == Ailment::Dead && duty.outage().is_none());
    // Of several pods, the first to come back would keep the dead mount alive. That takes a cordon.
    let is_alone = |claim: &&'a Claim| {
        cx.cluster.pods_of_claim(claim).filter(|it| it.spec.node_name == *node).count() == 1
    };
    let restart = claim.filter(is_alone).and_then(|it| {
        restart::to_mount_anew(cx, it, pod, "restart its pods there, so that it is mounted anew")
    });
    let fix = restart.unwrap_or_else(|| {
        Fix::manual(summary, duty.look().into_iter().chain(restart::together(cx.cluster, mount)))
    });
    let object = mount.claim_ref().unwrap_or_else(|| pod.reference());
    let finding = Finding::new(object, format!("Its mount on {node} {state}: {error}."), data, fix)
        .because(
            restart::is_fresh(cx, pod)
                .then(|| format!("{} is new, so another restart is unlikely to help", pod.short())),
        )
        .because(duty.outage().map(|it| it.state))
        .affecting(mount.volume().map(Resource::reference))
        .affecting([pod.reference()]);
    duty.stalls(finding, None)
}
