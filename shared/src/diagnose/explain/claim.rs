//! Claims.

use super::{Explainer, Explanation, chain};
use crate::model::placement::Binding;
use crate::objects::{Claim, Resource};

impl<'a> Explainer<'_, 'a> {
    pub(super) fn claim(&self, claim: &'a Claim) -> Explanation {
        let cluster = self.cluster;
        let binding = Binding::of_claim(cluster, claim);
        let nodes = match (binding, binding.awaiting_class()) {
            (Binding::Bound { volume, .. }, _) => self.volume_nodes(volume),
            (_, Some((_, class))) if class.provisions() => self.class_nodes(class),
            _ => Vec::new(),
        };
        let (share, caveat) =
            (self.share(&nodes), self.driver_caveat(binding.driver(cluster).is_some()));
        let users = cluster.users_of(claim.namespace(), claim.name());
        let outlook = match (binding, self.nodes_unread()) {
            (Binding::Unknown { .. }, _) => {
                "Not checked: its volume or class could not be read.".to_owned()
            }
            (Binding::Lost { .. }, _) => "Its volume is gone.".to_owned(),
            (_, Some(unread)) => unread,
            (Binding::Bound { .. }, _) => format!("Its volume can be used on {share}.{caveat}"),
            _ if nodes.is_empty() => "It waits for an existing volume that fits.".to_owned(),
            (Binding::Delayed { .. }, _) if users.is_empty() => {
                format!("It waits for a pod, and can then be made on {share}.{caveat}")
            }
            _ => format!("Its class can make a volume on {share}.{caveat}"),
        };
        let pods = users.iter().map(|pod| cluster.pod(*pod));
        let sent_to = claim.selected_node().filter(|_| !claim.is_bound());
        let links = (pods.clone().map(|pod| chain::of_pod(pod, 0)))
            .chain(chain::behind_claim(cluster, claim, 0))
            .chain(sent_to.map(|node| chain::of_node(cluster, node, 0)));
        Explanation {
            pods: pods.map(Resource::reference).collect(),
            chain: links.collect(),
            nodes,
            ..Explanation::new(claim, format!("{}. {outlook}", chain::claim_detail(claim)))
        }
    }
}
