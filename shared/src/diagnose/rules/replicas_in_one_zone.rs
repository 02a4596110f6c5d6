use std::collections::BTreeMap;

use super::prelude::*;
use crate::model::expand;
use crate::objects::{ClaimTemplate, Workload};

pub(super) const RULE: Rule = Rule {
    name: "replicas-in-one-zone",
    level: Level::Info,
    summary: "Every replica of a StatefulSet has its disk in one zone, although its class serves others.",
    harm: "The disks hold the pods there, whatever spread is asked for later. When that zone fails, all replicas do.",
    remedy: "Manual: `move --spread` evens the volumes over the zones. Then give the template a spread constraint.",
    needs: &[Kind::Node],
    scan: Some(scan),
    is_observed: true,
    ..Rule::BLANK
};

fn scan(cx: &Context<'_>) -> Vec<Finding> {
    let sets = cx.cluster.objects.stateful_sets.iter().filter(|set| set.replicas() > 1);
    let zones = cx.cluster.zones();
    let of_set = |set: &Workload| {
        set.spec.volume_claim_templates.iter().find_map(|it| finding(cx, &zones, set, it))
    };
    sets.filter_map(of_set).collect()
}

fn finding(
    cx: &Context<'_>,
    zones: &BTreeMap<&Text, NodeSet>,
    set: &Workload,
    template: &ClaimTemplate,
) -> Option<Finding> {
    let cluster = cx.cluster;
    let (mut claims, mut home) = (Vec::new(), None);
    for (_, claim) in
        cluster.claims_from(set, template).filter(|(ordinal, _)| set.has_ordinal(*ordinal))
    {
        let reach = cluster.reach(cluster.volume(&claim.spec.volume_name)?);
        let zone = cluster.zone_of(cluster.node(reach.first()?))?;
        let (_, nodes) = home.get_or_insert((zone, zones.get(zone)?));
        reach.is_subset(nodes).then(|| claims.push(claim))?;
    }
    let ((zone, nodes), last) = (home?, *claims.last().filter(|_| claims.len() == set.replicas())?);
    let elsewhere = (expand::meant_for(cluster, &set.template()?.spec)
        & &cluster.served_by(cluster.class_of(last)?))
        - nodes;
    let others = Vec::from_iter(
        zones.iter().filter(|(_, it)| it.intersects(&elsewhere)).map(|(zone, _)| *zone),
    );
    let other = others.first()?;
    let step = match cluster.pods_of_claim(last).next() {
        Some(_) => Command::voltopo("move").on(set).args(["--spread"]),
        None => Command::voltopo("move").on(last).args(["--to-zone", other]),
    };
    let message = format!(
        "Its {} disks are all in {zone}, though it could also use {}.",
        claims.len(),
        words::listed(&others)
    );
    let fix = Fix::manual("move some of them to other zones", [step]);
    let finding = Finding::new(
        set,
        message,
        Data::safe("intact, but out of reach while that zone is down"),
        fix,
    );
    Some(finding.affecting(claims.iter().map(|it| it.reference())))
}
