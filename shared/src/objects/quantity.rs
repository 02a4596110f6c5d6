//! Amounts of a resource, such as `500m` and `10Gi`.

use std::fmt;
use std::ops::{Add, Sub};
use std::str::FromStr;

use serde::de::{Error, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// An amount in thousandths, rounded up as the scheduler rounds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Quantity(i128);

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a quantity such as 500m, 2 or 10Gi")]
pub struct InvalidQuantity(String);

const BINARY: [&str; 6] = ["Ki", "Mi", "Gi", "Ti", "Pi", "Ei"];
const DECIMAL: [&str; 6] = ["k", "M", "G", "T", "P", "E"];

impl Quantity {
    /// As bytes, short enough to take in. A sum of sizes need not be a round number.
    pub fn roughly(self) -> String {
        crate::words::bytes(self.units().try_into().unwrap_or(u64::MAX))
    }

    pub const ZERO: Self = Self(0);
    /// Kubernetes caps quantities at the largest 64-bit integer, so sums cannot overflow.
    const MAX_MILLIS: i128 = i64::MAX as i128 * 1000;

    pub fn from_units(units: i64) -> Self {
        Self(i128::from(units) * 1000)
    }

    pub(crate) fn from_millis(millis: i64) -> Self {
        Self(millis.into())
    }

    /// How many thousandths of `whole` it is. Nothing is a share of nothing.
    pub fn per_mille_of(self, whole: Self) -> usize {
        let share = self.0.saturating_mul(1000).checked_div(whole.0);
        share.and_then(|share| share.try_into().ok()).unwrap_or(0)
    }

    /// This amount over a factor, rounded up. Over nothing it stays as it is.
    pub(crate) fn divided_by(self, factor: Self) -> Self {
        let scaled = self.0.saturating_mul(1000).saturating_add(factor.0 - 1);
        scaled.checked_div(factor.0).map_or(self, Self)
    }

    /// The next whole number, which is how everything but CPU is counted.
    pub fn round_up(self) -> Self {
        Self((self.0 + 999).div_euclid(1000) * 1000)
    }

    /// The amount in whole units, or zero where it is negative.
    pub fn units(self) -> usize {
        usize::try_from(self.round_up().0.max(0) / 1000).unwrap_or(usize::MAX)
    }
}

/// A suffix as a power of two and a power of ten.
fn scale(suffix: &str) -> Option<(u32, i32)> {
    let step = |names: [&'static str; 6]| (1..).zip(names).find(|(_, name)| *name == suffix);
    match suffix {
        "" => Some((0, 0)),
        "m" => Some((0, -3)),
        "u" => Some((0, -6)),
        "n" => Some((0, -9)),
        _ => step(BINARY)
            .map(|(step, _): (u8, _)| (10 * u32::from(step), 0))
            .or_else(|| step(DECIMAL).map(|(step, _)| (0, 3 * i32::from(step))))
            .or_else(|| Some((0, suffix.strip_prefix(['e', 'E'])?.parse::<i16>().ok()?.into()))),
    }
}

fn millis(text: &str) -> Option<i128> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let end = unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len());
    let (number, suffix) = unsigned.split_at_checked(end)?;
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if whole.len() + fraction.len() == 0 {
        return None;
    }
    let digits = whole.chars().chain(fraction.chars()).try_fold(0_u128, |sum, digit| {
        sum.checked_mul(10)?.checked_add(digit.to_digit(10)?.into())
    })?;
    let (twos, tens) = scale(suffix)?;
    let tens = tens + 3 - i32::try_from(fraction.len()).ok()?;
    let (scaled, power) =
        (digits.saturating_mul(1 << twos), 10_u128.saturating_pow(tens.unsigned_abs()));
    let size = if tens < 0 { scaled.div_ceil(power) } else { scaled.saturating_mul(power) };
    let size = i128::try_from(size).unwrap_or(i128::MAX).min(Quantity::MAX_MILLIS);
    Some(if text.starts_with('-') { -size } else { size })
}

impl FromStr for Quantity {
    type Err = InvalidQuantity;

    fn from_str(text: &str) -> Result<Self, InvalidQuantity> {
        millis(text.trim()).map(Self).ok_or_else(|| InvalidQuantity(text.to_owned()))
    }
}

impl fmt::Display for Quantity {
    /// Writes the exact amount with the largest suffix that divides it.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.0 % 1000 != 0 {
            return write!(f, "{}m", self.0);
        }
        let units = self.0 / 1000;
        let sizes = |base: i128, names: [&'static str; 6]| {
            (1..).map(move |n| base.pow(n)).take(6).zip(names)
        };
        let exact = sizes(1024, BINARY)
            .chain(sizes(1000, DECIMAL))
            .filter(|(size, _)| units != 0 && units % size == 0);
        let (size, suffix) = exact.max().unwrap_or((1, ""));
        write!(f, "{}{suffix}", units / size)
    }
}

impl Add for Quantity {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl Sub for Quantity {
    type Output = Self;

    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Serialize for Quantity {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Quantity {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct StringOrNumber;

        impl Visitor<'_> for StringOrNumber {
            type Value = Quantity;

            fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str("a quantity such as 500m, 2 or 10Gi")
            }

            fn visit_str<E: Error>(self, text: &str) -> Result<Quantity, E> {
                text.parse().map_err(E::custom)
            }

            fn visit_i64<E: Error>(self, number: i64) -> Result<Quantity, E> {
                Ok(Quantity::from_units(number))
            }

            fn visit_u64<E: Error>(self, number: u64) -> Result<Quantity, E> {
                self.visit_i64(number.try_into().unwrap_or(i64::MAX))
            }

            fn visit_f64<E: Error>(self, number: f64) -> Result<Quantity, E> {
                self.visit_str(&format!("{number:e}"))
            }
        }

        deserializer.deserialize_any(StringOrNumber)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_has_one_canonical_form() {
        let forms = [
            ("0.5", "500m"),
            (".1", "100m"),
            ("1500m", "1500m"),
            ("2000m", "2"),
            ("1n", "1m"),
            ("1e9", "1G"),
            ("1E", "1E"),
            ("12e-1", "1200m"),
            ("1.5Gi", "1536Mi"),
            ("1073741824", "1Gi"),
            ("+0", "0"),
            ("-1k", "-1k"),
            ("1e999", "9223372036854775807"),
        ];
        for (text, canonical) in forms {
            assert_eq!(text.parse::<Quantity>().unwrap().to_string(), canonical, "{text}");
        }
    }

    #[test]
    fn refuses_what_the_server_refuses() {
        for text in ["", "Gi", "10GB", "1K", "1.2.3", "1 Gi", "--1", "1e", "é"] {
            assert!(text.parse::<Quantity>().is_err(), "{text}");
        }
    }

    #[test]
    fn bare_numbers_equal_their_strings() {
        let bare: Vec<Quantity> = serde_json::from_str("[2, 0.1, 1e9]").unwrap();
        let quoted: Vec<Quantity> = serde_json::from_str(r#"["2", "100m", "1G"]"#).unwrap();
        assert_eq!(bare, quoted);
    }
}
