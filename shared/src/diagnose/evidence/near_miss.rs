//! For a name or selector that matches nothing: what was meant.

use itertools::Itertools;

use crate::model::cluster::Cluster;
use crate::objects::{NodeSelector, Resource, Table};
use crate::{Text, words};

/// How many names on each side are compared, since thousands of objects can be missing at once.
const NEIGHBOURS: usize = 50;

/// The object that a missing one's name was probably meant to be.
pub fn name<'a>(
    table: &'a Table<impl Resource>,
    namespace: &Text,
    typed: &Text,
) -> Option<&'a Text> {
    fn letters(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(|letter| !letter.is_ascii_digit())
    }
    // `data-1` holds another replica's data, and is no correction of `data-2`.
    let names = table.names_around(namespace, typed, NEIGHBOURS);
    words::nearest(typed, names.filter(|name| letters(name).ne(letters(typed))))
}

/// For each value that no node has under its key: the key that has it, or the value that is nearly it.
pub fn hints(cluster: &Cluster<'_>, selector: &NodeSelector) -> Vec<String> {
    let hint = |key: &Text, value: &Text| match cluster.keys_with_value(value).first() {
        Some(other) => Some(format!(
            "{} has {value} under {other}, but not under {key}",
            cluster.list_nodes(&cluster.with_label(other, [value]))
        )),
        None => {
            let near = words::nearest(value, cluster.unordered_values(key, cluster.all_nodes()))?;
            is_typo(value, near).then(|| format!("did you mean {near} for {value}?"))
        }
    };
    let unmet = selector.listings().filter(|it| cluster.meeting(it).is_empty());
    unmet
        .flat_map(|it| it.values.iter().filter_map(|value| hint(&it.key, value)))
        .unique()
        .take(3)
        .collect()
}

/// The nodes' one value for a key that has the same letters and digits as another, such as
/// `eu-west-1a` for `eu-west1a`. Any other difference may be another place.
pub fn evident<'a>(cluster: &Cluster<'a>, key: &str, typed: &Text) -> Option<&'a Text> {
    fn gist(name: &str) -> impl Iterator<Item = char> {
        name.chars().filter(char::is_ascii_alphanumeric).map(|it| it.to_ascii_lowercase())
    }
    let values = cluster.unordered_values(key, cluster.all_nodes());
    values.filter(|it| gist(it).eq(gist(typed))).exactly_one().ok().filter(|it| *it != typed)
}

/// Zones and nodes of one series differ in a single character or number, and are not typos of each other.
fn is_typo(typed: &str, near: &str) -> bool {
    let stem = |name: &str| name.trim_end_matches(|c: char| c.is_ascii_digit()).to_owned();
    let siblings = typed.len() == near.len()
        && typed.chars().zip(near.chars()).filter(|(a, b)| a != b).count() == 1;
    typed.eq_ignore_ascii_case(near) || !siblings && stem(typed) != stem(near)
}
