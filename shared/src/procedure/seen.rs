//! What the cluster shows.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Request, Wait, Write, raw};
use crate::Text;
use crate::objects::Ref;

/// The answers that were read for one decision.
#[derive(Clone, Debug, Default)]
pub struct Seen(BTreeMap<Query, Vec<Value>>);

/// Something to ask the server. Each answer is a list of objects.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Query {
    Object(Ref),
    /// The pods that name one of these claims, which share a namespace.
    Users(Vec<Ref>),
    /// The attachments of these volumes.
    Attachments(Vec<Text>),
    /// The warning events of the object with this UID, oldest first.
    Failures(Ref, String),
    /// The snapshots of this claim.
    Snapshots(Ref),
    /// An owner, by its API version. One that may not be read is there as null.
    Owner(Text, Ref),
    /// An object's UID, with the resourceVersion at which the whole cluster is.
    Listed(Ref),
    /// What the server remembers of an object from after a resourceVersion until its deletion.
    History(Ref, String),
    /// The server's time, in Unix seconds.
    Clock,
    /// Anything, if the hold of this run would refuse to let someone else make the claim.
    Refusal {
        claim: Ref,
        manifest: String,
        run: String,
    },
}

/// What to read before asking again. So things are read in the order in which a procedure looks at
/// them, and only when it does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unread(pub Query);

impl Seen {
    pub fn insert(&mut self, query: Query, answer: Vec<Value>) {
        self.0.insert(query, answer);
    }

    /// What may serve the next decision too: the objects that were asked for by name.
    pub fn into_objects(mut self) -> Self {
        self.0.retain(|query, _| matches!(query, Query::Object(_)));
        self
    }

    /// Forgets the objects whose change would end a wait.
    pub fn forget(&mut self, wait: &Wait) {
        self.0.retain(|query, _| !matches!(query, Query::Object(object) if wait.hangs_on(object)));
    }

    /// Takes in what a write has made of its object.
    pub fn note(&mut self, Write { object, request, .. }: &Write, reply: Value) {
        let query = Query::Object(object.clone());
        match request {
            Request::Create(_) | Request::Patch(..) if !raw::is_terminating(&reply) => {
                self.insert(query, vec![reply]);
            }
            _ => drop(self.0.remove(&query)),
        }
    }

    /// The objects that were asked for by name, and exist.
    pub fn found(&self) -> impl Iterator<Item = (&Ref, &Value)> {
        self.0.iter().filter_map(|(query, answer)| match query {
            Query::Object(object) => Some((object, answer.first()?)),
            _ => None,
        })
    }

    pub fn get(&self, object: &Ref) -> Result<Option<&Value>, Unread> {
        Ok(self.list(Query::Object(object.clone()))?.first())
    }

    pub fn now(&self) -> Result<i64, Unread> {
        Ok(self.list(Query::Clock)?.first().and_then(Value::as_i64).unwrap_or_default())
    }

    /// The message of an object's last warning.
    pub fn last_failure(&self, name: &Ref, object: &Value) -> Result<Option<Text>, Unread> {
        let failures = self.list(Query::Failures(name.clone(), raw::uid(object).to_owned()))?;
        Ok(failures.last().map(|event| raw::text(&event["message"]).into()))
    }

    pub fn list(&self, query: Query) -> Result<&[Value], Unread> {
        self.0.get(&query).map(Vec::as_slice).ok_or(Unread(query))
    }
}
