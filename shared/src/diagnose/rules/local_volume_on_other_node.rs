use super::prelude::*;

pub(super) const RULE: Rule = Rule {
    name: "local-volume-on-other-node",
    level: Level::Error,
    summary: "A local volume's node is gone, and the agent finds its folder on exactly one other node.",
    harm: "A machine that was renamed, or joined again under a new address, is a new node with the \
        old disk. The volume seems lost, and the usual advice to delete the claim would throw away \
        data that is intact.",
    remedy: "Disruptive: replace the volume object by one that names the new node. The folder is \
        not touched.",
    messages: AFFINITY_CONFLICT,
    needs: &[Kind::Node],
    diagnosis: Some(Diagnosis::Mount(Stage::Volume, |cx, _, mount| finding(cx, mount.volume()?))),
    scan: Some(|cx| cx.of_stranded(finding)),
    ..Rule::BLANK
};

fn finding(cx: &Context<'_>, volume: &Volume) -> Option<Finding> {
    let cluster = cx.cluster;
    let (gone, path) = (pin::gone_nodes(cluster, volume)?, volume.local_path()?);
    let node = cluster.node(pin::new_home(cluster, volume)?);
    let fix = match pin::repointed(cluster, volume, node) {
        Some(affinity) => {
            let plan = steps::replace(volume, &affinity).caveat(format!(
                "Make sure that {path} on {} holds this volume's data.",
                node.name()
            ));
            Fix::disruptive(format!("replace the volume object by one that wants {affinity}"), plan)
        }
        None => Fix::look_at(format!("give {} its hostname label", node.name()), node),
    };
    let message = format!(
        "Its node {} is gone, but its folder is on {}, which may be the same machine renamed.",
        words::listed(&gone),
        node.name()
    );
    let evidence = format!(
        "the agent finds {path} on {}, on no other node, and no other volume there uses it",
        node.name()
    );
    Some(Finding::new(volume, message, Data::intact_on(node.name()), fix).because([evidence]))
}
