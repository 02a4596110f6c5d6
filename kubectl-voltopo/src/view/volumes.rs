//! `volumes`.

use itertools::Itertools;
use voltopo::diagnose::overview::{ClaimOverview, Place};
use voltopo::{Gap, Text};

use super::{Document, NONE, Phrase, Tone};

const HEADINGS: [&str; 9] =
    ["NAMESPACE", "CLAIM", "STATUS", "ZONE/NODE", "CLASS", "SIZE", "DRIVER", "DISK-ID", "POD"];
const WIDE: [&str; 3] = ["VOLUME", "ACCESS", "AFFINITY"];
const UNKNOWN: &str = "?";

impl Document {
    pub fn volumes(&mut self, claims: &[ClaimOverview], gaps: &[Gap], wide: bool) {
        if claims.is_empty() {
            let among = if gaps.is_empty() { "" } else { " among what could be read" };
            self.say(format!("There are no claims{among}."));
        } else {
            let headings = HEADINGS.into_iter().chain(WIDE.into_iter().filter(|_| wide));
            self.table(headings, claims.iter().map(|claim| row(claim, wide)));
        }
        self.not_checked_below(gaps);
    }
}

fn row(claim: &ClaimOverview, wide: bool) -> Vec<Phrase> {
    let optional = |text: &Option<Text>| text.as_deref().unwrap_or(NONE).to_owned();
    // A volume that is named and was not found may be anywhere.
    let unread = if claim.volume.is_some() && claim.place.is_none() { UNKNOWN } else { NONE };
    let pods = match claim.pods.as_deref() {
        None => UNKNOWN.to_owned(),
        Some([]) => NONE.to_owned(),
        Some([first, others @ ..]) if !wide && !others.is_empty() => {
            format!("{first}+{}", others.len())
        }
        Some(all) => all.iter().join(","),
    };
    let mut cells = vec![
        claim.namespace.to_string(),
        claim.name.to_string(),
        claim.status.to_owned(),
        claim.place.as_ref().map_or_else(|| unread.to_owned(), Place::word),
        optional(&claim.class),
        claim.size.to_string(),
        claim.driver.as_deref().unwrap_or(unread).to_owned(),
        claim.disk_id.as_deref().unwrap_or(unread).to_owned(),
        pods,
    ];
    if wide {
        let modes =
            claim.access_modes.iter().map(|mode| format!("{mode:?}")).reduce(|a, b| a + "," + &b);
        let affinity = claim.place.as_ref().and_then(|place| place.affinity.clone());
        cells.push(optional(&claim.volume));
        cells.push(modes.unwrap_or_else(|| NONE.to_owned()));
        cells.push(affinity.unwrap_or_else(|| unread.to_owned()));
    }
    let cell = |(text, heading): (String, &&str)| match *heading == "STATUS" && text != "Bound" {
        true => Tone::Warning.of(text),
        false => text.into(),
    };
    cells.into_iter().zip(HEADINGS.iter().chain(&WIDE)).map(cell).collect()
}
