//! Whole objects, and writes that hold only for the very version that was read.

use std::time::Duration;

use http::StatusCode;
use k8s_openapi::api::admissionregistration::v1::{
    ValidatingAdmissionPolicy, ValidatingAdmissionPolicyBinding,
};
use k8s_openapi::api::authentication::v1::SelfSubjectReview;
use k8s_openapi::api::core::v1::{Event, EventSource, ObjectReference};
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{ObjectMeta, Time};
use k8s_openapi::jiff::Timestamp;
use kube::Resource;
use kube::api::{
    DeleteParams, EvictParams, GetParams, ListParams, Patch, PatchParams, PostParams,
    Preconditions, PropagationPolicy, WatchEvent, WatchParams,
};
use kube::core::{ObjectList, PartialObjectMeta, Request};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::time::timeout;
use voltopo::Text;
use voltopo::model::cloudnative_pg;
use voltopo::objects::{Kind, Ref, volume_move};
use voltopo::procedure::moves::manifests;
use voltopo::procedure::raw::{self, MANAGER};
use voltopo::procedure::{self, ObjectVersion, Revision, Write};

use super::Error;
use crate::cluster::connection::{self, Built, Connection};

/// The reasons of our Events.
pub(super) const FIX_EVENT: &str = "VoltopoFix";
pub(super) const UNDO_EVENT: &str = "VoltopoUndo";
/// The server replays what it remembers at once, and ends the watch after a second.
const REPLAY_TIME: Duration = Duration::from_secs(4);

const TWO_BUDGETS: &str = "more than one PodDisruptionBudget";

/// A cluster to write to.
#[derive(Clone)]
pub(super) struct Api {
    pub connection: Connection,
    is_dry: bool,
}

impl Api {
    pub fn new(connection: &Connection) -> Self {
        Self { connection: connection.clone(), is_dry: false }
    }

    /// The server validates and admits what is written through this, and stores none of it.
    pub fn dry(&self) -> Self {
        Self { is_dry: true, ..self.clone() }
    }

    pub fn server(&self) -> &Text {
        self.connection.server()
    }

    pub async fn send<T: DeserializeOwned>(&self, request: Built) -> Result<T, Error> {
        self.parse(&self.connection.send(request?).await?.bytes().await?)
    }

    /// The name by which the server knows the user.
    pub async fn user(&self) -> Option<Text> {
        let reviews = Request::new(SelfSubjectReview::url_path(&(), None));
        let answer: SelfSubjectReview =
            self.post(&reviews, &SelfSubjectReview::default()).await.ok()?;
        Some(answer.status?.user_info?.username?.into())
    }

    /// A path that is no object's, such as those of discovery.
    pub async fn read<T: DeserializeOwned>(&self, path: &str) -> Result<T, Error> {
        self.parse(&self.connection.get(path).await?)
    }

    pub async fn find_in<T: DeserializeOwned>(
        &self,
        collection: &Request,
        name: &str,
    ) -> Result<Option<T>, Error> {
        match self.send(collection.get(name, &GetParams::default())).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
            found => found.map(Some),
        }
    }

    pub async fn find(&self, object: &Ref) -> Result<Option<Value>, Error> {
        let found: Option<Value> = self.find_in(&collection(object)?, &object.name).await?;
        // Without both, a write that rests on this read would hold for any version.
        let is_vague = |it: ObjectVersion| it.uid.is_empty() || it.resource_version.is_empty();
        match found.as_ref().map(ObjectVersion::of).is_some_and(is_vague) {
            true => Err(self.malformed("an object has no UID or resourceVersion")),
            false => Ok(found),
        }
    }

    pub async fn get(&self, object: &Ref) -> Result<Value, Error> {
        self.find(object).await?.ok_or_else(|| Error::Conflict(object.clone()))
    }

    /// An object's metadata, if it exists, in a list that has the cluster's resourceVersion.
    pub async fn listed(&self, object: &Ref) -> Result<ObjectList<PartialObjectMeta>, Error> {
        self.send(collection(object)?.list_metadata(&ListParams::default().fields(&named(object))))
            .await
    }

    /// What the server remembers of an object since a resourceVersion, up to the first revision that
    /// is enough. That may be nothing.
    pub async fn history(
        &self,
        object: &Ref,
        after: &str,
        is_enough: fn(&Revision) -> bool,
    ) -> Result<Vec<Revision>, Error> {
        let parameters = WatchParams::default().fields(&named(object)).timeout(1);
        let request = collection(object)?.watch(&parameters.disable_bookmarks(), after)?;
        let replay = async {
            let (mut reply, mut events) = (self.connection.send(request).await?, Vec::new());
            while let Some(chunk) = reply.chunk().await? {
                events.extend(chunk);
                if events.ends_with(b"\n") && revisions(&events).any(|it| is_enough(&it)) {
                    break;
                }
            }
            Ok::<_, Error>(revisions(&events).collect())
        };
        match timeout(REPLAY_TIME, replay).await {
            Ok(Ok(revisions)) => Ok(revisions),
            Ok(Err(error)) if error.is_transient() => Err(error),
            _ => Ok(Vec::new()),
        }
    }

    pub async fn write(&self, Write { object, request, .. }: &Write) -> Result<Value, Error> {
        match request {
            procedure::Request::Patch(version, patch) => self.patch(object, version, patch).await,
            procedure::Request::PatchStatus(version, patch) => {
                self.patch_part(object, Some("status"), version, patch).await
            }
            procedure::Request::Delete(version) => {
                self.delete(object, self.preconditions(version), PropagationPolicy::Background)
                    .await
            }
            procedure::Request::DeleteOrphaning(version) => {
                self.delete(object, self.preconditions(version), PropagationPolicy::Orphan).await
            }
            procedure::Request::Create(manifest) => self.create(object, manifest).await,
            // A pod's status changes all the time.
            procedure::Request::Evict(version) => {
                let same_pod =
                    Preconditions { resource_version: None, ..self.preconditions(version) };
                self.evict(object, same_pod).await
            }
            procedure::Request::EvictUnchanged(version) => {
                self.evict(object, self.preconditions(version)).await
            }
        }
    }

    async fn evict(&self, pod: &Ref, preconditions: Preconditions) -> Result<Value, Error> {
        let delete_options = Some(DeleteParams::default().preconditions(preconditions));
        let parameters = EvictParams { delete_options, post_options: self.post_params() };
        let evicted = self.send(collection(pod)?.evict(&pod.name, &parameters)).await;
        evicted.map_err(|error| match error.status() {
            Some(StatusCode::TOO_MANY_REQUESTS) => {
                Error::Budget(pod.clone(), error.refusal().into())
            }
            // The server calls it an error of its own, and no retry mends it.
            Some(StatusCode::INTERNAL_SERVER_ERROR) if error.to_string().contains(TWO_BUDGETS) => {
                let message = format!("it has {TWO_BUDGETS}. Delete one, or narrow its selector");
                Error::Refused { verb: "evict", object: pod.clone(), message: message.into() }
            }
            _ => error.of_write("evict", pod),
        })
    }

    /// Merges a patch into one version. It fails if anything has changed since, the status included.
    pub async fn patch(
        &self,
        object: &Ref,
        version: &ObjectVersion,
        patch: &Value,
    ) -> Result<Value, Error> {
        self.patch_part(object, None, version, patch).await
    }

    async fn patch_part(
        &self,
        object: &Ref,
        subresource: Option<&str>,
        version: &ObjectVersion,
        patch: &Value,
    ) -> Result<Value, Error> {
        let body = raw::merged(patch, &json!({"metadata": self.preconditions(version)}));
        let parameters = PatchParams { dry_run: self.is_dry, ..PatchParams::apply(MANAGER) };
        let body =
            if raw::is_strategic(patch) { Patch::Strategic(body) } else { Patch::Merge(body) };
        let request = match subresource {
            Some(part) => {
                collection(object)?.patch_subresource(part, &object.name, &parameters, &body)
            }
            None => collection(object)?.patch(&object.name, &parameters, &body),
        };
        self.send(request).await.map_err(|error| error.of_write("patch", object))
    }

    /// Takes the finalizer `orphan` off a deleted object, by deleting it under the other policy.
    pub async fn stop_orphaning(&self, object: &Ref, version: &ObjectVersion) -> Result<(), Error> {
        // The server refuses such a second deletion with any resourceVersion, even the right one.
        let same_object = Preconditions { resource_version: None, ..self.preconditions(version) };
        self.delete(object, same_object, PropagationPolicy::Background).await.map(drop)
    }

    async fn delete(
        &self,
        object: &Ref,
        preconditions: Preconditions,
        propagation: PropagationPolicy,
    ) -> Result<Value, Error> {
        let parameters = DeleteParams {
            dry_run: self.is_dry,
            propagation_policy: Some(propagation),
            ..DeleteParams::default().preconditions(preconditions)
        };
        let request = collection(object)?.delete(&object.name, &parameters);
        self.send(request).await.map_err(|error| error.of_write("delete", object))
    }

    /// A name that is taken is a conflict.
    pub async fn create(&self, object: &Ref, manifest: &impl Serialize) -> Result<Value, Error> {
        let created = self.post(&collection(object)?, manifest).await;
        created.map_err(|error| error.of_write("create", object))
    }

    pub async fn post<T: DeserializeOwned>(
        &self,
        collection: &Request,
        manifest: &impl Serialize,
    ) -> Result<T, Error> {
        self.send(body(manifest).and_then(|body| collection.create(&self.post_params(), body)))
            .await
    }

    pub async fn put<T: DeserializeOwned>(
        &self,
        collection: &Request,
        name: &str,
        manifest: &impl Serialize,
    ) -> Result<T, Error> {
        let parameters = self.post_params();
        self.send(body(manifest).and_then(|body| collection.replace(name, &parameters, body))).await
    }

    /// Leaves an Event on an object.
    pub async fn record(
        &self,
        object: &Ref,
        uid: &str,
        reason: &str,
        message: &str,
    ) -> Result<(), Error> {
        let now = Some(Time(Timestamp::now()));
        let event = Event {
            metadata: ObjectMeta { generate_name: Some(format!("{MANAGER}-")), ..<_>::default() },
            involved_object: ObjectReference {
                api_version: Some(kind(object)?.api_version().to_owned()),
                kind: Some(object.kind.to_string()),
                namespace: Some(object.namespace.to_string()),
                name: Some(object.name.to_string()),
                uid: Some(uid.to_owned()),
                ..ObjectReference::default()
            },
            type_: Some("Normal".to_owned()),
            reason: Some(reason.to_owned()),
            message: Some(format!("{message:.1000}")),
            source: Some(EventSource { component: Some(MANAGER.to_owned()), host: None }),
            first_timestamp: now.clone(),
            last_timestamp: now,
            count: Some(1),
            ..Event::default()
        };
        let name = Ref::new(Kind::Event, &event_namespace(object), &MANAGER.into());
        self.create(&name, &event).await.map(drop)
    }

    fn post_params(&self) -> PostParams {
        PostParams { dry_run: self.is_dry, field_manager: Some(MANAGER.to_owned()) }
    }

    /// A dry run asks whether a write is valid, which a busy object must not obscure.
    fn preconditions(&self, version: &ObjectVersion) -> Preconditions {
        let resource_version = (!self.is_dry).then(|| version.resource_version.clone());
        Preconditions { uid: Some(version.uid.clone()), resource_version }
    }

    fn parse<T: DeserializeOwned>(&self, body: &[u8]) -> Result<T, Error> {
        serde_json::from_slice(body).map_err(|cause| self.malformed(cause))
    }

    pub fn malformed(&self, cause: impl std::fmt::Display) -> Error {
        let cause = format!("its reply makes no sense: {cause}").into();
        connection::Error::Unreachable { server: self.server().clone(), cause }.into()
    }
}

/// Events about cluster-scoped objects live in `default`.
pub(super) fn event_namespace(object: &Ref) -> Text {
    if object.namespace.is_empty() { "default".into() } else { object.namespace.clone() }
}

pub(super) fn kind(object: &Ref) -> Result<Kind, Error> {
    object.known_kind().ok_or_else(|| Error::UnknownKind(object.clone()))
}

pub(super) fn collection(object: &Ref) -> Result<Request, Error> {
    Ok(match object.kind.as_str() {
        manifests::POLICY => Request::new(ValidatingAdmissionPolicy::url_path(&(), None)),
        manifests::BINDING => Request::new(ValidatingAdmissionPolicyBinding::url_path(&(), None)),
        volume_move::KIND => {
            Request::new(format!("/apis/{}/volumemoves", volume_move::GROUP_VERSION))
        }
        cloudnative_pg::KIND => Request::new(format!(
            "/apis/postgresql.cnpg.io/v1/namespaces/{}/clusters",
            object.namespace
        )),
        _ => connection::collection(kind(object)?, Some(&object.namespace)),
    })
}

fn revisions(events: &[u8]) -> impl Iterator<Item = Revision> {
    serde_json::Deserializer::from_slice(events).into_iter().map_while(|event| match event {
        Ok(WatchEvent::Added(object) | WatchEvent::Modified(object)) => {
            Some(Revision { object, is_last: false })
        }
        Ok(WatchEvent::Deleted(object)) => Some(Revision { object, is_last: true }),
        _ => None,
    })
}

fn named(object: &Ref) -> String {
    format!("metadata.name={}", object.name)
}

fn body(manifest: &impl Serialize) -> Result<Vec<u8>, kube::core::request::Error> {
    serde_json::to_vec(manifest).map_err(kube::core::request::Error::SerializeBody)
}
