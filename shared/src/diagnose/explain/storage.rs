//! Volumes and classes, and the nodes that each can serve.

use itertools::Itertools;

use super::{Explainer, Explanation, NodeGroup, chain};
use crate::model::cluster::{Driver, NodeSet};
use crate::objects::{Claim, Class, Kind, Resource, StoragePhase, Volume};
use crate::words::count;

impl<'a> Explainer<'_, 'a> {
    pub(super) fn volume(&self, volume: &'a Volume) -> Explanation {
        let cluster = self.cluster;
        let (claim, driver) = (cluster.claim_of(volume), cluster.driver_of_volume(volume));
        let nodes = self.volume_nodes(volume);
        let outlook = self.outlook("It can be used on", &nodes, driver.is_some());
        let verdict = format!(
            "{:?}, {}; {}. {outlook}",
            volume.phase(),
            volume.size(),
            chain::volume_detail(cluster, volume)
        );
        let named = volume.claim().map(|named| {
            let found = cluster.claim(&named.namespace, &named.name);
            found.map_or_else(
                || chain::of_missing(cluster, named, 0),
                |it| chain::of_claim(self.cluster, it, 0),
            )
        });
        let pods = cluster.pods_of_volume(volume);
        let class = cluster.objects.classes.named(volume.class_name());
        let attachments = cluster.attachments_of(volume.name()).iter();
        let links = (named.into_iter())
            .chain(pods.clone().map(|pod| chain::of_pod(pod, 1)))
            .chain(class.map(|class| chain::of_class(class, 0)))
            .chain(driver.map(|driver| chain::of_driver(cluster, driver, 0)))
            .chain(attachments.map(|attachment| chain::of_attachment(attachment, 0)));
        Explanation {
            pods: pods.map(Resource::reference).collect(),
            parts: claim.iter().map(|claim| claim.reference()).collect(),
            chain: links.collect(),
            nodes,
            ..Explanation::new(volume, verdict)
        }
    }

    pub(super) fn class(&self, class: &'a Class) -> Explanation {
        let (cluster, driver) = (self.cluster, self.cluster.driver_of_class(class));
        let is_ours =
            |claim: &&Claim| cluster.class_of(claim).is_some_and(|it| std::ptr::eq(it, class));
        let (bound, unbound): (Vec<_>, Vec<_>) =
            cluster.objects.claims.iter().filter(is_ours).partition(|claim| claim.is_bound());
        let (nodes, can) = if class.provisions() {
            (self.class_nodes(class), "It can make a volume on")
        } else {
            (self.static_nodes(class), "It makes no volumes, and has an available one on")
        };
        let outlook = self.outlook(can, &nodes, driver.is_some());
        let claims = if cluster.sees(Kind::PersistentVolumeClaim) {
            format!("It has {} and {} unbound.", count(bound.len(), "bound claim"), unbound.len())
        } else {
            "Not all of its claims could be read.".to_owned()
        };
        let is_default = cluster.default_class().is_some_and(|it| std::ptr::eq(it, class));
        let default = if is_default { "; the default class" } else { "" };
        let verdict = format!("{}{default}. {outlook} {claims}", chain::class_detail(class));
        let links = driver.map(|driver| chain::of_driver(cluster, driver, 0)).into_iter();
        Explanation {
            chain: links
                .chain(
                    unbound
                        .iter()
                        .chain(&bound)
                        .map(|claim| chain::of_claim(self.cluster, claim, 0)),
                )
                .collect(),
            parts: unbound.iter().map(|claim| claim.reference()).collect(),
            nodes,
            ..Explanation::new(class, verdict)
        }
    }

    /// For a class that makes no volumes: the nodes that reach one that is free.
    fn static_nodes(&self, class: &Class) -> Vec<NodeGroup> {
        let cluster = self.cluster;
        let unclaimed = self.model.unclaimed_volumes(class.name()).iter();
        let free =
            unclaimed.filter(|volume| volume.phase() == StoragePhase::Available).collect_vec();
        let served = cluster.within_any(free.iter().map(|volume| cluster.reach(volume)));
        let none = if cluster.sees(Kind::PersistentVolume) {
            "no volume of the class is available there"
        } else {
            "the volumes could not be read"
        };
        let groups = [
            self.group(&served, true, format!("{} available", count(free.len(), "volume"))),
            self.group(&(cluster.all_nodes() - &served), false, none),
        ];
        groups.into_iter().flatten().collect()
    }

    pub(super) fn volume_nodes(&self, volume: &Volume) -> Vec<NodeGroup> {
        let cluster = self.cluster;
        let (reach, driver) = (cluster.reach(volume), cluster.driver_of_volume(volume));
        let elsewhere = cluster.all_nodes() - &reach;
        let wants = cluster
            .demands(volume)
            .map(|demands| cluster.unmet(&demands, &elsewhere))
            .unwrap_or_default();
        let usable = cluster.serving(volume);
        let groups = [
            self.group(&usable, true, "usable"),
            self.driverless(driver, &reach),
            self.group(&elsewhere, false, format!("{} wants {wants}", volume.reference())),
        ];
        groups.into_iter().flatten().collect()
    }

    pub(super) fn class_nodes(&self, class: &Class) -> Vec<NodeGroup> {
        let cluster = self.cluster;
        let (admitted, served, driver) =
            (cluster.admitted_by(class), cluster.served_by(class), cluster.driver_of_class(class));
        let outside = cluster.all_nodes() - &admitted;
        let allows =
            class.topology().map(|topology| cluster.unmet(&topology, &outside)).unwrap_or_default();
        let with_driver =
            driver.map_or_else(|| admitted.clone(), |driver| &admitted & &driver.serves);
        let unlabelled = driver.map_or_else(
            || cluster.no_nodes(),
            |driver| (&with_driver - &served) & &driver.unlabelled,
        );
        let groups = [
            self.group(&served, true, "usable"),
            self.driverless(driver, &admitted),
            self.group(&unlabelled, false, "a label for a topology key of the driver is missing"),
            self.group(
                &(with_driver - &served - &unlabelled),
                false,
                "the class uses a key that the driver does not report",
            ),
            self.group(&outside, false, format!("{} allows {allows}", class.reference())),
        ];
        groups.into_iter().flatten().collect()
    }

    fn driverless(&self, driver: Option<&Driver<'_>>, among: &NodeSet) -> Option<NodeGroup> {
        let driver = driver?;
        self.group(&(among - &driver.serves), false, format!("{} does not run there", driver.name))
    }
}
