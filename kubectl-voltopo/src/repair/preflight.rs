//! What is found out before the first write.

use std::collections::BTreeSet;

use itertools::Itertools;
use serde_json::json;
use voltopo::objects::{Kind, Ref};
use voltopo::repair::{self, Action, Agenda, Proposal, Selection, Step, Terms};
use voltopo::{Snapshot, Text};

use super::api::{self, Dependents, Permission};
use super::{Api, Error, raw, volume};

/// Plans an agenda, and plans again for as long as the full objects give away more managers.
pub async fn agenda(
    api: &Api,
    snapshot: &Snapshot,
    selection: &Selection,
    terms: &mut Terms,
) -> Result<Agenda, Error> {
    loop {
        let agenda = Agenda::plan(snapshot, selection, terms);
        let steps = steps(&agenda.proposals);
        permit(api, steps.iter().filter_map(|it| on(&it.object, "get")).collect()).await?;
        if !learn_managers(api, &steps, terms).await? {
            return Ok(agenda);
        }
    }
}

pub fn steps(proposals: &[Proposal]) -> Vec<&Step> {
    proposals.iter().flat_map(|it| &it.changes).map(|change| &change.step).collect()
}

/// Adds the managers that only the steps' full objects give away, and says whether any is new.
pub async fn learn_managers(api: &Api, steps: &[&Step], terms: &mut Terms) -> Result<bool, Error> {
    let known = terms.managers.len();
    for step in steps {
        let object = api.find(&step.object).await?;
        let manager = object.and_then(|object| repair::field_manager(step, &object));
        terms.managers.extend(manager.map(|manager| (step.object.clone(), manager)));
    }
    Ok(terms.managers.len() > known)
}

/// Names every permission that the steps need and the user lacks.
pub async fn permissions(api: &Api, steps: &[&Step]) -> Result<(), Error> {
    permit(api, steps.iter().copied().flat_map(needs).collect()).await?;
    for step in steps.iter().filter(|step| matches!(step.action, Action::ReplaceVolume(_))) {
        let claim = api.find(&step.object).await?.as_ref().and_then(volume::claim);
        permit(api, claim.iter().filter_map(|claim| on(claim, "get")).collect()).await?;
    }
    Ok(())
}

pub async fn rehearse_all(api: &Api, proposal: &Proposal) -> Result<(), Error> {
    for change in &proposal.changes {
        rehearse(api, &change.step).await?;
    }
    Ok(())
}

/// Has the server validate and admit each write of a step, and store nothing.
pub async fn rehearse(api: &Api, step: &Step) -> Result<(), Error> {
    let (api, object) = (api.dry(), &step.object);
    let read = api.get(object).await?;
    let successor = match &step.action {
        Action::Patch(patch) | Action::PatchForGood(patch) => {
            return api.patch(object, &read, patch).await.map(drop);
        }
        Action::RestartPod => return api.delete(object, &read, Dependents::Delete).await,
        Action::RecreateClass(patch) => raw::manifest(&read, patch),
        Action::ReplaceVolume(patch) => {
            api.patch(object, &read, &volume::retention()).await?;
            api.patch(object, &read, &json!({"metadata": {"finalizers": null}})).await?;
            volume::successor(&read, patch)
        }
    };
    api.delete(object, &read, Dependents::Keep).await?;
    // Only what is valid gets as far as finding its name taken.
    match api.create(object, &successor).await {
        Ok(_) | Err(Error::Conflict(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

async fn permit(api: &Api, needed: BTreeSet<Permission>) -> Result<(), Error> {
    let mut missing = Vec::new();
    for permission in needed {
        if !api.allows(&permission).await? {
            missing.push(permission.to_string());
        }
    }
    match missing.is_empty() {
        true => Ok(()),
        false => Err(Error::Forbidden(missing.iter().unique().join(", "))),
    }
}

fn needs(step: &Step) -> impl Iterator<Item = Permission> {
    let verbs: &[&'static str] = match step.action {
        Action::Patch(_) | Action::PatchForGood(_) => &["get", "patch"],
        Action::RecreateClass(_) => &["get", "delete", "create"],
        Action::ReplaceVolume(_) => &["get", "patch", "delete", "create"],
        Action::RestartPod => &["get", "delete"],
    };
    let event = Ref::new(Kind::Event, &api::event_namespace(&step.object), &Text::EMPTY);
    verbs.iter().filter_map(|verb| on(&step.object, verb)).chain(on(&event, "create"))
}

fn on(object: &Ref, verb: &'static str) -> Option<Permission> {
    let name = if verb == "create" { Text::EMPTY } else { object.name.clone() };
    Some(Permission { verb, kind: object.known_kind()?, namespace: object.namespace.clone(), name })
}
