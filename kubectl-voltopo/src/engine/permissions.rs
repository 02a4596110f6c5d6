//! Whether the user may make every write, asked before the first.

use std::collections::BTreeSet;
use std::fmt;

use itertools::Itertools;
use k8s_openapi::api::authorization::v1::{
    ResourceAttributes, SelfSubjectAccessReview, SelfSubjectAccessReviewSpec,
};
use kube::Resource;
use voltopo::objects::{Kind, Ref};
use voltopo::plan::fixes::Step;
use voltopo::plan::moves::ProvedMove;
use voltopo::procedure::moves::{ADMISSION, manifests, rights};
use voltopo::procedure::{Query, Request, Seen, Unread, Write, writes};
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
    let mut needed = BTreeSet::new();
    for step in steps {
        needed.extend(of_step(api, step).await?);
    }
    require(api, needed).await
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

/// Those for what it reads and writes. What may not be read is taken to be absent meanwhile.
async fn of_step(api: &Api, step: &Step) -> Result<Vec<Permission>, Error> {
    let find = async |object: &Ref| match api.find(object).await {
        Err(error) if !error.is_transient() => Ok(None),
        found => found,
    };
    // A patch is one whatever its object holds, and there can be thousands.
    let original = if step.is_patch() { None } else { find(&step.object).await? };
    let (original, mut seen) = (original.unwrap_or_default(), Seen::default());
    let event = Ref::new(Kind::Event, &api::event_namespace(&step.object), &Text::EMPTY);
    let mut needed = vec![on(&step.object, "get"), on(&event, "create")];
    loop {
        match writes(step, &original, &seen) {
            Ok(writes) => break needed.extend(writes.iter().map(of_write)),
            Err(Unread(query)) => {
                let mut found = None;
                if let Query::Object(object) = &query {
                    needed.push(on(object, "get"));
                    found = find(object).await?;
                }
                seen.insert(query, Vec::from_iter(found));
            }
        }
    }
    Ok(needed.into_iter().flatten().collect())
}

fn of_write(Write { object, request, .. }: &Write) -> Option<Permission> {
    match request {
        Request::Patch(..) | Request::PatchStatus(..) => on(object, "patch"),
        Request::Delete(_) | Request::DeleteOrphaning(_) => on(object, "delete"),
        Request::Create(_) => on(object, "create"),
        Request::Evict(_) | Request::EvictUnchanged(_) => {
            on(object, "create").map(|it| Permission { resource: "pods/eviction", ..it })
        }
    }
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
