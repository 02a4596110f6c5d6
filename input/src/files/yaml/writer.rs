//! Writes the events of a YAML parser as JSON, with aliases and merge keys resolved.

use std::borrow::Cow;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::{iter, mem};

use granit_parser::{Event, Options, ScalarStyle};
use serde_json::value::RawValue;

use super::scalar::{write_plain, write_string};
use crate::files::error::Problem;
use crate::files::limits;
use crate::files::window::count_lines;

/// The parser's number for a node without an anchor.
const NO_ANCHOR: usize = 0;

#[derive(Default)]
pub struct Writer<'t> {
    out: Vec<u8>,
    lines_written: usize,
    /// The collections that have begun and not ended, outermost first.
    open: Vec<Collection>,
    /// The keys so far of each open mapping, outermost first.
    keys: Vec<Cow<'t, str>>,
    /// Each anchor's node, as JSON on one line.
    anchors: HashMap<usize, Vec<u8>>,
    anchored_bytes: usize,
    expanded_bytes: u64,
}

/// A node that is being written.
#[derive(Clone, Copy)]
struct Node {
    /// Where it begins in `out`. That holds only for a node that is kept.
    start: usize,
    anchor: usize,
    is_merged: bool,
}

impl Node {
    /// Whether its text is needed when it ends.
    fn is_kept(self) -> bool {
        self.anchor != NO_ANCHOR || self.is_merged
    }
}

struct Collection {
    node: Node,
    next: Next,
    is_empty: bool,
    first_key: usize,
    /// The entries that `<<` brings. They are written last, unless the mapping has their keys.
    merged: BTreeMap<String, Box<RawValue>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Next {
    Element,
    Key,
    Value,
    Merge,
}

impl<'t> Writer<'t> {
    /// Whether this much is written that will not be needed again.
    pub fn can_give(&self, bytes: usize) -> bool {
        self.out.len() >= bytes && !self.open.iter().any(|open| open.node.is_kept())
    }

    pub fn take(&mut self) -> Vec<u8> {
        mem::take(&mut self.out)
    }

    /// The bytes that aliases have stood for.
    pub fn expanded(&self) -> u64 {
        self.expanded_bytes
    }

    pub fn has_anchors(&self) -> bool {
        !self.anchors.is_empty()
    }

    /// Adds elements that are JSON already to the open sequence.
    pub fn splice(&mut self, json: &[u8], line: usize) -> Result<(), Problem> {
        let node = self.begin(NO_ANCHOR, line);
        self.out.extend_from_slice(json);
        self.lines_written += count_lines(json);
        self.end(node)
    }

    pub fn write(&mut self, event: Event<'t>, line: usize) -> Result<(), Problem> {
        let wants_key = self.open.last().is_some_and(|open| open.next == Next::Key);
        match event {
            Event::Scalar { value, style, anchor_id, tag, .. } => {
                let is_plain = matches!(style, ScalarStyle::Plain { .. })
                    && !tag.is_some_and(|tag| tag.is_yaml_core_schema_tag("str"));
                if wants_key {
                    return self.key(value, is_plain, anchor_id, line);
                }
                let node = self.begin(anchor_id, line);
                let write = if is_plain { write_plain } else { write_string };
                write(&mut self.out, &value).map_err(Problem::Io)?;
                self.end(node)
            }
            Event::Alias { anchor_id, .. } => {
                let text = self.anchors.get(&anchor_id).cloned();
                let text = text.ok_or_else(|| invalid("an alias is inside its own anchor"))?;
                self.expanded_bytes += text.len() as u64;
                if wants_key {
                    let key: String = serde_json::from_slice(&text).map_err(|_| bad_key())?;
                    return self.key(key.into(), false, NO_ANCHOR, line);
                }
                let node = self.begin(NO_ANCHOR, line);
                self.out.extend(text);
                self.end(node)
            }
            // To YAML, `{{ .Values.name }}` is a mapping whose key is a mapping.
            Event::MappingStart { .. } if wants_key => Err(Problem::Template),
            Event::SequenceStart { .. } if wants_key => Err(bad_key()),
            Event::MappingStart { anchor_id, .. } => self.push(b'{', Next::Key, anchor_id, line),
            Event::SequenceStart { anchor_id, .. } => {
                self.push(b'[', Next::Element, anchor_id, line)
            }
            Event::MappingEnd { .. } => self.pop(b'}'),
            Event::SequenceEnd { .. } => self.pop(b']'),
            Event::DocumentEnd { .. } => {
                (self.anchors, self.anchored_bytes) = (HashMap::new(), 0);
                self.out.push(b' ');
                Ok(())
            }
            _ => Ok(()),
        }
    }

    fn key(
        &mut self,
        key: Cow<'t, str>,
        is_plain: bool,
        anchor: usize,
        line: usize,
    ) -> Result<(), Problem> {
        if is_plain && key.starts_with('\u{a0}') {
            return Err(invalid("indented with no-break spaces; replace them with spaces"));
        }
        // `kubectl get -o yaml >> file` writes no `---`, so a document's type comes round again.
        let names_type = self.open.len() == 1 && matches!(&*key, "apiVersion" | "kind");
        if names_type && self.keys.contains(&key) {
            self.pop(b'}')?;
            self.push(b'{', Next::Key, NO_ANCHOR, line)?;
        }
        let next = if is_plain && key == "<<" { Next::Merge } else { Next::Value };
        if next == Next::Value {
            let node = self.begin(anchor, line);
            write_string(&mut self.out, &key).map_err(Problem::Io)?;
            self.remember(node)?;
            self.out.push(b':');
            self.keys.push(key);
        }
        if let Some(mapping) = self.open.last_mut() {
            mapping.next = next;
        }
        Ok(())
    }

    fn push(&mut self, bracket: u8, next: Next, anchor: usize, line: usize) -> Result<(), Problem> {
        if self.open.len() >= limits::DEPTH {
            return Err(Problem::TooDeep);
        }
        let (node, first_key) = (self.begin(anchor, line), self.keys.len());
        self.out.push(bracket);
        self.open.push(Collection { node, next, is_empty: true, first_key, merged: [].into() });
        Ok(())
    }

    fn pop(&mut self, bracket: u8) -> Result<(), Problem> {
        let Some(Collection { node, mut is_empty, first_key, merged, .. }) = self.open.pop() else {
            return Ok(());
        };
        if !merged.is_empty() {
            let own: HashSet<&str> = self.keys.iter().skip(first_key).map(|key| &**key).collect();
            for (key, value) in merged.iter().filter(|(key, _)| !own.contains(key.as_str())) {
                self.out.extend((!mem::take(&mut is_empty)).then_some(b','));
                write_string(&mut self.out, key).map_err(Problem::Io)?;
                self.out.extend(iter::once(b':').chain(value.get().bytes()));
            }
        }
        self.keys.truncate(first_key);
        self.out.push(bracket);
        self.end(node)
    }

    /// Writes the comma and line feeds that come before a node.
    fn begin(&mut self, anchor: usize, line: usize) -> Node {
        let mut is_merged = false;
        if let Some(parent) = self.open.last_mut() {
            is_merged = parent.next == Next::Merge;
            if matches!(parent.next, Next::Element | Next::Key) && !mem::take(&mut parent.is_empty)
            {
                self.out.push(b',');
            }
        }
        let behind = line.saturating_sub(self.lines_written + 1);
        self.out.extend(iter::repeat_n(b'\n', behind));
        self.lines_written += behind;
        Node { start: self.out.len(), anchor, is_merged }
    }

    fn end(&mut self, node: Node) -> Result<(), Problem> {
        if self.out.len() > limits::OBJECT {
            return Err(Problem::ObjectTooLarge);
        }
        self.remember(node)?;
        let Some(parent) = self.open.last_mut() else { return Ok(()) };
        if parent.next != Next::Element {
            parent.next = Next::Key;
        }
        if node.is_merged {
            let text = self.out.split_off(node.start);
            self.lines_written -= count_lines(&text);
            for (key, value) in entries_to_merge(&on_one_line(&text))? {
                parent.merged.entry(key).or_insert(value);
            }
        }
        Ok(())
    }

    fn remember(&mut self, node: Node) -> Result<(), Problem> {
        if node.anchor != NO_ANCHOR {
            let text = on_one_line(self.out.get(node.start..).unwrap_or_default());
            self.anchored_bytes += text.len();
            self.anchors.insert(node.anchor, text);
        }
        if self.anchored_bytes > limits::ANCHORS { Err(Problem::AnchorsTooLarge) } else { Ok(()) }
    }
}

pub fn options() -> Options {
    let mut options = Options::default();
    // The writer refuses first, in better words.
    (options.block_nesting_limit, options.flow_nesting_limit) = (usize::MAX, usize::MAX);
    options
}

/// The entries of a mapping, or of a sequence of mappings in their order of precedence.
fn entries_to_merge(json: &[u8]) -> Result<impl Iterator<Item = Entry> + use<>, Problem> {
    let mappings: Vec<BTreeMap<_, _>> = serde_json::from_slice(json)
        .map(|mapping| vec![mapping])
        .or_else(|_| serde_json::from_slice(json))
        .map_err(|_| invalid("`<<` takes a mapping, or a sequence of mappings"))?;
    Ok(mappings.into_iter().flatten())
}

type Entry = (String, Box<RawValue>);

/// A line feed inside a JSON string is an escape, so every real one is layout.
fn on_one_line(json: &[u8]) -> Vec<u8> {
    json.iter().copied().filter(|byte| *byte != b'\n').collect()
}

fn bad_key() -> Problem {
    invalid("a key must be a string")
}

fn invalid(why: &str) -> Problem {
    Problem::Yaml(why.to_owned())
}
