//! The attachment slots that volumes take on nodes, counted as NodeVolumeLimits counts them.

use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Binding, Mount};
use crate::drivers::Migration;
use crate::model::cluster::{Cluster, NodeId};
use crate::objects::{Attachment, Claim, CsiSource, Disk, InTree, Resource, Volume};
use crate::{Version, keys};

/// Which of a node's limits a volume counts against.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Pool<'a> {
    Driver(&'a str),
    /// The driver's on a node that migrates the plugin, and otherwise the plugin's own.
    Plugin(InTree),
}

/// A disk, or a claim that will become one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) enum Handle<'a> {
    Disk(&'a str),
    /// An in-tree GCE disk is known by its zone or region as well as its name.
    PlacedDisk(&'a str, &'a str),
    Claim(&'a str, &'a str),
}

/// One volume's need for an attachment.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Slot<'a> {
    pub pool: Pool<'a>,
    pub handle: Handle<'a>,
}

impl<'a> Slot<'a> {
    pub fn of(cluster: &Cluster<'a>, mount: &Mount<'a>) -> Option<Self> {
        let volume = match mount.binding {
            Binding::Inline => return Self::of_disk(None, mount.source.in_tree(), ""),
            Binding::Delayed { claim, .. } => return Self::of_unbound(cluster, claim),
            Binding::Bound { volume, .. } => Some(volume),
            _ => cluster.volume(&mount.claim()?.spec.volume_name),
        };
        match volume {
            Some(volume) => Self::of_disk(
                volume.spec.csi.as_deref(),
                volume.spec.in_tree(),
                labelled_place(volume),
            ),
            None => Self::of_unbound(cluster, mount.claim()?),
        }
    }

    /// The slots that attachments take, which the scheduler counts from 1.32.
    pub fn attached(cluster: &Cluster<'a>) -> Vec<(Self, NodeId)> {
        let taken = |attachment: &'a Attachment| {
            let spec = &attachment.spec;
            let csi = cluster.volume(&spec.source.persistent_volume_name)?.spec.csi.as_deref()?;
            let (pool, handle) = (Pool::Driver(&spec.attacher), Handle::Disk(&csi.volume_handle));
            Some((Self { pool, handle }, cluster.node_id(&spec.node_name)?))
        };
        let attachments = cluster.objects.attachments.iter();
        attachments.filter(|_| cluster.version >= Version::minor(32)).filter_map(taken).collect()
    }

    fn of_disk(
        csi: Option<&'a CsiSource>,
        in_tree: Option<(InTree, &'a Disk)>,
        place: &'a str,
    ) -> Option<Self> {
        if let Some(csi) = csi {
            return Some(Self {
                pool: Pool::Driver(&csi.driver),
                handle: Handle::Disk(&csi.volume_handle),
            });
        }
        let (plugin, disk) = in_tree?;
        let handle = match plugin {
            // `aws://zone/vol-1` and the driver's `vol-1` are one disk.
            InTree::AwsEbs => Handle::Disk(disk.id().rsplit('/').next()?),
            InTree::GcePd => Handle::PlacedDisk(place, disk.id()),
            _ => Handle::Disk(disk.id()),
        };
        Some(Self { pool: Pool::Plugin(plugin), handle })
    }

    fn of_unbound(cluster: &Cluster<'a>, claim: &'a Claim) -> Option<Self> {
        let provisioner = &cluster.class_of(claim)?.provisioner;
        let pool = Migration::of_provisioner(provisioner)
            .map_or(Pool::Driver(provisioner), |it| Pool::Plugin(it.source));
        Some(Self { pool, handle: Handle::Claim(claim.namespace(), claim.name()) })
    }
}

/// The zone in a volume's label, or the region if that lists several.
fn labelled_place(volume: &Volume) -> &str {
    let label = |key| volume.metadata.labels.get(key).filter(|zones| !zones.is_empty());
    let Some(zones) = label(keys::BETA_ZONE).or_else(|| label(keys::ZONE)) else { return "" };
    let region = zones.split_once("__").and_then(|(first, _)| first.rsplit_once('-'));
    region.map_or(zones, |(region, _)| region)
}

/// Up to 1.30: each in-tree limiter's allocatable resource, and its limit where a node states none.
const IN_TREE_LIMITS: [(InTree, &str, usize); 3] = [
    (InTree::AwsEbs, "attachable-volumes-aws-ebs", 39),
    (InTree::GcePd, "attachable-volumes-gce-pd", 16),
    (InTree::AzureDisk, "attachable-volumes-azure-disk", 16),
];

impl Pool<'_> {
    /// The driver's pool for a migrated plugin, whichever node is meant.
    pub fn driver(self) -> Self {
        match self {
            Self::Plugin(plugin) => {
                Migration::of_source(plugin).map_or(self, |it| Self::Driver(it.driver))
            }
            Self::Driver(_) => self,
        }
    }

    /// The pool that is charged on this node.
    pub fn on(self, cluster: &Cluster<'_>, node: NodeId) -> Self {
        let Self::Plugin(plugin) = self else { return self };
        let migrated = match plugin {
            // Unlike VolumeBinding, the limiter takes any CSINode for proof that these migrate.
            InTree::AwsEbs | InTree::GcePd | InTree::AzureDisk | InTree::Cinder => {
                cluster.csi_node(node).is_some()
            }
            InTree::Portworx if cluster.version >= Version::minor(36) => {
                cluster.csi_node(node).is_some()
            }
            _ => Migration::of_source(plugin)
                .and_then(|migration| cluster.migrating(migration))
                .is_some_and(|nodes| nodes.contains(node)),
        };
        if migrated { self.driver() } else { self }
    }

    pub fn limit(self, cluster: &Cluster<'_>, node: NodeId) -> Option<usize> {
        let allocatable =
            |name: &str| cluster.node(node).status.allocatable.get(name).map(|count| count.units());
        match self {
            Self::Driver(driver) => cluster.attach_limit(node, driver),
            Self::Plugin(_) if cluster.version >= Version::minor(31) => None,
            Self::Plugin(plugin) => {
                let (_, resource, default) =
                    IN_TREE_LIMITS.iter().find(|(known, ..)| *known == plugin)?;
                allocatable(resource).or(Some(*default))
            }
        }
    }
}

/// The slots taken on every node.
pub(super) struct Slots<'a> {
    holders: FxHashMap<Slot<'a>, Vec<Holder>>,
    taken: Vec<Vec<(Pool<'a>, usize)>>,
}

/// A node's hold on a slot.
struct Holder {
    node: NodeId,
    pods: usize,
    /// An attachment that no pod uses keeps the slot taken.
    lingering: bool,
}

impl<'a> Slots<'a> {
    pub fn new(cluster: &Cluster<'a>) -> Self {
        let holders =
            FxHashMap::with_capacity_and_hasher(cluster.objects.claims.len(), FxBuildHasher);
        Self { holders, taken: vec![Vec::new(); cluster.all_nodes().len()] }
    }

    /// Call this once the pods are in.
    pub fn count_attachments(&mut self, attached: Vec<(Slot<'a>, NodeId)>) {
        for (slot, node) in attached {
            self.update(slot, node, |holder| holder.lingering = holder.pods == 0);
        }
    }

    /// Records that a pod on `node` began or ceased to use a slot.
    pub fn charge(&mut self, cluster: &Cluster<'a>, slot: Slot<'a>, node: NodeId, arrives: bool) {
        self.update(Slot { pool: slot.pool.on(cluster, node), ..slot }, node, |holder| {
            holder.pods = if arrives { holder.pods + 1 } else { holder.pods.saturating_sub(1) };
        });
    }

    fn update(&mut self, slot: Slot<'a>, node: NodeId, change: impl FnOnce(&mut Holder)) {
        let holders = self.holders.entry(slot).or_insert_with(|| Vec::with_capacity(1));
        let before = holders.iter().position(|holder| holder.node == node);
        let mut holder =
            before.map_or(Holder { node, pods: 0, lingering: false }, |at| holders.swap_remove(at));
        change(&mut holder);
        let holds = holder.pods > 0 || holder.lingering;
        holders.extend(holds.then_some(holder));

        let taken = &mut self.taken[node.0];
        match taken.iter_mut().find(|(pool, _)| *pool == slot.pool) {
            Some((_, count)) => {
                *count = *count + usize::from(holds) - usize::from(before.is_some())
            }
            None => taken.push((slot.pool, usize::from(holds))),
        }
    }

    pub fn taken(&self, pool: Pool<'_>, node: NodeId) -> usize {
        self.taken[node.0].iter().find(|(known, _)| *known == pool).map_or(0, |(_, count)| *count)
    }

    /// The nodes where a pod uses this slot, so that another needs no new one.
    pub fn sharing(&self, slot: Slot<'a>) -> impl Iterator<Item = NodeId> {
        let holders = self.holders.get(&slot).into_iter().flatten();
        holders.filter(|holder| holder.pods > 0).map(|holder| holder.node)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};

    use crate::model::cluster::Cluster;
    use crate::model::placement::Model;
    use crate::objects::Kind;
    use crate::{Snapshot, keys};

    /// Whether a pod fits beside another on a node with one slot and no list of migrated plugins.
    /// Each pod's volume is a GCE disk, given by its name and zone label.
    fn fits_beside(held: (&str, &str), wanted: (&str, &str)) -> bool {
        let mut snapshot = Snapshot::default();
        let mut add = |kind: Kind, object: Value| {
            let text = object.to_string();
            let object = kind.decode(&mut serde_json::Deserializer::from_str(&text)).unwrap();
            snapshot.objects.insert(object.pruned());
        };
        let driver = json!({"name": "pd.csi.storage.gke.io", "allocatable": {"count": 1}});
        add(Kind::Node, json!({"metadata": {"name": "n"}}));
        add(Kind::CSINode, json!({"metadata": {"name": "n"}, "spec": {"drivers": [driver]}}));
        for (name, node, (disk, zones)) in [("held", "n", held), ("wanted", "", wanted)] {
            let metadata = json!({"namespace": "app", "name": name, "annotations": {keys::BIND_COMPLETED: "yes"}});
            let labelled = json!({"name": name, "labels": {keys::ZONE: zones}});
            let volumes = json!([{"name": "data", "persistentVolumeClaim": {"claimName": name}}]);
            add(
                Kind::PersistentVolume,
                json!({"metadata": labelled, "spec": {"gcePersistentDisk": {"pdName": disk}}}),
            );
            add(
                Kind::PersistentVolumeClaim,
                json!({"metadata": metadata, "spec": {"volumeName": name}}),
            );
            add(
                Kind::Pod,
                json!({"metadata": metadata, "spec": {"nodeName": node, "volumes": volumes}}),
            );
        }
        let cluster = Cluster::new(&snapshot);
        let (pod, _) = cluster.pods().find(|(_, pod)| pod.metadata.name == "wanted").unwrap();
        !Model::new(&cluster).place(pod).feasible().is_empty()
    }

    #[test]
    fn in_tree_disks_count_against_the_driver_wherever_a_csi_node_exists() {
        assert!(!fits_beside(("a", "eu-west1-a"), ("b", "eu-west1-a")));
    }

    #[test]
    fn gce_disks_are_the_same_only_in_the_same_place() {
        assert!(fits_beside(("a", "eu-west1-a"), ("a", "eu-west1-a")));
        assert!(fits_beside(("a", "eu-west1-a__eu-west1-b"), ("a", "eu-west1-b__eu-west1-a")));
        assert!(!fits_beside(("a", "eu-west1-a"), ("a", "eu-west1-b")));
    }
}
