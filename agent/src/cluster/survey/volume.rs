//! The little of a PersistentVolume that the survey reads.

use serde::Deserialize;
use voltopo::Text;
use voltopo::objects::{Labels, NodeSelector, PathSource, VolumeAffinity};

#[derive(Clone, Deserialize)]
pub struct Volume {
    pub metadata: Metadata,
    spec: Spec,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Metadata {
    pub resource_version: String,
}

#[derive(Clone, Deserialize)]
#[serde(rename_all = "camelCase")]
struct Spec {
    local: Option<PathSource>,
    host_path: Option<PathSource>,
    node_affinity: Option<VolumeAffinity>,
}

impl Volume {
    /// The path of a local or hostPath volume.
    pub fn path(&self) -> Option<&Text> {
        self.spec.local.as_ref().or(self.spec.host_path.as_ref()).map(|source| &source.path)
    }

    pub fn is_pinned_to(&self, labels: &Labels) -> bool {
        let required = self.spec.node_affinity.iter().flat_map(|affinity| &affinity.required);
        let mut terms = required.flat_map(NodeSelector::pinning_terms);
        terms.any(|term| term.match_expressions.iter().all(|it| it.matches(labels)))
    }
}
