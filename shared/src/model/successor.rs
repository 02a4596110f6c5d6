//! What holds for the pod that replaces one, beyond what that pod itself asks for.

use std::sync::Arc;

use itertools::Itertools;

use super::cluster::{Cluster, NodeSet, PodId};
use super::expand::meant_for;
use crate::Text;
use crate::objects::{Kind, NodeSelector, Pod, PodSpec, Resource, Toleration};

/// The node that its template names, so that it never meets the scheduler.
pub(crate) fn pinned_to<'a>(cluster: &Cluster<'a>, pod: &Pod) -> Option<&'a Text> {
    cluster.template_of(pod)?.spec.node_name.non_empty()
}

/// The spec of the template that it would be made again from, and whether the pod is known to be
/// behind that, or known not to be.
fn template<'a>(cluster: &Cluster<'a>, pod: &Pod) -> Option<(&'a PodSpec, Option<bool>)> {
    let maker = cluster.objects.workload(pod.namespace(), pod.metadata.controller()?)?;
    let follows = maker.kind != Kind::DaemonSet && !maker.pins_revision_of(pod);
    let revisions = maker.status.update_revision.non_empty();
    let revisions = revisions.zip(pod.metadata.labels.get("controller-revision-hash"));
    let is_behind = revisions.map(|(latest, own)| latest != own);
    Some((&maker.template().filter(|_| follows)?.spec, is_behind))
}

/// The pod as it would be made again, if its template has gained a wish for nodes.
///
/// What only the pod has may have come from admission, and so is no sign of a change.
pub(super) fn changed(cluster: &Cluster<'_>, pod: &Pod) -> Option<Box<Pod>> {
    // Other controllers' templates seldom change, so a difference there is rather a webhook's.
    let may_be_behind = pod.metadata.controller_of_kind(Kind::StatefulSet).is_some();
    let (new, _) = template(cluster, pod).filter(|(_, it)| it.unwrap_or(may_be_behind))?;
    let old = &pod.spec;
    let gained = new.tolerations.iter().filter(|it| !old.tolerations.contains(it)).collect_vec();
    let asks_anew = asks_anew(new, old);
    if gained.is_empty() && !asks_anew {
        return None;
    }
    let mut next = Box::new(pod.clone());
    next.spec.tolerations = Arc::new(old.tolerations.iter().chain(gained).cloned().collect());
    if asks_anew {
        next.spec.node_selector.clone_from(&new.node_selector);
        let affinity = &mut next.spec.affinity.get_or_insert_default().node_affinity;
        affinity.required = new.required_node_affinity().cloned();
    }
    Some(next)
}

/// Whether a template asks for labels that its pod does not.
fn asks_anew(new: &PodSpec, old: &PodSpec) -> bool {
    let is_met = |wanted| old.required_node_affinity().is_some_and(|own| narrows(own, wanted));
    !new.node_selector.iter().all(|(key, value)| old.node_selector.has(key, value))
        || !new.required_node_affinity().is_none_or(is_met)
}

/// The nodes that its successor is sure of, if the template names one or leaves a doubt.
pub(crate) fn sure_nodes(cluster: &Cluster<'_>, pod: &Pod) -> Option<NodeSet> {
    match pinned_to(cluster, pod) {
        Some(node) => Some(cluster.nodes_named([node])),
        None => strictest(cluster, pod).map(|spec| meant_for(cluster, &spec)),
    }
}

/// The most that its successor may ask of a node, whether what only the pod has came from admission
/// or from an older template. None where there is no such doubt.
pub(crate) fn strictest(cluster: &Cluster<'_>, pod: &Pod) -> Option<PodSpec> {
    let ((new, is_behind), old) = (template(cluster, pod)?, &pod.spec);
    let is_kept = |it: &&Toleration| is_behind != Some(true) || is_admissions(it, new);
    if !asks_anew(new, old)
        && old.tolerations.iter().all(|it| is_kept(&it) || new.tolerations.contains(it))
    {
        return None;
    }
    let labels = new.node_selector.cloned().chain(old.node_selector.cloned());
    let tolerations = new.tolerations.iter().chain(old.tolerations.iter().filter(is_kept));
    Some(PodSpec {
        node_selector: labels.unique_by(|(key, _)| key.clone()).collect(),
        affinity: new.required_node_affinity().map_or(old, |_| new).affinity.clone(),
        tolerations: Arc::new(tolerations.cloned().collect()),
        ..PodSpec::default()
    })
}

/// Whether a pod's affinity is its template's, with only requirements added.
fn narrows(own: &NodeSelector, template: &NodeSelector) -> bool {
    own.node_selector_terms.iter().all(|term| {
        let mut origins = template.node_selector_terms.iter();
        origins.any(|it| {
            it.match_fields == term.match_fields
                && it.match_expressions.iter().all(|it| term.match_expressions.contains(it))
        })
    })
}

/// Whether the server may give a toleration to each pod of a template that lacks it.
fn is_admissions(toleration: &Toleration, template: &PodSpec) -> bool {
    let mut containers = template.containers.iter().chain(&template.init_containers);
    toleration.key.starts_with("node.kubernetes.io/")
        || !template.runtime_class_name.is_empty()
        || containers.any(|it| it.resources.requests.contains(&toleration.key))
}

/// Those of a pod's nodes that its successor is sure of, or why there is none.
pub(crate) fn among(cluster: &Cluster<'_>, id: PodId, own: NodeSet) -> Result<NodeSet, String> {
    match sure_nodes(cluster, cluster.pod(id)) {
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
