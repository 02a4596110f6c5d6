//! Every write that a step can come to. Its dry run and the rights that it needs follow from these.

use serde_json::Value;

use super::{
    ObjectVersion, Record, Request, Seen, Unread, Write, class, edit, raw, undelete, volume,
};
use crate::objects::Ref;
use crate::plan::fixes::{Action, Step};

/// `original` is the step's object. Whatever else its procedure looks at is asked of `seen`.
pub fn writes(step: &Step, original: &Value, seen: &Seen) -> Result<Vec<Write>, Unread> {
    let write = |object: &Ref, request| Write { object: object.clone(), request, summary: None };
    let patch = |of, patch| Request::Patch(ObjectVersion::of(of), patch);
    let deletion = Request::DeleteOrphaning(ObjectVersion::of(original));
    let (retain, mut others) = (volume::policy(volume::RETAIN), Vec::new());
    let own = match &step.action {
        Action::Patch(_) | Action::PatchForGood(_) | Action::RestartPod | Action::Delete => {
            vec![edit::request(&Record::new(step, original.clone()))]
        }
        Action::Undelete => {
            let name = undelete::volume_of(&step.object, original);
            others.extend(seen.get(&name)?.map(|disk| write(&name, patch(disk, retain))));
            let successor = undelete::successor(&step.object, original);
            vec![patch(original, volume::without_finalizers()), Request::Create(successor)]
        }
        Action::Recreate(change) => {
            let creation = Request::Create(raw::manifest(original, change));
            class::disarming(original).into_iter().chain([deletion, creation]).collect()
        }
        Action::ReplaceVolume(change) => {
            volume::binding(original, seen)?;
            let creation = Request::Create(volume::successor(original, change));
            vec![
                patch(original, retain),
                patch(original, volume::without_finalizers()),
                deletion,
                creation,
            ]
        }
    };
    others.extend(own.into_iter().map(|request| write(&step.object, request)));
    Ok(others)
}
