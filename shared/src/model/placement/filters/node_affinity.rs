//! NodeAffinity: `nodeSelector` and required node affinity.

use crate::model::cluster::{Cluster, NodeSet};
use crate::model::placement::{Model, Placement, Source};
use crate::objects::PodSpec;

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    for (source, allows) in constraints(model.cluster, &placement.pod.spec) {
        placement.constrain(source, allows);
    }
}

pub(super) fn constraints<'a>(
    cluster: &Cluster<'_>,
    spec: &PodSpec,
) -> impl Iterator<Item = (Source<'a>, NodeSet)> + use<'a> {
    let selector = &spec.node_selector;
    let selected =
        (!selector.is_empty()).then(|| (Source::NodeSelector, cluster.with_labels(selector)));
    let required = spec
        .required_node_affinity()
        .map(|affinity| (Source::NodeAffinity, cluster.matching(affinity)));
    selected.into_iter().chain(required)
}
