//! The agent's objects in one cluster. Only those that bear install's mark are changed or deleted.

use std::fmt;
use std::io::{self, Write};

use anyhow::{Context, Result, bail};
use futures::future::try_join_all;
use http::StatusCode;
use k8s_openapi::api::rbac::v1::ClusterRoleBinding;
use kube::Resource;
use kube::api::{DeleteParams, GetParams, Patch, PatchParams, Preconditions};
use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request, TypeMeta};
use serde::Deserialize;
use serde_json::{Value, json};

use super::manifests::{self, DEFAULT_IMAGE, DEFAULT_NAMESPACE, NAME};
use crate::cluster::connection::{Built, Connection};

const NAME_LABEL: &str = "app.kubernetes.io/name";
const MARK: &str = "app.kubernetes.io/managed-by";
const MANAGER: &str = "kubectl-voltopo";
const LEFT: &str = "left as it is: `agent install` did not make it";

/// An object's collection, and its name there.
type Address = (Request, String);

pub struct Installation {
    connection: Connection,
    pub namespace: String,
    pub image: String,
    parts: Vec<Part>,
}

struct Part {
    wanted: Value,
    found: Option<Value>,
}

impl Installation {
    /// Reads what is there. The namespace and the image default to those already in use.
    pub async fn find(
        connection: &Connection,
        namespace: Option<&str>,
        image: Option<&str>,
    ) -> Result<Self> {
        let bindings = Request::new(ClusterRoleBinding::url_path(&(), None));
        let binding = get(connection, &(bindings, NAME.to_owned())).await?.unwrap_or_default();
        let is_ours = binding["metadata"]["labels"][NAME_LABEL] == NAME;
        let in_use = binding["subjects"][0]["namespace"].as_str().filter(|_| is_ours);
        if let Some((given, in_use)) =
            namespace.zip(in_use).filter(|(given, in_use)| given != in_use)
        {
            bail!(
                "the agent is in the namespace {in_use}, not {given}; leave out -n, and uninstall it before moving it"
            );
        }
        let namespace = in_use.or(namespace).unwrap_or(DEFAULT_NAMESPACE).to_owned();

        let objects = manifests::objects(&namespace, DEFAULT_IMAGE)?;
        let addresses: Vec<_> = objects.iter().map(address).collect::<Result<_>>()?;
        let found = try_join_all(addresses.iter().map(|it| get(connection, it))).await?;
        let running = found
            .iter()
            .flatten()
            .find_map(|it| it.pointer("/spec/template/spec/containers/0/image")?.as_str());
        let image = image.or(running).unwrap_or(DEFAULT_IMAGE).to_owned();
        let parts = manifests::objects(&namespace, &image)?.into_iter().zip(found);
        let parts = parts.map(|(wanted, found)| Part { wanted, found }).collect();
        Ok(Self { connection: connection.clone(), namespace, image, parts })
    }

    /// Has the server try every object first, so that a refusal leaves nothing half made.
    pub async fn install(&self, dry_run: bool, out: &mut impl Write) -> Result<()> {
        if let Some(part) = self.parts.iter().find(|part| part.is_a_namesake()) {
            bail!(
                "{part} exists and is not the agent's; nothing was changed. Rename or delete it first"
            );
        }
        for part in &self.parts {
            let tried = self.apply(part, true).await;
            let outcome =
                tried.with_context(|| format!("{part} was refused, so nothing was changed"))?;
            if dry_run {
                part.tell(out, outcome, dry_run)?;
            }
        }
        for part in self.parts.iter().filter(|_| !dry_run) {
            let unfinished = || format!("could not apply {part}; install again to finish");
            part.tell(out, self.apply(part, false).await.with_context(unfinished)?, dry_run)?;
        }
        Ok(())
    }

    /// Returns what became of the object.
    async fn apply(&self, part: &Part, dry_run: bool) -> Result<&'static str> {
        if part.found.is_some() && !part.is_marked() {
            return Ok(LEFT);
        }
        let mut object = part.wanted.clone();
        object["metadata"]["labels"][MARK] = json!(MANAGER);
        let (collection, name) = address(&object)?;
        let parameters = PatchParams { dry_run, ..PatchParams::apply(MANAGER).force() };
        let applied =
            self.send(collection.patch(&name, &parameters, &Patch::Apply(object))).await?;
        let settings =
            |object: &Value| ["spec", "rules", "subjects"].map(|field| object[field].clone());
        Ok(match &part.found {
            None => "created",
            Some(found) if settings(found) == settings(&applied) => "unchanged",
            Some(_) => "configured",
        })
    }

    /// Deletes in reverse order. The reports go with their definition.
    pub async fn uninstall(&self, dry_run: bool, out: &mut impl Write) -> Result<()> {
        for (part, found) in
            self.parts.iter().rev().filter_map(|part| Some((part, part.found.as_ref()?)))
        {
            if !part.is_marked() {
                part.tell(out, LEFT, dry_run)?;
                continue;
            }
            let (collection, name) = address(&part.wanted)?;
            let uid = found["metadata"]["uid"].as_str().map(str::to_owned);
            let preconditions = Some(Preconditions { uid, resource_version: None });
            let parameters = DeleteParams { dry_run, preconditions, ..DeleteParams::background() };
            let deleted = self.send(collection.delete(&name, &parameters)).await;
            deleted
                .with_context(|| format!("could not delete {part}; uninstall again to finish"))?;
            part.tell(out, "deleted", dry_run)?;
        }
        Ok(())
    }

    pub fn is_absent(&self) -> bool {
        self.parts.iter().all(|part| part.found.is_none())
    }

    async fn send(&self, request: Built) -> Result<Value> {
        Ok(serde_json::from_slice(&self.connection.fetch(request).await?)?)
    }
}

async fn get(connection: &Connection, (collection, name): &Address) -> Result<Option<Value>> {
    match connection.fetch(collection.get(name, &GetParams::default())).await {
        Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(None),
        reply => {
            let object = serde_json::from_slice(&reply?).ok().filter(Value::is_object);
            let not_kubernetes =
                || format!("{} does not answer like a Kubernetes API server", connection.server());
            object.with_context(not_kubernetes).map(Some)
        }
    }
}

fn address(object: &Value) -> Result<Address> {
    let name = GroupVersionKind::try_from(TypeMeta::deserialize(object)?)?;
    let [namespace, own] = ["namespace", "name"].map(|field| object["metadata"][field].as_str());
    let path = DynamicObject::url_path(&ApiResource::from_gvk(&name), namespace);
    Ok((Request::new(path), own.unwrap_or_default().to_owned()))
}

impl Part {
    fn has_label(&self, key: &str, value: &str) -> bool {
        self.found.as_ref().is_some_and(|found| found["metadata"]["labels"][key] == value)
    }

    fn is_marked(&self) -> bool {
        self.has_label(MARK, MANAGER)
    }

    /// Whether something that did not come from these manifests has its name.
    fn is_a_namesake(&self) -> bool {
        self.found.is_some() && !self.has_label(NAME_LABEL, NAME)
    }

    /// Each line is shown at once, so that an interrupted run has told what it did.
    fn tell(&self, out: &mut impl Write, outcome: &str, dry_run: bool) -> io::Result<()> {
        writeln!(out, "{self} {outcome}{}", if dry_run { " (dry run)" } else { "" })?;
        out.flush()
    }
}

impl fmt::Display for Part {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [kind, name] = [&self.wanted["kind"], &self.wanted["metadata"]["name"]]
            .map(|it| it.as_str().unwrap_or_default());
        write!(f, "{}/{name}", kind.to_lowercase())
    }
}
