//! The moves that are under way, whoever runs them, by what they write into the journal.

use std::collections::HashMap;
use std::fmt;

use jiff::Timestamp;
use voltopo::objects::volume_move::{ClaimStatus, Progress};
use voltopo::objects::{ConfigMap, Ref};
use voltopo::words::{age, bytes, span};
use voltopo::{Snapshot, Text};

/// Each moving claim with its progress.
pub struct Moves(HashMap<Ref, Words>);

pub struct Words {
    /// With the time that is left.
    pub stage: Text,
    amounts: Vec<String>,
}

impl fmt::Display for Words {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", self.stage)?;
        self.amounts.iter().try_for_each(|amount| write!(f, ", {amount}"))
    }
}

impl Moves {
    pub fn of(snapshot: &Snapshot) -> Self {
        let mut moves = HashMap::new();
        for Progress { at, claims } in
            snapshot.objects.config_maps.iter().flat_map(|it| it.progress())
        {
            moves.extend(claims.iter().map(|it| (it.claim(), words(it, at, snapshot.taken))));
        }
        Self(moves)
    }

    pub fn claims(&self) -> impl Iterator<Item = &Ref> {
        self.0.keys()
    }

    pub fn progress(&self, claim: &Ref) -> Option<&Words> {
        self.0.get(claim)
    }
}

fn words(status: &ClaimStatus, at: Timestamp, now: Timestamp) -> Words {
    let ClaimStatus { stage, bytes: sent, bytes_left: left, bytes_per_second: speed, .. } = *status;
    // It may be waiting for a snapshot, or have died.
    if !ConfigMap::is_recent(at, now) {
        return Words { stage: format!("{stage:?} {} ago", age(at, now)).into(), amounts: vec![] };
    }
    let seconds = left.checked_div(speed).and_then(|it| i64::try_from(it).ok());
    let time = seconds.filter(|_| left > 0).map(|it| format!(" ~{}", span(it))).unwrap_or_default();
    let amounts = [(left, "left"), (sent, "sent")].into_iter().filter(|(amount, _)| *amount > 0);
    let amounts = amounts.map(|(amount, what)| format!("{} {what}", bytes(amount))).collect();
    Words { stage: format!("{stage:?}{time}").into(), amounts }
}

#[cfg(test)]
mod tests {
    use voltopo::objects::volume_move::Stage;

    use super::*;

    #[test]
    fn old_news_gives_no_time_left() {
        let status = |bytes_per_second| ClaimStatus {
            stage: Stage::Warming,
            bytes: 1 << 30,
            bytes_left: 90 << 20,
            bytes_per_second,
            ..ClaimStatus::default()
        };
        let said = |speed, second| {
            words(&status(speed), Timestamp::UNIX_EPOCH, Timestamp::constant(second, 0)).to_string()
        };
        assert_eq!(said(1 << 20, 9), "Warming ~1m30s, 90Mi left, 1Gi sent");
        assert_eq!(said(0, 9), "Warming, 90Mi left, 1Gi sent");
        assert_eq!(said(1 << 20, 180), "Warming 3m ago");
    }
}
