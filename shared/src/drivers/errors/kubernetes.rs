//! The errors of Kubernetes and its sidecars.

use super::Cause::{Other, Setup};
use super::Operation::{Attach, Mount, Provision};
use super::{ANY, Meaning};

pub(super) static ERRORS: &[Meaning] = &[
    Meaning {
        during: &[Provision],
        phrases: &["no available topology found", "were not found on any nodes"],
        cause: Setup,
        says: "the provisioner expects topology, but no node reports a topology key for the driver",
        remedy: "if the driver has no topology, give csi-provisioner --immediate-topology=false or --feature-gates=Topology=false, or upgrade the chart; otherwise get the node plugin to report its keys",
    },
    Meaning {
        during: &[Provision],
        phrases: &["no topology key found"],
        cause: Other,
        says: "the node that was chosen reports no topology key for the driver",
        remedy: "get the node plugin running there; if the driver has no topology, give csi-provisioner --feature-gates=Topology=false",
    },
    Meaning {
        during: &[Provision],
        phrases: &["is not in allowed topologies", "is not in requisite"],
        cause: Other,
        says: "the node that was chosen is outside the class's allowedTopologies",
        remedy: "make the class and the pod agree on a place",
    },
    Meaning {
        during: &[Provision],
        phrases: &["storageclass.storage.k8s.io \"*\" not found"],
        cause: Other,
        says: "its StorageClass does not exist",
        remedy: "create the class, or make the claim again with one that exists",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "VAC * referenced in PVC is for driver",
            "does not support VolumeAttributesClass",
        ],
        cause: Other,
        says: "the driver cannot use its VolumeAttributesClass",
        remedy: "make the claim again with a class of this driver, or with none",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "does not support snapshot restore",
            "does not support clone operations",
            "volume content source missing",
        ],
        cause: Other,
        says: "the driver cannot make a volume from a snapshot or a claim",
        remedy: "copy the data into an empty claim instead",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "is less than the size * for the source snapshot",
            "new PVC request must be greater than or equal in size",
        ],
        cause: Other,
        says: "it is smaller than the snapshot or claim that it is to be a copy of",
        remedy: "make the claim again, at least as large as its source",
    },
    Meaning {
        during: &[Provision],
        phrases: &["modifies the mode of the source volume", "must have the same volume mode"],
        cause: Other,
        says: "its volumeMode is not that of the snapshot or claim that it is to be a copy of",
        remedy: "make the claim again with its source's volumeMode",
    },
    Meaning {
        during: &[Provision],
        phrases: &["error getting handle for DataSource"],
        cause: Other,
        says: "the snapshot or claim that it is to be a copy of cannot be used",
        remedy: "mend the source that the error names, or make the claim again from another",
    },
    Meaning {
        during: &[Provision],
        phrases: &["Selector is not supported"],
        cause: Other,
        says: "it has a selector, which provisioners refuse",
        remedy: "create a volume that matches, or make the claim again without the selector",
    },
    Meaning {
        during: ANY,
        phrases: &[
            "error getting secret",
            "failed to load secret",
            "failed to find the secret",
            "fetching NodePublishSecretRef",
        ],
        cause: Setup,
        says: "the secret with the driver's credentials is missing, or may not be read",
        remedy: "create the secret that the error names, or give the driver permission to read it",
    },
    Meaning {
        during: &[Provision],
        phrases: &[
            "violates PodSecurity",
            "ValidatingAdmissionPolicy * denied",
            "admission webhook * denied the request",
            "pods \"helper-pod*\" is forbidden",
        ],
        cause: Setup,
        says: "admission forbids the helper pod that prepares it",
        remedy: "exempt the provisioner's namespace from the policy; for PodSecurity, label it pod-security.kubernetes.io/enforce=privileged",
    },
    Meaning {
        during: &[Attach],
        phrases: &["Multi-Attach error"],
        cause: Other,
        says: "it is ReadWriteOnce, and another node still holds it",
        remedy: "stop the pod that has it there; if that node is dead, have it marked out of service",
    },
    Meaning {
        during: &[Attach, Mount],
        phrases: &["does not contain driver", "not found in the list of registered CSI drivers"],
        cause: Other,
        says: "the driver is not registered on that node",
        remedy: "get the node plugin running there, or keep the pod off that node",
    },
    Meaning {
        during: &[Attach],
        phrases: &["csinode.storage.k8s.io \"*\" not found"],
        cause: Other,
        says: "the node has no CSINode object",
        remedy: "restart the node plugin or the kubelet there, so that it registers again",
    },
    Meaning {
        during: &[Attach],
        phrases: &["is marked for deletion"],
        cause: Other,
        says: "its PersistentVolume is being deleted",
        remedy: "set the volume's policy to Retain at once, then make it again with the same handle",
    },
    Meaning {
        during: &[Mount],
        phrases: &["csidriver.storage.k8s.io \"*\" not found"],
        cause: Other,
        says: "the CSIDriver object is missing",
        remedy: "create it again from the driver's manifests",
    },
    Meaning {
        during: &[Mount],
        phrases: &["NodeAffinity check failed"],
        cause: Other,
        says: "the node does not match the volume's affinity",
        remedy: "let the scheduler choose the node, and restart the pod",
    },
    Meaning {
        during: &[Mount],
        phrases: &["NewMounter initialization failed*does not exist", "hostPath type check failed"],
        cause: Other,
        says: "its path is missing on the node, or is of the wrong type",
        remedy: "mount the disk or create the path there",
    },
    Meaning {
        during: &[Mount],
        phrases: &["applyFSGroup failed"],
        cause: Other,
        says: "the kubelet cannot give its files to the pod's fsGroup",
        remedy: "let root change files on the export, or remove fsGroup from the pod",
    },
];
