use super::prelude::*;
use crate::drivers::Extent;
use crate::model::extent;

pub(super) const RULE: Rule = Rule {
    name: "zonal-volume-without-affinity",
    level: Level::Warning,
    summary: "A volume of a zonal driver has no node affinity.",
    harm: "The disk is in one zone, but the scheduler does not know which. The pod can be sent to \
        any other, where attaching fails and the pod stays in ContainerCreating. Volumes that were \
        written by hand or restored from a backup are prone to this.",
    remedy: "Disruptive: add the affinity, which cannot be changed afterwards. It is offered only \
        for a disk that one node has at a time, that its driver and type tie to one place, and \
        whose attachment shows which.",
    messages: &["AttachVolume.Attach failed for volume", "InvalidVolume.ZoneMismatch"],
    needs: &[Kind::Node, Kind::CSINode],
    scan: Some(scan),
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let cluster = cx.cluster;
    let loose = cx.live_volumes().filter(|volume| volume.affinity().is_none());
    let by_origin = loose
        .filter_map(|volume| {
            Some(((&cluster.driver_of_volume(volume)?.name, volume.class_name()), volume))
        })
        .into_group_map();
    let origins = by_origin.into_iter().sorted_by_key(|(origin, _)| *origin);
    origins
        .filter_map(|((driver, class), volumes)| {
            of_one_origin(cx, cluster.driver(driver)?, class, &volumes)
        })
        .flatten()
        .collect()
}

fn of_one_origin<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    class: &Text,
    volumes: &[&'a Volume],
) -> Option<Vec<Finding>> {
    let cluster = cx.cluster;
    let keys = places::telling_keys(cluster, driver, &driver.registered);
    // What the provisioner made, or what has an affinity, shows whether this driver ties its disks.
    let telling = |volume: &&Volume| {
        let is_wide = extent::of(&driver.name, volume, Default::default()) == Extent::Wide;
        volume.affinity().is_some()
            || volume.metadata.annotations.contains(keys::PROVISIONED_BY) && !is_wide
    };
    let siblings = cx
        .live_volumes()
        .filter(|it| it.class_name() == class && cluster.driver_of_volume(it) == Some(driver));
    let tied = !keys.is_empty()
        && places::is_tied(
            cluster,
            driver,
            cluster.objects.classes.named(class),
            siblings.filter(telling),
        );
    tied.then(|| volumes.iter().filter_map(|volume| finding(cx, driver, &keys, volume)).collect())
}

fn finding<'a>(
    cx: &Context<'a>,
    driver: &Driver<'a>,
    keys: &[&Text],
    volume: &'a Volume,
) -> Option<Finding> {
    let cluster = cx.cluster;
    let attached = cluster.attachments_of(volume.name()).iter().filter(|it| it.status.attached);
    let nodes = cluster.nodes_named(attached.map(|it| &it.spec.node_name));
    let place: Option<Vec<Requirement>> = keys
        .iter()
        .map(|key| {
            let value = cluster.values(key, &nodes).into_iter().exactly_one().ok()?;
            Some(places::tie(cluster, key, value))
        })
        .collect();
    let extent = extent::of(&driver.name, volume, cluster.made_with(volume));
    let in_many_zones =
        extent == Extent::Wide || keys.iter().any(|key| cluster.values(key, &nodes).len() > 1);
    let held_by_labels = !driver.registered.is_subset(&cluster.reach(volume));
    let may_be_a_share = extent != Extent::OnePlace && !volume.is_single_node();
    if in_many_zones || held_by_labels || may_be_a_share {
        return None;
    }
    let is_proved = extent == Extent::OnePlace && volume.is_single_node();
    // An attachment shows only one of a regional disk's two zones.
    let is_regional = volume.spec.csi.iter().any(|csi| csi.volume_handle.contains("/regions/"));
    let (proof, fix) = match place.filter(|_| !is_regional).map(NodeSelector::all_of) {
        Some(place) if !is_proved => (
            Some(format!(
                "it is attached in {place}, which does not show that it works only there"
            )),
            Fix::manual(
                "ask the provider where the disk can be attached; an affinity cannot be taken back",
                [
                    commands::show(volume),
                    comment(format!("only if the provider says {place}, and nowhere else:")),
                    steps::pin(volume, &place).by_hand().commented(),
                ],
            ),
        ),
        Some(place) => {
            let step = steps::pin(volume, &place);
            (
                Some(format!("it is attached to {}, so its disk is in {place}", cx.names(&nodes))),
                Fix::disruptive(format!("add the affinity {place}"), step),
            )
        }
        None => (
            None,
            Fix::manual(
                "look up the disk's place at the provider, and add it as nodeAffinity",
                [kubectl("edit", volume, &[])],
            ),
        ),
    };
    let message = format!(
        "Disks of {} are {}tied to one place, but it has no node affinity. Its pod can be sent where the disk is not.",
        driver.name,
        if extent == Extent::OnePlace { "" } else { "mostly " }
    );
    let span =
        format!("the driver's nodes span {}", cluster.labels_found(keys, &driver.registered));
    let finding = Finding::new(volume, message, Data::intact(), fix).because(proof).because([span]);
    Some(finding.affecting(cx.dependants(volume)).once_settled(volume))
}
