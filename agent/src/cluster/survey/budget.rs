//! One agent's share of what all of them together may ask of the server.

use std::time::Duration;

use jiff::SignedDuration;

use crate::cluster::api::WATCH_SECONDS;
use crate::cluster::backoff::random_part;

const LISTED_PER_SECOND: u64 = 2_000;
/// A change costs less, since the server has it at hand and encodes it once for all watchers.
const CHANGES_PER_SECOND: u64 = 5_000;
/// What a list costs even if it is empty, in volumes.
const LIST_COST: u64 = 500;
const SHORTEST_PERIOD: Duration = Duration::from_secs(5);
const LONGEST_PERIOD: Duration = Duration::from_secs(30 * 24 * 60 * 60);
/// A new node may be an old machine under a new name, with data that pods are waiting for.
const NEW_NODE: SignedDuration = SignedDuration::from_hours(1);

/// How large the cluster is.
#[derive(Clone, Copy)]
pub struct Size {
    pub nodes: u64,
    pub volumes: u64,
}

impl Size {
    /// The time from one list to the next.
    pub fn period(self) -> Duration {
        let cost = self.nodes.saturating_mul(self.volumes.saturating_add(LIST_COST));
        Duration::from_secs(cost / LISTED_PER_SECOND).clamp(SHORTEST_PERIOD, LONGEST_PERIOD)
    }

    /// Spreads the first lists of a rollout over the period. In a small cluster there is no wait.
    pub fn first_wait(self, node_age: Option<SignedDuration>) -> Duration {
        let is_new = node_age.is_some_and(|age| age < NEW_NODE);
        let longest = if is_new { NEW_NODE.unsigned_abs() } else { LONGEST_PERIOD };
        random_part(self.period().min(longest) - SHORTEST_PERIOD)
    }

    /// After how many changes a watch must hang up.
    pub fn changes_per_watch(self) -> u64 {
        CHANGES_PER_SECOND * u64::from(WATCH_SECONDS.start) / self.nodes.max(1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn all_agents_together_keep_to_the_budget() {
        let size = |nodes, volumes| Size { nodes, volumes };
        for (nodes, volumes) in [(3, 10), (100, 1_000), (1_000, 0), (5_000, 50_000)] {
            assert!(nodes * volumes <= LISTED_PER_SECOND * size(nodes, volumes).period().as_secs());
        }
        assert_eq!(size(100, 1_000).period(), Duration::from_secs(75));
        assert_eq!(size(3, 10).first_wait(None), Duration::ZERO);
        let largest = size(5_000, 50_000);
        assert!(largest.first_wait(Some(SignedDuration::ZERO)) < NEW_NODE.unsigned_abs());
        assert_eq!(largest.changes_per_watch(), 240);
    }
}
