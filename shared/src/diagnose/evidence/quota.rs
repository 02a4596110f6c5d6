//! The quotas that a new claim would exceed.

use std::fmt;

use crate::Text;
use crate::model::cluster::Cluster;
use crate::objects::{ClaimSpec, Quantity, Quota, Resource};

const OF_CLASS: &str = ".storageclass.storage.k8s.io/";

pub struct Excess<'a> {
    pub quota: &'a Quota,
    pub resource: &'a Text,
    used: Quantity,
    wanted: Quantity,
    limit: Quantity,
}

impl Excess<'_> {
    pub fn is_of_a_class(&self) -> bool {
        self.resource.contains(OF_CLASS)
    }

    /// The least limit that admits the claim.
    pub fn needed(&self) -> Quantity {
        self.used + self.wanted
    }
}

impl fmt::Display for Excess<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { quota, resource, used, wanted, limit } = self;
        let (name, short) = (quota.name(), self.needed() - *limit);
        write!(f, "ResourceQuota {name} is {short} short of {resource}: ")?;
        write!(f, "{used} of {limit} is used, and the claim needs {wanted}")
    }
}

/// The limits that would refuse claims with these specs, all at once.
pub fn excesses<'a>(
    cluster: &Cluster<'a>,
    namespace: &Text,
    specs: &[ClaimSpec],
) -> impl Iterator<Item = Excess<'a>> {
    let charge = move |spec: &ClaimSpec, resource: &str| {
        let class =
            spec.storage_class_name.as_ref().or(cluster.default_class().map(Resource::name));
        let counted = match resource.split_once(OF_CLASS) {
            Some((of_class, counted)) => class.filter(|it| *it == of_class).map(|_| counted)?,
            None => resource,
        };
        match counted {
            "requests.storage" => spec.resources.requests.get("storage").copied(),
            _ => Some(Quantity::from_units(1)),
        }
    };
    cluster.objects.quotas.in_namespace(namespace).flat_map(move |quota| {
        quota.status.hard.iter().filter_map(move |(resource, limit)| {
            let used = *quota.status.used.get(resource)?;
            let charges = specs.iter().filter_map(|spec| charge(spec, resource));
            let wanted = charges.reduce(|sum, charge| sum + charge)?;
            (used + wanted > *limit).then_some(Excess {
                quota,
                resource,
                used,
                wanted,
                limit: *limit,
            })
        })
    })
}
