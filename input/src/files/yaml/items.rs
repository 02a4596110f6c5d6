//! Translates the items of a long list on several threads, since parsing is most of the work.
//!
//! A dash in the first column begins an item whatever came before it, so the text between two such
//! dashes is a sequence of its own. What does not parse alone is left to the file's one parser.

use std::thread;

use granit_parser::{Event, Parser};
use itertools::Itertools;
use memchr::memchr_iter;

use super::writer::{Writer, options};
use crate::files::limits;
use crate::files::window::count_lines;

pub const DASH: &[u8] = b"- ";
/// How much text one thread takes at a time, and the least that is worth starting one.
const SHARE: usize = 128 << 10;
const LEAST: usize = 8 << 10;

/// What came of looking at the text from one item on.
#[derive(Default)]
pub struct Items {
    /// The first items as JSON values with commas between them, each on the line that it had.
    pub json: Vec<u8>,
    /// The text that those stand for.
    pub bytes: usize,
    /// The text after that, in which it is no use to look again.
    pub declined: usize,
}

/// How much text [`translate`] can use.
pub fn appetite() -> usize {
    SHARE * limits::workers()
}

pub fn translate(text: &[u8]) -> Items {
    let text = text.get(..appetite()).unwrap_or(text);
    let starts = item_starts(text);
    // The last item may go on.
    let end = starts.last().copied().unwrap_or_default();
    if end < LEAST {
        return Items { declined: end, ..Items::default() };
    }
    let workers = limits::workers();
    let cut = |share| starts.get(starts.partition_point(|at| *at < end * share / workers));
    let cuts = (0..=workers).filter_map(cut).dedup().tuple_windows();
    let parts = cuts.filter_map(|(from, to)| text.get(*from..*to)).collect_vec();
    let translated = thread::scope(|scope| {
        let (own, others) = parts.split_first().unzip();
        let others =
            others.into_iter().flatten().map(|it| scope.spawn(|| as_json(it))).collect_vec();
        let own = own.map(|part| as_json(part));
        own.into_iter().chain(others.into_iter().map(|it| it.join().ok()?)).collect_vec()
    });
    let (mut items, mut lines_owed) = (Items::default(), 0);
    for (part, json) in parts.iter().zip(translated).map_while(|(part, json)| Some((part, json?))) {
        items.json.extend((items.bytes > 0).then_some(b','));
        items.json.extend(std::iter::repeat_n(b'\n', lines_owed));
        items.json.extend_from_slice(&json);
        items.bytes += part.len();
        lines_owed = count_lines(part).saturating_sub(count_lines(&json));
    }
    Items { declined: end - items.bytes, ..items }
}

/// Where each item begins, up to the first line that belongs to none.
fn item_starts(text: &[u8]) -> Vec<usize> {
    let mut starts = vec![0];
    for start in memchr_iter(b'\n', text).map(|end| end + 1) {
        match text.get(start..).unwrap_or_default() {
            line if line.starts_with(DASH) => starts.push(start),
            [b' ' | b'\r' | b'\n', ..] => {}
            _ => break,
        }
    }
    starts
}

/// The items of a sequence. None if it is broken, or could matter to the rest of the file.
fn as_json(text: &[u8]) -> Option<Vec<u8>> {
    // The parser ends a line at a lone carriage return, and the file at a NUL.
    let is_odd = |at: usize| text.get(at..at + 2) != Some(b"\r\n");
    let text =
        str::from_utf8(text).ok().filter(|_| !memchr::memchr2_iter(b'\r', 0, text).any(is_odd))?;
    let (mut parser, mut writer) =
        (Parser::new_from_str_with_options(text, options()), Writer::default());
    loop {
        let (event, span) = parser.next_event()?.ok()?;
        if matches!(event, Event::DocumentEnd { .. }) {
            let json = writer.take();
            return Some(json.strip_prefix(b"[")?.strip_suffix(b"]")?.to_vec());
        }
        writer.write(event, span.start.line()).ok().filter(|()| !writer.has_anchors())?;
    }
}
