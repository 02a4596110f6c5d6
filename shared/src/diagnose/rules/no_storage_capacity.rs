use super::prelude::*;

pub(crate) const RULE: Rule = Rule {
    name: "no-storage-capacity",
    level: Level::Error,
    summary: "No node that the pod can use reports enough room for its claim.",
    harm: "With storageCapacity set on the CSIDriver, the scheduler needs a CSIStorageCapacity that \
        covers the node and the claim's size. A node that has published nothing counts as full, \
        though the cure is a different one.",
    remedy: "Manual: free or add storage on full nodes. For a node that reports nothing, look at the \
        driver's provisioner, which publishes the capacity.",
    messages: &["node(s) did not have enough free storage"],
    needs: &[Kind::Node, Kind::CSIStorageCapacity],
    diagnosis: Some(Diagnosis::Mount(Stage::Class, diagnose)),
    cures: &[Cure::OtherClass],
    ..Rule::BLANK
};

fn diagnose<'a>(cx: &Context<'a>, case: &Case<'a>, mount: &Mount<'a>) -> Option<Finding> {
    let Binding::Delayed { claim, class, .. } = mount.binding else { return None };
    let (cluster, nodes) = (cx.cluster, case.lost_to(mount, Check::Capacity)?);
    let (full, largest) =
        (cluster.reporting_room(class) & &nodes, cluster.most_room(class, &nodes));
    let silent = &nodes - &full;
    let evidence = [
        largest
            .map(|largest| format!("full: {}, with room for {largest} at most", cx.names(&full))),
        (!silent.is_empty()).then(|| {
            format!(
                "unreported: {}, with no CSIStorageCapacity for class {}",
                cx.names(&silent),
                class.name()
            )
        }),
    ];
    let is_thin = class.parameters.has("thinProvision", "yes");
    let advice = if is_thin && largest.is_some() {
        "with thin provisioning that figure is the volume group's free space, not the thin pool's: \
         extend the group, or turn off the driver's storage capacity tracking"
    } else if silent.is_empty() {
        "free or add storage, or ask for less"
    } else {
        "find out why the driver publishes no capacity there, or free storage elsewhere"
    };
    let columns =
        "custom-columns=CLASS:.storageClassName,ROOM:.capacity,NODES:.nodeTopology.matchLabels";
    let list = Command::kubectl("get csistoragecapacities -A -o").args([columns]);
    let message = format!(
        "No node that its pod can use reports room for {} of class {}.",
        claim.size(),
        class.name()
    );
    Some(
        Finding::new(claim, message, Data::no_volume_yet(), Fix::manual(advice, [list]))
            .because(evidence.into_iter().flatten()),
    )
}
