//! NodeDeclaredFeatures: a node's kubelet must have the features that a pod's spec implies.

use crate::Version;
use crate::model::placement::{Model, Placement, Source};
use crate::objects::Node;

pub(super) fn filter<'a>(model: &Model<'a>, placement: &mut Placement<'a>) {
    let cluster = model.cluster;
    // Before 1.36 a server keeps what nodes declare only if the filter has been switched on.
    let is_on = || {
        cluster.version >= Version::minor(36)
            || cluster.objects.nodes.iter().any(|node| !node.status.declared_features.is_empty())
    };
    for feature in placement.pod.spec.needed_features().filter(|_| is_on()) {
        let declares = |node: &Node| node.status.declared_features.iter().any(|it| it == feature);
        placement.constrain(Source::Gate, cluster.nodes_where(declares));
    }
}
