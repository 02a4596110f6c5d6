//! A class's parameters or a volume's attributes, and which of them are kept. Any can hold a secret.

use std::hash::BuildHasher;
use std::sync::LazyLock;

use rustc_hash::FxBuildHasher;

use super::known;
use crate::Text;

pub(crate) const FS_TYPE: &str = "csi.storage.k8s.io/fstype";
/// What drivers read before the sidecar had a parameter for it.
pub(crate) const OLD_FS_TYPE: &str = "fsType";
/// The parameters that pin a class to a zone.
pub const ZONES: [&str; 4] = ["zone", "zones", "zoneId", "availability"];

/// What stands in a parameter for the name of the claim: in a Go template, and in plain text.
const CLAIM_NAME_FIELD: &str = ".PVCName";
const CLAIM_NAME_TOKENS: [&str; 2] = ["${pvc.name}", "${pvc.metadata.name}"];

/// Drivers differ in whether the case of a key matters, so it never does here.
#[derive(Clone, Copy, Default)]
pub(crate) struct Settings<'a>(pub &'a [(Text, Text)]);

impl<'a> Settings<'a> {
    pub fn get(self, key: &str) -> Option<&'a Text> {
        self.iter().find(|(known, _)| known.eq_ignore_ascii_case(key)).map(|(_, value)| value)
    }

    pub fn has(self, key: &str, value: &str) -> bool {
        self.get(key).is_some_and(|found| found.eq_ignore_ascii_case(value))
    }

    pub fn iter(self) -> impl Iterator<Item = (&'a Text, &'a Text)> {
        self.0.iter().map(|(key, value)| (key, value))
    }

    pub fn values(self) -> impl Iterator<Item = &'a Text> {
        self.iter().map(|(_, value)| value)
    }

    pub fn file_system(self) -> Option<&'a Text> {
        self.get(FS_TYPE).or_else(|| self.get(OLD_FS_TYPE)).filter(|name| !name.is_empty())
    }

    pub fn encryption(self) -> impl Iterator<Item = (&'a Text, &'a Text)> {
        self.iter().filter(|(key, value)| match key.as_str() {
            // OpenStack's clouds say it in the name of a volume type.
            "type" => is_about_encryption(value) && !value.contains("unencrypted"),
            _ => is_about_encryption(key) && !is_off(value),
        })
    }
}

/// What may be remembered of a setting.
pub(crate) fn kept(key: &str, value: &Text) -> Option<Text> {
    static READ: LazyLock<Vec<&str>> = LazyLock::new(|| {
        let general = [FS_TYPE, OLD_FS_TYPE, "type", "mounter", "server"].into_iter().chain(ZONES);
        general.chain(known::ALL.iter().flat_map(|profile| profile.settings())).collect()
    });
    let is_read = READ.iter().any(|known| known.eq_ignore_ascii_case(key));
    if is_read || names_the_claim(value) || names_a_secret(key) && value.contains("${") {
        Some(value.clone())
    } else if names_a_secret(key) {
        // It is enough to know whether two classes name the same one.
        let is_masked = value.starts_with('#');
        Some(if is_masked {
            value.clone()
        } else {
            format!("#{:x}", FxBuildHasher.hash_one(value)).into()
        })
    } else if is_about_encryption(key) {
        // It may be the passphrase itself.
        Some(if is_off(value) { "false" } else { "true" }.into())
    } else {
        None
    }
}

/// Whether a parameter has the name or the namespace of a Secret.
pub(crate) fn names_a_secret(key: &str) -> bool {
    key.strip_prefix("csi.storage.k8s.io/")
        .is_some_and(|name| name.ends_with("secret-name") || name.ends_with("secret-namespace"))
}

/// The same, for a Secret that the node plugin is given to mount with.
pub(crate) fn names_a_node_secret(key: &str) -> bool {
    names_a_secret(key) && ["/node-stage-", "/node-publish-"].iter().any(|step| key.contains(step))
}

pub(crate) fn names_the_claim(value: &str) -> bool {
    value.contains('{')
        && CLAIM_NAME_TOKENS.iter().chain([&CLAIM_NAME_FIELD]).any(|token| mentions(value, token))
}

/// A parameter with a claim's name filled in. In a Go template, that is a quoted string.
pub(crate) fn with_claim_name(template: &str, name: &str) -> String {
    let mut filled = template.to_owned();
    for at in places(template, CLAIM_NAME_FIELD).rev() {
        filled.replace_range(at..at + CLAIM_NAME_FIELD.len(), &format!("{name:?}"));
    }
    CLAIM_NAME_TOKENS.iter().fold(filled, |filled, token| filled.replace(token, name))
}

pub(crate) fn mentions(template: &str, token: &str) -> bool {
    places(template, token).next().is_some()
}

/// Where a token stands by itself, and not as `.PVCName` does in `.PVCNamespace`.
fn places(template: &str, token: &str) -> impl DoubleEndedIterator<Item = usize> + use<> {
    let is_whole = |at: &usize| {
        let rest = template.get(at + token.len()..).unwrap_or_default();
        token.ends_with('}') || !rest.starts_with(char::is_alphanumeric)
    };
    Vec::from_iter(template.match_indices(token).map(|(at, _)| at).filter(is_whole)).into_iter()
}

/// Every driver has words of its own for it, and they all sound alike.
pub(crate) fn is_about_encryption(key: &str) -> bool {
    let has = |word: &str| {
        key.as_bytes().windows(word.len()).any(|part| part.eq_ignore_ascii_case(word.as_bytes()))
    };
    (has("crypt") || has("kms") || has("luks") || key == "secure") && !has("transit")
}

pub(crate) fn is_off(value: &str) -> bool {
    ["", "0", "false", "no", "none", "off"].iter().any(|off| off.eq_ignore_ascii_case(value))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_namespace_is_not_a_name() {
        assert!(
            !names_the_claim("{{ .PVCNamespace }}") && !mentions("{{.PVC.Namespace}}", ".PVC.Name")
        );
        let filled = with_claim_name("{{ .PVCNamespace }}/{{ .PVCName }}-${pvc.name}x", "a");
        assert_eq!(filled, r#"{{ .PVCNamespace }}/{{ "a" }}-ax"#);
    }

    #[test]
    fn a_setting_that_may_be_a_secret_is_dropped_or_masked() {
        let keep = |key, value: &str| kept(key, &value.into()).map(|it| it.to_string());
        assert_eq!(keep("restuserkey", "hunter2"), None);
        assert_eq!(keep("luksPassphrase", "hunter2").unwrap(), "true");
        let secret = "csi.storage.k8s.io/node-stage-secret-name";
        let masked = keep(secret, "hunter2").unwrap();
        assert!(!masked.contains("hunter2") && keep(secret, "other").unwrap() != masked);
        assert_eq!(keep(secret, &masked).unwrap(), masked);
        assert_eq!(keep("encrypted", "False").unwrap(), "false");
        assert_eq!(keep("encryptInTransit", "true"), None);
        assert_eq!(keep("SKUname", "Premium_LRS").unwrap(), "Premium_LRS");
        assert_eq!(keep("tagSpecification_1", "a={{ .PVCName }}").unwrap(), "a={{ .PVCName }}");
    }
}
