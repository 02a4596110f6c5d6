//! What is found out before a move's first write.

use std::collections::BTreeSet;

use serde_json::json;
use voltopo::Text;
use voltopo::plan::fixes::{self, Action, Step};
use voltopo::plan::moves::{Method, Obstacle, ProvedMove, Transfer};
use voltopo::procedure::Request;
use voltopo::procedure::moves::Move;

use super::MoveSettings;
use crate::engine::permissions::Permission;
use crate::engine::{Engine, Error};

const ADMISSION: &str = "admissionregistration.k8s.io";
const STORAGE: &str = "storage.k8s.io";
const SNAPSHOTS: &str = "snapshot.storage.k8s.io";

impl Engine {
    /// Names every permission that the moves need and the user lacks.
    pub async fn ensure_may_move(&self, moves: &[ProvedMove]) -> Result<(), Error> {
        let transfers = moves.iter().flat_map(|it| it.claims.iter().map(move |claim| (it, claim)));
        self.require(transfers.flat_map(|(it, claim)| needs(it, claim)).collect()).await
    }

    /// The tool that holds a field of a claim which a move changes. Only the full claim tells.
    pub async fn conflicting_manager(
        &self,
        proposal: &ProvedMove,
    ) -> Result<Option<Obstacle>, Error> {
        for Transfer { claim, class, access_modes, .. } in &proposal.claims {
            let Some(found) = self.api.find(claim).await? else { continue };
            let mut spec =
                json!({"volumeName": "", "storageClassName": class, "accessModes": access_modes});
            spec.as_object_mut()
                .into_iter()
                .for_each(|it| it.retain(|name, new| found["spec"][name] != *new));
            let action = Action::Patch(json!({"spec": spec}));
            let step =
                Step { summary: String::new(), object: claim.clone(), action, assumes: Vec::new() };
            if let Some(manager) = fixes::field_manager(&step, &found) {
                return Ok(Some(Obstacle::Managed { claim: claim.clone(), manager }));
            }
        }
        Ok(None)
    }

    /// Has the server validate and admit what a move would write, and store nothing.
    pub async fn try_move(
        &self,
        proposal: &ProvedMove,
        settings: &MoveSettings,
    ) -> Result<(), Error> {
        let record = self.record("dry-run", proposal, &settings.image).await?;
        self.rehearse_move(&record).await
    }

    pub(super) async fn rehearse_move(&self, record: &Move) -> Result<(), Error> {
        let (api, claims) = (self.api.dry(), record.claim_names());
        for write in self.api.ask(|seen| record.dry_run(seen)).await?.0 {
            let is_successor =
                matches!(write.request, Request::Create(_)) && claims.contains(&write.object);
            match api.write(&write).await {
                // Its name and its share of the quota are free by then.
                Err(Error::Conflict(_)) if is_successor => {}
                Err(Error::Refused { message, .. }) if message.contains("exceeded quota") => {
                    if !is_successor {
                        return Err(Error::Quota(message));
                    }
                }
                // The move waits for a budget, and evicts whichever pod is there by then.
                Err(Error::Budget(..) | Error::Conflict(_))
                    if matches!(write.request, Request::Evict(_)) => {}
                written => drop(written?),
            }
        }
        Ok(())
    }
}

fn needs(proposal: &ProvedMove, transfer: &Transfer) -> BTreeSet<Permission> {
    let (here, anywhere) = (&transfer.claim.namespace, &Text::EMPTY);
    let default = &Text::from("default");
    let mut needed: Vec<(&str, &str, &Text, &[&'static str])> = vec![
        (ADMISSION, "validatingadmissionpolicies", anywhere, &["get", "create", "delete"]),
        (ADMISSION, "validatingadmissionpolicybindings", anywhere, &["get", "create", "delete"]),
        ("", "persistentvolumeclaims", here, &["get", "create", "patch", "delete"]),
        ("", "persistentvolumes", anywhere, &["get", "patch"]),
        ("", "nodes", anywhere, &["get"]),
        ("", "pods", here, &["get"]),
        ("", "events", here, &["create"]),
        ("", "events", default, &["create"]),
    ];
    if !proposal.pods.is_empty() {
        needed.push(("", "pods/eviction", here, &["create"]));
    }
    if proposal.guard.is_some() {
        needed.push(("", "nodes", anywhere, &["patch"]));
    }
    if proposal.new_node.is_some() {
        needed.push(("", "pods", here, &["create", "delete"]));
        needed.push((STORAGE, "csinodes", anywhere, &["get"]));
    }
    if transfer.recipe.has_own_class {
        needed.push((STORAGE, "storageclasses", anywhere, &["get", "create", "delete"]));
    }
    if transfer.recipe.tries_attaching && !proposal.evicts.is_empty() {
        needed.push((STORAGE, "volumeattachments", anywhere, &["create", "delete"]));
    }
    if transfer.recipe.twin.is_some() {
        needed.push(("", "persistentvolumes", anywhere, &["create", "delete"]));
    }
    if transfer.method == (Method::Snapshot { snapshot_class: None }) {
        needed.push((SNAPSHOTS, "volumesnapshotclasses", anywhere, &["get", "create", "delete"]));
    }
    match transfer.method {
        Method::Snapshot { .. } => needed.extend([
            (SNAPSHOTS, "volumesnapshots", here, &["get", "create", "patch", "delete"][..]),
            (SNAPSHOTS, "volumesnapshotcontents", anywhere, &["get", "patch"]),
            (STORAGE, "volumeattachments", anywhere, &["get"]),
        ]),
        Method::Copy { .. } => needed.extend([
            ("", "pods", here, &["create", "delete"][..]),
            ("", "pods/exec", here, &["get", "create"]),
        ]),
        Method::Empty | Method::Back => {}
    }
    let each = needed.into_iter().flat_map(|(group, resource, namespace, verbs)| {
        verbs.iter().map(move |verb| Permission {
            verb,
            group,
            resource,
            namespace: namespace.clone(),
            name: Text::EMPTY,
        })
    });
    each.collect()
}
