//! NodeAffinity: `nodeSelector` and required node affinity.

use crate::model::placement::{Model, Placement, Source};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let (cluster, spec) = (model.cluster, &placement.pod.spec);
    if !spec.node_selector.is_empty() {
        placement.constrain(Source::NodeSelector, cluster.with_labels(&spec.node_selector));
    }
    if let Some(affinity) = spec.required_node_affinity() {
        placement.constrain(Source::NodeAffinity, cluster.matching(affinity));
    }
}
