//! Small changes to the template of a stuck pod.

use itertools::Itertools;
use serde_json::{Value, json};

use super::rescheduling;
use crate::diagnose::finding::{Action, Effect, Plan, Step, is_strategic};
use crate::model::cluster::Cluster;
use crate::model::expand;
use crate::objects::{Command, Container, Kind, Pod, PodVolume, Resource, Workload};
use crate::{Text, keys};

/// The labels that go on naming a workload's pods after a rollout or an upgrade.
const STEADY_LABELS: [&str; 6] = [
    "app",
    "app.kubernetes.io/component",
    "app.kubernetes.io/instance",
    "app.kubernetes.io/name",
    "cnpg.io/instanceName",
    "statefulset.kubernetes.io/pod-name",
];

/// One change to a pod's spec.
struct Edit {
    /// What follows "change WORKLOAD to".
    what: String,
    patch: Value,
    /// The same as a merge patch of the pod that is replaced.
    result: Value,
    /// Whether the new pod may be unable to start while the old one is there.
    needs_old_pod_gone: bool,
}

pub fn skip_ownership_walk(cluster: &Cluster<'_>, pod: &Pod) -> Option<Plan> {
    let patch = json!({"securityContext": {"fsGroupChangePolicy": "OnRootMismatch"}});
    let what = "use fsGroupChangePolicy: OnRootMismatch".to_owned();
    let plan =
        Edit { what, result: patch.clone(), patch, needs_old_pod_gone: true }.plan(cluster, pod)?;
    Some(
        plan.caveat(
            "If no walk of this volume has ever ended, it begins again, for the last time.",
        ),
    )
}

/// Drops the second of two volumes that name one claim, and has its mounts use the first.
pub fn list_claim_once(
    cluster: &Cluster<'_>,
    pod: &Pod,
    kept: &PodVolume,
    dropped: &PodVolume,
) -> Option<Plan> {
    let spec = &workload(cluster, pod)?.template()?.spec;
    let remounted = |containers: &[Container]| {
        let patch = |container: &Container| {
            let mounts = container.volume_mounts.iter().filter(|it| it.name == dropped.name);
            let mounts = mounts
                .map(|it| json!({"mountPath": it.mount_path, "name": kept.name}))
                .collect_vec();
            (!mounts.is_empty()).then(|| json!({"name": container.name, "volumeMounts": mounts}))
        };
        containers.iter().filter_map(patch).collect_vec()
    };
    let lists = [
        ("containers", remounted(&spec.containers)),
        ("initContainers", remounted(&spec.init_containers)),
    ];
    // Without mounts it may be a block device. And only one of the two may be read-only.
    let is_plain = lists.iter().any(|(_, list)| !list.is_empty())
        && kept.persistent_volume_claim == dropped.persistent_volume_claim;
    if !is_plain || !spec.volumes.contains(kept) || !spec.volumes.contains(dropped) {
        return None;
    }
    let removal = ("volumes", vec![json!({"name": dropped.name, "$patch": "delete"})]);
    let patch = lists.into_iter().chain([removal]).filter(|(_, list)| !list.is_empty()).collect();
    let result =
        json!({"volumes": pod.spec.volumes.iter().filter(|it| *it != dropped).collect_vec()});
    let what = format!("mount volume {} in place of {}", kept.name, dropped.name);
    Edit { what, patch, result, needs_old_pod_gone: true }.plan(cluster, pod)
}

/// Keeps a workload's pods on the node of the pod that holds their disk.
pub fn keep_beside(cluster: &Cluster<'_>, pod: &Pod, holder: &Pod) -> Option<Plan> {
    let home = cluster.node_id(&holder.spec.node_name)?;
    let labels =
        holder.metadata.labels.iter().filter(|(key, _)| STEADY_LABELS.contains(&key.as_str()));
    let labels: Vec<(&Text, &Text)> = labels.collect();
    let is_picked =
        |other: &Pod| labels.iter().all(|(key, value)| other.metadata.labels.has(key, value));
    let is_alone =
        cluster.objects.pods.in_namespace(holder.namespace()).filter(|it| is_picked(it)).count()
            == 1;
    if !is_alone || !expand::admitting(cluster, &pod.spec).contains(home) {
        return None;
    }
    let labels: Value = labels.iter().map(|(key, value)| (key.as_str(), json!(value))).collect();
    let term = json!({"topologyKey": keys::HOSTNAME, "labelSelector": {"matchLabels": labels}});
    let edit = |template: &Pod| {
        let terms = template.spec.affinity_terms().iter().map(|it| json!(it)).chain([term.clone()]);
        let required =
            json!({"requiredDuringSchedulingIgnoredDuringExecution": terms.collect_vec()});
        let patch = json!({"affinity": {"podAffinity": required}});
        let what = format!("run beside {}", holder.short());
        Edit { what, result: patch.clone(), patch, needs_old_pod_gone: false }
    };
    let owner = cluster.workload_of(pod)?;
    let plan = match owner.kind {
        Kind::Job => {
            let parent = owner.metadata.controller_of_kind(Kind::CronJob)?;
            let cron_job = cluster.objects.cron_jobs.get(pod.namespace(), &parent.name)?;
            let Edit { what, patch, .. } =
                edit(cron_job.spec.job_template.spec.template.as_deref()?);
            let (name, job) = (cron_job.reference(), owner.reference());
            let patch = json!({"spec": {"jobTemplate": {"spec": {"template": {"spec": patch}}}}});
            let what = format!("change {} to {what}", name.short());
            let change = Step::new(name.clone(), Action::Patch(patch), what);
            let what = format!("delete {job}, whose template cannot be changed");
            let end = Step::new(job.clone(), Action::RestartPod, what);
            let now = Command::kubectl("create job")
                .args([format!("{:.50}-again", name.name), format!("--from=cronjob/{}", name.name)])
                .args(["-n", &name.namespace]);
            Plan::from_iter([change, end.assuming([job, pod.reference()].map(Effect::Gone))])
                .caveat(format!("The stuck run is given up. To make it up at once: {now}"))
        }
        _ => edit(owner.template()?).plan(cluster, pod)?,
    };
    Some(plan.caveat(format!("Its pods then wait whenever {} does not run.", holder.short())))
}

fn workload<'a>(cluster: &Cluster<'a>, pod: &Pod) -> Option<&'a Workload> {
    let rolls_out = |it: &&Workload| matches!(it.kind, Kind::Deployment | Kind::StatefulSet);
    cluster.workload_of(pod).filter(rolls_out).filter(|_| rescheduling::comes_back(cluster, pod))
}

impl Edit {
    fn plan(self, cluster: &Cluster<'_>, pod: &Pod) -> Option<Plan> {
        let workload = workload(cluster, pod)?;
        let summary = format!("change {} to {}", workload.short(), self.what);
        let mut patch = json!({"spec": {"template": {"spec": self.patch}}});
        let mut caveats = vec!["The workload's pods are replaced in a rollout.".to_owned()];

        let mut volumes =
            cluster.claims_of(pod).filter_map(|it| cluster.volume(&it.spec.volume_name));
        let would_deadlock = workload.outlasting_pods() > 0
            && self.needs_old_pod_gone
            && volumes.any(|volume| volume.is_single_node());
        if would_deadlock && workload.replicas() > 1 {
            return None;
        } else if would_deadlock {
            patch["spec"]["strategy"] = json!({"type": "Recreate", "rollingUpdate": null});
            caveats.push(
                "Its strategy becomes Recreate, or the new pod could wait for the old one's disk."
                    .to_owned(),
            );
        }

        let action = if is_strategic(&patch) { Action::PatchForGood } else { Action::Patch };
        let change = Step::new(workload, action(patch), summary);
        let result = Effect::Changed(pod.reference(), json!({"spec": self.result}));
        let steps = match workload.kind {
            // Its rollout waits for the stuck pod to be ready.
            Kind::StatefulSet => {
                vec![change, rescheduling::step(cluster, pod, "restart").assuming([result])]
            }
            _ => vec![change.assuming(rescheduling::successor(cluster, pod)).assuming([result])],
        };
        Some(Plan { steps, caveats, ..Plan::default() })
    }
}
