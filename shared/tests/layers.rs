//! No layer of the library imports one that stands beside or above it.
#![cfg(test)]

use std::fs;
use std::path::{Path, PathBuf};

/// Each layer with its height.
const LAYERS: [(&str, u8); 9] = [
    ("base", 0),
    ("drivers", 1),
    ("objects", 2),
    ("model", 3),
    ("whatif", 4),
    ("diagnose", 4),
    ("plan", 5),
    ("simulate", 6),
    ("procedure", 6),
];

/// What the crate's root re-exports from above `base`.
const RE_EXPORTS: [(&str, &str); 4] =
    [("Locality", "drivers"), ("Dmi", "objects"), ("Gap", "objects"), ("Snapshot", "objects")];

fn sources(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries.flat_map(|entry| sources(entry.unwrap().path())).collect(),
        Err(_) => vec![path],
    }
}

fn height(name: &str) -> Option<u8> {
    let layer = RE_EXPORTS.iter().find(|(item, _)| *item == name).map_or(name, |it| it.1);
    LAYERS.iter().find(|(known, _)| *known == layer).map(|(_, height)| *height)
}

/// The names that a source takes from the crate's root, which `root` is the path to.
fn imports<'s>(source: &'s str, root: &str) -> Vec<&'s str> {
    let words = |text: &'s str| text.split(|c: char| !c.is_alphanumeric() && c != '_');
    let first_names = |path: &'s str| match path.strip_prefix('{') {
        Some(group) => words(group.split(';').next().unwrap()).collect(),
        None => Vec::from_iter(words(path).next()),
    };
    source.split(root).skip(1).flat_map(first_names).collect()
}

#[test]
fn no_import_runs_upward() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let mut offences = Vec::new();
    for file in sources(root.clone()).into_iter().filter(|it| !it.ends_with("src/lib.rs")) {
        let path = file.strip_prefix(&root).unwrap();
        let layer = path.iter().next().unwrap().to_str().unwrap();
        let own = height(layer).unwrap_or_else(|| panic!("{layer} is no layer"));
        let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
        let source = fs::read_to_string(&file).unwrap();
        for name in
            [imports(&source, "crate::"), imports(&source, &"super::".repeat(depth))].concat()
        {
            let is_own = name == layer || RE_EXPORTS.contains(&(name, layer));
            if !is_own && height(name).is_some_and(|other| other >= own) {
                offences.push(format!("{} imports {name}", path.display()));
            }
        }
    }
    assert!(offences.is_empty(), "{offences:#?}");
}
