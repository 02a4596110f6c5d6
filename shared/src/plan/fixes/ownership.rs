//! Who would revert a step.

use serde_json::Value;

use super::proof::Verdict;
use super::{Change, FixSettings, ProvedFix, Reason, Step, Withheld};
use crate::Snapshot;
use crate::model::cluster::Manager;
use crate::objects::Resource;

/// Parts of the names under which reconciling tools write.
const RECONCILERS: [(&str, &str); 7] = [
    ("argocd", "Argo CD"),
    ("kustomize-controller", "Flux"),
    ("helm-controller", "Flux"),
    ("gardener", "Gardener"),
    ("addon-manager", "the add-on manager"),
    ("deploy@", "k3s"),
    ("operator", ""),
];

/// Withholds a proposal that a tool would revert, and adds a caveat for one that should be told.
pub(super) fn admit(mut proposal: ProvedFix, settings: &FixSettings) -> Verdict {
    for change in &proposal.changes {
        let Some(manager) = manager(change, settings) else { continue };
        let object = &change.step.object;
        if manager.reconciles && !settings.force_managed {
            let reason = Reason::Managed(object.clone(), manager);
            let ProvedFix { finding, changes, .. } = proposal;
            return Err(Box::new(Withheld { finding, reason, changes }));
        }
        proposal.caveats.push(format!(
            "{manager} manages {object}: make this change in its source too, or it is lost."
        ));
    }
    Ok(proposal)
}

fn manager(change: &Change, settings: &FixSettings) -> Option<Manager> {
    let labelled = Manager::of(change.before.meta()).filter(|_| change.step.is_declared());
    let managers = labelled.into_iter().chain(settings.managers.get(&change.step.object).cloned());
    managers.rev().max_by_key(|manager| manager.reconciles)
}

/// The tool that would revert a step, as far as its object's metadata tell.
pub(super) fn reconciler(snapshot: &Snapshot, step: &Step) -> Option<Reason> {
    let object = snapshot.objects.get(&step.object).filter(|_| step.is_declared())?;
    let manager = Manager::of(object.meta()).filter(|it| it.reconciles)?;
    Some(Reason::Managed(step.object.clone(), manager))
}

/// The reconciling tool that the `managedFields` of a step's full object give away.
pub fn field_manager(step: &Step, object: &Value) -> Option<Manager> {
    let patch = step.action.patch()?;
    let entries = object["metadata"]["managedFields"].as_array()?.iter();
    entries.filter(|entry| entry["subresource"].is_null()).find_map(|entry| {
        let (writer, fields) = (entry["manager"].as_str()?, &entry["fieldsV1"]);
        let (_, tool) = RECONCILERS.iter().find(|(part, _)| writer.contains(part))?;
        // A controller that only adds a finalizer or a label does not hold the object's source.
        let holds_source = fields.as_object()?.keys().any(|field| field != "f:metadata");
        let name = if tool.is_empty() { writer } else { tool };
        (step.is_declared() && holds_source || overlaps(fields, patch))
            .then(|| Manager { name: name.into(), reconciles: true })
    })
}

fn overlaps(fields: &Value, patch: &Value) -> bool {
    let Value::Object(patch) = patch else { return true };
    patch.iter().any(|(name, inner)| {
        fields.get(format!("f:{name}")).is_some_and(|owned| overlaps(owned, inner))
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::objects::{Kind, Ref};
    use crate::plan::fixes::Action;

    fn found(kind: Kind, writer: &str, fields: Value) -> Option<String> {
        let patch = json!({"metadata": {"labels": {"zone": "a"}}});
        let step = Step::new(Ref::cluster_scoped(kind, &"x".into()), Action::Patch(patch), "");
        let entry = json!({"manager": writer, "fieldsV1": fields});
        let object = json!({"metadata": {"managedFields": [entry]}});
        field_manager(&step, &object).map(|manager| manager.to_string())
    }

    #[test]
    fn a_tool_owns_a_class_that_it_wrote_but_only_its_own_labels_on_a_node() {
        let source = || json!({"f:provisioner": {}, "f:spec": {}});
        let label = |key: &str| json!({"f:metadata": {"f:labels": {key: {}}}});
        assert_eq!(found(Kind::StorageClass, "argocd-controller", source()).unwrap(), "Argo CD");
        assert_eq!(found(Kind::StorageClass, "kubectl-create", source()), None);
        assert_eq!(found(Kind::StorageClass, "backup-operator", label("f:other")), None);
        assert_eq!(found(Kind::Node, "cilium-operator", source()), None);
        assert_eq!(found(Kind::Node, "x-operator", label("f:zone")).unwrap(), "x-operator");
    }
}
