//! Claims.

use super::{Explainer, Explanation, Link, NodeGroup, chain};
use crate::cluster::{Driver, NodeSet};
use crate::objects::{Claim, Class, Kind, Pod, Resource, Volume};
use crate::placement::Binding;
use crate::words::{self, count};

impl<'a> Explainer<'_, 'a> {
    pub(super) fn claim(&self, claim: &'a Claim) -> Explanation {
        let cluster = self.cluster;
        let binding = Binding::of_claim(cluster, claim);
        let nodes = match (binding, binding.awaiting_class()) {
            (Binding::Bound { volume, .. }, _) => self.volume_nodes(volume),
            (_, Some((_, class))) if class.provisions() => self.class_nodes(class),
            _ => Vec::new(),
        };
        let usable: usize =
            nodes.iter().filter(|group| group.usable).map(|group| group.nodes.len()).sum();
        let share = format!("{usable} of {}", count(cluster.all_nodes().len(), "node"));
        let users = cluster.users_of(claim.namespace(), claim.name());
        let outlook = match binding {
            Binding::Unknown { .. } => {
                "Not checked: its volume or class could not be read.".to_owned()
            }
            Binding::Lost { .. } => "Its volume is gone.".to_owned(),
            _ if !cluster.sees(Kind::Node) => {
                "Not checked: the nodes could not be read.".to_owned()
            }
            Binding::Bound { .. } => format!("Its volume can be used on {share}."),
            _ if nodes.is_empty() => "It waits for an existing volume that fits.".to_owned(),
            Binding::Delayed { .. } if users.is_empty() => {
                format!("It waits for a pod, and can then be made on {share}.")
            }
            _ => format!("Its class can make a volume on {share}."),
        };
        let pods = users.iter().map(|pod| pod_link(cluster.pod(*pod), 0));
        Explanation {
            chain: pods.chain(chain::behind_claim(cluster, claim, 0)).collect(),
            nodes,
            ..Explanation::new(
                claim.reference(),
                format!("{}. {outlook}", chain::claim_detail(claim)),
            )
        }
    }

    pub(super) fn volume_nodes(&self, volume: &Volume) -> Vec<NodeGroup> {
        let cluster = self.cluster;
        let (reach, driver) = (cluster.reach(volume), cluster.driver_of_volume(volume));
        let elsewhere = cluster.all_nodes() - &reach;
        let wants = cluster
            .demands(volume)
            .map(|demands| words::unmet(cluster, &demands, &elsewhere))
            .unwrap_or_default();
        let usable = driver.map_or_else(|| reach.clone(), |driver| &reach & &driver.serves);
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
        let allows = class
            .topology()
            .map(|topology| words::unmet(cluster, &topology, &outside))
            .unwrap_or_default();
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
        driver.and_then(|driver| {
            self.group(
                &(among - &driver.serves),
                false,
                format!("{} does not run there", driver.name),
            )
        })
    }
}

pub(super) fn pod_link(pod: &Pod, depth: usize) -> Link {
    let place = if pod.spec.node_name.is_empty() {
        String::new()
    } else {
        format!(" on {}", pod.spec.node_name)
    };
    Link { depth, object: pod.reference(), detail: format!("{:?}{place}", pod.status.phase) }
}
