//! The admission policy that keeps pods off a move's claims.

use itertools::Itertools;
use serde_json::{Value, json};

use super::{Move, name, object};
use crate::Text;
use crate::objects::Ref;
use crate::procedure::raw::MANAGER;

pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";

/// The binding and its policy, in the order in which they are made. So a policy that has no binding
/// shows that someone has lifted the hold.
pub fn hold(record: &Move) -> [(Ref, Value); 2] {
    let (name, version) = (name(record, ""), "admissionregistration.k8s.io/v1");
    // A JSON list of strings is also a CEL one, so no name can be anything but a string there.
    let claims = json!(record.claims.iter().map(|it| &it.transfer.claim.name).collect_vec());
    let pods = json!(record.pods.iter().map(|pod| &pod.name).collect_vec());
    // A StatefulSet makes no other pod while one is refused, so its own may be made, and only waits.
    let is_held = format!(
        "request.kind.kind == 'Binding' ? object.metadata.name in {pods} : \
         request.kind.kind == 'Pod' ? has(object.spec.volumes) && object.spec.volumes.exists(v, \
         has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName in {claims}) && \
         (has(object.spec.nodeName) || !has(object.metadata.name) || !(object.metadata.name in {pods})) : \
         has(object.metadata.name) && object.metadata.name in {claims}"
    );
    let is_ours = format!(
        "request.kind.kind != 'Binding' && has(request.options) && \
         has(request.options.fieldManager) && request.options.fieldManager == '{MANAGER}'"
    );
    let message = format!(
        "kubectl voltopo is moving this volume (run {id}), and holds its pods off until that is done. \
         If the run was interrupted, `kubectl voltopo move --resume` finishes it and `kubectl voltopo \
         undo {id}` rolls it back. As a last resort, and only while the claim exists: \
         kubectl delete validatingadmissionpolicybinding {name}",
        id = record.id
    );
    let resources = ["pods", "pods/binding", "bindings", "persistentvolumeclaims"];
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": resources});
    let namespace = json!({"matchLabels": {"kubernetes.io/metadata.name": record.namespace()}});
    let policy = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespace},
        "validations": [{"expression": format!("!({is_held}) || ({is_ours})"), "message": message, "reason": "Forbidden"}],
    });
    let binding = json!({"policyName": name, "validationActions": ["Deny"]});
    [(BINDING, binding), (POLICY, policy)].map(|(kind, spec)| {
        let name = Ref { kind: kind.into(), namespace: Text::EMPTY, name: name.clone() };
        let manifest = object(record, &name, &json!({"apiVersion": version, "spec": spec}));
        (name, manifest)
    })
}
