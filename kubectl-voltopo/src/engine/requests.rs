//! VolumeMoves on the server.

use http::StatusCode;
use jiff::Timestamp;
use kube::api::ListParams;
use serde::Deserialize;
use serde_json::{Value, json};
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::objects::volume_move::{Identity, Status, VolumeMove};
use voltopo::procedure::{ObjectVersion, Request, Write};

use super::Error;
use super::api::{self, Api};

/// A VolumeMove has it while any of its moves may be half made.
const FINALIZER: &str = "voltopo.dev/moves";

pub struct Requests {
    api: Api,
}

#[derive(Deserialize)]
struct List {
    items: Vec<VolumeMove>,
}

impl Requests {
    pub(super) fn new(api: &Api) -> Self {
        Self { api: api.clone() }
    }

    /// By the server's clock.
    pub fn now(&self) -> Timestamp {
        self.api.connection.now()
    }

    pub async fn list(&self) -> Result<Vec<VolumeMove>, Error> {
        let all = api::collection(&named(&Text::EMPTY))?;
        match self.api.send::<List>(all.list(&ListParams::default())).await {
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => {
                Err(Error::NoVolumeMoves)
            }
            listed => Ok(listed?.items),
        }
    }

    pub async fn get(&self, name: &Text) -> Result<VolumeMove, Error> {
        let name = named(name);
        let found = self.api.find_in(&api::collection(&name)?, &name.name).await?;
        found.ok_or(Error::NoSuchRequest(name))
    }

    pub async fn create(&self, request: &VolumeMove, is_dry: bool) -> Result<(), Error> {
        let (name, api) = (
            request.identity().reference(),
            if is_dry { self.api.dry() } else { self.api.clone() },
        );
        match api.post::<Value>(&api::collection(&name)?, request).await {
            Err(error) => Err(match error.status() {
                Some(StatusCode::NOT_FOUND) => Error::NoVolumeMoves,
                Some(StatusCode::CONFLICT) => Error::NameTaken(name),
                _ => error.of_write("create", &name),
            }),
            Ok(_) => Ok(()),
        }
    }

    pub fn is_guarded(request: &VolumeMove) -> bool {
        request.metadata.finalizers.iter().any(|it| it == FINALIZER)
    }

    /// Adds the finalizer, or takes it off.
    pub async fn guard(&self, request: &VolumeMove, is_guarded: bool) -> Result<(), Error> {
        let others =
            request.metadata.finalizers.iter().map(Text::as_str).filter(|it| *it != FINALIZER);
        let finalizers = Value::from_iter(others.chain(is_guarded.then_some(FINALIZER)));
        let patch = json!({"metadata": {"finalizers": finalizers}});
        self.write(request, |version| Request::Patch(version, patch)).await
    }

    pub async fn report(&self, request: &VolumeMove, status: &Status) -> Result<(), Error> {
        self.write(request, |version| Request::PatchStatus(version, json!({"status": status})))
            .await
    }

    pub async fn delete(&self, request: &VolumeMove) -> Result<(), Error> {
        self.write(request, Request::Delete).await
    }

    /// It holds only for the version that was read.
    async fn write(
        &self,
        read: &VolumeMove,
        request: impl FnOnce(ObjectVersion) -> Request,
    ) -> Result<(), Error> {
        let (uid, resource_version) =
            (read.metadata.uid.to_string(), read.metadata.resource_version.to_string());
        let request = request(ObjectVersion { uid, resource_version });
        self.api
            .write(&Write { object: read.identity().reference(), request, summary: None })
            .await
            .map(drop)
    }
}

fn named(name: &Text) -> Ref {
    Identity { name: name.clone(), ..Identity::default() }.reference()
}
