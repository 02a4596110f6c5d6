use super::prelude::*;
use crate::diagnose::finding::Safety;
use crate::model::copies::{self, Copies};

pub(crate) const RULE: Rule = Rule {
    name: "node-unreachable",
    level: Level::Error,
    summary: "A node has stopped reporting, and its pods still hold their volumes.",
    harm: "Only the kubelet can confirm that a pod has stopped, so pods on a dead node stay \
        Terminating for ever. A StatefulSet makes no replacement, and other replacements wait for \
        disks that are still attached. Where nothing waits for the pods, this is only a warning.",
    remedy: "Bring the node back. Or disruptive, and only with --powered-off NODE: give it the \
        out-of-service taint, which deletes its pods and detaches their volumes.",
    messages: &["Kubelet stopped posting node status", "Multi-Attach error for volume"],
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Claim, diagnose)),
    scan: Some(scan),
    ..Rule::BLANK
};

/// A pod whose volume such a node holds or alone reaches.
fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let (cluster, down) = (cx.cluster, &cx.cluster.unreachable_nodes);
    let volume = mount.volume().filter(|_| !down.is_empty())?;
    let all_down = |nodes: NodeSet| nodes.first().filter(|_| nodes.is_subset(down));
    let sole_user = || {
        let is_taken = case.passing(mount, Check::SinglePod).is_empty();
        let users = cluster.users_of_volume(volume).iter().filter(|_| is_taken);
        all_down(cluster.set_of(users.filter_map(|user| cx.model.location(*user))))
    };
    if let Some(holder) = all_down(case.passing(mount, Check::Exclusive)).or_else(sole_user) {
        return Some(finding(cx, holder));
    }
    let only = all_down(case.placement.reach(mount)).filter(|_| !case.is_starting())?;
    Some(with_no_other_node(cluster, finding(cx, only), case.pod, volume, cluster.node(only)))
}

fn with_no_other_node(
    cluster: &Cluster<'_>,
    mut finding: Finding,
    pod: &Pod,
    volume: &Volume,
    node: &Node,
) -> Finding {
    if let Copies::On(holders) | Copies::Among(holders) = copies::locate(cluster, volume)
        && holders.is_subset(&cluster.unreachable_nodes)
    {
        finding.data = Data::at_risk(format!("the only copy is on {}", node.name()));
    }
    finding.because([format!(
        "no working node reaches {}, so the taint alone does not start pod/{}",
        volume.reference(),
        pod.name()
    )])
}

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let pods = cluster
        .unreachable_nodes
        .iter()
        .flat_map(|node| cx.model.pods_on(node).iter().map(move |pod| (node, cluster.pod(*pod))));
    let holds_volumes = |(_, pod): &(NodeId, &Pod)| {
        pod.needs_storage() && pod.metadata.controller_of_kind(Kind::DaemonSet).is_none()
    };
    let of_pod = |(node, pod): (NodeId, &Pod)| {
        let mounts: Vec<_> = Mount::all(cluster, pod).collect();
        let volumes = mounts.iter().filter_map(Mount::volume).map(Resource::reference);
        let claims = mounts.iter().filter_map(Mount::claim_ref);
        let mut finding = finding(cx, node).affecting(claims.chain(volumes));
        let is_cut_off = |it: &&Volume| cluster.reach(it).is_subset(&cluster.unreachable_nodes);
        if let Some(volume) = mounts.iter().filter_map(Mount::volume).find(is_cut_off) {
            finding = with_no_other_node(cluster, finding, pod, volume, cluster.node(node));
        }
        let lost = cluster.node(node).readiness_changed();
        match pod.metadata.deletion_timestamp {
            Some(_) if is_replaced(pod) => finding.affecting([pod.reference()]).into_warning(),
            // The node has had its grace, however lately the pod was evicted.
            Some(_) => finding.blocking(pod.reference(), "Terminating", lost),
            None if pod.state() == PodState::Starting => {
                finding.blocking(pod.reference(), pod.waiting_status(), pod.waiting_since())
            }
            None => finding.blocking(pod.reference(), "Unreachable", lost),
        }
    };
    pods.filter(holds_volumes).map(of_pod).collect()
}

/// Whether its controller does not wait for it to go. A replacement that is stuck is diagnosed itself.
fn is_replaced(pod: &Pod) -> bool {
    let is_of = |kind| pod.metadata.controller_of_kind(kind).is_some();
    is_of(Kind::ReplicaSet) || is_of(Kind::ReplicationController)
}

fn finding(cx: &Context<'_>, id: NodeId) -> Finding {
    let node = cx.cluster.node(id);
    let message = format!(
        "{} has been unreachable{}. It cannot stop its pods, and keeps their volumes.",
        node.name(),
        cx.lasting(node.readiness_changed())
    );
    let data =
        Data::safe("intact; freeing the volumes while the machine still runs can corrupt them");
    let alive = agent::outlives_kubelet(cx.cluster.snapshot, node);
    let fix = match alive {
        Some(_) => {
            let kubelet = comment(format!(
                "on {}: journalctl -u kubelet, then systemctl restart kubelet",
                node.name()
            ));
            Fix::manual(
                "get its kubelet running, or switch the machine off",
                [commands::describe(node), kubelet],
            )
        }
        None => fix(node),
    };
    let machine = node.spec.provider_id.non_empty().map(|id| format!("the machine is {id}"));
    Finding::new(node, message, data, fix)
        .because(machine)
        .because(alive)
        .not_before(node.readiness_changed())
}

fn fix(node: &Node) -> Fix {
    if node.is_out_of_service() {
        let summary = "it has the out-of-service taint already; if its pods stay, see whether they \
            tolerate that taint or have finalizers, and that kube-controller-manager runs";
        return Fix::look_at(summary, node);
    }
    let summary =
        "bring the node back, or once it is known to be off, add the out-of-service taint";
    let fence =
        Command::voltopo("fix").on(node).args(["--disruptive", "--powered-off", node.name()]);
    let [look, warning, by_hand, afterwards] = commands::fence(node);
    let steps = [look, warning, fence.commented(), comment("or by hand:"), by_hand, afterwards];
    // It has no plan, so that nothing makes it without the user's word.
    Fix { safety: Safety::Disruptive, ..Fix::manual(summary, steps) }
}
