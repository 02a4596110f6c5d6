//! Well-known label and annotation keys.

pub const HOSTNAME: &str = "kubernetes.io/hostname";
pub const OS: &str = "kubernetes.io/os";
pub const ARCH: &str = "kubernetes.io/arch";
pub const ZONE: &str = "topology.kubernetes.io/zone";
pub const REGION: &str = "topology.kubernetes.io/region";
pub const BETA_ZONE: &str = "failure-domain.beta.kubernetes.io/zone";
pub const BETA_REGION: &str = "failure-domain.beta.kubernetes.io/region";

pub const BIND_COMPLETED: &str = "pv.kubernetes.io/bind-completed";
pub const BOUND_BY_CONTROLLER: &str = "pv.kubernetes.io/bound-by-controller";
pub const PROVISIONED_BY: &str = "pv.kubernetes.io/provisioned-by";
pub const SELECTED_NODE: &str = "volume.kubernetes.io/selected-node";
pub const STORAGE_PROVISIONER: &str = "volume.kubernetes.io/storage-provisioner";
pub const BETA_CLASS: &str = "volume.beta.kubernetes.io/storage-class";
pub const DEFAULT_CLASS: &str = "storageclass.kubernetes.io/is-default-class";
pub const BETA_DEFAULT_CLASS: &str = "storageclass.beta.kubernetes.io/is-default-class";
pub const DEFAULT_SNAPSHOT_CLASS: &str = "snapshot.storage.kubernetes.io/is-default-class";
pub const MIGRATED_PLUGINS: &str = "storage.alpha.kubernetes.io/migrated-plugins";
pub const CSI_NODE_IDS: &str = "csi.volume.kubernetes.io/nodeid";
pub const POD_SECURITY: &str = "pod-security.kubernetes.io/enforce";
pub const MIRROR_POD: &str = "kubernetes.io/config.mirror";

pub const SAFE_TO_EVICT: &str = "cluster-autoscaler.kubernetes.io/safe-to-evict";
pub const SAFE_TO_EVICT_VOLUMES: &str =
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes";
pub const DAEMONSET_POD: &str = "cluster-autoscaler.kubernetes.io/daemonset-pod";
pub const SCALE_DOWN_DISABLED: &str = "cluster-autoscaler.kubernetes.io/scale-down-disabled";
pub const DO_NOT_DISRUPT: &str = "karpenter.sh/do-not-disrupt";
pub const NODE_POOL: &str = "karpenter.sh/nodepool";
pub const CAPACITY_TYPE: &str = "karpenter.sh/capacity-type";
pub const INSTANCE_TYPE: &str = "node.kubernetes.io/instance-type";
pub const OUT_OF_SERVICE: &str = "node.kubernetes.io/out-of-service";
pub const LONGHORN_SCHEDULING_ERROR: &str = "longhorn.io/volume-scheduling-error";
pub const VELERO_RESTORE: &str = "velero.io/dynamic-pv-restore";

pub const ARGO_TRACKING: &str = "argocd.argoproj.io/tracking-id";
pub const GARDENER_ORIGIN: &str = "resources.gardener.cloud/origin";
pub const K3S_OWNER: &str = "objectset.rio.cattle.io/owner-name";
pub const HELM_RELEASE: &str = "meta.helm.sh/release-name";

/// Rules, separated by commas, that stay quiet about an object.
pub const IGNORE: &str = "voltopo.dev/ignore";
/// Marks a class that a fix restricted to the places where its driver then ran.
pub const RESTRICTED: &str = "voltopo.dev/restricted";
/// On a NodeReport, the local volumes that the controller asks the agent to look for.
pub const PATHS: &str = "voltopo.dev/paths";

/// The label of the journal's ConfigMaps, its value while a run is unfinished, and both as a selector.
pub const JOURNAL: &str = "voltopo.dev/journal";
pub const OPEN: &str = "open";
pub const OPEN_JOURNAL: &str = "voltopo.dev/journal=open";
/// The label that holds the ID of a run.
pub const RUN: &str = "voltopo.dev/run";
/// On a run's ConfigMap, the object that it may have deleted, as `KIND/NAME`.
pub const REPLACING: &str = "voltopo.dev/replacing";
/// On a move's ConfigMap, the claims that pods are held off, as `NAMESPACE/NAME,NAME`.
pub const MOVING: &str = "voltopo.dev/moving";
/// On the same, the time of its last sign of life.
pub const HEARD: &str = "voltopo.dev/heard";
/// On the same, from its start to its end, how far it has come.
pub const PROGRESS: &str = "voltopo.dev/progress";
/// On the same and on a hold, when that lapses. Without it, it never does.
pub const HELD_UNTIL: &str = "voltopo.dev/held-until";
/// On a hold, when it would have lapsed but for its last change.
pub const WAS_HELD_UNTIL: &str = "voltopo.dev/was-held-until";
/// The label of all that a move makes and of the disks that it keeps, with its ID.
pub const MOVE: &str = "voltopo.dev/move";
/// On a staging claim, the number of the one attempt that may steer its copy.
pub const TURN: &str = "voltopo.dev/turn";
/// On a node, with the ID of a move after it: that move keeps an autoscaler from removing the node.
pub const KEPT_FOR: &str = "voltopo.dev/kept-for-";
/// The label of the journal's ConfigMaps that the controller has written.
pub const BY_CONTROLLER: &str = "voltopo.dev/by-controller";
/// The same for those of moves, which only a chart that has moves turned on lets it write.
pub const BY_MOVER: &str = "voltopo.dev/by-mover";
/// On a kept disk, the policy that it had.
pub const FORMER_POLICY: &str = "voltopo.dev/former-policy";

pub(crate) const KURED_REBOOT: &str = "weave.works/kured-reboot-in-progress";
pub(crate) const MACHINE_CONFIG_STATE: &str = "machineconfiguration.openshift.io/state";

/// The kubelet's folder in the distributions that move it.
pub const K0S_KUBELET_DIR: &str = "/var/lib/k0s/kubelet";
pub const MICROK8S_KUBELET_DIR: &str = "/var/snap/microk8s/common/var/lib/kubelet";

/// The annotations that are kept. Others can hold anything, secrets included.
pub(crate) const ANNOTATIONS: &[&str] = &[
    BIND_COMPLETED,
    PROVISIONED_BY,
    SELECTED_NODE,
    STORAGE_PROVISIONER,
    BETA_CLASS,
    DEFAULT_CLASS,
    BETA_DEFAULT_CLASS,
    MIGRATED_PLUGINS,
    CSI_NODE_IDS,
    MIRROR_POD,
    SAFE_TO_EVICT,
    SAFE_TO_EVICT_VOLUMES,
    DAEMONSET_POD,
    SCALE_DOWN_DISABLED,
    DO_NOT_DISRUPT,
    KURED_REBOOT,
    MACHINE_CONFIG_STATE,
    LONGHORN_SCHEDULING_ERROR,
    ARGO_TRACKING,
    GARDENER_ORIGIN,
    K3S_OWNER,
    HELM_RELEASE,
    IGNORE,
    RESTRICTED,
    PATHS,
    REPLACING,
    MOVING,
    HEARD,
    PROGRESS,
    HELD_UNTIL,
    FORMER_POLICY,
    DEFAULT_SNAPSHOT_CLASS,
];

/// Each deprecated node label beside the one that replaced it.
pub(crate) const BETA_TO_GA: [(&str, &str); 5] = [
    (BETA_ZONE, ZONE),
    (BETA_REGION, REGION),
    ("beta.kubernetes.io/os", OS),
    ("beta.kubernetes.io/arch", "kubernetes.io/arch"),
    ("beta.kubernetes.io/instance-type", INSTANCE_TYPE),
];

/// The key that replaced a deprecated one.
pub(crate) fn ga_of(key: &str) -> Option<&'static str> {
    BETA_TO_GA.iter().find(|(beta, _)| *beta == key).map(|(_, ga)| *ga)
}

/// The GA key for a beta one, and the beta key for a GA one.
pub(crate) fn twin_of(key: &str) -> Option<&'static str> {
    ga_of(key).or_else(|| BETA_TO_GA.iter().find(|(_, ga)| *ga == key).map(|(beta, _)| *beta))
}
