//! Which kinds are known to be current.

use std::collections::BTreeMap;

use jiff::Timestamp;
use tokio::time::Instant;
use voltopo::objects::Kind;

use super::follow::{News, OVERDUE};
use super::inventory::Inventory;
use super::{Error, State};

pub struct Freshness {
    kinds: BTreeMap<Kind, Status>,
    /// Why the server does not answer at all.
    pub lost: Option<Error>,
    /// When it last did.
    pub contact: Timestamp,
}

struct Status {
    /// When the kind was last known to be current.
    confirmed: Timestamp,
    trust: Trust,
}

enum Trust {
    /// There is nothing to follow. The snapshot's gaps say so where that matters.
    Unwatched,
    Until(Instant),
    Stale(Error),
}

impl Freshness {
    /// Of kinds that have just been listed.
    pub fn new(inventory: &Inventory) -> Self {
        let confirmed = Timestamp::now();
        let statuses = inventory.listings.iter().map(|(kind, listing)| {
            let soon = |_| Trust::Until(Instant::now() + OVERDUE);
            let trust = listing.position.as_ref().map_or(Trust::Unwatched, soon);
            (*kind, Status { confirmed, trust })
        });
        Self { kinds: statuses.collect(), lost: None, contact: confirmed }
    }

    /// Returns whether the kind has become stale or current.
    pub fn note(&mut self, kind: Kind, news: &News) -> bool {
        let Some(status) = self.kinds.get_mut(&kind) else { return false };
        let was_stale = status.fault().is_some();
        match news {
            News::Stale(error) => status.trust = Trust::Stale(error.clone()),
            News::Current(until) => status.trust = Trust::Until(*until),
            News::Listed(listing) if listing.position.is_none() => status.trust = Trust::Unwatched,
            News::Listed(_) | News::Put(_) | News::Removed(_) => {}
        }
        if !matches!(news, News::Stale(_)) {
            status.confirmed = Timestamp::now();
            self.contact = status.confirmed;
        }
        was_stale != status.fault().is_some()
    }

    /// Gives up on each kind whose follower has been silent for longer than it said it might be.
    /// Returns whether there was one.
    pub fn expire(&mut self, now: Instant) -> bool {
        let mut has_expired = false;
        for (kind, status) in &mut self.kinds {
            if matches!(status.trust, Trust::Until(until) if until < now) {
                status.trust = Trust::Stale(Error::Stalled(*kind));
                has_expired = true;
            }
        }
        has_expired
    }

    pub fn state(&self) -> State {
        let faulty = || self.kinds.iter().filter(|(_, status)| status.fault().is_some());
        let since = faulty().map(|(_, status)| status.confirmed).min().unwrap_or(self.contact);
        let (reason, kinds) = match (&self.lost, faulty().find_map(|(_, it)| it.fault())) {
            (Some(lost), _) => (lost, self.kinds.keys().copied().collect()),
            (None, Some(fault)) => (fault, faulty().map(|(kind, _)| *kind).collect()),
            (None, None) => return State::Fresh,
        };
        State::Stale { since, reason: reason.clone(), kinds }
    }
}

impl Status {
    fn fault(&self) -> Option<&Error> {
        if let Trust::Stale(error) = &self.trust { Some(error) } else { None }
    }
}
