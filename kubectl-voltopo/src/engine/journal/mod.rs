//! The record that is made before each write, kept in the cluster and on this machine.
//!
//! The cluster's copy lets anyone with the same rights finish or undo a run. The local one serves
//! those who may not write there. Either is enough to go on with; of two copies the newer counts.

mod config_maps;
mod entry;
mod folder;
mod local_locks;
mod lock;
mod v1;
mod v2;
mod v3;

use std::path::PathBuf;

use itertools::Itertools;
use voltopo::objects::{Kind, Object, Ref};
use voltopo::{Snapshot, Text, words};

use self::config_maps::ConfigMaps;
pub use self::entry::{Entry, Orders, State};
use self::folder::Folder;
pub(super) use self::lock::Lock;
use super::Leases;
use super::api::Api;
use crate::source::{Origin, Source};
use voltopo::objects::Resource;

/// The namespace whose UID tells a cluster from all others, whatever its address.
const IDENTITY: &str = "kube-system";
const LEASE: &str = "voltopo-repair";
/// The user of the controller's runs. No login name has a space.
const CONTROLLER: &str = "the controller";

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "cannot use the journal at {}: {cause}. Make room or correct that, or set XDG_STATE_HOME",
        path.display()
    )]
    Folder { path: PathBuf, cause: Text },

    #[error(
        "cannot read the journal's configmap/{name} -n {namespace}: {cause}. It is passed over"
    )]
    ConfigMap { namespace: Text, name: Text, cause: Text },

    #[error("the cluster has no namespace {IDENTITY} to be known by")]
    Unidentified,

    #[error("gave up waiting for {0} to end. Run this again afterwards, or raise --timeout")]
    Busy(Text),

    #[error("this run was silent for too long, and another has taken over")]
    TakenOver,

    #[error("the journal no longer has {0}")]
    Gone(String),
}

/// Who makes the runs. Each may do less than the one before. Only a person's machine keeps a copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Author {
    Person,
    /// The controller, as it makes moves.
    Mover,
    /// The same, as it makes safe fixes.
    Controller,
}

/// The entries about one cluster.
pub struct Journal {
    author: Author,
    folder: Folder,
    config_maps: ConfigMaps,
    leases: Leases,
    cluster: String,
    api: Api,
}

/// Entries, oldest first.
pub struct Entries {
    pub all: Vec<Entry>,
    /// False if the user may not read the cluster's journal.
    pub is_complete: bool,
    /// One that is spoilt, or of a newer version, must not keep the others from being finished.
    pub unreadable: Vec<Error>,
}

impl Journal {
    /// Finds the journal of a cluster. Nothing is created yet.
    pub(super) async fn of(
        api: &Api,
        namespace: &Text,
        author: Author,
    ) -> Result<Self, super::Error> {
        let found = api.listed(&Ref::cluster_scoped(Kind::Namespace, &IDENTITY.into())).await?;
        let uid = found.into_iter().find_map(|namespace| namespace.metadata.uid);
        let cluster = uid.filter(|uid| is_plain(uid)).ok_or(Error::Unidentified)?;
        Ok(Self {
            author,
            folder: match author {
                Author::Person => Folder::of(&cluster),
                Author::Mover | Author::Controller => Folder::default(),
            },
            config_maps: ConfigMaps::new(api, namespace, &cluster, author),
            leases: Leases::new(&api.connection, namespace, LEASE),
            cluster,
            api: api.clone(),
        })
    }

    /// Creates this machine's folder, if it is missing.
    pub(super) fn ensure_folder(&self) -> Result<(), Error> {
        self.folder.with_locks(|_| Ok(()))
    }

    /// A login name is all there is where the server does not say.
    async fn user(&self) -> Text {
        match self.author {
            Author::Controller => CONTROLLER.into(),
            Author::Person | Author::Mover => self.api.user().await.unwrap_or_else(login_name),
        }
    }

    pub async fn entries(&self) -> Result<Entries, super::Error> {
        let (shared, own) = (self.config_maps.entries().await?, self.folder.entries()?);
        let is_complete = shared.is_some();
        let (shared, unreadable): (Vec<_>, _) = shared.into_iter().flatten().partition_result();
        // Of two equal copies the last wins, which is the one that has the originals in full.
        let copies = shared.into_iter().chain(own).into_grouping_map_by(|it| it.id.clone());
        let newest = copies.max_by_key(|_, entry| (entry.state, entry.revision)).into_values();
        Ok(Entries {
            all: newest.sorted_by_key(|entry| entry.started).collect(),
            is_complete,
            unreadable,
        })
    }

    pub async fn entry(&self, id: &str) -> Result<Entry, super::Error> {
        let found = self.entries().await?.all.into_iter().find(|entry| entry.id == id);
        Ok(found.ok_or_else(|| Error::Gone(id.to_owned()))?)
    }

    /// The entries that are running, or were interrupted.
    pub async fn open_entries(&self) -> Result<Vec<Entry>, super::Error> {
        Ok(self.open().await?.0)
    }

    /// The same, and if the cluster has any, why others cannot be read.
    async fn open(&self) -> Result<(Vec<Entry>, Vec<Error>), super::Error> {
        let own = self.folder.entries()?.into_iter().filter(Entry::is_open).collect_vec();
        if own.is_empty() && !self.config_maps.has_open_entry().await? {
            return Ok(Default::default());
        }
        let Entries { all, unreadable, .. } = self.entries().await?;
        let (open, finished): (Vec<_>, Vec<_>) = all.into_iter().partition(Entry::is_open);
        // The cluster forgets a run that a colleague has finished, and ours would then reopen it.
        for entry in finished.iter().filter(|it| own.iter().any(|own| own.id == it.id)) {
            self.folder.save(entry).ok();
        }
        Ok((open, unreadable))
    }

    /// Where a person finds an entry's originals.
    pub fn whereabouts(&self, id: &str) -> String {
        match self.folder.file(id).ok().filter(|it| it.exists()) {
            Some(file) => file.display().to_string(),
            None => {
                let namespace = words::quoted(&self.config_maps.namespace);
                format!("configmap/{} -n {namespace}", config_maps::name(id, None))
            }
        }
    }
}

/// Adds the runs that only this machine knows to be half made, as the cluster would hold them.
pub fn add_own_entries(source: &Source, snapshot: &mut Snapshot) {
    if !matches!(source.origin, Origin::Live(_)) {
        return;
    }
    let identity = snapshot.objects.namespaces.named(&IDENTITY.into());
    let cluster = identity.map(|it| &it.metadata.uid).filter(|uid| is_plain(uid));
    // Whatever spoils the journal is for `fix` to report, and must not keep `check` from running.
    let entries = cluster.and_then(|uid| Folder::of(uid).entries().ok()).into_iter().flatten();
    let as_object = |entry: Entry| -> Option<Object> {
        let head = config_maps::head(&entry, Author::Person);
        let object = Kind::ConfigMap.decode_value(&serde_json::json!(head)).ok()?;
        // Only the cluster's copy of a move says when it last got anywhere.
        let mut held = snapshot.objects.config_maps.iter();
        let is_shared =
            entry.unfinished_move().is_some() && held.any(|it| it.name() == object.name());
        (!is_shared).then_some(object)
    };
    let own = entries.filter(Entry::is_open).filter_map(as_object).collect_vec();
    snapshot.objects.extend(own);
}

/// Whether a UID can name a folder.
fn is_plain(uid: &str) -> bool {
    !uid.is_empty() && uid.chars().all(|c| c.is_ascii_alphanumeric() || c == '-')
}

pub(super) fn login_name() -> Text {
    let names = ["USER", "USERNAME", "HOSTNAME"].into_iter();
    names.filter_map(|name| std::env::var(name).ok()).next().unwrap_or_default().into()
}
