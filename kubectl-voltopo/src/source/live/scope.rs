//! Where the API serves a kind.

use voltopo::Text;
use voltopo::objects::Kind;

/// The commonest events, none of which is about volumes.
///
/// A field selector cannot ask for one of several reasons, and a request for each would make the
/// server scan all its events that many times. It can exclude several.
const NOISE: [&str; 14] = [
    "BackOff",
    "Completed",
    "Created",
    "Killing",
    "PolicyViolation",
    "Pulled",
    "Pulling",
    "SawCompletedJob",
    "ScalingReplicaSet",
    "Scheduled",
    "Started",
    "SuccessfulCreate",
    "SuccessfulDelete",
    "Unhealthy",
];

/// The objects of one kind, in one namespace or in all.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Scope {
    pub kind: Kind,
    pub namespace: Option<Text>,
}

impl Scope {
    /// The path and query of a list or a watch. Empty parameters are left out.
    pub fn path(&self, parameters: &[(&str, &str)]) -> String {
        let mut query = form_urlencoded::Serializer::new(String::new());
        query.extend_pairs(parameters.iter().filter(|(_, value)| !value.is_empty()));
        if self.kind == Kind::Event {
            let exclusions = NOISE.map(|reason| format!("reason!={reason}"));
            query.append_pair("fieldSelector", &exclusions.join(","));
        }
        let namespace = self.namespace.as_ref().map(|name| {
            format!(
                "/namespaces/{}",
                String::from_iter(form_urlencoded::byte_serialize(name.as_bytes()))
            )
        });
        let (group, namespace) = (group_path(self.kind), namespace.unwrap_or_default());
        format!("{group}{namespace}/{}?{}", self.kind.plural(), query.finish())
    }
}

/// The path of the kind's API group and version, which also lists the kinds in it.
pub fn group_path(kind: Kind) -> String {
    let root = if kind.group().is_empty() { "api" } else { "apis" };
    format!("/{root}/{}", kind.api_version())
}

#[cfg(test)]
mod tests {
    use voltopo::objects::Event;

    use super::*;

    #[test]
    fn no_event_that_matters_is_taken_for_noise() {
        assert!(Event::REASONS.iter().all(|reason| !NOISE.contains(reason)));
    }

    #[test]
    fn names_and_tokens_stay_in_their_place() {
        let scope = Scope { kind: Kind::Job, namespace: Some("a/b?".into()) };
        assert_eq!(
            scope.path(&[("continue", "x+y=&"), ("resourceVersion", "")]),
            "/apis/batch/v1/namespaces/a%2Fb%3F/jobs?continue=x%2By%3D%26"
        );
    }
}
