//! Who must take a step, and whether they can.

use jiff::Timestamp;

use super::{commands, node_plugin, restart};
use crate::diagnose::evidence::failure::{self, Failure};
use crate::diagnose::evidence::plugin;
use crate::diagnose::finding::{Attempt, Data, Finding, Fix, Log, Stall};
use crate::drivers::errors::{self, Operation};
use crate::model::cluster::{Cluster, Controller, Driver, NodeId, Sidecar};
use crate::model::placement::Mount;
use crate::objects::{
    Attachment, Claim, Command, Container, Kind, Pod, PodState, Ref, Resource, Volume, Workload,
    kubectl,
};
use crate::{Text, keys};

/// One step for one volume.
#[derive(Clone, Copy)]
pub struct Duty<'a> {
    pub cluster: &'a Cluster<'a>,
    pub step: Operation,
    /// A driver, or a provisioner that is not CSI.
    pub driver: Option<&'a Text>,
    pub claim: Option<&'a Claim>,
    pub volume: Option<&'a Volume>,
    pub node: Option<&'a Text>,
}

/// Why the component of a step cannot take it.
pub struct Outage {
    /// Its pod's workload, or its node.
    pub object: Ref,
    /// `pod/NAME -n NAMESPACE is in CrashLoopBackOff`.
    pub state: String,
    pub fix: Fix,
}

impl<'a> Duty<'a> {
    pub fn of_claim(cluster: &'a Cluster<'a>, step: Operation, claim: &'a Claim) -> Self {
        let volume = cluster.volume(&claim.spec.volume_name);
        let driver =
            volume.map_or_else(|| failure::provisioner_of(cluster, claim), |it| maker(cluster, it));
        Self { cluster, step, driver, claim: Some(claim), volume, node: None }
    }

    pub fn of_volume(cluster: &'a Cluster<'a>, step: Operation, volume: &'a Volume) -> Self {
        let (driver, claim) = (maker(cluster, volume), cluster.claim_of(volume));
        Self { cluster, step, driver, claim, volume: Some(volume), node: None }
    }

    pub fn of_mount(cluster: &'a Cluster<'a>, step: Operation, mount: &Mount<'a>) -> Self {
        let (driver, node) =
            (failure::driver_of(cluster, mount), mount.pod.spec.node_name.non_empty());
        Self { cluster, step, driver, claim: mount.claim(), volume: mount.volume(), node }
    }

    pub fn of_attachment(
        cluster: &'a Cluster<'a>,
        step: Operation,
        attachment: &'a Attachment,
    ) -> Self {
        let (volume, spec) = (cluster.volume(attachment.volume_name()), &attachment.spec);
        let claim = volume.and_then(|it| cluster.claim_of(it));
        Self {
            cluster,
            step,
            driver: Some(&spec.attacher),
            claim,
            volume,
            node: Some(&spec.node_name),
        }
    }

    pub fn of_node(
        cluster: &'a Cluster<'a>,
        step: Operation,
        driver: &'a Text,
        node: &'a Text,
    ) -> Self {
        Self { cluster, step, driver: Some(driver), claim: None, volume: None, node: Some(node) }
    }

    pub fn on(self, node: &'a Text) -> Self {
        Self { node: Some(node), ..self }
    }

    /// The driver's name, for a sentence.
    pub fn who(&self) -> &'a str {
        self.driver.map_or("its driver", Text::as_str)
    }

    /// None for a step that is taken on the node.
    fn sidecar(&self) -> Option<Sidecar> {
        match self.step {
            Operation::Provision | Operation::Delete => Some(Sidecar::Provisioner),
            Operation::Attach | Operation::Detach => Some(Sidecar::Attacher),
            Operation::Resize | Operation::Modify if self.node.is_none() => Some(Sidecar::Resizer),
            _ => None,
        }
    }

    fn controller(&self) -> Option<Controller<'a>> {
        self.cluster.controller(self.driver?, self.sidecar()?)
    }

    fn plugin(&self) -> Option<(&'a Driver<'a>, NodeId)> {
        let driver = self.cluster.driver(self.driver.filter(|_| self.sidecar().is_none())?)?;
        Some((driver, self.cluster.node_id(self.node?)?))
    }

    pub fn pod(&self) -> Option<&'a Pod> {
        match self.controller() {
            Some(Controller::Running(pod) | Controller::Failing(pod)) => Some(pod),
            Some(Controller::NoPods(_)) => None,
            None => self.plugin().and_then(|(driver, node)| self.cluster.plugin_pod(driver, node)),
        }
    }

    /// The pod to which the driver hands an attachment on this node.
    fn worker(&self) -> Option<&'a Pod> {
        let (stem, node) = (self.cluster.driver(self.driver?)?.profile.node_worker?, self.node?);
        let mut pods = self.cluster.objects.pods.starting_with(self.pod()?.namespace(), stem);
        pods.find(|pod| pod.spec.node_name == *node)
            .filter(|_| matches!(self.step, Operation::Attach | Operation::Detach))
    }

    fn failing(&self, pod: &'a Pod) -> Option<(&'a Text, &'a Text)> {
        self.sidecar().map_or_else(|| pod.failing_container(), |it| pod.failing_for(it))
    }

    /// A sidecar tells why it has not called its driver, and the driver why a call failed.
    fn log(&self, was_called: bool) -> Option<Log> {
        let pod = self.worker().filter(|_| was_called).or(self.pod())?;
        let log = |container: &Text, is_previous| Log {
            pod: pod.reference(),
            container: container.clone(),
            is_previous,
        };
        if let Some((name, why)) = self.failing(pod) {
            return (why == "CrashLoopBackOff" && !name.is_empty()).then(|| log(name, true));
        }
        let find =
            |test: &dyn Fn(&Container) -> bool| pod.spec.containers.iter().find(|it| test(it));
        let sidecar = self.sidecar().and_then(|sidecar| find(&|it| sidecar.is(it)));
        let own = find(&|it| !it.is_auxiliary());
        let container = if was_called { own.or(sidecar) } else { sidecar.or(own) };
        container.filter(|it| !it.name.is_empty()).map(|it| log(&it.name, false))
    }

    /// The commands that show what its component says.
    pub fn look(&self) -> Vec<Command> {
        let crash = self.log(false).filter(|log| log.is_previous).map(|log| log.command());
        match (crash, self.plugin()) {
            (Some(crash), _) => vec![crash],
            (None, Some((driver, node))) => node_plugin::inspect(self.cluster, driver, node),
            (None, None) => {
                self.pod().into_iter().chain(self.worker()).map(commands::logs).collect()
            }
        }
    }

    fn component(&self) -> String {
        let role = match (self.sidecar(), self.driver) {
            (Some(Sidecar::Provisioner), _) => "provisioner",
            (Some(Sidecar::Attacher), _) => "attacher",
            (Some(Sidecar::Resizer), _) => "resizer",
            (None, Some(name)) if self.cluster.driver(name).is_some() || self.volume.is_none() => {
                "node plugin"
            }
            (None, _) => {
                return format!("the kubelet on {}", self.node.map_or("its node", Text::as_str));
            }
        };
        let place = match (self.pod(), self.controller(), self.node) {
            (Some(pod), ..) => format!(", in {}", pod.reference()),
            (_, Some(Controller::NoPods(workload)), _) => format!(", in {}", workload.reference()),
            (_, _, Some(node)) if self.sidecar().is_none() => format!(" on {node}"),
            _ => String::new(),
        };
        format!("the {role} of {}{place}", self.who())
    }

    /// Ties a finding to this step.
    pub fn stalls(&self, mut finding: Finding, failure: Option<Failure<'_>>) -> Finding {
        let of_volume =
            self.volume.into_iter().flat_map(|it| [Some(it.name().clone()), it.handle()]).flatten();
        let of_claim = self.claim.into_iter().flat_map(|it| {
            [format!("{}/{}", it.namespace(), it.name()).into(), it.metadata.uid.clone()]
        });
        let attempt = Attempt {
            driver: self.driver.cloned(),
            node: self.node.cloned(),
            volume: self.volume.map(|it| it.name().clone()),
            says: failure.map(|it| it.meaning.says),
            names: of_volume.chain(of_claim).filter(|name| !name.is_empty()).collect(),
        };
        let log = self
            .log(failure.is_some_and(|it| errors::code_of(it.text).is_some()))
            .filter(|log| log.is_previous || failure.is_none_or(|it| it.meaning.is_open()));
        let (step, component) = (self.step, self.component());
        finding.stalled = Some(Box::new(Stall { step, component, log, attempt }));
        finding
    }

    /// The finding about a component that cannot act, unless its step has a telling error all the same.
    pub fn undone(&self, failure: Option<Failure<'_>>, data: Data) -> Option<Finding> {
        let Outage { object, state, fix } = self.outage_behind(failure)?;
        let message = format!("Nothing {} volumes for {}: {state}.", self.verb(), self.who());
        Some(self.stalls(Finding::new(object, message, data, fix), None))
    }

    /// A restart of its controller, ahead of a manual fix, if that was asked long ago and says nothing.
    pub fn or_restart(&self, asked: Option<Timestamp>, manual: Fix) -> Fix {
        let is_late =
            asked.is_some_and(|it| self.cluster.snapshot.taken.duration_since(it).as_mins() >= 10);
        let restart = match self.controller() {
            Some(Controller::Running(pod)) if is_late => {
                restart::controller(self.cluster, pod, asked)
            }
            _ => None,
        };
        match restart {
            Some(fix) => Fix { commands: manual.commands, ..fix },
            None => manual,
        }
    }

    /// A line of evidence with the name by which a provider's console finds the disk.
    pub fn disk(&self) -> Option<String> {
        let volume = self.volume?;
        volume.disk_id().filter(|id| id != volume.name()).map(|id| format!("the disk is {id}"))
    }

    pub fn verb(&self) -> &'static str {
        match self.step {
            Operation::Provision => "makes",
            Operation::Attach => "attaches",
            Operation::Detach => "detaches",
            Operation::Mount => "mounts",
            Operation::Unmount => "unmounts",
            Operation::Resize => "grows",
            Operation::Modify => "changes",
            Operation::Delete => "deletes",
        }
    }

    /// An error that tells anything shows that the component has acted.
    pub fn outage_behind(&self, failure: Option<Failure<'_>>) -> Option<Outage> {
        self.outage().filter(|_| failure.is_none_or(|it| it.is_vague()))
    }

    pub fn outage(&self) -> Option<Outage> {
        match (self.controller(), self.plugin()) {
            (Some(Controller::Failing(pod)), _) => Some(self.of_pod(pod)),
            (Some(Controller::NoPods(workload)), _) => self.of_workload(workload),
            (None, Some((driver, node))) => self.of_plugin(driver, node),
            (Some(Controller::Running(_)) | None, _) => None,
        }
    }

    fn of_pod(&self, pod: &'a Pod) -> Outage {
        let failing = self.failing(pod);
        let crashes = failing.is_some_and(|(_, why)| why == "CrashLoopBackOff");
        let fix = match failing {
            Some((name, _)) if crashes && name.contains("resizer") => Fix::manual(
                "read the resizer's log; if it panics, upgrade that sidecar",
                self.look(),
            ),
            _ if crashes || pod.state() == PodState::Running && failing.is_none() => {
                let summary = "read its log; most often the controller lacks its credentials \
                    (an IAM role, a token or a secret), or cannot reach its backend";
                Fix::manual(summary, self.look())
            }
            _ => Fix::look_at("see what keeps that pod from starting", pod),
        };
        let state = match failing {
            Some((name, why)) if pod.failing_container().is_none() => {
                format!("has {name} in {why}")
            }
            _ => plugin::state(pod),
        };
        Outage {
            object: self.cluster.owner_of(pod),
            state: format!("{} {state}", pod.reference()),
            fix,
        }
    }

    fn of_workload(&self, workload: &'a Workload) -> Option<Outage> {
        let name = workload.reference();
        let (state, fix) = match (workload.replicas(), plugin::refusal(self.cluster, workload)) {
            (0, _) => {
                let scale = kubectl("scale", &name, &["--replicas=1"]);
                (
                    "is scaled to zero".to_owned(),
                    Fix::manual("scale it up, unless it was stopped on purpose", [scale]),
                )
            }
            (_, Some(refusal)) => {
                let why = refusal.split_once("is forbidden: ").map_or(refusal, |(_, why)| why);
                (format!("may not create its pods: {why}"), admit(workload, why))
            }
            _ if !self.cluster.sees(Kind::Pod) => return None,
            _ => ("has no pod".to_owned(), Fix::look_at("see what refuses its pods", &name)),
        };
        Some(Outage { state: format!("{name} {state}"), object: name, fix })
    }

    fn of_plugin(&self, driver: &'a Driver<'a>, id: NodeId) -> Option<Outage> {
        let cluster = self.cluster;
        let is_down = match cluster.plugin_pod(driver, id) {
            Some(pod) => pod.failing_container().is_some() || pod.state() != PodState::Running,
            // Files can hold a DaemonSet without its pods.
            None => {
                !plugin::is_expected(cluster, driver, id)
                    || driver.registered.iter().any(|it| cluster.plugin_pod(driver, it).is_some())
            }
        };
        if !is_down || driver.plugins.is_empty() || !cluster.sees(Kind::Pod) {
            return None;
        }
        let state = plugin::absence(cluster, driver, id).into_iter().next()?;
        let fix = node_plugin::bring(cluster, driver, id)
            .unwrap_or_else(|| Fix::manual("get the node plugin running there", self.look()));
        Some(Outage { object: cluster.node(id).reference(), state, fix })
    }
}

/// A volume's driver, or else the provisioner that made it.
fn maker<'a>(cluster: &'a Cluster<'a>, volume: &'a Volume) -> Option<&'a Text> {
    let of_class = || {
        Some(
            &cluster
                .objects
                .classes
                .named(volume.class_name())
                .filter(|it| it.provisions())?
                .provisioner,
        )
    };
    cluster.provisioner_of(volume).or_else(of_class)
}

/// The way out for a pod that the server refuses.
pub fn admit(workload: &Workload, refusal: &str) -> Fix {
    let says = |words| refusal.contains(words);
    let summary = if says("service account") {
        "create that service account again with its roles, as the driver's chart does"
    } else if says("PodSecurity") {
        let label = format!("{}=privileged", keys::POD_SECURITY);
        let command = Command::kubectl("label namespace").args([
            workload.namespace().as_str(),
            &label,
            "--overwrite",
        ]);
        return Fix::manual("let the driver's namespace have privileged pods", [command]);
    } else if says("quota") {
        "raise the quota that the refusal names, or give the namespace one for the pod's priority class"
    } else {
        "mend or exempt it from what the refusal names"
    };
    Fix::look_at(summary, workload)
}
