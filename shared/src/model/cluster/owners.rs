//! Who makes an object, and who would undo a change to it.

use std::fmt;
use std::sync::OnceLock;

use super::{Cluster, Driver, NodeId, NodeSet, PodId};
use crate::model::successor;
use crate::objects::{Container, Kind, Meta, Owner, Pod, Ref, Resource, Workload};
use crate::{Text, keys};

/// A tool that keeps an object equal to a source of its own.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Manager {
    pub name: Text,
    /// Whether it reverts a change by itself. Helm does so only at the next upgrade.
    pub reconciles: bool,
}

const ADD_ON_MODE: &str = "addonmanager.kubernetes.io/mode";

impl Meta {
    /// Whether the object comes with the cluster, whether or not anyone wants it.
    pub(crate) fn is_add_on(&self) -> bool {
        self.labels.contains(ADD_ON_MODE) || self.labels.contains("kubernetes.io/cluster-service")
    }
}

impl Manager {
    /// The tool that an object's labels, annotations or controller give away.
    pub fn of(meta: &Meta) -> Option<Self> {
        let (labels, annotations) = (&meta.labels, &meta.annotations);
        let managed_by = labels.get("app.kubernetes.io/managed-by").map_or("", Text::as_str);
        let reconcilers = [
            (
                "Argo CD",
                annotations.contains(keys::ARGO_TRACKING)
                    || labels.contains("argocd.argoproj.io/instance"),
            ),
            (
                "Flux",
                labels.contains("kustomize.toolkit.fluxcd.io/name")
                    || labels.contains("helm.toolkit.fluxcd.io/name"),
            ),
            (
                "Gardener",
                annotations.contains(keys::GARDENER_ORIGIN)
                    || labels.contains("resources.gardener.cloud/managed-by"),
            ),
            ("the add-on manager", labels.has(ADD_ON_MODE, "Reconcile")),
            (
                "k3s",
                annotations.contains(keys::K3S_OWNER)
                    || labels.contains("objectset.rio.cattle.io/hash"),
            ),
            ("the EKS add-on", managed_by == "EKS"),
            (managed_by, managed_by.contains("operator")),
        ];
        let operator = meta.controller().filter(|owner| !is_built_in(owner));
        let operator = operator.map(|it| format!("the operator of {} {}", it.kind, it.name).into());
        let tool = reconcilers.into_iter().find_map(|(name, found)| found.then(|| name.into()));
        let helm = annotations.contains(keys::HELM_RELEASE) || managed_by == "Helm";
        match tool.or(operator) {
            Some(name) => Some(Self { name, reconciles: true }),
            None => helm.then(|| Self { name: "Helm".into(), reconciles: false }),
        }
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name.fmt(f)
    }
}

fn controller_of(pod: &Pod) -> Option<Ref> {
    let Owner { kind, name, .. } = pod.metadata.controller()?;
    Some(Ref { kind: kind.clone(), namespace: pod.namespace().clone(), name: name.clone() })
}

fn is_built_in(owner: &Owner) -> bool {
    Kind::recognize(&owner.api_version, &owner.kind).is_some_and(|kind| !kind.is_custom())
}

impl<'a> Cluster<'a> {
    /// The workload whose template made a pod: its controller, or the Deployment above that.
    pub(crate) fn workload_of(&self, pod: &Pod) -> Option<&'a Workload> {
        let above = self.deployment_of(pod).and_then(|it| self.objects.find_workload(&it));
        above.or_else(|| self.objects.workload(pod.namespace(), pod.metadata.controller()?))
    }

    /// Files often lack the ReplicaSet between the two, whose name then tells.
    fn deployment_of(&self, pod: &Pod) -> Option<Ref> {
        let set = pod.metadata.controller_of_kind(Kind::ReplicaSet)?;
        let name = match self.objects.workload(pod.namespace(), set) {
            Some(set) => set.metadata.controller_of_kind(Kind::Deployment)?.name.clone(),
            None => {
                let hash = pod.metadata.labels.get("pod-template-hash")?;
                set.name.strip_suffix(hash.as_str())?.strip_suffix('-')?.into()
            }
        };
        Some(Ref::new(Kind::Deployment, pod.namespace(), &name))
    }

    /// What a pod's successor would be made from.
    pub(crate) fn template_of(&self, pod: &Pod) -> Option<&'a Pod> {
        self.workload_of(pod)?.template()
    }

    /// The pod that would replace one, if it asks for other nodes.
    pub(crate) fn changed_successor(&self, id: PodId) -> Option<&Pod> {
        let all = self.successors.get_or_init(|| vec![OnceLock::new(); self.pods().len()]);
        let changed = all[id.0].get_or_init(|| successor::changed(self, self.pod(id)));
        changed.as_deref()
    }

    /// The nodes on whose own disks Rook runs Ceph.
    pub(crate) fn ceph_nodes(&self) -> &NodeSet {
        self.ceph_nodes.get_or_init(|| {
            let stores = self.pods().filter(|(_, pod)| {
                let labels = &pod.metadata.labels;
                labels.has("app", "rook-ceph-osd") && !labels.has("portable", "true")
            });
            self.nodes_named(stores.map(|(_, pod)| &pod.spec.node_name))
        })
    }

    /// What a user would call a pod's owner: its workload, its custom controller, or the pod itself.
    pub fn owner_of(&self, pod: &Pod) -> Ref {
        let owner = self.deployment_of(pod).or_else(|| controller_of(pod));
        owner.unwrap_or_else(|| pod.reference())
    }

    /// The pods that an object stands for, finished or not.
    pub fn pods_of<'s>(&'s self, object: &'s Ref) -> impl Iterator<Item = &'a Pod> + 's {
        // A pod that a controller has adopted can have any name.
        let stem = if object.known_kind() == Some(Kind::Pod) { object.name.as_str() } else { "" };
        let pods = self.objects.pods.starting_with(&object.namespace, stem);
        pods.filter(move |pod| self.belongs_to(pod, object))
    }

    /// Whether a pod is this object, or is controlled by it.
    pub(crate) fn belongs_to(&self, pod: &Pod, object: &Ref) -> bool {
        if object.kind == Kind::Pod.name() {
            return *pod.name() == object.name;
        }
        // This test is cheap, and a Deployment names its sets after itself.
        pod.metadata.controller().is_some_and(|it| it.name.starts_with(object.name.as_str()))
            && (controller_of(pod).as_ref() == Some(object) || self.owner_of(pod) == *object)
    }

    /// A driver's external-provisioner sidecars, with their pods.
    pub fn provisioners(
        &self,
        driver: &Driver<'_>,
    ) -> impl Iterator<Item = (&'a Pod, &'a Container)> {
        self.infrastructure().filter(|(pod, container)| {
            container.is_provisioner() && driver.runs_in(pod.name(), pod)
        })
    }

    pub(crate) fn plugin_pod(&self, driver: &Driver<'_>, node: NodeId) -> Option<&'a Pod> {
        let is_its = |pod: &&Pod| {
            let owner = pod.metadata.controller().map(|owner| &owner.name);
            driver
                .plugins
                .iter()
                .any(|plugin| (plugin.namespace(), Some(plugin.name())) == (pod.namespace(), owner))
        };
        self.daemons_on(self.node(node).name()).iter().copied().find(is_its)
    }
}
