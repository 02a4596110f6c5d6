//! Wakes the scheduler and the volume controller, with an annotation that is gone again at once.

use jiff::Timestamp;
use serde_json::json;
use voltopo::objects::Ref;

use super::api::FIX_EVENT;
use super::{Api, Error, raw};

const TOUCHED: &str = "voltopo.dev/touched";
/// The controller that was woken writes to the claim as well.
const ATTEMPTS: u32 = 4;

pub(super) async fn touch(api: &Api, claim: &Ref) -> Result<(), Error> {
    let annotation = |value: Option<String>| json!({"metadata": {"annotations": {TOUCHED: value}}});
    let mark = annotation(Some(Timestamp::now().to_string()));
    let marked = api.patch(claim, &api.get(claim).await?, &mark).await?;
    let mut cleared = Ok(());
    for _ in 0..ATTEMPTS {
        cleared = api.patch(claim, &api.get(claim).await?, &annotation(None)).await.map(drop);
        if !matches!(cleared, Err(Error::Conflict(_))) {
            break;
        }
    }
    let message = "touched the claim, so that it is looked at again";
    cleared.and(api.record(claim, raw::uid(&marked), FIX_EVENT, message).await)
}
