//! The way to a larger volume.

use crate::diagnose::finding::Fix;
use crate::model::cluster::Cluster;
use crate::objects::{Claim, Command, Quantity};

/// Half as much again, in whole gibibytes.
pub fn larger(cluster: &Cluster<'_>, claim: &Claim) -> Quantity {
    let size = cluster.size_of(claim).max(claim.size());
    let gibibytes = (size.units() / 2 * 3).div_ceil(1 << 30);
    format!("{gibibytes}Gi").parse().unwrap_or(size)
}

pub fn resize(claim: &Claim, size: Quantity) -> Command {
    Command::voltopo("resize").on(claim).args(["--size", &size.to_string()])
}

pub fn grow(cluster: &Cluster<'_>, claim: &Claim) -> Fix {
    if claim.size_before_growth().is_some() {
        return Fix::look_at(
            "it already asks for more: see that its expansion ends, or delete files",
            claim,
        );
    }
    let summary = match cluster.class_of(claim) {
        Some(class) if class.allow_volume_expansion => "grow it in place, or delete files",
        Some(_) => {
            "its class cannot expand it, so move the data to a larger volume; or delete files"
        }
        None => return Fix::look_at("delete files, or copy the data to a larger volume", claim),
    };
    Fix::manual(summary, [resize(claim, larger(cluster, claim))])
}
