//! Undoes support-bundle-kit's habit of writing `"null"` for every empty string and most nulls.

const STAND_IN: &str = "\"null\"";

/// Every value stays on its line.
pub fn restore(json: &str) -> String {
    let mut parts = json.split(STAND_IN);
    let mut restored = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        restored.push_str(original(restored.trim_end()));
        restored.push_str(part);
    }
    restored
}

/// What stood after this text. A field reads a null as empty, except the one where they differ.
fn original(before: &str) -> &'static str {
    match before.strip_suffix(':').map(str::trim_end) {
        Some(key) if key.ends_with("\"storageClassName\"") => "\"\"",
        Some(key) if key.ends_with('"') => "null",
        None if before.ends_with(['[', ',']) => "\"\"",
        // The end of a longer string.
        _ => STAND_IN,
    }
}
