//! The CSI drivers that a cluster has or needs.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use rustc_hash::FxHashMap;
use serde::de::IgnoredAny;

use super::{Cluster, NodeId, NodeSet};
use crate::drivers::{self, Locality, Migration, Profile};
use crate::objects::{
    Class, CsiDriver, CsiSource, Disk, InTree, Kind, Node, Pod, PodVolume, REGISTRATION_PATH, Ref,
    Resource, Volume, Workload,
};
use crate::{Text, Version, keys};

const PLACES: [&str; 6] = ["zone", "region", "location", "datacenter", "rack", "site"];

pub struct Driver<'a> {
    pub name: Text,
    pub object: Option<&'a CsiDriver>,
    /// The nodes whose CSINode lists it or, where that was not read, whose annotation does.
    pub registered: NodeSet,
    /// The nodes that are not known to lack it: those, and any that need no plugin or were not read.
    pub serves: NodeSet,
    /// The nodes that lack the label for a key that it registered.
    pub unlabelled: NodeSet,
    /// The nodes where it is registered, and the agent finds that it does not work.
    pub failing: NodeSet,
    /// The nodes where the agent sees it otherwise than CSINode and the labels show it.
    pub disputed: NodeSet,
    /// Each topology key, with the nodes where it is registered.
    pub keys: BTreeMap<&'a Text, NodeSet>,
    pub plugins: Vec<&'a Workload>,
    pub(crate) profile: &'static Profile,
}

/// A cluster has one driver of each name.
impl PartialEq for Driver<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.name == other.name
    }
}

impl<'a> Driver<'a> {
    /// Its CSIDriver, whether or not that object exists.
    pub(crate) fn reference(&self) -> Ref {
        Ref::cluster_scoped(Kind::CSIDriver, &self.name)
    }

    /// Where its volumes can be used, if the driver is a known one.
    pub fn reach(&self) -> Option<Locality> {
        self.profile.reach
    }

    /// Whether volumes are attached before they are mounted. Without a CSIDriver they are.
    pub(crate) fn attaches(&self) -> bool {
        self.object.is_none_or(|object| object.spec.attach_required != Some(false))
    }

    /// Whether the scheduler looks for a CSIStorageCapacity before it chooses a node.
    pub fn tracks_capacity(&self) -> bool {
        self.object.is_some_and(|object| object.spec.storage_capacity)
    }

    /// Whether the scheduler keeps pods with its volumes off the nodes that lack it.
    pub(crate) fn is_required_by_scheduler(&self) -> bool {
        self.object.is_some_and(|object| object.spec.prevent_pod_scheduling_if_missing)
    }

    /// Whether its provisioner looks at a node's keys before it makes a volume.
    pub fn has_topology(&self) -> bool {
        !self.keys.is_empty()
    }

    /// The keys that say where a disk is, beta ones last. Drivers also report the system, disk types and the like.
    pub(crate) fn place_keys(&self) -> impl Iterator<Item = &'a Text> {
        let sounds_so = |key: &str| PLACES.iter().any(|word| key.contains(word));
        // Azure's own key is empty off zones, where the well-known one counts fault domains.
        let is_own = |key: &str| sounds_so(key) && key.contains(self.name.as_str());
        let tests: [&dyn Fn(&str) -> bool; 2] = [&is_own, &sounds_so];
        let test = tests.into_iter().find(|test| {
            self.reach() != Some(Locality::Node) && self.keys.keys().any(|key| test(key))
        });
        let places =
            self.keys.keys().copied().filter(|key| test.map_or(*key != keys::OS, |test| test(key)));
        places.sorted_by_key(|key| keys::ga_of(key).is_some())
    }

    /// Whether a pod's sidecars serve this driver: it runs the driver's own image, or uses its socket.
    /// `name` is the pod's or its workload's, which alone tells it from a driver of the same image.
    pub(crate) fn runs_in(&self, name: &str, pod: &Pod) -> bool {
        if self.profile.sibling.is_some_and(|sibling| name.contains(sibling)) {
            return false;
        }
        let templates = || self.plugins.iter().filter_map(|plugin| plugin.template());
        own_images(pod).any(|image| {
            self.profile.image.is_some_and(|known| image.contains(known))
                || templates().flat_map(own_images).any(|own| own == image)
        }) || shares_socket(pod, &self.name)
    }
}

fn shares_socket(pod: &Pod, driver: &str) -> bool {
    let sockets = pod.spec.containers.iter().filter_map(|c| c.flag(REGISTRATION_PATH));
    let folders =
        pod.spec.volumes.iter().filter_map(|volume| Some(volume.host_path.as_ref()?.path.as_str()));
    sockets.chain(folders).any(|path| path.split(['/', '\\']).any(|part| part == driver))
}

pub(crate) fn own_images(pod: &Pod) -> impl Iterator<Item = &Text> {
    pod.spec
        .containers
        .iter()
        .filter(|c| !c.image.is_empty() && !c.is_auxiliary())
        .map(|c| &c.image)
}

impl<'a> Cluster<'a> {
    /// Every driver that is installed or that something needs, by name.
    pub fn drivers(&self) -> impl Iterator<Item = &Driver<'a>> {
        self.drivers.values()
    }

    pub fn driver(&self, name: &str) -> Option<&Driver<'a>> {
        self.drivers.get(name)
    }

    /// The driver that mounts a volume, directly or by migration.
    pub fn driver_of_volume(&self, volume: &Volume) -> Option<&Driver<'a>> {
        self.driver(self.driver_name(volume.spec.csi.as_deref(), volume.spec.in_tree())?)
    }

    pub(crate) fn driver_of_inline(&self, volume: &PodVolume) -> Option<&Driver<'a>> {
        self.driver(self.driver_name(volume.csi.as_deref(), volume.in_tree())?)
    }

    /// The driver that makes a class's volumes. Not every provisioner is one.
    pub(crate) fn driver_of_class(&self, class: &Class) -> Option<&Driver<'a>> {
        let migrated =
            Migration::of_provisioner(&class.provisioner).and_then(|found| self.required(found));
        self.driver(migrated.unwrap_or(&class.provisioner))
    }

    pub(crate) fn classes_of(&self, driver: &Driver<'a>) -> impl Iterator<Item = &'a Class> {
        self.objects.classes.iter().filter(move |class| self.driver_of_class(class) == Some(driver))
    }

    /// The nodes for which the scheduler treats a plugin's volumes as its driver's.
    pub(crate) fn migrating(&self, migration: &Migration) -> Option<&NodeSet> {
        self.migrating.get(migration.plugin)
    }

    /// How many of a driver's volumes a node can have attached, if it states a limit.
    pub(crate) fn attach_limit(&self, node: NodeId, driver: &str) -> Option<usize> {
        let entry = self.csi_node(node).and_then(|it| it.registration(driver));
        entry.and_then(|it| it.allocatable.count).or_else(|| {
            let allocatable = &self.node(node).status.allocatable;
            let read = || allocatable.get(&format!("attachable-volumes-csi-{driver}"));
            Some((self.version < Version::minor(32)).then(read)??.units())
        })
    }

    fn driver_name<'s>(
        &self,
        csi: Option<&'s CsiSource>,
        in_tree: Option<(InTree, &Disk)>,
    ) -> Option<&'s str> {
        match csi {
            Some(csi) => Some(&csi.driver),
            None => self.required(Migration::of_source(in_tree?.0)?),
        }
    }

    fn required(&self, migration: &Migration) -> Option<&'static str> {
        (self.version >= migration.required).then_some(migration.driver)
    }

    pub(crate) fn csi_node_is_unread(&self, node: NodeId) -> bool {
        !self.would_see(Kind::CSINode, &Text::EMPTY, self.node(node).name())
    }
}

pub(super) fn index_migrations(cluster: &Cluster<'_>) -> FxHashMap<&'static str, NodeSet> {
    let scheduled =
        |migration: &&Migration| migration.scheduled.is_some_and(|from| cluster.version >= from);
    let nodes = |migration: &Migration| {
        cluster.all_nodes().filter(|node| match cluster.csi_node(node) {
            Some(csi_node) => csi_node.migrates(migration.plugin),
            // Every supported kubelet migrates, so that is the better guess.
            None => cluster.csi_node_is_unread(node),
        })
    };
    Migration::all()
        .filter(scheduled)
        .map(|migration| (migration.plugin, nodes(migration)))
        .collect()
}

pub(super) fn index<'a>(cluster: &Cluster<'a>) -> BTreeMap<Text, Driver<'a>> {
    let annotated = annotated_drivers(cluster);
    let unread = (cluster.all_nodes())
        .filter(|node| cluster.csi_node_is_unread(node) && !annotated.contains_key(&node));
    let virtual_nodes = cluster.nodes_where(Node::is_virtual);
    let describe = |name: &str| {
        let mut driver = registrations(cluster, name);
        let listing = annotated.iter().filter(|(_, drivers)| drivers.contains_key(name));
        driver.registered.extend(listing.map(|(node, _)| *node));
        // The platform behind such a node may mount volumes by itself.
        let exempt = virtual_nodes
            .filter(|node| driver.profile.mounts_on_fargate || !cluster.node(node).is_fargate());
        driver.serves = exempt | &unread | &driver.registered;
        compare_with_reports(cluster, &mut driver);
        (driver.name.clone(), driver)
    };
    let mut names: BTreeSet<&str> = names(cluster);
    names.extend(annotated.values().flat_map(BTreeMap::keys).map(Text::as_str));
    names.into_iter().map(describe).collect()
}

/// The drivers of the nodes whose CSINode was not read, where an annotation tells.
///
/// A kubelet notes each driver that registers on its Node too, though without its keys or limit.
/// If no node has that note, someone may have stripped it, and its absence means nothing.
fn annotated_drivers(cluster: &Cluster<'_>) -> FxHashMap<NodeId, BTreeMap<Text, IgnoredAny>> {
    let note = |node| cluster.node(node).metadata.annotations.get(keys::CSI_NODE_IDS);
    if !cluster.all_nodes().iter().any(|node| note(node).is_some()) {
        return FxHashMap::default();
    }
    let drivers = |node| serde_json::from_str(note(node).map_or("{}", Text::as_str)).ok();
    let unread = cluster.all_nodes().iter().filter(|node| cluster.csi_node_is_unread(*node));
    unread.filter_map(|node| Some((node, drivers(node)?))).collect()
}

fn names<'a>(cluster: &Cluster<'a>) -> BTreeSet<&'a str> {
    let objects = cluster.objects;
    let registered = objects
        .csi_nodes
        .iter()
        .flat_map(|node| &node.spec.drivers)
        .map(|entry| entry.name.as_str());
    let declared = objects.csi_drivers.iter().map(|driver| driver.name().as_str());
    let of_classes = objects.classes.iter().filter_map(|class| {
        match Migration::of_provisioner(&class.provisioner) {
            Some(migration) => cluster.required(migration),
            None => Some(class.provisioner.as_str())
                .filter(|name| drivers::is_csi_name(name) || !plugins(cluster, name).is_empty()),
        }
    });
    let of_volumes =
        objects.volumes.iter().map(|volume| (volume.spec.csi.as_deref(), volume.spec.in_tree()));
    let inline = cluster.pods_with_storage().flat_map(|(_, pod)| &pod.spec.volumes);
    let sources = of_volumes.chain(inline.map(|volume| (volume.csi.as_deref(), volume.in_tree())));
    let needed = sources.filter_map(|(csi, in_tree)| cluster.driver_name(csi, in_tree));
    let reported = cluster.reports().flat_map(|(_, report)| &report.drivers);
    let reported = reported.map(|entry| entry.name.as_str());
    registered.chain(reported).chain(declared).chain(of_classes).chain(needed).dedup().collect()
}

fn registrations<'a>(cluster: &Cluster<'a>, name: &str) -> Driver<'a> {
    let mut driver = Driver {
        name: name.into(),
        object: cluster.objects.csi_drivers.named(&name.into()),
        registered: cluster.no_nodes(),
        serves: cluster.no_nodes(),
        unlabelled: cluster.no_nodes(),
        failing: cluster.no_nodes(),
        disputed: cluster.no_nodes(),
        keys: BTreeMap::new(),
        plugins: plugins(cluster, name),
        profile: drivers::profile(name),
    };
    for node in cluster.all_nodes().iter() {
        let Some(entry) = cluster.csi_node(node).and_then(|csi_node| csi_node.registration(name))
        else {
            continue;
        };
        driver.registered.set(node, true);
        for key in &entry.topology_keys {
            driver.keys.entry(key).or_insert_with(|| cluster.no_nodes()).set(node, true);
        }
        driver.unlabelled.set(node, entry.keys_missing_on(cluster.node(node)).next().is_some());
    }
    driver
}

fn compare_with_reports(cluster: &Cluster<'_>, driver: &mut Driver<'_>) {
    for (node, report) in cluster.reports() {
        let (entry, registered) = (report.driver(&driver.name), driver.registered.contains(node));
        let failing = registered
            && entry.map_or(report.kubelet.registry_read, |entry| entry.health.is_failing());
        let unregistered = !registered && report.driver_anywhere(&driver.name).is_some();
        let collides =
            entry.is_some_and(|entry| entry.collisions(cluster.node(node)).next().is_some());
        driver.failing.set(node, failing);
        driver.disputed.set(node, failing || unregistered || collides);
    }
}

/// The DaemonSets that register a driver: by the folder of its socket, or else by its image.
fn plugins<'a>(cluster: &Cluster<'a>, driver: &str) -> Vec<&'a Workload> {
    let matching = |test: &dyn Fn(&Pod) -> bool| {
        let plugins = cluster.objects.daemon_sets.iter().filter(|it| it.is_node_plugin());
        plugins.filter(|plugin| plugin.template().is_some_and(test)).collect_vec()
    };
    let by_socket = matching(&|pod| shares_socket(pod, driver));
    match drivers::profile(driver).image {
        Some(known) if by_socket.is_empty() => {
            matching(&|pod| own_images(pod).any(|image| image.contains(known)))
        }
        _ => by_socket,
    }
}
