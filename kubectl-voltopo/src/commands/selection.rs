//! `-l`, for the commands that take it.

use anyhow::bail;
use voltopo::diagnose::analysis::Scope;
use voltopo::model::cluster::Cluster;
use voltopo::objects::{Kind, LabelSelector};

use super::Globals;

#[derive(Clone, Debug, clap::Args)]
pub struct Selection {
    /// Only objects with these labels, such as app=db or 'tier in (a,b)'
    #[arg(short = 'l', long, value_name = "SELECTOR")]
    selector: Option<LabelSelector>,
}

impl Selection {
    /// The selector, unless it selects everything.
    pub fn selector(&self) -> Option<&LabelSelector> {
        self.selector.as_ref().filter(|selector| !selector.is_empty())
    }

    /// The namespace and the labels that were asked for.
    pub fn scope(&self, globals: &Globals) -> Scope {
        Scope { selector: self.selector().cloned(), ..globals.options().scope }
    }

    /// The same, for a report on pods and claims.
    ///
    /// A mistyped selector has no findings, and must not pass for a healthy part of the cluster.
    pub fn scope_in(&self, globals: &Globals, cluster: &Cluster<'_>) -> anyhow::Result<Scope> {
        let scope = self.scope(globals);
        let pods = cluster.pods().map(|(_, pod)| &pod.metadata);
        let claims = cluster.objects.claims.iter().map(|claim| &claim.metadata);
        if scope.selector.is_some() && !pods.chain(claims).any(|meta| scope.contains(meta)) {
            let seen = cluster.sees(Kind::Pod) && cluster.sees(Kind::PersistentVolumeClaim);
            bail!(no_match("pod or claim", &scope, seen));
        }
        Ok(scope)
    }
}

/// Says that nothing is in a scope, without claiming more than was `seen`.
pub fn no_match(what: &str, scope: &Scope, seen: bool) -> String {
    let place = scope.namespace.as_ref().map(|name| format!(" in namespace {name}"));
    let labels = scope.selector.as_ref().map(ToString::to_string);
    let caveat = if seen { "" } else { " that could be read" };
    format!(
        "no {what}{caveat}{} matches the selector {}",
        place.unwrap_or_default(),
        labels.unwrap_or_default()
    )
}
