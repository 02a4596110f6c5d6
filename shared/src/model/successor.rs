//! What holds for the pod that replaces one, beyond what that pod itself asks for.

use std::sync::Arc;

use super::cluster::{Cluster, NodeSet};
use super::expand::meant_for;
use crate::Text;
use crate::objects::{Pod, PodSpec, Resource, Toleration};

/// The node that its template names, so that it never meets the scheduler.
pub(crate) fn pinned_to<'a>(cluster: &Cluster<'a>, pod: &Pod) -> Option<&'a Text> {
    cluster.template_of(pod)?.spec.node_name.non_empty()
}

/// The spec that it will have, if its template now asks for other nodes than the pod.
pub(crate) fn changed_spec(cluster: &Cluster<'_>, pod: &Pod) -> Option<PodSpec> {
    let maker = cluster.objects.workload(pod.namespace(), pod.metadata.controller()?)?;
    let (new, old) = (&maker.template().filter(|_| !maker.pins_revision_of(pod))?.spec, &pod.spec);
    let revisions = maker.status.update_revision.non_empty();
    let revisions = revisions.zip(pod.metadata.labels.get("controller-revision-hash"));
    let is_behind = revisions.is_some_and(|(latest, own)| latest != own);
    let is_kept =
        |it: &&Toleration| !is_behind || new.tolerations.contains(it) || is_admissions(it, new);
    let gained = || new.tolerations.iter().filter(|it| !old.tolerations.contains(it));
    let is_same = new.node_selector == old.node_selector
        && new.required_node_affinity() == old.required_node_affinity()
        && old.tolerations.iter().all(|it| is_kept(&it))
        && gained().next().is_none();
    let tolerations = || old.tolerations.iter().filter(is_kept).chain(gained()).cloned().collect();
    (!is_same).then(|| PodSpec { tolerations: Arc::new(tolerations()), ..new.clone() })
}

/// Whether the server may give a toleration to each pod of a template that lacks it.
fn is_admissions(toleration: &Toleration, template: &PodSpec) -> bool {
    let mut containers = template.containers.iter().chain(&template.init_containers);
    toleration.key.starts_with("node.kubernetes.io/")
        || !template.runtime_class_name.is_empty()
        || containers.any(|it| it.resources.requests.contains(&toleration.key))
}

/// The nodes that it could get, if the template names one or has changed.
pub(crate) fn nodes(cluster: &Cluster<'_>, pod: &Pod) -> Option<NodeSet> {
    match pinned_to(cluster, pod) {
        Some(node) => Some(cluster.nodes_named([node])),
        None => changed_spec(cluster, pod).map(|spec| meant_for(cluster, &spec)),
    }
}

/// Those of a pod's nodes that its successor could get too, or why there is none.
pub(crate) fn among(cluster: &Cluster<'_>, pod: &Pod, own: NodeSet) -> Result<NodeSet, String> {
    match nodes(cluster, pod) {
        Some(allowed) if !own.is_empty() && !allowed.intersects(&own) => {
            Err(format!("its template allows only these nodes: {}", cluster.list_nodes(&allowed)))
        }
        Some(allowed) => Ok(own & &allowed),
        None => Ok(own),
    }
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
