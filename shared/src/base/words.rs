//! The phrases that every message is made of.

use std::borrow::Cow;
use std::fmt::Display;

use itertools::Itertools;
use jiff::{SignedDuration, Timestamp};

use crate::Text;

/// How many items a list names before it counts the rest.
const NAMED: usize = 5;

/// `1 node`, `2 nodes`.
pub fn count(number: usize, noun: &str) -> String {
    let ending = match number {
        1 => "",
        _ if noun.ends_with(['s', 'x']) => "es",
        _ => "s",
    };
    format!("{number} {noun}{ending}")
}

/// `a`, `a and b`, `a, b and c`, the first few and how many more, or `none`.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(NAMED).collect_vec();
    let rest = items.count();
    sentence(&named, (rest > 0).then(|| format!("{rest} more")))
}

/// As [`listed`], for a phrase that is left out if there are none.
pub(crate) fn any_listed<T: Display>(items: impl IntoIterator<Item = T>) -> Option<String> {
    let mut items = items.into_iter().peekable();
    items.peek().is_some().then(|| listed(items))
}

/// As [`listed`], for items whose number is known.
pub(crate) fn listed_of<T: Display>(items: impl Iterator<Item = T>, total: usize) -> String {
    let named = items.take(NAMED).collect_vec();
    let rest = total - named.len();
    sentence(&named, (rest > 0).then(|| format!("{rest} more")))
}

/// As [`listed`], for items that are costly to find: the rest are not counted.
pub(crate) fn some_of<T: Display>(items: impl IntoIterator<Item = T>) -> String {
    let mut items = items.into_iter();
    let named = items.by_ref().take(3).collect_vec();
    sentence(&named, items.next().map(|_| "others".to_owned()))
}

fn sentence<T: Display>(named: &[T], rest: Option<String>) -> String {
    match (named.split_last(), rest) {
        (None, _) => "none".to_owned(),
        (Some(_), Some(rest)) => format!("{} and {rest}", named.iter().format(", ")),
        (Some((only, [])), None) => only.to_string(),
        (Some((last, others)), None) => format!("{} and {last}", others.iter().format(", ")),
    }
}

/// The candidate that a mistyped name most likely meant.
pub fn nearest<'c>(
    typed: &str,
    candidates: impl IntoIterator<Item = &'c Text>,
) -> Option<&'c Text> {
    let (typed, limit) = (typed.to_lowercase(), (typed.len() / 3).clamp(1, 3));
    let close = candidates
        .into_iter()
        .filter(|it| it.len().abs_diff(typed.len()) <= limit)
        .map(|candidate| (candidate.to_lowercase(), candidate))
        .filter(|(lower, _)| spare_letters(lower, &typed) <= limit);
    let scored = close.map(|(lower, candidate)| (strsim::osa_distance(&typed, &lower), candidate));
    scored.filter(|(distance, _)| *distance <= limit).min().map(|(_, candidate)| candidate)
}

/// How many of a name's letters another has no match for: a floor for their distance, and far cheaper.
fn spare_letters(name: &str, other: &str) -> usize {
    let mut surplus = [0_i32; 128];
    name.chars().for_each(|letter| surplus[letter as usize % 128] += 1);
    other.chars().for_each(|letter| surplus[letter as usize % 128] -= 1);
    surplus.into_iter().map(|count| count.max(0).unsigned_abs()).sum::<u32>() as usize
}

/// How long ago something was, as kubectl writes ages: `45s`, `12m`, `3h`, `9d`.
pub fn age(then: Timestamp, now: Timestamp) -> String {
    match now.duration_since(then).max(SignedDuration::ZERO).as_secs() {
        seconds @ ..120 => format!("{seconds}s"),
        seconds @ ..7200 => format!("{}m", seconds / 60),
        seconds @ ..172_800 => format!("{}h", seconds / 3600),
        seconds => format!("{}d", seconds / 86_400),
    }
}

/// A length of time, to the second: `45s`, `2m5s`, `3h20m`.
pub fn span(seconds: i64) -> String {
    match seconds.max(0) {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m{}s", seconds / 60, seconds % 60),
        seconds => format!("{}h{}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// A word that a shell passes on unchanged.
pub fn quoted(word: &str) -> Cow<'_, str> {
    if !word.is_empty() && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_./=:,@".contains(c))
    {
        return Cow::Borrowed(word);
    }
    Cow::Owned(format!("'{}'", word.replace('\'', r"'\''")))
}

/// A size to one decimal place: `9.4Gi`.
pub fn bytes(bytes: u64) -> String {
    let step = (bytes.max(1).ilog2() / 10).min(5);
    let unit = ["", "Ki", "Mi", "Gi", "Ti", "Pi"].get(step as usize).unwrap_or(&"");
    match (u128::from(bytes) * 10) >> (10 * step) {
        tenths if tenths % 10 == 0 || tenths >= 1000 => format!("{}{unit}", tenths / 10),
        tenths => format!("{}.{}{unit}", tenths / 10, tenths % 10),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn long_lists_count_the_rest() {
        assert_eq!(listed(1..=3), "1, 2 and 3");
        assert_eq!(listed(1..=9), "1, 2, 3, 4, 5 and 4 more");
    }

    #[test]
    fn suggests_only_near_names() {
        let names = ["data", "logs", "eu-west-1a", "eu-west-1b"].map(Text::from);
        assert_eq!(nearest("dta", &names).unwrap(), "data");
        assert_eq!(nearest("eu-west1a", &names).unwrap(), "eu-west-1a");
        assert_eq!(nearest("cache", &names), None);
    }
}
