//! Tells what comes next in a file, and steps over what is not objects.

use super::error::{Fault, Problem};
use super::limits::LOOKAHEAD;
use super::pasted::{self, Aside};
use super::window::Window;

/// A byte order mark. Files that were joined have one at each seam.
pub const BOM: &[u8] = "\u{feff}".as_bytes();
/// How `kubectl cluster-info dump` opens each log that it puts between its lists.
pub const LOG_START: &[u8] = b"==== START logs for container ";
const LOG_END: &[u8] = b"==== END logs for container ";

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Syntax {
    Json,
    Yaml,
}

/// Finds the documents of one file, and keeps what kubectl said between them.
#[derive(Default)]
pub struct Sniffer {
    /// The lines that tell of a failure, by number.
    pub errors: Vec<(usize, String)>,
    /// Whether there was anything but white space and comments.
    pub has_content: bool,
    is_markdown: bool,
    /// Whether the last line was a command that ended in a backslash.
    is_continued: bool,
}

impl Sniffer {
    /// Moves to the next document, if there is one.
    pub fn next(&mut self, text: &mut Window) -> Result<Option<Syntax>, Fault> {
        loop {
            let line = text.mark();
            let ahead = text.peek(LOOKAHEAD)?;
            let ahead = ahead.get(..LOOKAHEAD).unwrap_or(ahead);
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
                skip_line(text)?;
            } else {
                self.has_content = true;
                match self.syntax(ahead, line)? {
                    Some(syntax) => return Ok(Some(syntax)),
                    None => skip_line(text)?,
                }
            }
        }
    }

    /// What begins here, unless it is a line to step over.
    fn syntax(&mut self, ahead: &[u8], line: usize) -> Result<Option<Syntax>, Fault> {
        let start = ahead.trim_ascii_start();
        if start.starts_with(b"{{") {
            return Err(Problem::Template.at(line));
        }
        let aside = if self.is_continued { Some(Aside::Prompt) } else { Aside::of(start) };
        match aside {
            Some(Aside::Fence) => self.is_markdown = true,
            Some(Aside::Error(message)) => self.errors.push((line, message)),
            Some(Aside::Prompt) => self.is_continued = pasted::first_line(start).ends_with(b"\\"),
            Some(Aside::Warning) => {}
            None if is_json(ahead) => return Ok(Some(Syntax::Json)),
            None => match for_people(start) {
                Some(problem) => return Err(problem.at(line)),
                None if pasted::is_prose(ahead, self.is_markdown) => {}
                None => return Ok(Some(Syntax::Yaml)),
            },
        }
        Ok(None)
    }
}

fn skip_line(text: &mut Window) -> Result<(), Fault> {
    text.seek(|text| memchr::memchr2(b'\n', b'\r', text)).map(drop)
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
