//! Whole objects, and writes that hold only for the very version that was read.

use http::header::{ACCEPT, CONTENT_TYPE};
use http::{Method, Request, StatusCode};
use jiff::Timestamp;
use serde_json::{Value, json};
use voltopo::objects::{Kind, Ref};
use voltopo::{Text, words};

use super::Error;
use crate::connection::{self, Connection};

const MANAGER: &str = "voltopo";
const JSON: &str = "application/json";
const ONLY_METADATA: &str = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1";
/// The reasons of our Events.
pub(super) const FIX_EVENT: &str = "VoltopoFix";
pub(super) const UNDO_EVENT: &str = "VoltopoUndo";

/// A cluster to write to.
#[derive(Clone)]
pub struct Api {
    connection: Connection,
    is_dry: bool,
}

/// One thing that a user may or may not do.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Permission {
    pub verb: &'static str,
    pub kind: Kind,
    pub namespace: Text,
    /// Empty for `create`, which is never granted by name.
    pub name: Text,
}

/// What becomes of the objects that a deleted one owns.
#[derive(Clone, Copy)]
pub(super) enum Dependents {
    /// The garbage collector deletes them, as it does by default.
    Delete,
    /// It takes their owner reference off, and only then lets the owner go.
    Keep,
}

impl Api {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), is_dry: false }
    }

    /// The server validates and admits what is written through this, and stores none of it.
    pub(super) fn dry(&self) -> Self {
        Self { is_dry: true, ..self.clone() }
    }

    pub(super) fn server(&self) -> &Text {
        self.connection.server()
    }

    /// What tells this cluster from all others, whatever its address: the UID of kube-system.
    pub(super) async fn identity(&self) -> Result<String, Error> {
        let path = "/api/v1/namespaces?fieldSelector=metadata.name%3Dkube-system";
        let list = self.read(path).await?;
        let uid = list["items"][0]["metadata"]["uid"].as_str().unwrap_or_default();
        let is_plain =
            !uid.is_empty() && uid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        is_plain.then(|| uid.to_owned()).ok_or_else(|| {
            Error::Declined("the cluster has no namespace kube-system to be known by".into())
        })
    }

    pub(super) async fn read(&self, path: &str) -> Result<Value, Error> {
        self.parse(&self.connection.get(path).await?)
    }

    /// One page of a collection, with nothing of its items but their metadata.
    pub(super) async fn metadata(&self, collection: &str, token: &str) -> Result<Value, Error> {
        let path = format!("{collection}?limit=500&continue={}", encoded(token));
        self.parse(&self.connection.get_as(&path, ONLY_METADATA).await?.bytes().await?)
    }

    pub(super) async fn find(&self, object: &Ref) -> Result<Option<Value>, Error> {
        match self.connection.get(&path(object)?).await {
            Ok(body) => self.parse(&body).map(Some),
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    pub(super) async fn get(&self, object: &Ref) -> Result<Value, Error> {
        self.find(object).await?.ok_or_else(|| Error::Conflict(object.clone()))
    }

    /// Merges a patch into `read`. It fails if anything has changed since, its status included.
    pub(super) async fn patch(
        &self,
        object: &Ref,
        read: &Value,
        patch: &Value,
    ) -> Result<Value, Error> {
        let mut body = patch.clone();
        json_patch::merge(&mut body, &json!({"metadata": self.preconditions(read)?}));
        let path = format!("{}?{}", path(object)?, self.options());
        let reply = self.send(Method::PATCH, &path, "application/merge-patch+json", &body).await;
        self.parse(&reply.map_err(|error| Error::of_write(error, "patch", object))?)
    }

    /// Deletes `read`, on the same condition.
    pub(super) async fn delete(
        &self,
        object: &Ref,
        read: &Value,
        dependents: Dependents,
    ) -> Result<(), Error> {
        self.delete_if(object, self.preconditions(read)?, dependents).await
    }

    /// Takes the finalizer `orphan` off a deleted object, by deleting it under the other policy.
    pub(super) async fn stop_orphaning(&self, object: &Ref, read: &Value) -> Result<(), Error> {
        // The server refuses such a second deletion with any resourceVersion, even the right one.
        let same_object = json!({"uid": self.preconditions(read)?["uid"]});
        self.delete_if(object, same_object, Dependents::Delete).await
    }

    async fn delete_if(
        &self,
        object: &Ref,
        preconditions: Value,
        dependents: Dependents,
    ) -> Result<(), Error> {
        let dry_run: &[&str] = if self.is_dry { &["All"] } else { &[] };
        let body = json!({
            "apiVersion": "v1",
            "kind": "DeleteOptions",
            "preconditions": preconditions,
            "propagationPolicy": match dependents {
                Dependents::Delete => "Background",
                Dependents::Keep => "Orphan",
            },
            "dryRun": dry_run,
        });
        let reply = self.send(Method::DELETE, &path(object)?, JSON, &body).await;
        reply.map(drop).map_err(|error| Error::of_write(error, "delete", object))
    }

    /// A name that is taken is a conflict.
    pub(super) async fn create(&self, object: &Ref, manifest: &Value) -> Result<Value, Error> {
        let path = format!("{}?{}", collection(kind(object)?, &object.namespace), self.options());
        let reply = self.send(Method::POST, &path, JSON, manifest).await;
        self.parse(&reply.map_err(|error| Error::of_write(error, "create", object))?)
    }

    /// Leaves an Event on an object.
    pub(super) async fn record(
        &self,
        object: &Ref,
        uid: &Value,
        reason: &str,
        message: &str,
    ) -> Result<(), Error> {
        let now = Timestamp::now().strftime("%FT%TZ").to_string();
        let event = json!({
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"generateName": "voltopo-"},
            "involvedObject": {
                "apiVersion": kind(object)?.api_version(),
                "kind": object.kind,
                "namespace": object.namespace,
                "name": object.name,
                "uid": uid,
            },
            "type": "Normal",
            "reason": reason,
            "message": format!("{message:.1000}"),
            "source": {"component": MANAGER},
            "firstTimestamp": now,
            "lastTimestamp": now,
            "count": 1,
        });
        let name = Ref::new(Kind::Event, &event_namespace(object), &MANAGER.into());
        self.create(&name, &event).await.map(drop)
    }

    pub(super) async fn allows(&self, permission: &Permission) -> Result<bool, Error> {
        let Permission { verb, kind, namespace, name } = permission;
        let review = json!({
            "apiVersion": "authorization.k8s.io/v1",
            "kind": "SelfSubjectAccessReview",
            "spec": {"resourceAttributes": {
                "verb": verb,
                "group": kind.group(),
                "resource": kind.plural(),
                "namespace": namespace,
                "name": name,
            }},
        });
        let path = "/apis/authorization.k8s.io/v1/selfsubjectaccessreviews";
        let answer = self.parse(&self.send(Method::POST, path, JSON, &review).await?)?;
        Ok(answer["status"]["allowed"] == true)
    }

    fn options(&self) -> String {
        format!("fieldManager={MANAGER}{}", if self.is_dry { "&dryRun=All" } else { "" })
    }

    fn preconditions(&self, read: &Value) -> Result<Value, Error> {
        let field = |name| read["metadata"][name].as_str().filter(|value| !value.is_empty());
        match (field("uid"), field("resourceVersion")) {
            // A rehearsal asks whether a write is valid, which a busy object must not obscure.
            (Some(uid), _) if self.is_dry => Ok(json!({"uid": uid})),
            (Some(uid), Some(version)) => Ok(json!({"uid": uid, "resourceVersion": version})),
            _ => Err(self.malformed("an object has no UID or resourceVersion")),
        }
    }

    async fn send(
        &self,
        method: Method,
        path: &str,
        media_type: &str,
        body: &Value,
    ) -> Result<bytes::Bytes, connection::Error> {
        let request = Request::builder().method(method).uri(path);
        let request = request.header(ACCEPT, JSON).header(CONTENT_TYPE, media_type);
        let request = (request.body(body.to_string().into_bytes()))
            .map_err(|cause| connection::Error::Setting(cause.to_string().into()))?;
        self.connection.send(request).await?.bytes().await
    }

    fn parse(&self, body: &[u8]) -> Result<Value, Error> {
        let object = serde_json::from_slice(body).map_err(|cause| self.malformed(cause))?;
        Ok(Value::Object(object))
    }

    fn malformed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = format!("its reply makes no sense: {cause}").into();
        connection::Error::Unreachable { server: self.server().clone(), cause }.into()
    }
}

impl std::fmt::Display for Permission {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}", self.verb, self.kind.plural())?;
        match self.namespace.as_str() {
            "" => Ok(()),
            namespace => write!(f, " -n {}", words::quoted(namespace)),
        }
    }
}

/// Events about cluster-scoped objects live in `default`.
pub(super) fn event_namespace(object: &Ref) -> Text {
    if object.namespace.is_empty() { "default".into() } else { object.namespace.clone() }
}

pub(super) fn kind(object: &Ref) -> Result<Kind, Error> {
    let unknown = || Error::Declined(format!("{object} is of a kind that voltopo does not change"));
    object.known_kind().ok_or_else(unknown)
}

fn path(object: &Ref) -> Result<String, Error> {
    // Without a name, the path would mean every object of the kind.
    if object.name.trim_matches('.').is_empty() {
        return Err(Error::Declined(format!("{object} is not a name")));
    }
    Ok(format!("{}/{}", collection(kind(object)?, &object.namespace), encoded(&object.name)))
}

fn collection(kind: Kind, namespace: &str) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    let scope = match kind.is_namespaced() {
        true => format!("/namespaces/{}", encoded(namespace)),
        false => String::new(),
    };
    format!("/{root}/{}{scope}/{}", kind.api_version(), kind.plural())
}

fn encoded(text: &str) -> String {
    form_urlencoded::byte_serialize(text.as_bytes()).collect()
}
