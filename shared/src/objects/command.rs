//! Lines for a shell.

use itertools::Itertools;

use super::Ref;
use crate::words::quoted;

/// A kubectl command about one object, safe to paste whatever the object is called.
pub fn kubectl(verb: &str, object: &Ref, arguments: &[&str]) -> String {
    let (target, namespace) = (object.short(), object.namespace.as_str());
    let scope = if namespace.is_empty() { &[][..] } else { &["-n", namespace] };
    let words = [target.as_str()].into_iter().chain(scope.iter().chain(arguments).copied());
    format!("kubectl {verb} {}", words.map(quoted).format(" "))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::objects::Kind;

    #[test]
    fn a_hostile_name_stays_one_word() {
        let claim =
            Ref::new(Kind::PersistentVolumeClaim, &"a b".into(), &"x'; rm -rf $HOME".into());
        assert_eq!(
            kubectl("get", &claim, &["-o", "yaml"]),
            r"kubectl get 'pvc/x'\''; rm -rf $HOME' -n 'a b' -o yaml"
        );
    }
}
