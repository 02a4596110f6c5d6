//! What a driver would tell of a node on which it has yet to register.

use super::cluster::{Cluster, Driver, NodeId};
use super::places;
use crate::Text;
use crate::objects::Registration;

/// Its entry in the CSINode, as on the most similar node.
pub fn entry<'a>(cluster: &Cluster<'a>, driver: &Driver<'a>, node: NodeId) -> Registration {
    let mut models =
        [Some(node), alike(cluster, driver, node), driver.registered.first()].into_iter().flatten();
    let entry = models.find_map(|it| cluster.csi_node(it)?.registration(&driver.name));
    entry
        .cloned()
        .unwrap_or_else(|| Registration { name: driver.name.clone(), ..Registration::default() })
}

/// The likely value of one of its keys there.
pub fn label<'a>(
    cluster: &Cluster<'a>,
    driver: &Driver<'a>,
    node: NodeId,
    key: &str,
) -> Option<&'a Text> {
    let like = alike(cluster, driver, node).map(|it| cluster.node(it));
    places::label_for(cluster, cluster.node(node), like, key)
}

fn alike(cluster: &Cluster<'_>, driver: &Driver<'_>, node: NodeId) -> Option<NodeId> {
    let place = |node| (cluster.node(node).zone(), cluster.node(node).region());
    (&driver.registered - &driver.unlabelled).iter().find(|other| place(*other) == place(node))
}
