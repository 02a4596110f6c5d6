//! `volumes`.

use itertools::Itertools;
use serde::Serialize;
use voltopo::diagnose::overview::{ClaimOverview, Place};
use voltopo::objects::Usage;
use voltopo::{Gap, Text};

use super::{Answers, Document, NONE, Phrase, Tone};

const HEADINGS: [&str; 9] =
    ["NAMESPACE", "CLAIM", "STATUS", "ZONE/NODE", "CLASS", "SIZE", "DRIVER", "DISK-ID", "POD"];
const USAGE: [&str; 2] = ["USED", "INODES"];
const WIDE: [&str; 3] = ["VOLUME", "ACCESS", "AFFINITY"];
const UNKNOWN: &str = "?";

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Listing {
    pub claims: Vec<ClaimOverview>,
    pub not_checked: Vec<Gap>,
}

impl Document {
    /// One table for all clusters, and under it what each lacks.
    pub fn volumes(&mut self, answers: &Answers<Listing>, wide: bool) {
        let each = answers.each();
        let claims = each.iter().flat_map(|(context, listing)| {
            listing.iter().flat_map(|it| &it.claims).map(|claim| (*context, claim))
        });
        let claims = claims.collect_vec();
        let is_whole =
            |listing: &Result<&Listing, _>| listing.is_ok_and(|it| it.not_checked.is_empty());
        if !claims.is_empty() {
            self.claims(&claims, wide);
        } else if each.iter().all(|(_, listing)| is_whole(listing)) {
            self.say("There are no claims.");
        } else {
            self.say("There are no claims among what could be read.");
        }
        for (context, listing) in each.iter().filter(|(_, listing)| !is_whole(listing)) {
            if let Some(context) = context {
                self.blank();
                self.context(context);
            }
            match listing {
                Ok(listing) => self.not_checked_below(&listing.not_checked),
                Err(error) => self.unread_cluster(error),
            }
        }
    }

    fn claims(&mut self, claims: &[(Option<&Text>, &ClaimOverview)], wide: bool) {
        let context = claims.first().and_then(|(context, _)| context.map(|_| "CONTEXT"));
        let is_measured = claims.iter().any(|(_, claim)| claim.usage.is_some());
        let headings = (context.into_iter().chain(HEADINGS))
            .chain(WIDE.into_iter().filter(|_| wide))
            .chain(USAGE.into_iter().filter(|_| is_measured));
        let cells = |(context, claim): &(Option<&Text>, &ClaimOverview)| {
            (context.map(Phrase::from).into_iter().chain(row(claim, wide)))
                .chain(usage(claim).into_iter().filter(|_| is_measured))
                .collect()
        };
        self.table(headings, claims.iter().map(cells));
    }
}

fn row(claim: &ClaimOverview, wide: bool) -> Vec<Phrase> {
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
        claim.namespace.as_str().into(),
        claim.name.as_str().into(),
        if claim.status == "Bound" { Tone::Plain } else { Tone::Warning }.of(claim.status),
        claim.place.as_ref().map_or_else(|| unread.to_owned(), Place::word).into(),
        claim.class.as_deref().unwrap_or(NONE).into(),
        claim.size.to_string().into(),
        claim.driver.as_deref().unwrap_or(unread).into(),
        claim.disk_id.as_deref().unwrap_or(unread).into(),
        pods.into(),
    ];
    if wide {
        let modes =
            claim.access_modes.iter().map(|mode| format!("{mode:?}")).reduce(|a, b| a + "," + &b);
        let affinity = claim.place.as_ref().and_then(|place| place.affinity.as_deref());
        cells.push(claim.volume.as_deref().unwrap_or(NONE).into());
        cells.push(modes.as_deref().unwrap_or(NONE).into());
        cells.push(affinity.unwrap_or(unread).into());
    }
    cells
}

fn usage(claim: &ClaimOverview) -> [Phrase; 2] {
    let Some(usage) = &claim.usage else { return [UNKNOWN.into(), UNKNOWN.into()] };
    let cell = |percent| {
        if percent < Usage::NEARLY_FULL { Tone::Plain } else { Tone::Warning }
            .of(format!("{percent}%"))
    };
    [
        cell(usage.bytes_percent()),
        if usage.inodes_used == 0 { NONE.into() } else { cell(usage.inodes_percent()) },
    ]
}
