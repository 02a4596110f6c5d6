//! NodeUnschedulable and TaintToleration.

use crate::model::cluster::{Cluster, NodeSet};
use crate::model::placement::{Model, Placement, Source};
use crate::objects::{PodSpec, Taint};

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let (all, spec) = (model.cluster.all_nodes(), &placement.pod.spec);
    if !model.cordoned.is_empty() && !Taint::unschedulable().is_tolerated_by(&spec.tolerations) {
        placement.constrain(Source::Cordon, all - &model.cordoned);
    }
    for (taint, tainted) in untolerated(model.cluster, spec) {
        placement.constrain(Source::Taint(taint), all - tainted);
    }
}

/// Each taint that keeps a pod away, with the nodes that have it.
pub(super) fn untolerated<'a>(
    cluster: &'a Cluster<'a>,
    spec: &PodSpec,
) -> impl Iterator<Item = &'a (&'a Taint, NodeSet)> {
    cluster.taints().iter().filter(|(taint, _)| !taint.is_tolerated_by(&spec.tolerations))
}
