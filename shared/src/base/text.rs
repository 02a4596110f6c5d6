//! Strings that came from a cluster or a file.

use std::borrow::{Borrow, Cow};
use std::cell::RefCell;
use std::fmt;
use std::hash::BuildHasher;
use std::ops::Deref;

use rustc_hash::FxBuildHasher;
use serde::de::{Deserialize, Deserializer, Error, Visitor};
use serde::{Serialize, Serializer};
use smol_str::SmolStr;

/// A cheaply cloned string that holds no terminal control codes.
///
/// Every string in an object is a `Text`, so nothing built from objects needs cleaning again.
#[derive(Clone, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Text(SmolStr);

/// Up to this length a text needs no allocation.
const INLINE: usize = 23;
const SLOTS: usize = 1024;

thread_local! {
    /// Recent long texts by their hash.
    static RECENT: RefCell<Vec<Text>> = RefCell::new(vec![Text::EMPTY; SLOTS]);
}

/// Replaces what a terminal would act on: line breaks and tabs by a space, other codes by `�`.
pub fn printable(text: &str) -> Cow<'_, str> {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    // Unlike `all`, a fold never leaves early, so it is compiled to take many bytes at a time.
    if text.bytes().fold(true, |plain, byte| plain & (b' '..=b'~').contains(&byte)) {
        return Cow::Borrowed(text);
    }
    let replace = |c: char| match c {
        '\t' | '\n' | '\r' | '\u{2028}' | '\u{2029}' => ' ',
        '\u{fffe}' | '\u{ffff}' => char::REPLACEMENT_CHARACTER,
        _ if c.is_control() || reorders(c) => char::REPLACEMENT_CHARACTER,
        _ => c,
    };
    Cow::Owned(text.chars().map(replace).collect())
}

impl Text {
    pub const EMPTY: Self = Self(SmolStr::new_static(""));

    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The API writes a name that is not set as an empty one.
    pub fn non_empty(&self) -> Option<&Self> {
        (!self.is_empty()).then_some(self)
    }

    /// One copy of a long text that recurs, as label keys do, saves memory and stays in the cache.
    fn shared(text: &str) -> Self {
        if text.len() <= INLINE {
            return text.into();
        }
        RECENT.with_borrow_mut(|recent| {
            let slot = &mut recent[FxBuildHasher.hash_one(text) as usize % SLOTS];
            if *slot != text {
                *slot = text.into();
            }
            slot.clone()
        })
    }
}

impl From<&str> for Text {
    fn from(text: &str) -> Self {
        Self(SmolStr::new(printable(text)))
    }
}

impl From<String> for Text {
    fn from(text: String) -> Self {
        text.as_str().into()
    }
}

impl Deref for Text {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl Borrow<str> for Text {
    fn borrow(&self) -> &str {
        self
    }
}

impl AsRef<str> for Text {
    fn as_ref(&self) -> &str {
        self
    }
}

impl PartialEq<str> for Text {
    fn eq(&self, other: &str) -> bool {
        self.as_str() == other
    }
}

impl PartialEq<&str> for Text {
    fn eq(&self, other: &&str) -> bool {
        self.as_str() == *other
    }
}

impl fmt::Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self)
    }
}

impl fmt::Debug for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.as_str().fmt(f)
    }
}

impl Serialize for Text {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self)
    }
}

impl<'de> Deserialize<'de> for Text {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct TextVisitor;

        impl Visitor<'_> for TextVisitor {
            type Value = Text;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a string")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Text, E> {
                Ok(Text::shared(text))
            }
        }

        deserializer.deserialize_str(TextVisitor)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_codes_never_survive_decoding() {
        let text: Text = serde_json::from_str(r#""a\u001b[2J\u009b\u202eb\nc é""#).unwrap();
        assert_eq!(text, "a�[2J��b c é");
    }

    #[test]
    fn long_texts_are_shared_and_never_mixed_up() {
        for number in 0..3 * SLOTS {
            let written = format!("topology.example.com/key-{number}");
            let (first, second) = (Text::shared(&written), Text::shared(&written));
            assert_eq!((first.as_str(), first.as_ptr()), (written.as_str(), second.as_ptr()));
        }
        assert_eq!(Text::shared("topology.example.com/key\u{1b}"), "topology.example.com/key�");
    }
}
