//! When a driver may be called.
//!
//! `Probe` and `NodeGetInfo` run a vendor's code, which may log in to an array or rewrite an
//! object, and which expects to have the kubelet's registration to itself.

use std::time::Duration;

use voltopo::{Text, drivers};

/// A new socket is the kubelet's alone for this long, whatever the CSINode says of the one before.
const QUIET: Duration = Duration::from_secs(10);

pub struct CallPolicy {
    pub probe_interval: Duration,
    /// How long the kubelet may take to register a driver.
    pub registration_wait: Duration,
    /// The drivers that the user vouches for.
    pub trusted: Vec<Text>,
    /// Whether a person has asked for one full look, now.
    pub is_on_request: bool,
}

/// How far the kubelet has come with a driver.
#[derive(Clone, Copy)]
pub(super) struct Progress {
    /// Since the newer of its two sockets was first seen.
    pub age: Duration,
    /// For how long the CSINode has been known not to list it.
    pub unlisted: Option<Duration>,
    /// Without one, no registration can be under way.
    pub has_registrar: bool,
}

/// The calls that a driver may get now.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Allowed {
    pub probe: bool,
    pub node_info: Option<Why>,
}

/// Why a driver may be asked about the node.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Why {
    Harmless,
    /// It serves no volume, and its answer is likely to say why not.
    Unregistered,
}

impl CallPolicy {
    pub(super) fn allows(&self, driver: &str, progress: Progress) -> Allowed {
        let (Progress { age, unlisted, has_registrar }, wait) = (progress, self.registration_wait);
        if self.is_on_request {
            return Allowed { probe: true, node_info: Some(Why::Harmless) };
        } else if age < QUIET.min(wait) {
            return Allowed::default();
        }
        let has_failed = unlisted.is_some_and(|it| it >= wait) && (age >= wait || !has_registrar);
        let harmless = self.is_harmless(driver).then_some(Why::Harmless);
        Allowed {
            probe: unlisted.is_none() || has_failed,
            node_info: harmless.or(has_failed.then_some(Why::Unregistered)),
        }
    }

    fn is_harmless(&self, driver: &str) -> bool {
        drivers::node_info_is_harmless(driver) || self.trusted.iter().any(|name| name == driver)
    }
}

#[cfg(test)]
mod tests {
    use super::Why::{Harmless, Unregistered};
    use super::*;

    #[test]
    fn the_kubelet_goes_first_and_a_working_stranger_is_not_asked() {
        let seconds = Duration::from_secs;
        let call_policy = CallPolicy {
            probe_interval: seconds(300),
            registration_wait: seconds(120),
            trusted: vec!["ours.example".into()],
            is_on_request: false,
        };
        let vsphere = "csi.vsphere.vmware.com";
        for (driver, age, unlisted, has_registrar, probe, node_info) in [
            ("csi.hetzner.cloud", 9, None, true, false, None),
            ("csi.hetzner.cloud", 10, None, true, true, Some(Harmless)),
            ("csi.hetzner.cloud", 10, Some(10), true, false, Some(Harmless)),
            ("rook-ceph.rbd.csi.ceph.com", 10, None, true, true, Some(Harmless)),
            ("ours.example", 10, None, true, true, Some(Harmless)),
            ("other.topolvm.io", 10, None, true, true, None),
            (vsphere, 9_999, None, true, true, None),
            (vsphere, 119, Some(119), true, false, None),
            (vsphere, 120, Some(120), true, true, Some(Unregistered)),
            // Its registrar is in a crash loop, and has just come back, or just been refused.
            (vsphere, 30, Some(9_999), true, false, None),
            (vsphere, 30, Some(9_999), false, true, Some(Unregistered)),
        ] {
            let progress =
                Progress { age: seconds(age), unlisted: unlisted.map(seconds), has_registrar };
            let allowed = call_policy.allows(driver, progress);
            assert_eq!(allowed, Allowed { probe, node_info }, "{driver} {age} {unlisted:?}");
        }
    }
}
