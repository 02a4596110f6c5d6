//! The files of `deploy/`, with a chosen image and namespace.

use anyhow::Result;
use serde_json::Value;

pub const NAME: &str = "voltopo-agent";
pub const DEFAULT_NAMESPACE: &str = "kube-system";
pub const DEFAULT_IMAGE: &str = concat!("voltopo-agent:", env!("CARGO_PKG_VERSION"));

/// In the order of creation: an agent is confined before it has rights, and has them before it runs.
const FILES: [&str; 4] = [
    include_str!("../../../deploy/crd.yaml"),
    include_str!("../../../deploy/admission-policy.yaml"),
    include_str!("../../../deploy/rbac.yaml"),
    include_str!("../../../deploy/daemonset.yaml"),
];

/// The YAML with its comments. Values are quoted as JSON, which YAML reads the same way.
pub fn text(namespace: &str, image: &str) -> String {
    let set = |text: String, field: &str, default: &str, value: &str| match value == default {
        true => text,
        false => text.replace(
            &format!(" {field}: {default}\n"),
            &format!(" {field}: {}\n", Value::from(value)),
        ),
    };
    let text = set(FILES.join("---\n"), "namespace", DEFAULT_NAMESPACE, namespace);
    set(text, "image", DEFAULT_IMAGE, image)
}

pub fn objects(namespace: &str, image: &str) -> Result<Vec<Value>> {
    Ok(serde_saphyr::from_multiple(&text(namespace, image))?)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_image_and_namespace_is_replaced() {
        let text = text("123", "registry.example/agent:1");
        assert!(!text.contains(DEFAULT_NAMESPACE) && !text.contains("image: voltopo"), "{text}");
        let daemon_set = objects("123", "registry.example/agent:1").unwrap().pop().unwrap();
        assert_eq!(daemon_set["metadata"]["namespace"], "123");
        let containers = &daemon_set["spec"]["template"]["spec"]["containers"];
        assert_eq!(containers[0]["image"], "registry.example/agent:1");
    }

    #[test]
    fn the_agent_only_reads_the_host() {
        let daemon_set = objects(DEFAULT_NAMESPACE, DEFAULT_IMAGE).unwrap().pop().unwrap();
        let pod = &daemon_set["spec"]["template"]["spec"];
        assert!(["hostNetwork", "hostPID", "hostIPC"].iter().all(|field| pod[field].is_null()));
        for volume in pod["volumes"].as_array().unwrap() {
            assert_eq!(volume["hostPath"]["type"], "Directory");
        }
        for container in pod["containers"].as_array().unwrap() {
            assert_eq!(container["securityContext"]["privileged"], false);
            assert_eq!(container["securityContext"]["capabilities"], json!({"drop": ["ALL"]}));
            assert!(
                container["volumeMounts"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .all(|it| it["readOnly"] == true)
            );
        }
    }
}
