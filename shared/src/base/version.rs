//! The Kubernetes release whose behaviour the model follows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version {
    minor: u16,
    patch: u16,
}

#[derive(Debug, thiserror::Error)]
#[error("expected a Kubernetes version such as 1.34 or v1.34.3")]
pub struct InvalidVersion;

impl Version {
    /// What is assumed when neither a server nor a kubelet names a version.
    pub(crate) const ASSUMED: Self = Self::minor(34);

    /// The newest release whose changes are known.
    pub const NEWEST: Self = Self::minor(37);

    /// Whether it may schedule by rules that are not modelled.
    pub fn is_newer_than_known(self) -> bool {
        self.minor > Self::NEWEST.minor
    }

    pub const fn minor(minor: u16) -> Self {
        Self { minor, patch: 0 }
    }

    /// Whether the scheduler looks up a volume's hostnames as node names: a shortcut of 1.27
    /// that patch releases of 1.29 to 1.31 took back.
    pub(crate) fn takes_hostnames_for_names(self) -> bool {
        matches!((self.minor, self.patch), (27 | 28, _) | (29, ..11) | (30, ..7) | (31, ..3))
    }
}

impl FromStr for Version {
    type Err = InvalidVersion;

    /// Reads `1.34`, `v1.34.3` and vendors' forms such as `v1.34.1-eks-113cf36`.
    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let release = text.strip_prefix('v').unwrap_or(text).split(['+', '-']).next();
        let numbers =
            release.and_then(|release| release.strip_prefix("1.")).ok_or(InvalidVersion)?;
        let (minor, patch) = numbers.split_once('.').unwrap_or((numbers, "0"));
        let number = |text: &str| text.parse().map_err(|_| InvalidVersion);
        Ok(Self { minor: number(minor)?, patch: number(patch)? })
    }
}

impl TryFrom<String> for Version {
    type Error = InvalidVersion;

    fn try_from(text: String) -> Result<Self, InvalidVersion> {
        text.parse()
    }
}

impl From<Version> for String {
    fn from(version: Version) -> Self {
        version.to_string()
    }
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "1.{}.{}", self.minor, self.patch)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_vendors_versions() {
        let forms = [
            ("1.30", "1.30.0"),
            ("1.30+", "1.30.0"),
            ("v1.30.14-eks-113cf36", "1.30.14"),
            ("v1.30.4+k3s1", "1.30.4"),
        ];
        for (text, release) in forms {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), release);
        }
        for text in ["", "30", "2.1", "v1.x", "1.30x"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
