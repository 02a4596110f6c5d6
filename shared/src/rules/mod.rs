//! The rules: one file each, holding its documentation and how it is found.

mod context;
mod rule;
mod support;

pub(crate) use self::context::{Case, Context, has_settled};
pub(crate) use self::rule::{Diagnosis, Stage};
pub use self::rule::{Level, Rule};

/// What nearly every rule's file uses.
mod prelude {
    pub(super) use super::support::commands::{self, comment};
    pub(super) use super::{Case, Context, Diagnosis, Level, Rule, Stage};
    pub(super) use crate::analysis::{Data, Finding};
    pub(super) use crate::objects::{Kind, Resource};
    pub(super) use crate::placement::{Binding, Check, Mount};
    pub(super) use crate::repair::{Action, Fix, Plan, Step};
    pub(super) use crate::words;
}

/// The rule with this name.
pub fn named(name: &str) -> Option<&'static Rule> {
    ALL.iter().find(|rule| rule.name == name)
}

macro_rules! registry {
    ($($rule:ident,)*) => {
        $(mod $rule;)*

        /// Every rule. Where two of a stage fit one volume, the earlier speaks.
        pub static ALL: &[Rule] = &[$($rule::RULE),*];
    };
}

registry! {
    stale_claim_ref,
    class_not_found,
    no_default_class,
    selected_node_lacks_driver,
    no_volume_to_bind,
    deprecated_topology_key,
    volume_nodes_excluded,
    class_allows_driverless_nodes,
    immediate_binding_across_zones,
    safe_to_evict_mismatch,
    scale_down_blocked,
}
