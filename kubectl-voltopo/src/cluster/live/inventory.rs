//! Every kind of a cluster.

use std::collections::BTreeMap;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use futures::future::try_join_all;
use http::StatusCode;
use itertools::Itertools;
use jiff::Timestamp;
use serde::Deserialize;
use voltopo::objects::Kind;
use voltopo::{Snapshot, Version};

use super::list::{Lister, Listing, is_optional};
use super::{Error, Progress};
use crate::cluster::connection::Connection;

pub struct Inventory {
    pub version: Option<Version>,
    pub listings: BTreeMap<Kind, Listing>,
}

impl Inventory {
    /// Every kind. It fails if none of those that matter can be read.
    pub async fn take(lister: &Lister, show: impl Fn(Progress)) -> Result<Self, Error> {
        let Self { version, listings } = Self::of_kinds(lister, Kind::ALL, show).await?;
        if !listings.iter().any(|(kind, listing)| !is_optional(*kind) && listing.position.is_some())
        {
            let server = lister.connection.server().clone();
            return Err(match listings.get(&Kind::Pod).and_then(|pods| pods.refusal.clone()) {
                Some(refusal) => Error::NothingReadable { server, refusal },
                None => lister.connection.malformed("it serves no pods").into(),
            });
        }
        Ok(Self { version, listings })
    }

    pub async fn of_kinds(
        lister: &Lister,
        wanted: &[Kind],
        show: impl Fn(Progress),
    ) -> Result<Self, Error> {
        // One small request goes first, so that a bad address or login costs only that one.
        let version = server_version(&lister.connection).await?;

        let (kinds, objects) = (AtomicUsize::new(0), AtomicUsize::new(0));
        let add = |counter: &AtomicUsize, amount| {
            counter.fetch_add(amount, Relaxed);
            show(Progress { kinds: kinds.load(Relaxed), objects: objects.load(Relaxed) });
        };
        let list = async |kind| {
            let listing = lister.list(kind, |amount| add(&objects, amount)).await?;
            add(&kinds, 1);
            Ok::<_, Error>((kind, listing))
        };
        // Pods take longest, so the other kinds are read meanwhile.
        let order = wanted.iter().copied().sorted_by_key(|kind| *kind != Kind::Pod);
        let listings = try_join_all(order.map(list)).await?.into_iter().collect();

        Ok(Self { version, listings })
    }

    /// Cheap: the snapshot shares the tables.
    pub fn snapshot(&self, taken: Timestamp) -> Snapshot {
        let mut snapshot = Snapshot { version: self.version, taken, ..Snapshot::default() };
        for (kind, listing) in &self.listings {
            snapshot.objects.replace_kind(*kind, &listing.objects);
            snapshot.gaps.extend(listing.gaps.iter().cloned().sorted());
        }
        let classes = self.listings.get(&Kind::VolumeSnapshotClass);
        snapshot.has_snapshot_api = classes.is_some_and(|listing| listing.position.is_some());
        snapshot.gaps.retain(|gap| gap.is_needed(&snapshot.objects));
        snapshot
    }
}

/// None where a hardened server or a gateway keeps it back.
pub async fn server_version(connection: &Connection) -> Result<Option<Version>, Error> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Info {
        git_version: String,
    }

    let body = match connection.get("/version").await {
        Ok(body) => body,
        Err(error) if error.to_string().contains("cannot impersonate") => return Err(error.into()),
        Err(error) => match error.status() {
            Some(StatusCode::FORBIDDEN | StatusCode::NOT_FOUND) => return Ok(None),
            _ => return Err(error.into()),
        },
    };
    let Info { git_version } = serde_json::from_slice(&body)
        .map_err(|_| connection.malformed("/version names no version"))?;
    Ok(git_version.parse().ok())
}
