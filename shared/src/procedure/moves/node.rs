//! Sees to it that the node for the new volumes exists, although no pod may want it for a while.

use serde_json::{Value, json};

use super::{Failure, Flow, MoveView, create, delete, fail, manifests, patch, wait};
use crate::keys;
use crate::objects::{Kind, Ref};
use crate::plan::moves::NewNode;
use crate::procedure::{Wait, raw};

impl<'a> MoveView<'a> {
    /// Karpenter adds a node only for a pod, and the real one is tied to its old disk.
    pub(super) fn await_new_node(self) -> Flow {
        let (Some(wanted), None) = (&self.record.new_node, &self.record.node) else {
            return Ok(());
        };
        let name = manifests::placeholder_name(self.record);
        let summary = format!("start {}, to get a node in {}", name.short(), wanted.zone);
        let pod = create(self.seen, &name, || self.placeholder(wanted), summary)?;
        let said = match self.node(raw::text(&pod["spec"]["nodeName"]))? {
            Some(node) if self.has_drivers(node, wanted)? => {
                return self.note(|record| record.choose_node(node));
            }
            Some(node) => {
                Some(format!("{} has yet to register its drivers", raw::name(node)).into())
            }
            None => self.seen.last_failure(&name, pod)?,
        };
        wait(Wait::Node(wanted.zone.clone(), said))
    }

    pub(super) fn placeholder(self, wanted: &NewNode) -> Flow<Value> {
        let real = self.record.pods.first().map(|pod| self.seen.get(pod)).transpose()?.flatten();
        Ok(manifests::placeholder(self.record, wanted, real.unwrap_or(&Value::Null)))
    }

    /// It has the room that the real pod needs.
    pub(super) fn dismiss_placeholder(self) -> Flow {
        if self.record.new_node.is_some() {
            delete(self.seen, &manifests::placeholder_name(self.record), None)?;
        }
        Ok(())
    }

    /// Guards the node from its autoscaler, or takes a spare if it has gone all the same.
    pub(super) fn keep_node(self) -> Flow {
        let needs_it = self.record.claims.iter().any(|it| it.is_staged() && it.new.is_none());
        if self.record.node.is_none() || !needs_it {
            return Ok(());
        }
        let Some(node) = self.node(self.record.node_name())? else { return self.take_spare() };
        let (Some(guard), annotations) = (&self.record.guard, &node["metadata"]["annotations"])
        else {
            return Ok(());
        };
        // A guard that bears no move's mark is someone else's, and stays theirs.
        let is_theirs = annotations[guard.as_str()] == "true" && marks(node).next().is_none();
        if is_theirs || marks(node).any(|mark| mark == self.mark()) {
            return Ok(());
        }
        let name = raw::reference(Kind::Node, node);
        patch(&name, node, self.guarded(guard), format!("keep {name} from being removed"))
    }

    pub(super) fn guarded(self, guard: &str) -> Value {
        json!({"metadata": {"annotations": {guard: "true", self.mark(): "true"}}})
    }

    /// The last move to leave a node takes the guard along.
    pub(super) fn release_node(self) -> Flow {
        let Some(guard) = &self.record.guard else { return Ok(()) };
        let is_marked = |node: &&Value| marks(node).any(|mark| mark == self.mark());
        let Some(node) = self.node(self.record.node_name())?.filter(is_marked) else {
            return Ok(());
        };
        let mut annotations = json!({self.mark(): null});
        if marks(node).count() == 1 {
            annotations[guard.as_str()] = Value::Null;
        }
        let name = raw::reference(Kind::Node, node);
        patch(&name, node, json!({"metadata": {"annotations": annotations}}), None)
    }

    fn take_spare(self) -> Flow {
        for spare in &self.record.spares {
            if let Some(node) = self.node(spare)? {
                return self.note(|record| record.choose_node(node));
            }
        }
        fail(Failure::NodeGone(self.record.node_name().into()))
    }

    /// A node that exists, and is staying.
    pub(super) fn node(self, name: &str) -> Flow<Option<&'a Value>> {
        if name.is_empty() {
            return Ok(None);
        }
        let found = self.seen.get(&Ref::cluster_scoped(Kind::Node, &name.into()))?;
        Ok(found.filter(|node| !raw::is_terminating(node)))
    }

    /// A kubelet labels its node a moment after it has registered a driver.
    fn has_drivers(self, node: &Value, wanted: &NewNode) -> Flow<bool> {
        let csi_node = self.seen.get(&raw::reference(Kind::CSINode, node))?.unwrap_or(&Value::Null);
        let has_label = |key: &Value| node["metadata"]["labels"][raw::text(key)].is_string();
        Ok(wanted.drivers.iter().all(|name| {
            raw::items(&csi_node["spec"]["drivers"]).any(|driver| {
                driver["name"] == **name && raw::items(&driver["topologyKeys"]).all(has_label)
            })
        }))
    }

    fn mark(self) -> String {
        format!("{}{}", keys::KEPT_FOR, self.record.id)
    }
}

fn marks(node: &Value) -> impl Iterator<Item = &str> {
    let annotations = node["metadata"]["annotations"].as_object().into_iter().flatten();
    annotations.map(|(key, _)| key.as_str()).filter(|key| key.starts_with(keys::KEPT_FOR))
}
