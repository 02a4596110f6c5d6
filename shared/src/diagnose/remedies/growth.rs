//! How far a claim's expansion has come, and whether a restart would end it.

use itertools::Itertools;
use jiff::Timestamp;
use serde_json::json;

use super::duty::Duty;
use super::rescheduling;
use crate::Text;
use crate::diagnose::evidence::failure::{self, Failure};
use crate::diagnose::finding::{Effect, Plan};
use crate::drivers::errors::{self, Operation};
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Event, Pod, PodState, Resource};

#[derive(Clone, Copy)]
pub struct Growth<'a> {
    claim: &'a Claim,
    pub status: &'a str,
    /// Once the disk has grown, the pod on whose node the file system is to follow.
    pub pod: Option<&'a Pod>,
    pub duty: Duty<'a>,
    pub failure: Option<Failure<'a>>,
    /// When its present step began, and since when that has failed or waited.
    pub began: Option<Timestamp>,
    pub since: Option<Timestamp>,
}

impl<'a> Growth<'a> {
    /// None if it only waits for a pod.
    pub fn of(cluster: &'a Cluster<'a>, claim: &'a Claim) -> Option<Self> {
        let status =
            claim.status.allocated_resource_statuses.get("storage").map_or("", Text::as_str);
        let pending = claim.condition("FileSystemResizePending");
        let is_grown =
            cluster.volume(&claim.spec.volume_name).is_some_and(|it| it.size() >= claim.size());
        let is_on_node = pending.is_some() || is_grown || status.starts_with("Node");
        // A file system grows when it is next mounted.
        let pod = match is_on_node {
            true => Some(
                cluster
                    .pods_of_claim(claim)
                    .filter(|it| it.state() == PodState::Running)
                    .min_by_key(|it| it.status.start_time)?,
            ),
            false => None,
        };
        let duty = Duty::of_claim(cluster, Operation::Resize, claim);
        let duty = pod.map_or(duty, |pod| duty.on(&pod.spec.node_name));

        let (error, reason) = match pod {
            Some(_) => (claim.condition("NodeResizeError"), Event::RESIZE_FAILED[1]),
            None => (claim.condition("ControllerResizeError"), Event::RESIZE_FAILED[0]),
        };
        let of_pod = pod.into_iter().flat_map(|pod| cluster.events_of(pod));
        let of_pod =
            of_pod.filter(|it| failure::volume_in(it) == Some(claim.spec.volume_name.as_str()));
        let events = cluster.events_of(claim).filter(|it| it.reason == reason).chain(of_pod);
        let events = events.filter(|it| failure::is_recent(cluster, it));
        let told = failure::in_events(duty.step, duty.driver, events, &Event::RESIZE_FAILED);
        let stated = error.map(|it| Failure::new(duty.step, duty.driver, &it.message));
        let failure = failure::better(stated, || told.map(|(failure, _)| failure));

        let asked = cluster.last_event(claim, |it| it.reason == Event::EXPANDING);
        let began = pending.or(claim.condition("Resizing")).and_then(|it| it.last_transition_time);
        let first_error =
            told.and_then(|(_, first)| first).or(error.and_then(|it| it.last_transition_time));
        let since = first_error.or(began).or(asked.and_then(|it| it.metadata.creation_timestamp));
        let since = since.max(pod.and_then(|it| it.status.start_time));
        Some(Self { claim, status, pod, duty, failure, began, since })
    }

    /// That is how the CSI specification has a driver say that it cannot grow a volume in use.
    pub fn is_refused_in_use(&self) -> bool {
        let error = self.claim.condition("NodeResizeError");
        error.is_some_and(|it| errors::code_of(&it.message) == Some("FailedPrecondition"))
    }

    /// Has one node mount the grown disk anew. After any other error, or without its plugin, the pod
    /// might not start again. One that has mounted it since it grew shows that this does not help.
    pub fn restarts(&self) -> Option<Plan> {
        let (cluster, claim, node) = (self.duty.cluster, self.claim, &self.pod?.spec.node_name);
        if self.duty.outage().is_some() || self.failure.is_some() && !self.is_refused_in_use() {
            return None;
        }
        let is_untried = |pod: &&Pod| {
            pod.metadata.creation_timestamp < self.began && rescheduling::comes_back(cluster, pod)
        };
        let pods =
            cluster.pods_of_claim(claim).filter(|it| it.state() == PodState::Running).collect_vec();
        let there = pods.iter().filter(|pod| pod.spec.node_name == *node);
        let grown = json!({"status": {"capacity": {"storage": claim.size()}, "conditions": null}});
        let grown = || [Effect::Changed(claim.reference(), grown.clone())];
        let steps = there.map(|pod| rescheduling::step(cluster, pod, "restart").assuming(grown()));
        pods.iter().all(is_untried).then(|| Plan::from_iter(steps))
    }
}
