//! The Kubernetes release whose behaviour the model follows.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// A minor release of Kubernetes 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Version(pub u16);

/// A string that is not a Kubernetes version.
#[derive(Debug, thiserror::Error)]
#[error("expected a Kubernetes version such as 1.34 or v1.34.3")]
pub struct InvalidVersion;

impl Version {
    /// What is assumed when neither a server nor a kubelet names a version.
    pub const ASSUMED: Self = Self(34);
}

impl FromStr for Version {
    type Err = InvalidVersion;

    /// Reads `1.34`, `v1.34.3` and vendors' forms such as `v1.34.1-eks-113cf36`.
    fn from_str(text: &str) -> Result<Self, InvalidVersion> {
        let rest = text.strip_prefix('v').unwrap_or(text).strip_prefix("1.");
        let minor = rest.and_then(|rest| rest.split(['.', '+', '-']).next());
        minor.and_then(|minor| minor.parse().ok()).map(Self).ok_or(InvalidVersion)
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
        write!(f, "1.{}", self.0)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_vendors_versions() {
        for text in ["1.30", "v1.30.3", "v1.30.14-eks-113cf36", "v1.30.4+k3s1", "1.30+"] {
            assert_eq!(text.parse::<Version>().unwrap(), Version(30), "{text}");
        }
        for text in ["", "30", "2.1", "v1.x", "1.30x"] {
            assert!(text.parse::<Version>().is_err(), "{text}");
        }
    }
}
