//! Tells what comes next in a file, and steps over what is not objects.

use super::error::{Fault, Problem};
use super::window::Window;

/// A byte order mark. Files that were joined have one at each seam.
pub const BOM: &[u8] = "\u{feff}".as_bytes();
/// How `kubectl cluster-info dump` opens each log that it puts between its lists.
pub const LOG_START: &[u8] = b"==== START logs for container ";
const LOG_END: &[u8] = b"==== END logs for container ";
const LOOKAHEAD: usize = 4096;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// Moves to the next document, if there is one.
pub fn next(text: &mut Window) -> Result<Option<Syntax>, Fault> {
    loop {
        let line = text.mark();
        let ahead = text.peek(LOOKAHEAD)?;
        let blank = ahead.len() - ahead.trim_ascii_start().len();
        // The last line's indentation stays, since it means something in YAML.
        let blank_lines = ahead.iter().take(blank).rposition(|byte| b"\r\n".contains(byte));
        if ahead.is_empty() {
            return Ok(None);
        } else if let Some(end) = blank_lines {
            text.advance(end + 1);
        } else if blank == ahead.len() {
            text.advance(blank);
        } else if ahead.starts_with(BOM) {
            text.advance(BOM.len());
        } else if ahead.starts_with(LOG_START) {
            skip_log(text)?;
        } else if ahead.starts_with(b"#") {
            text.seek(|text| memchr::memchr2(b'\n', b'\r', text))?;
        } else if is_json(ahead) {
            return Ok(Some(Syntax::Json));
        } else {
            return for_people(ahead).map_or(Ok(Some(Syntax::Yaml)), |kind| Err(kind.at(line)));
        }
    }
}

/// Moves past the log that starts at the cursor.
pub fn skip_log(text: &mut Window) -> Result<(), Fault> {
    let container = text.next_line()?.strip_prefix(LOG_START).unwrap_or_default();
    let end = [LOG_END, container.trim_ascii_end()].concat();
    loop {
        // A log need not end in a line feed, so the closing words may follow its last line.
        match text.next_line()? {
            [] => return Err(Problem::Truncated("a log").at(text.line())),
            line if line.trim_ascii_end().ends_with(&end) => return Ok(()),
            _ => {}
        }
    }
}

/// YAML can open with a bracket too, but its first key is rarely quoted.
fn is_json(text: &[u8]) -> bool {
    let opens = |byte: &u8| matches!(byte, b'{' | b'[');
    let first = text.iter().find(|byte| !opens(byte) && !byte.is_ascii_whitespace());
    text.trim_ascii_start().first().is_some_and(opens)
        && matches!(first, None | Some(b'"' | b'}' | b']' | b'/'))
}

/// Recognizes text for people, such as kubectl prints without `-o`. Some would pass for YAML.
fn for_people(text: &[u8]) -> Option<Problem> {
    let starts_with = |starts: &[&str]| starts.iter().any(|s| text.starts_with(s.as_bytes()));
    if starts_with(&["Name:  ", "Name:\t"]) {
        Some(Problem::Describe)
    } else if starts_with(&["//", "/*"]) {
        Some(Problem::Json("comments are not allowed".to_owned()))
    } else {
        starts_with(&["NAME ", "NAMESPACE ", "LAST SEEN "]).then_some(Problem::Table)
    }
}
