//! What the path of a file says about its content, in the layouts of the common collectors.

use std::borrow::Cow;
use std::path::Path;

use voltopo::diagnose::analysis::Log;
use voltopo::objects::{Kind, Ref};
use voltopo::{Gap, Text};

use super::nulls;
use crate::files::piece::{Piece, Type};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Collector {
    /// OpenShift's `oc adm must-gather` and `oc adm inspect`.
    MustGather,
    /// Rancher's support-bundle-kit, for Longhorn and Harvester.
    Rancher,
    /// troubleshoot.sh, for Replicated, KOTS and kURL.
    Troubleshoot,
}

/// Empty for a file that is in no bundle.
#[derive(Debug, Default)]
pub struct Layout {
    pub collector: Option<Collector>,
    pub holds: Option<Holds>,
    /// The namespace whose pods were collected, if there is this file.
    pub covers: Option<Text>,
}

/// The objects that a file has: all of a kind, those of a namespace, or one.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Holds {
    pub kind: Kind,
    pub namespace: Option<Text>,
    pub name: Option<Text>,
}

impl Layout {
    pub fn of(path: &Path) -> Self {
        use Collector::{MustGather, Rancher, Troubleshoot};

        let stem = path.with_extension("");
        let parts: Vec<&str> = stem.iter().map(|part| part.to_str().unwrap_or_default()).collect();
        let mut covers = None;
        let (collector, kind, namespace, name) = match *parts {
            [.., "cluster-resources", "custom-resources", resource, namespace] => {
                (Troubleshoot, Kind::from_kubectl_name(resource), Some(namespace), None)
            }
            [.., "cluster-resources", "custom-resources", resource] => {
                (Troubleshoot, Kind::from_kubectl_name(resource), None, None)
            }
            [.., "cluster-resources", folder, namespace] => {
                let kind = troubleshoot_kind(folder).filter(|kind| kind.is_namespaced());
                (Troubleshoot, kind, Some(namespace), None)
            }
            [.., "cluster-resources", file] => (Troubleshoot, troubleshoot_kind(file), None, None),

            [.., "yamls", "cluster", _, resource] => (Rancher, kind_of("", resource), None, None),
            [.., "yamls", "cluster", group, _, resource] => {
                (Rancher, kind_of(group, resource), None, None)
            }
            [.., "yamls", "namespaced", namespace, _, resource] => {
                // A kind without objects has no file, and every namespace has a service account.
                covers = (resource == "serviceaccounts").then_some(namespace);
                (Rancher, kind_of("", resource), Some(namespace), None)
            }
            [.., "yamls", "namespaced", namespace, group, _, resource] => {
                (Rancher, kind_of(group, resource), Some(namespace), None)
            }

            [.., "cluster-scoped-resources", group, resource] => {
                (MustGather, kind_of(group, resource), None, None)
            }
            [.., "cluster-scoped-resources", group, resource, name] => {
                (MustGather, kind_of(group, resource), None, Some(name))
            }
            // A folder called `namespaces` is too common to show by itself who made it.
            [.., "namespaces", namespace, "pods", pod, name] if pod == name => {
                return Self::new(Some(Kind::Pod), Some(namespace), Some(name));
            }
            [.., "namespaces", namespace, group, resource] => {
                return Self::new(kind_of(group, resource), Some(namespace), None);
            }
            _ => return Self::default(),
        };
        let mut layout = Self::new(kind, namespace, name);
        layout.covers = layout.covers.or(covers.map(Text::from));
        Self { collector: Some(collector), ..layout }
    }

    fn new(kind: Option<Kind>, namespace: Option<&str>, name: Option<&str>) -> Self {
        let (namespace, name) = (namespace.map(Text::from), name.map(Text::from));
        let covers = namespace.clone().filter(|_| kind == Some(Kind::Pod) && name.is_none());
        Self { collector: None, holds: kind.map(|kind| Holds { kind, namespace, name }), covers }
    }

    /// Gives an object that states no kind the one of its file.
    pub fn name_kind(&self, piece: &mut Piece) {
        let is_nameless = piece.r#type.kind.is_empty() && piece.text.starts_with(b"{");
        if let Some(Holds { kind, .. }) = self.holds.as_ref().filter(|_| is_nameless) {
            piece.r#type =
                Type { api_version: kind.api_version().into(), kind: kind.name().into() };
        }
    }

    /// An object's JSON as it was before the collector changed it.
    pub fn restored<'t>(&self, json: Cow<'t, str>) -> Cow<'t, str> {
        match self.collector {
            Some(Collector::Rancher) => nulls::restore(&json).into(),
            _ => json,
        }
    }
}

impl Holds {
    pub fn gap(&self, reason: impl Into<Text>) -> Gap {
        let namespace = self.namespace.as_ref().filter(|_| self.kind.is_namespaced());
        match (namespace, &self.name) {
            (_, Some(name)) => {
                Gap::of_object(Ref::new(self.kind, namespace.unwrap_or(&Text::EMPTY), name), reason)
            }
            (Some(namespace), None) => Gap::of_namespace(self.kind, namespace, reason),
            (None, None) => Gap::of_kind(self.kind, reason),
        }
    }
}

/// Whether a file has a container's log. Pods of one name can be in several namespaces.
pub fn is_log(path: &Path, log: &Log) -> bool {
    let parts: Vec<&str> = path.iter().map(|part| part.to_str().unwrap_or_default()).collect();
    let is_its = |namespace, pod| log.pod.namespace == namespace && log.pod.name == pod;
    let container = log.container.as_str();
    match *parts {
        // must-gather
        [.., namespace, "pods", pod, own, _, "logs", file @ ("current.log" | "previous.log")] => {
            is_its(namespace, pod) && own == container && (log.is_previous || file == "current.log")
        }
        // kubectl cluster-info dump
        [.., namespace, pod, "logs.txt"] => is_its(namespace, pod),
        // troubleshoot.sh and Rancher
        [.., namespace, pod, file] => {
            let ending = file.strip_prefix(container).filter(|_| is_its(namespace, pod));
            ending == Some(".log")
                || log.is_previous && matches!(ending, Some("-previous.log" | ".log.1"))
        }
        _ => false,
    }
}

/// The kind that the API serves under this group and plural.
pub fn kind_of(group: &str, resource: &str) -> Option<Kind> {
    let group = if group == "core" { "" } else { group };
    Kind::ALL.iter().copied().find(|kind| (kind.group(), kind.plural()) == (group, resource))
}

/// The kind that troubleshoot.sh saves under a name such as `pvcs` or `storage-classes`.
pub fn troubleshoot_kind(name: &str) -> Option<Kind> {
    let name = name.replace('-', "");
    let kind = Kind::from_kubectl_name(&name);
    kind.or_else(|| Kind::from_kubectl_name(name.strip_suffix('s')?))
}
