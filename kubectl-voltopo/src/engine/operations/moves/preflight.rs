//! What is found out before a move's first write.

use serde_json::json;
use voltopo::plan::fixes::{self, Action, Step};
use voltopo::plan::moves::{Obstacle, ProvedMove, Transfer};
use voltopo::procedure::moves::Move;
use voltopo::procedure::{Request, raw};

use crate::engine::Error;
use crate::engine::api::Api;

/// The tool that holds a field of a claim which a move changes. Only the full claim tells.
pub(super) async fn conflicting_manager(
    api: &Api,
    proposal: &ProvedMove,
) -> Result<Option<Obstacle>, Error> {
    for transfer @ Transfer { claim, .. } in &proposal.claims {
        let Some(found) = api.find(claim).await? else { continue };
        let mut spec = raw::merged(&transfer.claim_spec(), &json!({"volumeName": ""}));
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
pub(super) async fn dry_run(api: &Api, record: &Move) -> Result<(), Error> {
    let (api, claims) = (api.dry(), record.claim_names());
    for write in api.ask(|seen| record.dry_run(seen)).await?.0 {
        let is_successor =
            matches!(write.request, Request::Create(_)) && claims.contains(&write.object);
        match api.write(&write).await {
            // Its name and its share of the quota are free by then.
            Err(Error::Conflict(_)) if is_successor => {}
            // The hold then takes another name.
            Err(Error::Conflict(_)) if write.object.name == record.hold => {}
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
