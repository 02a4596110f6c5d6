//! Which pods a changed workload loses, and which it gains.

use crate::model::cluster::{Cluster, PodId};
use crate::model::expand::{self, Replica};
use crate::objects::{Kind, Pod, PodState, Ref, Resource, Workload};

/// How many new pods of one workload are placed. A manifest can ask for billions.
pub(super) const MOST_REPLICAS: usize = 10_000;

/// One workload's change.
pub(super) struct Rollout {
    pub workload: Ref,
    /// The pods that go, in the cluster before the change.
    pub old: Vec<PodId>,
    pub new: Vec<Replica>,
    /// Whether more were asked for than `new` holds.
    pub truncated: bool,
    /// Whether no old pod goes before a new one is up.
    pub surges: bool,
}

impl Rollout {
    /// `after` has the manifests' objects, and none of the pods that they make.
    pub fn of(before: &Cluster<'_>, after: &Cluster<'_>, workload: &Workload) -> Self {
        let live = before.objects.find_workload(&workload.reference());
        let mut old = unfinished_pods(before, workload);
        let scaled = live.filter(|live| !replaces_pods(live, workload));
        let kept = match scaled {
            None => 0,
            Some(live) if live.kind == Kind::DaemonSet => usize::MAX,
            Some(live) => live.replicas(),
        };
        if let Some(live) = scaled {
            old = surplus(before, old, live, workload);
        }
        let new = expand::replicas_after(after, workload, kept);
        Self {
            workload: workload.reference(),
            surges: scaled.is_none()
                && !old.is_empty()
                && workload.outlasting_pods() >= workload.replicas().max(1),
            old,
            truncated: new.len() > MOST_REPLICAS,
            new: new.take(MOST_REPLICAS).collect(),
        }
    }

    /// A pod that is applied as it is, in place of any of its name.
    pub fn of_pod(before: &Cluster<'_>, after: &Cluster<'_>, pod: &Pod) -> Self {
        let new = vec![Replica::of(after, pod.clone())];
        let old = Vec::from_iter(before.pod_id(pod.namespace(), pod.name()));
        Self { workload: pod.reference(), old, new, truncated: false, surges: false }
    }

    pub fn needs_storage(&self) -> bool {
        self.new.iter().any(|replica| replica.pod.needs_storage())
    }

    /// Each new pod and claim, beside the workload.
    pub fn sources(&self) -> impl Iterator<Item = (Ref, Ref)> {
        let made = self.new.iter().flat_map(|replica| {
            replica.claims.iter().map(Resource::reference).chain([replica.pod.reference()])
        });
        made.map(|object| (object, self.workload.clone()))
    }
}

fn unfinished_pods(cluster: &Cluster<'_>, workload: &Workload) -> Vec<PodId> {
    let reference = workload.reference();
    cluster
        .pods_of(&reference)
        .filter_map(|pod| cluster.pod_id(pod.namespace(), pod.name()))
        .collect()
}

/// Whether the template differs in what voltopo reads, for a kind that then replaces its pods.
fn replaces_pods(live: &Workload, new: &Workload) -> bool {
    let template = |workload: &Workload| {
        let mut template = workload.spec.template.clone()?;
        template.spec.termination_grace_period_seconds.get_or_insert(30);
        Some(template)
    };
    matches!(new.kind, Kind::Deployment | Kind::StatefulSet | Kind::DaemonSet)
        && (live.spec.revision != new.spec.revision
            || template(live) != template(new)
            || live.spec.ordinals != new.spec.ordinals)
}

/// The pods that go when only the number changes. Some of those wanted before may never have come.
fn surplus(
    cluster: &Cluster<'_>,
    mut pods: Vec<PodId>,
    live: &Workload,
    new: &Workload,
) -> Vec<PodId> {
    if new.kind == Kind::StatefulSet {
        let is_surplus = |name| live.wants_pod(name) && !new.wants_pod(name);
        pods.retain(|pod| is_surplus(cluster.pod(*pod).name()));
    } else {
        pods.sort_by_key(|pod| cluster.pod(*pod).state() == PodState::Running);
        pods.truncate(live.replicas().min(pods.len()).saturating_sub(new.replicas()));
    }
    pods
}
