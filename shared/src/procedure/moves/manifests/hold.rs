//! The admission policy that keeps pods off a move's claims.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{Move, PREFIX, object};
use crate::objects::{Kind, Ref};
use crate::procedure::raw::MANAGER;
use crate::{Text, keys};

pub const POLICY: &str = "ValidatingAdmissionPolicy";
pub const BINDING: &str = "ValidatingAdmissionPolicyBinding";
const VERSION: &str = "admissionregistration.k8s.io/v1";
/// The server ends a generated name with so many characters.
const RANDOM_ENDING: usize = 5;

/// So many stops can be under way in one cluster.
const HOLDS: usize = 100;

/// The names that a hold can have. They are fixed, since no admission policy can guard another, and
/// RBAC knows only whole names: the controller may change these, and not those that confine it.
pub fn possible_holds() -> impl Iterator<Item = Text> + Clone {
    (0..HOLDS).map(|number| format!("{PREFIX}hold-{number}").into())
}

/// The binding and its policy, in the order in which they are made. So a policy that has no binding
/// shows that someone has lifted the hold.
pub fn hold_names(hold: &Text) -> [Ref; 2] {
    [BINDING, POLICY].map(|kind| Ref {
        kind: kind.into(),
        namespace: Text::EMPTY,
        name: hold.clone(),
    })
}

pub fn binding(record: &Move) -> Value {
    let [binding, policy] = hold_names(&record.hold);
    let spec = json!({"policyName": policy.name, "validationActions": ["Deny"]});
    object(record, &binding, &json!({"apiVersion": VERSION, "spec": spec}))
}

/// Whether a pod may be made, and only gets no node. A StatefulSet makes no other pod while one is
/// refused, and a ReplicaSet backs off for minutes.
pub fn is_held_by_name(record: &Move, pod: &Ref) -> bool {
    let has_stem =
        |stem: String| pod.name.starts_with(&stem) && pod.name.len() == stem.len() + RANDOM_ENDING;
    record.pods.contains(pod) || stems(record).any(has_stem)
}

fn stems(record: &Move) -> impl Iterator<Item = String> {
    let sets = record.controllers.iter().filter(|it| it.known_kind() == Some(Kind::ReplicaSet));
    sets.map(|set| format!("{}-", set.name))
}

/// It refuses nothing after `until`, in Unix seconds.
pub fn policy(record: &Move, until: Option<i64>) -> Value {
    let [_, policy] = hold_names(&record.hold);
    let until = until.and_then(|seconds| Timestamp::from_second(seconds).ok());
    // A JSON list of strings is also a CEL one, so no name can be anything but a string there.
    let claims = json!(record.claims.iter().map(|it| &it.transfer.claim.name).collect_vec());
    let pods = json!(record.pods.iter().map(|pod| &pod.name).collect_vec());
    let is_named = stems(record).fold(format!("object.metadata.name in {pods}"), |all, stem| {
        let (length, stem) = (stem.len() + RANDOM_ENDING, json!(stem));
        format!("{all} || object.metadata.name.startsWith({stem}) && size(object.metadata.name) == {length}")
    });
    let is_held = format!(
        "request.kind.kind == 'Binding' ? {is_named} : \
         request.kind.kind == 'Pod' ? has(object.spec.volumes) && object.spec.volumes.exists(v, \
         has(v.persistentVolumeClaim) && v.persistentVolumeClaim.claimName in {claims}) && \
         (has(object.spec.nodeName) || !has(object.metadata.name) || !({is_named})) : \
         has(object.metadata.name) && object.metadata.name in {claims}"
    );
    // A policy has no clock, but the server has just stamped the object's fields with its own.
    let has_lapsed = until.map_or("false".to_owned(), |until| {
        format!(
            "has(object.metadata.managedFields) && object.metadata.managedFields.exists(f, \
             has(f.time) && timestamp(f.time) > timestamp('{until}'))"
        )
    });
    let is_ours = format!(
        "request.kind.kind != 'Binding' && has(request.options) && \
         has(request.options.fieldManager) && request.options.fieldManager == '{MANAGER}'"
    );
    let afterwards = match until {
        Some(_) => "the hold lapses within two minutes".to_owned(),
        None => format!(
            "as a last resort, and only while the claim exists: kubectl delete \
             validatingadmissionpolicybinding {}",
            policy.name
        ),
    };
    let message = format!(
        "kubectl voltopo is moving this volume (run {id}), and holds its pods off until that is done. \
         If the run was interrupted, `kubectl voltopo move --resume` finishes it and `kubectl voltopo \
         undo {id}` rolls it back. Otherwise, {afterwards}",
        id = record.id
    );
    let resources = ["pods", "pods/binding", "bindings", "persistentvolumeclaims"];
    let rule = json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": resources});
    let namespace = json!({"matchLabels": {"kubernetes.io/metadata.name": record.namespace()}});
    let expression = format!("!({is_held}) || ({is_ours}) || ({has_lapsed})");
    let spec = json!({
        "failurePolicy": "Fail",
        "matchConstraints": {"resourceRules": [rule], "namespaceSelector": namespace},
        "validations": [{"expression": expression, "message": message, "reason": "Forbidden"}],
    });
    let metadata = json!({"annotations": {keys::HELD_UNTIL: until}});
    object(record, &policy, &json!({"apiVersion": VERSION, "metadata": metadata, "spec": spec}))
}
