//! Lists one kind, page by page, as far as the user may.

use std::sync::Arc;

use bytes::Bytes;
use http::StatusCode;
use serde::Deserialize;
use tokio::sync::Semaphore;
use voltopo::objects::{ConfigMap, Kind, Object, Objects, Ref, Resource};
use voltopo::{Gap, Text};
use voltopo_input::api::{Item, Page};

use super::scope::Scope;
use crate::cluster::Pages;
use crate::cluster::connection::{Connection, Error, collection, group_path};

const CONCURRENT_LISTS: usize = 4;
/// How often a list may expire between its pages and be started again.
const RESTARTS: usize = 3;

/// What is known of one kind.
#[derive(Default)]
pub struct Listing {
    pub objects: Objects,
    pub gaps: Vec<Gap>,
    /// Where a watch takes over. There is none if nothing could be listed.
    pub position: Option<Position>,
    /// The server's words, if it forbade the list.
    pub refusal: Option<Text>,
}

/// A moment in the history of some objects.
#[derive(Clone)]
pub struct Position {
    pub scope: Scope,
    pub resource_version: Text,
    /// One of the objects that exist then, whether or not it is worth keeping.
    pub witness: Option<Ref>,
    /// Whether the listing also holds an object outside the scope, which only a new list renews.
    pub is_partial: bool,
}

impl Listing {
    fn missing(kind: Kind, reason: impl Into<Text>) -> Self {
        Self { gaps: vec![Gap::of_kind(kind, reason)], ..Self::default() }
    }

    /// Adds an object or replaces it. Returns whether that changes more than a resourceVersion.
    pub fn put(&mut self, item: Item) -> bool {
        match item {
            Ok(object) if !object.is_relevant() => self.remove(&object.reference()),
            Ok(object) => {
                self.close_gap(&object.reference());
                !self.objects.insert(object.clone()).is_some_and(|old| old.says_the_same(&object))
            }
            Err(gap) if self.gaps.contains(&gap) => false,
            Err(gap) => {
                if let Some(object) = &gap.object {
                    self.remove(object);
                }
                self.gaps.push(*gap);
                true
            }
        }
    }

    /// Returns whether the object was known.
    pub fn remove(&mut self, object: &Ref) -> bool {
        self.close_gap(object) | self.objects.remove(object).is_some()
    }

    /// Whether the two differ in nothing but resourceVersions.
    pub fn says_the_same(&self, other: &Self) -> bool {
        let (ours, theirs) = (self.objects.iter(), other.objects.iter());
        self.gaps == other.gaps
            && itertools::Itertools::zip_longest(ours, theirs)
                .all(|pair| pair.both().is_some_and(|(ours, theirs)| ours.says_the_same(&theirs)))
    }

    fn close_gap(&mut self, object: &Ref) -> bool {
        self.gaps.extract_if(.., |gap| gap.object.as_ref() == Some(object)).count() > 0
    }
}

/// Whether a diagnosis can do without the kind, so that a failure to read it is only a gap.
pub fn is_optional(kind: Kind) -> bool {
    matches!(kind, Kind::Event | Kind::ConfigMap) || kind.is_custom() || kind.is_supplementary()
}

/// Lists kinds, a few at a time.
#[derive(Clone)]
pub struct Lister {
    pub(super) connection: Connection,
    fallback: Text,
    journal: Text,
    turns: Arc<Semaphore>,
    /// Objects that are in memory already. One that is listed unchanged is not kept twice.
    known: Arc<Objects>,
}

impl Lister {
    /// A kind that may not be listed everywhere is read in `namespace`, or else in the context's.
    /// `journal` is the namespace of the journal.
    pub fn new(connection: &Connection, namespace: Option<&Text>, journal: &Text) -> Self {
        Self {
            connection: connection.clone(),
            fallback: namespace.unwrap_or(connection.namespace()).clone(),
            journal: journal.clone(),
            turns: Arc::new(Semaphore::new(CONCURRENT_LISTS)),
            known: Arc::default(),
        }
    }

    pub fn sharing(&self, known: Objects) -> Self {
        Self { known: Arc::new(known), ..self.clone() }
    }

    /// Lists a kind, and tells `count` the size of each page.
    pub(super) async fn list(&self, kind: Kind, count: impl Fn(usize)) -> Result<Listing, Error> {
        let _turn = self.turns.acquire().await;
        if kind == Kind::ConfigMap {
            return Ok(self.config_maps(count).await);
        }
        let listing = match self.all_pages(Scope { kind, namespace: None }, &count).await {
            Err(Error::Refused { status: StatusCode::FORBIDDEN, message, .. }) => {
                self.what_is_permitted(kind, message, &count).await
            }
            Err(error) if error.status() == Some(StatusCode::NOT_FOUND) => Ok(not_served(kind)),
            outcome => outcome,
        };
        match listing {
            Err(error) if is_optional(kind) => Ok(Listing::missing(kind, error.to_string())),
            outcome => outcome,
        }
    }

    /// The journal and the autoscaler's status only say more about what is reported either way.
    async fn config_maps(&self, count: impl Fn(usize)) -> Listing {
        let kind = Kind::ConfigMap;
        let scope = Scope { kind, namespace: Some(self.journal.clone()) };
        let mut listing = self.all_pages(scope, count).await.unwrap_or_default();
        let path = collection(kind, Some("kube-system")).url_path;
        let status = self.connection.get(&format!("{path}/{}", ConfigMap::AUTOSCALER_STATUS)).await;
        let decode = |body: Bytes| kind.decode_json(str::from_utf8(&body).ok()?).ok();
        if let Some(status) = status.ok().and_then(decode) {
            listing.put(Ok(status));
            listing.position.iter_mut().for_each(|position| position.is_partial = true);
        }
        listing
    }

    async fn what_is_permitted(
        &self,
        kind: Kind,
        refusal: Text,
        count: impl Fn(usize),
    ) -> Result<Listing, Error> {
        // Authorization comes before routing, so a kind that does not exist is forbidden too.
        if kind.is_custom() && self.is_unknown(kind).await {
            return Ok(not_served(kind));
        }
        if kind.is_namespaced() {
            let namespace = Some(self.fallback.clone());
            match self.all_pages(Scope { kind, namespace: namespace.clone() }, count).await {
                Ok(mut listing) => {
                    listing.gaps.push(Gap::forbidden(kind, namespace));
                    return Ok(listing);
                }
                Err(error) if error.status() == Some(StatusCode::FORBIDDEN) => {}
                Err(error) => return Err(error),
            }
        }
        let gaps = vec![Gap::forbidden(kind, None)];
        Ok(Listing { gaps, refusal: Some(refusal), ..Listing::default() })
    }

    /// Whether discovery, which every user may read, shows that the server lacks the kind.
    async fn is_unknown(&self, kind: Kind) -> bool {
        #[derive(Deserialize)]
        struct Group {
            resources: Vec<voltopo::objects::Named>,
        }

        match self.connection.get(&group_path(kind.api_version())).await {
            Ok(body) => serde_json::from_slice(&body).is_ok_and(|Group { resources }| {
                resources.iter().all(|resource| resource.name != kind.plural())
            }),
            Err(error) => error.status() == Some(StatusCode::NOT_FOUND),
        }
    }

    async fn all_pages(&self, scope: Scope, count: impl Fn(usize)) -> Result<Listing, Error> {
        for _ in 0..RESTARTS {
            match self.pages_of_one_moment(&scope, &count).await {
                // Pages of different moments could miss an object or hold a deleted one.
                Err(error) if error.status() == Some(StatusCode::GONE) => {}
                outcome => return outcome,
            }
        }
        self.pages_of_one_moment(&scope, count).await
    }

    async fn pages_of_one_moment(
        &self,
        scope: &Scope,
        count: impl Fn(usize),
    ) -> Result<Listing, Error> {
        let collection = scope.collection();
        let mut pages = Pages::new(&self.connection, &collection, scope.first_page());
        let mut listing = Listing::default();
        let mut witness = None;
        let mut resource_version = Text::EMPTY;
        while let Some(Page { items, cursor }) = pages.next_pruned(scope.kind).await? {
            count(items.len());
            witness = items.iter().flatten().next().map(Resource::reference).or(witness);
            resource_version = cursor.resource_version;
            for item in items {
                listing.put(item.map(|object| self.shared(object)));
            }
        }
        let position =
            Position { scope: scope.clone(), resource_version, witness, is_partial: false };
        Ok(Listing { position: Some(position), ..listing })
    }

    fn shared(&self, new: Object) -> Object {
        self.known.get(&new.reference()).filter(|old| *old == new).unwrap_or(new)
    }
}

fn not_served(kind: Kind) -> Listing {
    if kind.is_custom() {
        return Listing::default();
    }
    Listing::missing(kind, format!("the server has no {} in {}", kind.plural(), kind.api_version()))
}
