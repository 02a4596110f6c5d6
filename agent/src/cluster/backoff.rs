//! Pauses that keep the agents of a cluster from returning all at once.

use std::time::Duration;

const FIRST: Duration = Duration::from_millis(500);
const LONGEST: Duration = Duration::from_secs(20);

/// Counts the failures in a row.
#[derive(Default)]
pub struct Backoff(u32);

impl Backoff {
    /// Doubles with each failure, and is a random part from a half to all of that.
    pub fn next_pause(&mut self) -> Duration {
        let limit = FIRST.saturating_mul(2_u32.saturating_pow(self.0)).min(LONGEST);
        self.0 = self.0.saturating_add(1);
        limit / 2 + random_part(limit / 2)
    }

    pub fn reset(&mut self) {
        self.0 = 0;
    }
}

pub fn random_part(whole: Duration) -> Duration {
    whole.mul_f64(fastrand::f64())
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn pauses_grow_to_a_limit_and_differ() {
        fastrand::seed(1);
        let mut backoff = Backoff::default();
        let pauses = (0..100).map(|_| backoff.next_pause()).collect_vec();
        assert!(pauses[0] <= FIRST && pauses[..6].is_sorted());
        assert!(pauses[6..].iter().all(|pause| (LONGEST / 2..=LONGEST).contains(pause)));
        assert!(pauses.iter().all_unique());
        backoff.reset();
        assert!(backoff.next_pause() <= FIRST);
    }
}
