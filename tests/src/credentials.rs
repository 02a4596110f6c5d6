//! Kubeconfigs for users with fewer rights than the administrator.

use std::path::PathBuf;

use anyhow::{Context, Result};
use serde_json::{Value, json};

use crate::control_plane::ControlPlane;
use crate::wait::wait_until;

const RBAC: &str = "rbac.authorization.k8s.io";

impl ControlPlane {
    /// A kubeconfig for a new ServiceAccount, `default/NAME`, with these cluster-wide RBAC rules.
    pub fn kubeconfig_with_rules(&self, name: &str, rules: &Value) -> Result<PathBuf> {
        let version = format!("{RBAC}/v1");
        let account = json!({"namespace": "default", "name": name});
        self.load(&[
            json!({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": account}),
            json!({"apiVersion": version, "kind": "ClusterRole", "metadata": {"name": name}, "rules": rules}),
            json!({
                "apiVersion": version, "kind": "ClusterRoleBinding", "metadata": {"name": name},
                "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", "name": name},
                "subjects": [{"kind": "ServiceAccount", "namespace": "default", "name": name}],
            }),
        ])?;
        // The authorizer learns of the role through a watch.
        if let Some(rule) = rules.get(0) {
            let attributes = json!({
                "verb": rule["verbs"][0], "group": rule["apiGroups"][0],
                "resource": rule["resources"][0], "name": rule["resourceNames"][0],
            });
            let review = json!({
                "apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview",
                "spec": {"user": format!("system:serviceaccount:default:{name}"), "resourceAttributes": attributes},
            });
            wait_until("the role to apply", || {
                Ok(self.create(&review)?["status"]["allowed"] == true)
            })?;
        }
        self.kubeconfig_with_token(&self.token(&format!("default/{name}"), None)?)
    }

    /// A token for the ServiceAccount `NAMESPACE/NAME`. Bound to a pod, it also names the pod's node.
    pub fn token(&self, account: &str, pod: Option<&str>) -> Result<String> {
        let bound = pod.map(|name| json!({"apiVersion": "v1", "kind": "Pod", "name": name}));
        let path = format!("{}/token", self.path("ServiceAccount", account)?);
        let reply =
            self.request("POST", &path, Some(&json!({"spec": {"boundObjectRef": bound}})))?;
        Ok(reply["status"]["token"].as_str().context("the server issued no token")?.to_owned())
    }
}
