//! What a move must be allowed to do.

use super::ways;
use crate::Text;
use crate::plan::moves::{ProvedMove, Transfer};

pub const ADMISSION: &str = "admissionregistration.k8s.io";
const POSTGRES: &str = "postgresql.cnpg.io";
pub(super) const STORAGE: &str = "storage.k8s.io";

/// An API group, a resource, a namespace or none, and verbs.
pub type Right = (&'static str, &'static str, Text, &'static [&'static str]);

pub fn rights(proposal: &ProvedMove, transfer: &Transfer) -> Vec<Right> {
    let here = || transfer.claim.namespace.clone();
    let mut needed: Vec<Right> = vec![
        (
            ADMISSION,
            "validatingadmissionpolicies",
            Text::EMPTY,
            &["get", "create", "patch", "delete"],
        ),
        (ADMISSION, "validatingadmissionpolicybindings", Text::EMPTY, &["get", "create", "delete"]),
        ("", "persistentvolumeclaims", here(), &["get", "create", "patch", "delete"]),
        ("", "persistentvolumes", Text::EMPTY, &["get", "patch"]),
        ("", "nodes", Text::EMPTY, &["get"]),
        ("", "pods", here(), &["get"]),
        ("", "events", here(), &["create"]),
        ("", "events", "default".into(), &["create"]),
    ];
    if !proposal.pods.is_empty() {
        needed.push(("", "pods/eviction", here(), &["create"]));
    }
    if proposal.switchover.is_some() {
        needed.push((POSTGRES, "clusters", here(), &["get"]));
        needed.push((POSTGRES, "clusters/status", here(), &["patch"]));
    }
    if proposal.guard.is_some() {
        needed.push(("", "nodes", Text::EMPTY, &["patch"]));
    }
    if proposal.new_node.is_some() {
        needed.push(("", "pods", here(), &["create", "delete"]));
        needed.push((STORAGE, "csinodes", Text::EMPTY, &["get"]));
    }
    if transfer.recipe.has_own_class {
        needed.push((STORAGE, "storageclasses", Text::EMPTY, &["get", "create", "delete"]));
    }
    if transfer.recipe.tries_attaching && !proposal.evicts.is_empty() {
        needed.push((STORAGE, "volumeattachments", Text::EMPTY, &["create", "delete"]));
    }
    needed.extend(ways::of(transfer).rights(transfer));
    needed
}
