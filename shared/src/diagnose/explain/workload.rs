//! Workloads: their pods, and where the next one could go.

use itertools::Itertools;

use super::{Explainer, Explanation, Link, chain};
use crate::model::placement::Mount;
use crate::objects::{Kind, Pod, PodState, Resource, Workload};
use crate::words::count;

impl<'a> Explainer<'_, 'a> {
    pub(super) fn workload(&self, workload: &'a Workload) -> Explanation {
        let pods = self.pods_of(workload);
        let with_claims = |pod: &&'a Pod| {
            let mounts = Mount::all(self.cluster, pod);
            let behind = mounts.flat_map(|mount| chain::of_mount(self.cluster, &mount));
            // Replicas have the same class and driver, which are linked once, under the next pod.
            let own = behind.filter(|link| {
                link.depth == 0 || link.object.kind == Kind::PersistentVolume.name()
            });
            [chain::of_pod(pod, 0)].into_iter().chain(own.map(Link::deeper)).collect_vec()
        };
        let references = pods.iter().map(|pod| pod.reference()).collect_vec();
        let mut explanation = Explanation {
            chain: pods.iter().flat_map(with_claims).collect(),
            parts: references.clone(),
            pods: references,
            ..Explanation::new(workload, self.census(workload, &pods))
        };
        self.add_next_pod(workload, &mut explanation);
        explanation
    }

    /// Its unfinished pods, those that are stuck first.
    fn pods_of(&self, workload: &Workload) -> Vec<&'a Pod> {
        let reference = workload.reference();
        let pods = self.cluster.pods_of(&reference);
        pods.filter(|pod| pod.state() != PodState::Finished)
            .sorted_by_key(|pod| pod.state() == PodState::Running)
            .collect()
    }

    fn census(&self, workload: &Workload, pods: &[&Pod]) -> String {
        let running = pods.iter().filter(|pod| pod.state() == PodState::Running).count();
        let is_set = workload.kind == Kind::StatefulSet;
        match (pods.len(), pods.len() - running) {
            _ if !self.cluster.would_see(Kind::Pod, workload.namespace(), workload.name()) => {
                "Not checked: its pods could not be read.".to_owned()
            }
            (0, _) => "It has no pods.".to_owned(),
            (all, 0) if is_set && all < workload.replicas() => {
                format!("Only {all} of its {} pods exist.", workload.replicas())
            }
            (all, 0) => format!("{}, none waiting.", count(all, "pod")),
            (all, waiting) => format!("{}, {waiting} waiting.", count(all, "pod")),
        }
    }
}
