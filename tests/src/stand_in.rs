//! Stand-ins for what runs beside a control plane, and the one for its kubelets.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use serde_json::{Value, json};

use crate::api::Api;
use crate::control_plane::ControlPlane;
use crate::fixtures::qualified_name;

/// A thread that plays round after round until this is dropped, and what it remembers.
pub struct StandIn<T>(Arc<Mutex<T>>);

impl<T: Default + Send + 'static> StandIn<T> {
    /// Plays a round after each `pause`.
    pub fn start(
        plane: &ControlPlane,
        pause: Duration,
        round: fn(&mut T, &Api) -> Result<()>,
    ) -> Result<Self> {
        let api = Api::connect(plane.kubeconfig())?;
        let state = Arc::default();
        let theirs = Arc::downgrade(&state);
        thread::spawn(move || {
            while let Some(state) = theirs.upgrade() {
                // It races the controllers as any sidecar does, and tries again.
                round(&mut Self(state).state(), &api).ok();
                thread::sleep(pause);
            }
        });
        Ok(Self(state))
    }

    /// Holds it still.
    pub fn state(&self) -> MutexGuard<'_, T> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// How far a pod can get in this round.
pub struct PodProgress {
    /// Whether its volumes mount, if it is pending.
    pub mounts: bool,
    /// Whether its containers end, if it is being deleted.
    pub stops: bool,
    /// Whether its object then goes.
    pub goes: bool,
}

/// One round of the kubelets of Ready nodes. `progress` is asked about each of their pods.
pub fn play_kubelets(
    api: &Api,
    pods: &[Value],
    mut progress: impl FnMut(&Value) -> Result<PodProgress>,
) -> Result<()> {
    let mut nodes = api.list("Node")?;
    let is_ready = |it: &Value| it["type"] == "Ready" && it["status"] == "True";
    nodes.retain(|node| {
        node["status"]["conditions"].as_array().is_some_and(|all| all.iter().any(is_ready))
    });
    for pod in pods {
        if nodes.iter().any(|node| node["metadata"]["name"] == pod["spec"]["nodeName"]) {
            advance(api, pod, &progress(pod)?)?;
        }
    }
    Ok(())
}

fn advance(api: &Api, pod: &Value, progress: &PodProgress) -> Result<()> {
    let metadata = &pod["metadata"];
    let path = api.path("Pod", &qualified_name(metadata))?;
    // A StatefulSet's next pod has the same name.
    let this_one = json!({"uid": metadata["uid"]});
    let set_status = |status: Value| {
        let patch = json!({"metadata": this_one, "status": status});
        api.request("PATCH", &format!("{path}/status"), Some(&patch))
    };
    let is_deleted = metadata["deletionTimestamp"].is_string();
    let is_starting = !is_deleted && pod["status"]["phase"] == "Pending";
    if is_deleted && progress.stops {
        set_status(json!({"phase": "Succeeded"}))?;
        if progress.goes {
            let options = json!({"gracePeriodSeconds": 0, "preconditions": this_one});
            api.request("DELETE", &path, Some(&options))?;
        }
    } else if is_starting && progress.mounts {
        set_status(
            json!({"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}),
        )?;
    } else if is_starting {
        set_status(json!({"startTime": metadata["creationTimestamp"]}))?;
    }
    Ok(())
}
