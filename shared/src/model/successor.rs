//! What holds for the pod that replaces one, beyond what that pod itself asks for.

use super::cluster::{Cluster, NodeSet};
use super::expand::selected;
use crate::Text;
use crate::objects::{Pod, Resource};

/// The node that its template names, so that it never meets the scheduler.
pub(crate) fn pinned_to<'a>(cluster: &Cluster<'a>, pod: &Pod) -> Option<&'a Text> {
    cluster.template_of(pod)?.spec.node_name.non_empty()
}

/// The nodes that it could get, if the template names one or now asks for others than the pod.
pub(crate) fn nodes(cluster: &Cluster<'_>, pod: &Pod) -> Option<NodeSet> {
    if let Some(node) = pinned_to(cluster, pod) {
        return Some(cluster.nodes_named([node]));
    }
    let maker = cluster.objects.workload(pod.namespace(), pod.metadata.controller()?)?;
    let (new, old) = (&maker.template()?.spec, &pod.spec);
    let is_same = new.node_selector == old.node_selector
        && new.required_node_affinity() == old.required_node_affinity();
    (!is_same).then(|| selected(cluster, new))
}

/// Why the default scheduler's filters do not say where a pod can go.
pub(crate) fn beyond_the_model(pod: &Pod) -> Option<&'static str> {
    if !pod.spec.uses_default_scheduler() {
        return Some("it has another scheduler, whose rules are not known");
    }
    if pod.spec.is_in_a_gang() {
        return Some("it is one of a gang, whose scheduling is not modelled");
    }
    (!pod.spec.resource_claims.is_empty()).then_some("it claims devices, which are not modelled")
}
