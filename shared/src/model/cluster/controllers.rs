//! The pods that make, attach and grow each driver's volumes.

use itertools::Itertools;
use rustc_hash::FxHashMap;

use super::{Cluster, Driver};
use crate::Text;
use crate::objects::{Container, Pod, PodPhase, Ref, Resource, Workload};

/// The part of a driver's controller that does one step.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Sidecar {
    Provisioner,
    Attacher,
    Resizer,
}

/// Where a sidecar runs, or should. Many platforms run it out of sight, so that none is found.
#[derive(Clone, Copy)]
pub(crate) enum Controller<'a> {
    Running(&'a Pod),
    /// No pod of it works. This is one of them.
    Failing(&'a Pod),
    NoPods(&'a Workload),
}

/// By the name of a driver or provisioner: its best pod, or else its workload.
pub(super) type Controllers = FxHashMap<(Text, Sidecar), Ref>;

impl Sidecar {
    pub fn is(self, container: &Container) -> bool {
        match self {
            Self::Provisioner => container.is_provisioner(),
            Self::Attacher => container.is_attacher(),
            Self::Resizer => container.is_resizer(),
        }
    }
}

impl Pod {
    /// The container of a driver's pod that does not run, and why. Snapshots and resizing hold up no pod.
    pub(crate) fn failing_container(&self) -> Option<(&Text, &Text)> {
        self.waiting_containers()
            .find(|(name, _)| !name.contains("snapshotter") && !name.contains("resizer"))
    }

    /// The same for one sidecar's step.
    pub(crate) fn failing_for(&self, sidecar: Sidecar) -> Option<(&Text, &Text)> {
        let mut own = self.waiting_containers().filter(|_| sidecar == Sidecar::Resizer);
        own.find(|(name, _)| name.contains("resizer")).or_else(|| self.failing_container())
    }

    fn serves(&self, sidecar: Sidecar) -> bool {
        let unready_for_no_reason = self.is_unready() && self.waiting_containers().next().is_none();
        self.status.phase == PodPhase::Running
            && self.failing_for(sidecar).is_none()
            && !unready_for_no_reason
    }
}

impl<'a> Cluster<'a> {
    /// The controller of a driver, or of a provisioner that is not CSI.
    pub(crate) fn controller(&self, name: &Text, sidecar: Sidecar) -> Option<Controller<'a>> {
        let found = self.controllers.get_or_init(|| index(self)).get(&(name.clone(), sidecar))?;
        if let Some(workload) = self.objects.find_workload(found) {
            return Some(Controller::NoPods(workload));
        }
        let pod = self.objects.pods.find(found)?;
        Some(if pod.serves(sidecar) { Controller::Running(pod) } else { Controller::Failing(pod) })
    }
}

fn index(cluster: &Cluster<'_>) -> Controllers {
    let sidecars = [Sidecar::Provisioner, Sidecar::Attacher, Sidecar::Resizer];
    let of_drivers = cluster.drivers().flat_map(|driver| {
        sidecars.into_iter().filter_map(move |sidecar| {
            Some(((driver.name.clone(), sidecar), of_driver(cluster, driver, sidecar)?))
        })
    });
    let others = cluster.objects.classes.iter().filter(|it| cluster.driver_of_class(it).is_none());
    let of_others = others
        .map(|class| &class.provisioner)
        .unique()
        .filter_map(|name| Some(((name.clone(), Sidecar::Provisioner), by_name(cluster, name)?)));
    of_drivers.chain(of_others).collect()
}

fn of_driver(cluster: &Cluster<'_>, driver: &Driver<'_>, sidecar: Sidecar) -> Option<Ref> {
    let runs = |name: &str, pod: &Pod| {
        pod.spec.containers.iter().any(|container| sidecar.is(container))
            && driver.runs_in(name, pod)
    };
    let pods = cluster.infrastructure().filter(|(_, container)| sidecar.is(container));
    best(pods.map(|(pod, _)| pod).filter(|pod| runs(pod.name(), pod)), sidecar).or_else(|| {
        let objects = cluster.objects;
        let mut workloads = objects.deployments.iter().chain(objects.stateful_sets.iter());
        let found = workloads.find(|it| it.template().is_some_and(|pod| runs(it.name(), pod)));
        found.map(Resource::reference)
    })
}

/// Only its name ties a Deployment such as local-path-provisioner to `rancher.io/local-path`.
fn by_name(cluster: &Cluster<'_>, provisioner: &str) -> Option<Ref> {
    let (_, own) = provisioner.rsplit_once('/')?;
    let named = |it: &&Workload| it.name().contains(own) && it.name().contains("provisioner");
    let deployment = cluster.objects.deployments.iter().filter(named).exactly_one().ok()?;
    let pods = cluster.objects.pods.starting_with(deployment.namespace(), deployment.name());
    Some(best(pods, Sidecar::Provisioner).unwrap_or_else(|| deployment.reference()))
}

fn best<'p>(pods: impl Iterator<Item = &'p Pod>, sidecar: Sidecar) -> Option<Ref> {
    pods.min_by_key(|pod| !pod.serves(sidecar)).map(Resource::reference)
}
