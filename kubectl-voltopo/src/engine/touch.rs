//! Wakes the scheduler or a controller, with an annotation that is gone again at once.

use jiff::Timestamp;
use serde_json::json;
use voltopo::objects::Ref;
use voltopo::procedure::{ObjectVersion, raw};

use super::Error;
use super::api::{Api, FIX_EVENT};

const TOUCHED: &str = "voltopo.dev/touched";
/// The controller that was woken writes to the object as well.
const ATTEMPTS: u32 = 4;

pub(super) async fn touch(api: &Api, object: &Ref) -> Result<(), Error> {
    let annotation = |value: Option<String>| json!({"metadata": {"annotations": {TOUCHED: value}}});
    let mark = annotation(Some(Timestamp::now().to_string()));
    let marked = api.patch(object, &ObjectVersion::of(&api.get(object).await?), &mark).await?;
    let mut cleared = Ok(());
    for _ in 0..ATTEMPTS {
        let version = ObjectVersion::of(&api.get(object).await?);
        cleared = api.patch(object, &version, &annotation(None)).await.map(drop);
        if !matches!(cleared, Err(Error::Conflict(_))) {
            break;
        }
    }
    let message = "touched it, so that it is looked at again";
    cleared.and(api.record(object, raw::uid(&marked), FIX_EVENT, message).await)
}

/// This only saves a wait, so a failure is none.
pub(super) async fn touch_all(api: &Api, objects: &[Ref]) {
    for object in objects {
        touch(api, object).await.ok();
    }
}
