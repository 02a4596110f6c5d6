//! The fields that voltopo keeps, by their numbers in the API's `generated.proto` files.
//!
//! Kubernetes never reuses a number, so these hold for every version.

use voltopo::objects::Kind;

use self::Type::{Bool, Inline, Inside, Int, List, Map, Message, Text, TextOrEmpty, Time};

/// A number, a name in JSON, and a type.
pub type Field = (u64, &'static str, Type);

#[derive(Clone, Copy)]
pub enum Type {
    Bool,
    Int,
    /// A string that counts as absent when it is empty.
    Text,
    /// A string for which empty and absent differ.
    TextOrEmpty,
    Time,
    /// A message that stands for one of its fields.
    Inside(u64, &'static Type),
    List(&'static Type),
    Map(&'static Type),
    Message(&'static [Field]),
    /// A message whose fields JSON shows as its parent's.
    Inline(&'static [Field]),
}

/// The kinds that grow with a cluster. The others are too few to matter.
pub fn of(kind: Kind) -> Option<Type> {
    match kind {
        Kind::Pod => Some(POD),
        Kind::Node => Some(NODE),
        Kind::PersistentVolumeClaim => Some(CLAIM),
        Kind::PersistentVolume => Some(VOLUME),
        Kind::VolumeAttachment => Some(ATTACHMENT),
        Kind::ReplicaSet => Some(REPLICA_SET),
        Kind::Job => Some(JOB),
        _ => None,
    }
}

macro_rules! fields {
    ($($number:literal $name:ident: $type:expr),* $(,)?) => {
        &[$(($number, stringify!($name), $type)),*]
    };
}

macro_rules! message {
    ($($fields:tt)*) => { Message(fields!($($fields)*)) };
}

const TEXTS: Type = List(&Text);
const LABELS: Type = Map(&Text);
const RESOURCES: Type = Map(&Inside(1, &Text));
const NAMES: Type = List(&message! { 1 name: Text });

pub const LIST_META: Type = message! { 2 resourceVersion: Text, 3 continue: Text };

const META: Type = message! {
    1 name: Text,
    3 namespace: Text,
    5 uid: Text,
    6 resourceVersion: Text,
    8 creationTimestamp: Time,
    9 deletionTimestamp: Time,
    11 labels: LABELS,
    12 annotations: LABELS,
    13 ownerReferences: List(&message! {
        1 kind: Text, 3 name: Text, 4 uid: Text, 5 apiVersion: Text, 6 controller: Bool,
    }),
    14 finalizers: TEXTS,
};

const CONDITIONS: Type = List(&message! {
    1 type: Text, 2 status: Text, 4 lastTransitionTime: Time, 5 reason: Text, 6 message: Text,
});

const REQUIREMENTS: Type = List(&message! { 1 key: Text, 2 operator: Text, 3 values: TEXTS });
const LABEL_SELECTOR: Type = message! { 1 matchLabels: LABELS, 2 matchExpressions: REQUIREMENTS };
const NODE_TERM: Type = message! { 1 matchExpressions: REQUIREMENTS, 2 matchFields: REQUIREMENTS };
const NODE_SELECTOR: Type = message! { 1 nodeSelectorTerms: List(&NODE_TERM) };
const LIMITS_AND_REQUESTS: Type = message! { 1 limits: RESOURCES, 2 requests: RESOURCES };

const POD: Type = message! { 1 metadata: META, 2 spec: POD_SPEC, 3 status: POD_STATUS };

const POD_SPEC: Type = message! {
    1 volumes: List(&message! { 1 name: Text, 2 volumeSource: POD_VOLUME_SOURCE }),
    2 containers: CONTAINERS,
    3 restartPolicy: Text,
    4 terminationGracePeriodSeconds: Int,
    7 nodeSelector: LABELS,
    10 nodeName: Text,
    11 hostNetwork: Bool,
    14 securityContext: message! { 5 fsGroup: Int, 9 fsGroupChangePolicy: Text },
    18 affinity: message! {
        1 nodeAffinity: message! {
            1 requiredDuringSchedulingIgnoredDuringExecution: NODE_SELECTOR,
            2 preferredDuringSchedulingIgnoredDuringExecution: List(&message! {
                1 weight: Int, 2 preference: NODE_TERM,
            }),
        },
        2 podAffinity: POD_AFFINITY,
        3 podAntiAffinity: POD_AFFINITY,
    },
    19 schedulerName: Text,
    20 initContainers: CONTAINERS,
    22 tolerations: List(&message! {
        1 key: Text, 2 operator: Text, 3 value: Text, 4 effect: Text, 5 tolerationSeconds: Int,
    }),
    25 priority: Int,
    29 runtimeClassName: Text,
    32 overhead: RESOURCES,
    33 topologySpreadConstraints: List(&message! {
        1 maxSkew: Int,
        2 topologyKey: Text,
        3 whenUnsatisfiable: Text,
        4 labelSelector: LABEL_SELECTOR,
        5 minDomains: Int,
        6 nodeAffinityPolicy: Text,
        7 nodeTaintsPolicy: Text,
        8 matchLabelKeys: TEXTS,
    }),
    37 hostUsers: Bool,
    38 schedulingGates: NAMES,
    39 resourceClaims: NAMES,
    40 resources: LIMITS_AND_REQUESTS,
    42 workloadRef: message! {},
    43 schedulingGroup: message! {},
};

const CONTAINERS: Type = List(&message! {
    1 name: Text,
    2 image: Text,
    3 command: TEXTS,
    4 args: TEXTS,
    6 ports: List(&message! {
        2 hostPort: Int, 3 containerPort: Int, 4 protocol: Text, 5 hostIP: Text,
    }),
    7 env: List(&message! { 1 name: Text, 2 value: Text }),
    8 resources: LIMITS_AND_REQUESTS,
    9 volumeMounts: List(&message! { 1 name: Text, 2 readOnly: Bool, 3 mountPath: Text }),
    24 restartPolicy: Text,
    25 restartPolicyRules: List(&message! { 1 action: Text }),
});

const POD_AFFINITY: Type = message! {
    1 requiredDuringSchedulingIgnoredDuringExecution: List(&POD_TERM),
    2 preferredDuringSchedulingIgnoredDuringExecution: List(&message! {
        1 weight: Int, 2 podAffinityTerm: POD_TERM,
    }),
};

const POD_TERM: Type = message! {
    1 labelSelector: LABEL_SELECTOR,
    2 namespaces: TEXTS,
    3 topologyKey: Text,
    4 namespaceSelector: LABEL_SELECTOR,
    5 matchLabelKeys: TEXTS,
    6 mismatchLabelKeys: TEXTS,
};

const POD_STATUS: Type = message! {
    1 phase: Text,
    2 conditions: CONDITIONS,
    4 reason: Text,
    7 startTime: Time,
    8 containerStatuses: CONTAINER_STATUSES,
    10 initContainerStatuses: CONTAINER_STATUSES,
    11 nominatedNodeName: Text,
    19 allocatedResources: RESOURCES,
    20 resources: LIMITS_AND_REQUESTS,
};

const CONTAINER_STATUSES: Type = List(&message! {
    1 name: Text,
    2 state: CONTAINER_STATE,
    3 lastState: CONTAINER_STATE,
    10 allocatedResources: RESOURCES,
    11 resources: LIMITS_AND_REQUESTS,
});

const CONTAINER_STATE: Type = message! {
    1 waiting: message! { 1 reason: Text, 2 message: Text },
    2 running: message! {},
    3 terminated: message! { 4 message: Text },
};

const NFS: Type = message! { 1 server: Text };
const PATH: Type = message! { 1 path: Text };
const AWS_EBS: Type = message! { 1 volumeID: Text, 2 fsType: Text, 4 readOnly: Bool };
const AZURE_DISK: Type = message! { 2 diskURI: Text, 4 fsType: Text, 5 readOnly: Bool };
const AZURE_FILE: Type = message! { 2 shareName: Text, 3 readOnly: Bool };
const CINDER_OR_PORTWORX: Type = message! { 1 volumeID: Text, 2 fsType: Text, 3 readOnly: Bool };
const FIBRE_CHANNEL: Type = message! { 3 fsType: Text, 4 readOnly: Bool };
const GCE_PD: Type = message! { 1 pdName: Text, 2 fsType: Text, 4 readOnly: Bool };
const ISCSI: Type = message! { 2 iqn: Text, 5 fsType: Text, 6 readOnly: Bool };
const RBD: Type =
    message! { 1 monitors: TEXTS, 2 image: Text, 3 fsType: Text, 4 pool: Text, 8 readOnly: Bool };
const VSPHERE: Type = message! { 1 volumePath: Text, 2 fsType: Text };

const POD_VOLUME_SOURCE: Type = Inline(fields! {
    1 hostPath: PATH,
    2 emptyDir: message! { 1 medium: Text },
    3 gcePersistentDisk: GCE_PD,
    4 awsElasticBlockStore: AWS_EBS,
    7 nfs: NFS,
    8 iscsi: ISCSI,
    10 persistentVolumeClaim: message! { 1 claimName: Text, 2 readOnly: Bool },
    11 rbd: RBD,
    13 cinder: CINDER_OR_PORTWORX,
    17 fc: FIBRE_CHANNEL,
    18 azureFile: AZURE_FILE,
    20 vsphereVolume: VSPHERE,
    22 azureDisk: AZURE_DISK,
    24 portworxVolume: CINDER_OR_PORTWORX,
    28 csi: message! {
        1 driver: Text,
        3 fsType: Text,
        4 volumeAttributes: LABELS,
        5 nodePublishSecretRef: message! {},
    },
    29 ephemeral: message! {
        1 volumeClaimTemplate: message! { 1 metadata: META, 2 spec: CLAIM_SPEC },
    },
});

const CLAIM: Type = message! {
    1 metadata: META,
    2 spec: CLAIM_SPEC,
    3 status: message! {
        1 phase: Text,
        3 capacity: RESOURCES,
        4 conditions: CONDITIONS,
        5 allocatedResources: RESOURCES,
        7 allocatedResourceStatuses: LABELS,
        8 currentVolumeAttributesClassName: Text,
        9 modifyVolumeStatus: message! { 2 status: Text },
    },
};

const CLAIM_SPEC: Type = message! {
    1 accessModes: TEXTS,
    2 resources: LIMITS_AND_REQUESTS,
    3 volumeName: Text,
    4 selector: LABEL_SELECTOR,
    5 storageClassName: TextOrEmpty,
    6 volumeMode: Text,
    7 dataSource: message! { 1 apiGroup: Text, 2 kind: Text, 3 name: Text },
    8 dataSourceRef: message! { 1 apiGroup: Text, 2 kind: Text, 3 name: Text, 4 namespace: Text },
    9 volumeAttributesClassName: Text,
};

const VOLUME: Type = message! {
    1 metadata: META,
    2 spec: message! {
        1 capacity: RESOURCES,
        2 persistentVolumeSource: VOLUME_SOURCE,
        3 accessModes: TEXTS,
        4 claimRef: message! { 1 kind: Text, 2 namespace: Text, 3 name: Text, 4 uid: Text },
        5 persistentVolumeReclaimPolicy: Text,
        6 storageClassName: Text,
        7 mountOptions: TEXTS,
        8 volumeMode: Text,
        9 nodeAffinity: message! { 1 required: NODE_SELECTOR },
        10 volumeAttributesClassName: Text,
    },
    3 status: message! { 1 phase: Text, 2 message: Text, 4 lastPhaseTransitionTime: Time },
};

const VOLUME_SOURCE: Type = Inline(fields! {
    1 gcePersistentDisk: GCE_PD,
    2 awsElasticBlockStore: AWS_EBS,
    3 hostPath: PATH,
    5 nfs: NFS,
    6 rbd: RBD,
    7 iscsi: ISCSI,
    8 cinder: CINDER_OR_PORTWORX,
    10 fc: FIBRE_CHANNEL,
    13 azureFile: AZURE_FILE,
    14 vsphereVolume: VSPHERE,
    16 azureDisk: AZURE_DISK,
    18 portworxVolume: CINDER_OR_PORTWORX,
    20 local: PATH,
    22 csi: message! {
        1 driver: Text,
        2 volumeHandle: Text,
        4 fsType: Text,
        5 volumeAttributes: LABELS,
        7 nodeStageSecretRef: message! {},
        8 nodePublishSecretRef: message! {},
    },
});

const ATTACHMENT: Type = message! {
    1 metadata: META,
    2 spec: message! {
        1 attacher: Text, 2 source: message! { 1 persistentVolumeName: Text }, 3 nodeName: Text,
    },
    3 status: message! {
        1 attached: Bool,
        3 attachError: message! { 2 message: Text },
        4 detachError: message! { 2 message: Text },
    },
};

const NODE: Type = message! {
    1 metadata: META,
    2 spec: message! {
        3 providerID: Text,
        4 unschedulable: Bool,
        5 taints: List(&message! { 1 key: Text, 2 value: Text, 3 effect: Text }),
    },
    3 status: message! {
        1 capacity: RESOURCES,
        2 allocatable: RESOURCES,
        4 conditions: CONDITIONS,
        6 daemonEndpoints: message! { 1 kubeletEndpoint: message! { 1 Port: Int } },
        7 nodeInfo: message! { 4 kernelVersion: Text, 5 osImage: Text, 7 kubeletVersion: Text },
        14 declaredFeatures: TEXTS,
    },
};

/// A template is a pod's first two fields.
const REPLICA_SET: Type = message! {
    1 metadata: META, 2 spec: message! { 1 replicas: Int, 3 template: POD },
};
const JOB: Type =
    message! { 1 metadata: META, 2 spec: message! { 1 parallelism: Int, 6 template: POD } };

#[cfg(test)]
mod tests;
