//! Where the API serves what.

use kube::core::{ApiResource, DynamicObject, GroupVersionKind, Request, Resource};
use voltopo::objects::Kind;

/// A request as kube builds it, which refuses a name that would reach anything but its object.
pub type Built = Result<http::Request<Vec<u8>>, kube::core::request::Error>;

/// The objects of a kind, in one namespace or in all.
pub fn collection(kind: Kind, namespace: Option<&str>) -> Request {
    let version = kind.api_version().rsplit('/').next().unwrap_or_default();
    let name = GroupVersionKind::gvk(kind.group(), version, kind.name());
    let resource = ApiResource::from_gvk_with_plural(&name, kind.plural());
    Request::new(DynamicObject::url_path(&resource, namespace.filter(|_| kind.is_namespaced())))
}

/// The path of an API group and version, which lists the kinds in it.
pub fn group_path(api_version: &str) -> String {
    let root = if api_version.contains('/') { "apis" } else { "api" };
    format!("/{root}/{api_version}")
}
