//! `volumes` as a table.

use std::io::{self, Write};

use itertools::Itertools;
use voltopo::diagnose::overview::{ClaimOverview, Place};
use voltopo::{Gap, Text};

use super::style::{self, Paint};
use super::table::NONE;
use super::{Page, table};

const HEADINGS: [&str; 9] =
    ["NAMESPACE", "CLAIM", "STATUS", "ZONE/NODE", "CLASS", "SIZE", "DRIVER", "DISK-ID", "POD"];
const WIDE: [&str; 3] = ["VOLUME", "ACCESS", "AFFINITY"];
const UNKNOWN: &str = "?";

impl Page<'_> {
    pub fn volumes(
        &mut self,
        claims: &[ClaimOverview],
        gaps: &[Gap],
        wide: bool,
    ) -> io::Result<()> {
        if claims.is_empty() {
            let among = if gaps.is_empty() { "" } else { " among what could be read" };
            writeln!(self.out, "There are no claims{among}.")?;
        } else {
            let headings = HEADINGS.into_iter().chain(WIDE.into_iter().filter(|_| wide));
            let rows = claims.iter().map(|claim| row(claim, wide)).collect_vec();
            table::write(self.out, &headings.map(str::to_owned).collect_vec(), &rows)?;
        }
        if !gaps.is_empty() {
            writeln!(self.out)?;
        }
        self.not_checked(gaps)
    }
}

fn row(claim: &ClaimOverview, wide: bool) -> Vec<String> {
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
        match claim.status {
            "Bound" => claim.status.to_owned(),
            other => other.paint(style::WARNING).to_string(),
        },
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
    cells
}
