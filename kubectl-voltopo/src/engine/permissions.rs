//! Whether the user may make every write, asked before the first.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::Resource;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::{Action, Step};
use voltopo::plan::moves::ProvedMove;
use voltopo::procedure::moves::{ADMISSION, manifests, rights};
use voltopo::procedure::{raw, undelete, volume};
use voltopo::{Text, words};

use super::Error;
use super::api::{self, Api};

/// One thing that a user may or may not do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Permission {
    verb: &'static str,
    group: &'static str,
    /// With its subresource, as in `pods/exec`.
    resource: &'static str,
    namespace: Text,
    /// Empty for `create`, which is never granted by name.
    name: Text,
}

/// Names every permission that the steps need and the user lacks.
pub async fn for_steps(api: &Api, steps: &[&Step]) -> Result<(), Error> {
    require(api, steps.iter().copied().flat_map(of_step).collect()).await?;
    let mut more = BTreeSet::new();
    for Step { object, action, .. } in steps {
        more.extend(match action {
            Action::ReplaceVolume(_) => {
                let claim = api.find(object).await?.as_ref().and_then(volume::claim);
                claim.and_then(|claim| on(&claim, "get"))
            }
            Action::RestartPod => match api.find(object).await? {
                Some(pod) if raw::needs_eviction(&pod) => {
                    on(object, "create").map(|it| Permission { resource: "pods/eviction", ..it })
                }
                _ => on(object, "delete"),
            },
            Action::Undelete => api
                .find(object)
                .await?
                .and_then(|it| on(&undelete::volume_of(object, &it), "patch")),
            _ => None,
        });
    }
    require(api, more).await
}

/// The same for moves.
pub async fn for_moves(api: &Api, moves: &[ProvedMove]) -> Result<(), Error> {
    let needed = moves.iter().flat_map(|it| it.claims.iter().flat_map(|claim| rights(it, claim)));
    let each = needed.flat_map(|(group, resource, namespace, verbs)| {
        let permission = Permission { verb: "", group, resource, namespace, name: Text::EMPTY };
        // The controller has these rights only for the names of holds.
        let name = manifests::possible_holds().next().filter(|_| group == ADMISSION);
        verbs.iter().map(move |&verb| {
            let name = name.clone().filter(|_| verb != "create").unwrap_or_default();
            Permission { verb, name, ..permission.clone() }
        })
    });
    require(api, each.collect()).await
}

/// One question about a whole resource can answer those about many objects.
pub(super) async fn require(api: &Api, mut needed: BTreeSet<Permission>) -> Result<(), Error> {
    for widen in [Permission::anywhere, Permission::for_any_name] {
        let mut granted = BTreeSet::new();
        for wide in needed.iter().map(widen).duplicates().collect_vec() {
            if is_allowed(api, &wide).await? {
                granted.insert(wide);
            }
        }
        needed.retain(|permission| !granted.contains(&widen(permission)));
    }
    let mut missing = Vec::new();
    for permission in needed {
        if !is_allowed(api, &permission).await? {
            missing.push(permission);
        }
    }
    if missing.is_empty() { Ok(()) } else { Err(Error::Forbidden(missing)) }
}

async fn is_allowed(api: &Api, permission: &Permission) -> Result<bool, Error> {
    let reviews = kube::core::Request::new(SelfSubjectAccessReview::url_path(&(), None));
    let answer: SelfSubjectAccessReview = api.post(&reviews, &permission.review()).await?;
    Ok(answer.status.is_some_and(|status| status.allowed))
}

fn of_step(step: &Step) -> impl Iterator<Item = Permission> {
    let verbs: &[&'static str] = match step.action {
        Action::Patch(_) | Action::PatchForGood(_) => &["get", "patch"],
        Action::Recreate(_) if step.object.known_kind() == Some(Kind::StatefulSet) => {
            &["get", "patch", "delete", "create"]
        }
        Action::Recreate(_) => &["get", "delete", "create"],
        Action::ReplaceVolume(_) => &["get", "patch", "delete", "create"],
        Action::RestartPod => &["get"],
        Action::Delete => &["get", "delete"],
        Action::Undelete => &["get", "patch", "create"],
    };
    let event = Ref::new(Kind::Event, &api::event_namespace(&step.object), &Text::EMPTY);
    verbs.iter().filter_map(|verb| on(&step.object, verb)).chain(on(&event, "create"))
}

pub(super) fn on(object: &Ref, verb: &'static str) -> Option<Permission> {
    let name = if verb == "create" { Text::EMPTY } else { object.name.clone() };
    let (kind, namespace) = (object.known_kind()?, object.namespace.clone());
    Some(Permission { verb, group: kind.group(), resource: kind.plural(), namespace, name })
}

impl Permission {
    fn anywhere(&self) -> Self {
        Self { namespace: Text::EMPTY, ..self.for_any_name() }
    }

    fn for_any_name(&self) -> Self {
        Self { name: Text::EMPTY, ..self.clone() }
    }

    fn review(&self) -> SelfSubjectAccessReview {
        let mut path = self.resource.split('/').map(str::to_owned);
        let attributes = ResourceAttributes {
            verb: Some(self.verb.to_owned()),
            group: Some(self.group.to_owned()),
            resource: path.next(),
            subresource: path.next(),
            namespace: Some(self.namespace.to_string()),
            name: Some(self.name.to_string()),
            ..ResourceAttributes::default()
        };
        let spec =
            SelfSubjectAccessReviewSpec { resource_attributes: Some(attributes), ..<_>::default() };
        SelfSubjectAccessReview { spec, ..SelfSubjectAccessReview::default() }
    }
}

impl fmt::Display for Permission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.verb, self.resource)?;
        match self.namespace.as_str() {
            "" => Ok(()),
            namespace => write!(f, " -n {}", words::quoted(namespace)),
        }
    }
}
