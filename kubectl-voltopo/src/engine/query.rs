//! Answers what procedures ask about the cluster.

use std::collections::{BTreeMap, BTreeSet};

use k8s_openapi::apimachinery::pkg::apis::meta::v1::{APIResource, APIResourceList};
use kube::api::PostParams;
use kube::core::Request;
use serde_json::{Value, json};
use voltopo::objects::{Kind, Ref};
use voltopo::procedure::{Query, Seen, Unread, raw};

use super::Error;
use super::api::{self, Api};
use crate::cluster::Pages;
use crate::cluster::connection::{collection, group_path};
use serde::Deserialize;

/// So many objects of one kind and namespace are listed, and not asked for one by one.
const WORTH_A_LIST: usize = 32;

impl Api {
    /// Asks a pure function, and reads whatever it looks at.
    pub async fn ask<T>(
        &self,
        question: impl Fn(&Seen) -> Result<T, Unread>,
    ) -> Result<(T, Seen), Error> {
        self.ask_knowing(Seen::default(), question).await
    }

    pub async fn ask_knowing<T>(
        &self,
        mut seen: Seen,
        question: impl Fn(&Seen) -> Result<T, Unread>,
    ) -> Result<(T, Seen), Error> {
        loop {
            match question(&seen) {
                Ok(answer) => return Ok((answer, seen)),
                Err(Unread(query)) => {
                    let answer = self.answer(&query).await?;
                    seen.insert(query, answer);
                }
            }
        }
    }

    pub async fn answer(&self, query: &Query) -> Result<Vec<Value>, Error> {
        match query {
            Query::Object(object) => Ok(self.find(object).await?.into_iter().collect()),
            Query::Users(claims) => {
                let pods = collection(Kind::Pod, claims.first().map(|it| it.namespace.as_str()));
                let is_one = |it: &Value| {
                    claims
                        .iter()
                        .any(|claim| it["persistentVolumeClaim"]["claimName"] == *claim.name)
                };
                self.search(&pods, None, |pod| raw::items(&pod["spec"]["volumes"]).any(is_one))
                    .await
            }
            Query::Attachments(volumes) => {
                let is_of_one = |it: &Value| {
                    volumes
                        .iter()
                        .any(|name| it["spec"]["source"]["persistentVolumeName"] == **name)
                };
                self.search(&collection(Kind::VolumeAttachment, None), None, is_of_one).await
            }
            Query::Failures(object, uid) => {
                let events = collection(Kind::Event, Some(&object.namespace));
                let fields = format!("involvedObject.uid={uid},type=Warning");
                // They only say more about a wait.
                let mut found =
                    self.search(&events, Some(fields), |_| true).await.unwrap_or_default();
                found.sort_by_cached_key(|it| {
                    voltopo::objects::Event::deserialize(it).ok()?.last_seen()
                });
                Ok(found)
            }
            Query::Snapshots(claim) => {
                let all = collection(Kind::VolumeSnapshot, Some(&claim.namespace));
                let is_its =
                    |it: &Value| it["spec"]["source"]["persistentVolumeClaimName"] == *claim.name;
                // They only name what holds a claim.
                Ok(self.search(&all, None, is_its).await.unwrap_or_default())
            }
            Query::Owner(version, owner) => match self.owner(version, owner).await {
                Err(error) if !error.is_transient() => Ok(vec![Value::Null]),
                found => found.map(Vec::from_iter),
            },
            Query::Listed(object) => {
                let list = self.listed(object).await?;
                let now = &list.metadata.resource_version;
                let uids = list.iter().map(|found| &found.metadata.uid);
                Ok(uids
                    .map(|uid| json!({"metadata": {"uid": uid, "resourceVersion": now}}))
                    .collect())
            }
            Query::History(object, after) => {
                let history = self.history(object, after, |revision| revision.is_last).await?;
                Ok(history.into_iter().map(|revision| revision.object).collect())
            }
            Query::Clock => Ok(vec![json!(self.connection.now().as_second())]),
            Query::Refusal { claim, manifest, run } => self.refusal(claim, manifest, run).await,
        }
    }

    /// At least the metadata of each of these objects that exists.
    pub async fn metadata(&self, objects: BTreeSet<&Ref>) -> Result<BTreeMap<Ref, Value>, Error> {
        let (objects, mut found) = (Vec::from_iter(objects), BTreeMap::new());
        for group in objects.chunk_by(|a, b| a.kind == b.kind && a.namespace == b.namespace) {
            if group.len() >= WORTH_A_LIST {
                found.extend(self.list_metadata(group).await?);
                continue;
            }
            for &object in group {
                found.extend(self.find(object).await?.map(|it| (object.clone(), it)));
            }
        }
        Ok(found)
    }

    /// `group` is sorted, and of one kind and namespace.
    async fn list_metadata(&self, group: &[&Ref]) -> Result<Vec<(Ref, Value)>, Error> {
        let Some(first) = group.first() else { return Ok(Vec::new()) };
        let kind = api::kind(first)?;
        let named = |it: &Value| {
            Ref::new(kind, &first.namespace, &raw::text(&it["metadata"]["name"]).into())
        };
        let all = collection(kind, Some(&first.namespace));
        let is_wanted = |it: &Value| group.binary_search(&&named(it)).is_ok();
        let listed = Pages::of_metadata(&self.connection, &all).filter(is_wanted).await?;
        Ok(listed.into_iter().map(|it| (named(&it), it)).collect())
    }

    /// An owner can be of any kind, so discovery has to say where it is.
    async fn owner(&self, version: &str, owner: &Ref) -> Result<Option<Value>, Error> {
        let root = group_path(version);
        let served: APIResourceList = self.read(&root).await?;
        let is_it = |it: &&APIResource| it.kind == *owner.kind && !it.name.contains('/');
        let unknown = || Error::UnknownKind(owner.clone());
        let APIResource { name, namespaced, .. } =
            served.resources.iter().find(is_it).ok_or_else(unknown)?;
        let path = match namespaced {
            true => format!("{root}/namespaces/{}/{name}", owner.namespace),
            false => format!("{root}/{name}"),
        };
        self.find_in(&Request::new(path), &owner.name).await
    }

    pub async fn search(
        &self,
        collection: &Request,
        field_selector: Option<String>,
        is_wanted: impl Fn(&Value) -> bool,
    ) -> Result<Vec<Value>, Error> {
        Ok(Pages::of_objects(&self.connection, collection, field_selector)
            .filter(is_wanted)
            .await?)
    }

    async fn refusal(&self, claim: &Ref, manifest: &str, run: &str) -> Result<Vec<Value>, Error> {
        let stranger =
            PostParams { dry_run: true, field_manager: Some("voltopo-probe".to_owned()) };
        let claims = collection(Kind::PersistentVolumeClaim, Some(&claim.namespace));
        match self.send::<Value>(claims.create(&stranger, manifest.into())).await {
            Err(error) if error.is_transient() => Err(error),
            Err(error) if error.refusal().contains(run) => Ok(vec![Value::Null]),
            _ => Ok(Vec::new()),
        }
    }
}
