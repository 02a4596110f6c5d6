//! The writes of a move that a server can admit or refuse before any is made.

use serde_json::{Value, json};

use super::hold::has_node;
use super::switchover::SWITCHING;
use super::{Flow, Halt, Move, MoveView, Part, manifests};
use crate::objects::{Kind, Ref};
use crate::procedure::{ObjectVersion, Request, Seen, Unread, Write, raw, volume};

type Writes = Vec<(Ref, Request)>;

impl Move {
    pub fn dry_run(&self, seen: &Seen) -> Result<Vec<Write>, Unread> {
        let write = |(object, request)| Write { object, request, summary: None };
        match (MoveView { record: self, seen }).writes() {
            Ok(writes) => Ok(writes.into_iter().map(write).collect()),
            Err(Halt::Unread(unread)) => Err(unread),
            // The move itself will meet the same, before it stops anything.
            Err(Halt::Next(_)) => Ok(Vec::new()),
        }
    }
}

/// A change that others make meanwhile says nothing of what the server admits.
fn any_version(uid: &str) -> ObjectVersion {
    ObjectVersion { uid: uid.to_owned(), resource_version: String::new() }
}

impl MoveView<'_> {
    fn writes(self) -> Flow<Writes> {
        let [binding, policy] = manifests::hold_names(&self.record.hold);
        let mut made = vec![
            (binding, manifests::binding(self.record)),
            (policy, manifests::policy(self.record, Some(self.next_deadline()?))),
        ];
        if let Some(wanted) = &self.record.new_node {
            made.push((manifests::placeholder_name(self.record), self.placeholder(wanted)?));
        }
        for part in self.parts() {
            made.extend(part.objects()?);
        }
        let mut writes: Writes =
            made.into_iter().map(|(name, manifest)| (name, Request::Create(manifest))).collect();
        for name in &self.record.pods {
            let running = self.seen.get(name)?.filter(|pod| has_node(pod));
            writes
                .extend(running.map(|pod| (name.clone(), Request::Evict(ObjectVersion::of(pod)))));
        }
        if let Some((guard, node)) =
            self.record.guard.as_ref().zip(self.node(self.record.node_name())?)
        {
            let request = Request::Patch(any_version(raw::uid(node)), self.guarded(guard));
            writes.push((raw::reference(Kind::Node, node), request));
        }
        if let Some(name) = &self.record.switchover
            && let Some(database) = self.seen.get(name)?
        {
            let status = json!({"status": {"phase": SWITCHING}});
            let request = Request::PatchStatus(any_version(raw::uid(database)), status);
            writes.push((name.clone(), request));
        }
        writes.extend(self.parts().flat_map(Part::replacement));
        Ok(writes)
    }
}

impl Part<'_> {
    fn objects(self) -> Flow<Vec<(Ref, Value)>> {
        let (blueprint, recipe) = (self.blueprint(), &self.claim.transfer.recipe);
        let mut made = self.way().objects(self);
        if recipe.has_own_class {
            made.push((blueprint.own(Kind::StorageClass), self.own_class()?));
        }
        if self.claim.is_staged() {
            made.push((self.staging(), blueprint.staging(&self.claim.original, None)));
        }
        Ok(made)
    }

    fn replacement(self) -> Writes {
        let retention = self.claim.old.iter().map(|disk| {
            let version = any_version(&disk.uid);
            (disk.reference(), Request::Patch(version, volume::policy(volume::RETAIN)))
        });
        let deletion = Request::Delete(ObjectVersion::of(&self.claim.original));
        let creation = Request::Create(self.blueprint().successor(None, &[]));
        let writes = (!self.claim.was_gone()).then_some(deletion).into_iter().chain([creation]);
        retention.chain(writes.map(|it| (self.name().clone(), it))).collect()
    }
}
