//! The kinds that voltopo reads. Adding one takes a type and a line in the table at the end.

use std::fmt;
use std::sync::Arc;

use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::*;
use crate::Text;

pub trait Resource {
    fn kind(&self) -> Kind;
    fn meta(&self) -> &Meta;

    fn name(&self) -> &Text {
        &self.meta().name
    }

    fn namespace(&self) -> &Text {
        &self.meta().namespace
    }

    /// `pvc/data`, for where the namespace goes without saying.
    fn short(&self) -> String {
        self.reference().short()
    }

    fn reference(&self) -> Ref {
        Ref::new(self.kind(), self.namespace(), self.name())
    }
}

/// How the API names and serves a kind.
struct Api {
    name: &'static str,
    api_version: &'static str,
    plural: &'static str,
    short: &'static str,
    flags: &'static [Flag],
}

#[derive(PartialEq)]
enum Flag {
    Namespaced,
    Custom,
    Supplementary,
}

impl Kind {
    /// The kind of an object with this `apiVersion` and `kind`. An empty `apiVersion` fits any.
    ///
    /// The group matters: Longhorn, for one, has a `Node` and a `VolumeAttachment` of its own.
    pub fn recognize(api_version: &str, name: &str) -> Option<Self> {
        let kind = Self::ALL.iter().copied().find(|kind| kind.name() == name)?;
        let group = group_of(api_version);
        let fits = api_version.is_empty()
            || group == kind.group()
            || (kind, group) == (Self::Event, "events.k8s.io");
        fits.then_some(kind)
    }

    /// The kind that kubectl knows by this name: `pvc`, `pods`, `storageclass.storage.k8s.io`.
    pub fn from_kubectl_name(text: &str) -> Option<Self> {
        let text = text.to_lowercase();
        let (name, group) = text.split_once('.').unwrap_or((&text, ""));
        Self::ALL.iter().copied().find(|kind| {
            let Api { plural, short, .. } = kind.api();
            (group.is_empty() || group == kind.group())
                && !name.is_empty()
                && [plural, short, kind.name()].iter().any(|known| known.eq_ignore_ascii_case(name))
        })
    }

    pub fn name(self) -> &'static str {
        self.api().name
    }

    pub fn api_version(self) -> &'static str {
        self.api().api_version
    }

    pub fn group(self) -> &'static str {
        group_of(self.api_version())
    }

    pub fn plural(self) -> &'static str {
        self.api().plural
    }

    pub fn is_namespaced(self) -> bool {
        self.api().flags.contains(&Flag::Namespaced)
    }

    /// Whether a CustomResourceDefinition serves it, so that a cluster may not have it.
    pub fn is_custom(self) -> bool {
        self.api().flags.contains(&Flag::Custom)
    }

    /// Whether it only helps to name a cause. Being unable to read it matters only once an object
    /// depends on it: see [`Gap::is_needed`](crate::Gap::is_needed).
    pub fn is_supplementary(self) -> bool {
        self.api().flags.contains(&Flag::Supplementary)
    }

    /// [`Self::decode`] for JSON text. Not being generic, it is compiled once for all its callers.
    pub fn decode_json(self, json: &str) -> serde_json::Result<Object> {
        self.decode(&mut serde_json::Deserializer::from_str(json))
    }

    /// The same for a JSON value. It goes by way of text, which spares compiling every type again.
    pub fn decode_value(self, value: &serde_json::Value) -> serde_json::Result<Object> {
        self.decode_json(&value.to_string()).map_err(|error| {
            let place = format!(" at line {} column {}", error.line(), error.column());
            serde_json::Error::custom(error.to_string().trim_end_matches(&place))
        })
    }

    /// The name that kubectl and RBAC know it by: `pods`, `replicas.longhorn.io`.
    pub fn resource(self) -> String {
        format!("{}.{}", self.plural(), self.group()).trim_end_matches('.').to_owned()
    }
}

pub(crate) fn group_of(api_version: &str) -> &str {
    api_version.split_once('/').map_or("", |(group, _)| group)
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// An object as a manifest: its type, then its fields.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Manifest<'a, T> {
    api_version: &'static str,
    kind: &'static str,
    #[serde(flatten)]
    fields: &'a T,
}

macro_rules! resource {
    // One type stands for every kind of workload.
    (Workload, $kind:ident) => {};
    ($type:ident, $kind:ident) => {
        impl Resource for $type {
            fn kind(&self) -> Kind {
                Kind::$kind
            }

            fn meta(&self) -> &Meta {
                &self.metadata
            }
        }
    };
}

impl Resource for Workload {
    fn kind(&self) -> Kind {
        self.kind
    }

    fn meta(&self) -> &Meta {
        &self.metadata
    }
}

macro_rules! kinds {
    ($($(#[$default:meta])? $kind:ident($type:ident) in $table:ident:
        $api_version:literal $plural:literal $short:literal $($flag:ident)*,)*) => {
        $(resource!($type, $kind);)*

        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Kind {
            $($(#[$default])? $kind,)*
        }

        /// One pruned object. It serializes as a manifest that decodes to the same object.
        #[derive(Clone, Debug, PartialEq, Eq)]
        pub enum Object {
            $($kind(Arc<$type>),)*
        }

        /// Objects by kind, namespace and name. A copy shares every table until it changes one.
        #[derive(Clone, Debug, Default, PartialEq, Eq)]
        pub struct Objects {
            $(pub $table: Table<$type>,)*
        }

        impl Kind {
            pub const ALL: &[Self] = &[$(Self::$kind),*];

            fn api(self) -> Api {
                match self {$(
                    Self::$kind => Api {
                        name: stringify!($kind),
                        api_version: $api_version,
                        plural: $plural,
                        short: $short,
                        flags: &[$(Flag::$flag),*],
                    },
                )*}
            }

            /// Reads and prunes one object of this kind. It need not state its kind.
            pub fn decode<'de, D: Deserializer<'de>>(self, source: D) -> Result<Object, D::Error> {
                let object = match self {
                    $(Self::$kind => Object::$kind(Arc::new(<$type>::deserialize(source)?)).pruned(),)*
                };
                if object.name().is_empty() {
                    return Err(D::Error::custom("metadata.name is missing"));
                }
                Ok(object)
            }
        }

        impl Object {
            /// Prunes an object that was built field by field, as [`Kind::decode`] does.
            pub fn pruned(mut self) -> Self {
                match &mut self {$(
                    Self::$kind(object) => {
                        let object = Arc::make_mut(object);
                        object.metadata.prune(Kind::$kind);
                        object.prune(Kind::$kind);
                        // Lists that grew while decoding have room to spare. Those of a copy have none.
                        *object = object.clone();
                    }
                )*}
                self
            }

            /// Whether the two differ in nothing but their resourceVersion.
            pub fn says_the_same(&self, other: &Self) -> bool {
                match (self, other) {
                    $((Self::$kind(ours), Self::$kind(theirs)) => {
                        let mut ours = <$type>::clone(ours);
                        ours.metadata.resource_version = theirs.metadata.resource_version.clone();
                        ours == **theirs
                    })*
                    _ => false,
                }
            }
        }

        impl Resource for Object {
            fn kind(&self) -> Kind {
                match self { $(Self::$kind(_) => Kind::$kind,)* }
            }

            fn meta(&self) -> &Meta {
                match self { $(Self::$kind(object) => &object.metadata,)* }
            }
        }

        impl Serialize for Object {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                let (api_version, kind) = (self.kind().api_version(), self.kind().name());
                match self {
                    $(Self::$kind(fields) => Manifest { api_version, kind, fields }.serialize(serializer),)*
                }
            }
        }

        impl Objects {
            /// Adds an object, and returns the one that it replaces.
            pub fn insert(&mut self, object: Object) -> Option<Object> {
                match object { $(Object::$kind(object) => self.$table.insert(object).map(Object::$kind),)* }
            }

            pub fn get(&self, reference: &Ref) -> Option<Object> {
                match reference.known_kind()? {
                    $(Kind::$kind => self.$table.shared(reference).map(Object::$kind),)*
                }
            }

            pub fn remove(&mut self, reference: &Ref) -> Option<Object> {
                match reference.known_kind()? {
                    $(Kind::$kind => self.$table.remove(reference).map(Object::$kind),)*
                }
            }

            pub fn of_kind(&self, kind: Kind) -> Box<dyn ExactSizeIterator<Item = Object> + '_> {
                match kind { $(Kind::$kind => Box::new(self.$table.all_shared().map(Object::$kind)),)* }
            }

            /// Takes the objects of one kind from `other` in place of its own.
            pub fn replace_kind(&mut self, kind: Kind, other: &Self) {
                match kind { $(Kind::$kind => self.$table = other.$table.clone(),)* }
            }
        }
    };
}

kinds! {
    Namespace(Namespace) in namespaces: "v1" "namespaces" "ns",
    Node(Node) in nodes: "v1" "nodes" "no",
    CSINode(CsiNode) in csi_nodes: "storage.k8s.io/v1" "csinodes" "",
    CSIDriver(CsiDriver) in csi_drivers: "storage.k8s.io/v1" "csidrivers" "",
    StorageClass(Class) in classes: "storage.k8s.io/v1" "storageclasses" "sc",
    CSIStorageCapacity(Capacity) in capacities: "storage.k8s.io/v1" "csistoragecapacities" "" Namespaced,
    PersistentVolume(Volume) in volumes: "v1" "persistentvolumes" "pv",
    PersistentVolumeClaim(Claim) in claims: "v1" "persistentvolumeclaims" "pvc" Namespaced,
    VolumeAttachment(Attachment) in attachments: "storage.k8s.io/v1" "volumeattachments" "",
    #[default] Pod(Pod) in pods: "v1" "pods" "po" Namespaced,
    Deployment(Workload) in deployments: "apps/v1" "deployments" "deploy" Namespaced,
    StatefulSet(Workload) in stateful_sets: "apps/v1" "statefulsets" "sts" Namespaced,
    DaemonSet(Workload) in daemon_sets: "apps/v1" "daemonsets" "ds" Namespaced,
    ReplicaSet(Workload) in replica_sets: "apps/v1" "replicasets" "rs" Namespaced,
    ReplicationController(Workload) in replication_controllers: "v1" "replicationcontrollers" "rc" Namespaced,
    Job(Workload) in jobs: "batch/v1" "jobs" "" Namespaced,
    PodDisruptionBudget(Budget) in budgets: "policy/v1" "poddisruptionbudgets" "pdb" Namespaced,
    Event(Event) in events: "v1" "events" "ev" Namespaced,
    NodePool(NodePool) in node_pools: "karpenter.sh/v1" "nodepools" "" Custom,
    NodeReport(NodeReport) in reports: "voltopo.dev/v1alpha1" "nodereports" "" Custom,
    ConfigMap(ConfigMap) in config_maps: "v1" "configmaps" "cm" Namespaced,
    ResourceQuota(Quota) in quotas: "v1" "resourcequotas" "quota" Namespaced Supplementary,
    VolumeAttributesClass(AttributesClass) in attributes_classes: "storage.k8s.io/v1" "volumeattributesclasses" "vac" Supplementary,
    VolumeSnapshot(VolumeSnapshot) in snapshots: "snapshot.storage.k8s.io/v1" "volumesnapshots" "vs" Namespaced Custom Supplementary,
    VolumeSnapshotContent(SnapshotContent) in snapshot_contents: "snapshot.storage.k8s.io/v1" "volumesnapshotcontents" "vsc" Custom Supplementary,
    VolumeSnapshotClass(SnapshotClass) in snapshot_classes: "snapshot.storage.k8s.io/v1" "volumesnapshotclasses" "vsclass" Custom Supplementary,
    DataDownload(DataDownload) in downloads: "velero.io/v2alpha1" "datadownloads" "" Namespaced Custom Supplementary,
    Replica(LonghornReplica) in longhorn_replicas: "longhorn.io/v1beta2" "replicas" "lhr" Namespaced Custom Supplementary,
    VirtualMachineInstance(VirtualMachine) in virtual_machines: "kubevirt.io/v1" "virtualmachineinstances" "vmi" Namespaced Custom Supplementary,
    CronJob(CronJob) in cron_jobs: "batch/v1" "cronjobs" "cj" Namespaced Supplementary,
}
