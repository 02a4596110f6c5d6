//! The rules: one file each, holding its documentation and how it is found.

mod context;
mod rule;
pub(crate) mod support;

pub(crate) use self::context::{Case, Context, has_settled};
pub(crate) use self::rule::{Diagnosis, Stage};
pub use self::rule::{Level, Rule};

/// What nearly every rule's file uses.
mod prelude {
    pub(super) use super::support::commands::{self, comment};
    pub(super) use super::{Case, Context, Diagnosis, Level, Rule, Stage};
    pub(super) use crate::finding::{Action, Data, Finding, Fix, Plan, Step};
    pub(super) use crate::objects::{Kind, Resource};
    pub(super) use crate::placement::{Binding, Check, Mount};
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
    claim_not_found,
    volume_lost,
    stale_claim_ref,
    node_name_skips_binding,
    class_not_found,
    no_default_class,
    selected_node_gone,
    kubelet_dir_mismatch,
    driver_unresponsive,
    topology_label_collision,
    driver_not_registered,
    driver_not_installed,
    selected_node_lacks_driver,
    pod_on_driverless_node,
    topology_label_missing,
    class_matches_no_node,
    class_key_not_reported,
    no_volume_to_bind,
    no_storage_capacity,
    deprecated_topology_key,
    local_volume_on_other_node,
    local_volume_node_gone,
    volume_has_no_node,
    stale_attachment,
    volume_in_use_elsewhere,
    claim_not_bound,
    volumes_in_different_places,
    attach_limit_reached,
    volume_nodes_excluded,
    volume_not_mounted,
    cannot_reschedule,
    volume_affinity_ignored,
    zonal_volume_without_affinity,
    class_allows_driverless_nodes,
    class_omits_driver_key,
    class_excludes_new_nodes,
    immediate_binding_across_zones,
    multiple_default_classes,
    provider_mismatch,
    safe_to_evict_mismatch,
    scale_down_blocked,
    agent_report_stale,
}
