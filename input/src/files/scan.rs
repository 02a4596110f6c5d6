//! Finds where a JSON string, object or array ends. Nearly every byte of a file passes here.

/// One in each byte of a word.
const ONES: u64 = u64::from_le_bytes([1; 8]);

/// A search that may span several reads.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Scan {
    /// How many brackets may be open.
    room: u64,
    open: u64,
    in_string: bool,
    escaped: bool,
}

impl Scan {
    pub fn new(levels: usize) -> Self {
        Self { room: levels as u64, ..Self::default() }
    }

    pub fn is_too_deep(&self) -> bool {
        self.open > self.room
    }

    /// The position of the value's last byte, or of the bracket for which there is no room.
    pub fn find_end(&mut self, text: &[u8]) -> Option<usize> {
        let (words, rest) = text.as_chunks::<8>();
        for (index, word) in words.iter().enumerate() {
            if !self.skips(u64::from_le_bytes(*word))
                && let Some(end) = word.iter().position(|byte| self.stops_at(*byte))
            {
                return Some(index * 8 + end);
            }
        }
        rest.iter().position(|byte| self.stops_at(*byte)).map(|end| words.len() * 8 + end)
    }

    fn stops_at(&mut self, byte: u8) -> bool {
        match byte {
            _ if self.escaped => self.escaped = false,
            b'\\' => self.escaped = self.in_string,
            b'"' => self.in_string = !self.in_string,
            b'{' | b'[' if !self.in_string => self.open += 1,
            b'}' | b']' if !self.in_string => self.open = self.open.saturating_sub(1),
            _ => {}
        }
        self.open == 0 && !self.in_string || self.is_too_deep()
    }

    /// Takes eight bytes at once, unless they hold an escape or might hold the end.
    fn skips(&mut self, word: u64) -> bool {
        // Multiplying by ONES gives each byte the sum of those up to it. An odd sum is a string.
        let quotes = (matching(word, b'"') + u64::from(self.in_string)).wrapping_mul(ONES);
        // Square brackets differ from curly ones in one bit.
        let count =
            |curly| (matching(word | (ONES * 0x20), curly) & !quotes).wrapping_mul(ONES) >> 56;
        let (opened, closed) = (count(b'{'), count(b'}'));
        let is_plain = !self.escaped && matching(word, b'\\') == 0;
        let skips = is_plain && closed < self.open && self.open + opened <= self.room;
        if skips {
            (self.open, self.in_string) = (self.open + opened - closed, quotes >> 56 & 1 == 1);
        }
        skips
    }
}

/// One in each byte of `word` that equals `byte`, and zero in the others.
fn matching(word: u64, byte: u8) -> u64 {
    let (difference, low_bits) = (word ^ (ONES * u64::from(byte)), ONES * 0x7f);
    !(((difference & low_bits) + low_bits) | difference) >> 7 & ONES
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_and_single_bytes_agree() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..10_000 {
            let mut byte = || *random.choice(b"{}[]\"\"\\ aaaaa\x02\xa2\xdb\xfd").unwrap();
            let text: Vec<u8> = b"[[[".iter().copied().chain((0..60).map(|_| byte())).collect();
            let (mut by_word, mut by_byte) = (Scan::new(6), Scan::new(6));
            let end = text.iter().position(|byte| by_byte.stops_at(*byte));
            assert_eq!(
                (by_word.find_end(&text), by_word),
                (end, by_byte),
                "{}",
                text.escape_ascii()
            );
        }
    }
}
