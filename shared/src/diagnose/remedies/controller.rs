//! A driver's controller: how to read it, and how to get it running.

use super::commands;
use crate::Text;
use crate::diagnose::evidence::plugin;
use crate::diagnose::finding::Fix;
use crate::model::cluster::{Cluster, Controller, Sidecar};
use crate::objects::{Command, Kind, PodState, Ref, Resource, kubectl};

pub struct Outage {
    /// Its pod, or its workload if it has none.
    pub object: Ref,
    /// `pod/NAME -n NAMESPACE is in CrashLoopBackOff`.
    pub state: String,
    pub fix: Fix,
}

/// The command that shows a controller's log, if its pod is known.
pub fn log(cluster: &Cluster<'_>, driver: &Text, sidecar: Sidecar) -> Option<Command> {
    match cluster.controller(driver, sidecar)? {
        Controller::Running(pod) | Controller::Failing(pod) => Some(commands::logs(pod)),
        Controller::NoPods(_) => None,
    }
}

pub fn outage(cluster: &Cluster<'_>, driver: &Text, sidecar: Sidecar) -> Option<Outage> {
    let (object, state, fix) = match cluster.controller(driver, sidecar)? {
        Controller::Running(_) => return None,
        Controller::Failing(pod) => {
            let crashes = pod.failing_container().is_some_and(|(_, why)| why == "CrashLoopBackOff");
            let fix = if crashes
                || pod.state() == PodState::Running && pod.failing_container().is_none()
            {
                let summary = "read its log; most often the controller lacks its credentials \
                    (an IAM role, a token or a secret), or cannot reach its backend";
                Fix::manual(summary, [commands::logs(pod)])
            } else {
                Fix::look_at("see what keeps that pod from starting", pod)
            };
            (cluster.owner_of(pod), format!("{} {}", pod.reference(), plugin::state(pod)), fix)
        }
        Controller::NoPods(workload) => {
            let name = workload.reference();
            let (state, fix) = match workload.replicas() {
                0 => {
                    let scale = kubectl("scale", &name, &["--replicas=1"]);
                    (
                        "is scaled to zero",
                        Fix::manual("scale it up, unless it was stopped on purpose", [scale]),
                    )
                }
                _ if !cluster.sees(Kind::Pod) => return None,
                _ => ("has no pod", Fix::look_at("see what refuses its pods", &name)),
            };
            (name.clone(), format!("{name} {state}"), fix)
        }
    };
    Some(Outage { object, state, fix })
}
