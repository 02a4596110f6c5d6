//! Kubernetes objects, pruned to the fields that decide where a volume can be used.
//!
//! The types keep the shape and field names of the API, so the same code decodes a list from a
//! server, a dump, a hand-written manifest and a snapshot, and a merge patch means the same here
//! as on the server.

/// Declares structs whose fields may each be absent or `null`, and are left out when empty.
macro_rules! pruned {
    ($($(#[$doc:meta])* pub struct $name:ident {
        $($(#[$attribute:meta])* pub $field:ident: $type:ty,)*
    })+) => {$(
        $(#[$doc])*
        #[derive(Clone, Debug, Default, PartialEq, Eq, Hash, serde::Serialize)]
        #[serde(rename_all = "camelCase")]
        pub struct $name {$(
            $(#[$attribute])*
            #[serde(skip_serializing_if = "crate::objects::is_default")]
            pub $field: $type,
        )*}

        impl<'de> serde::Deserialize<'de> for $name {
            fn deserialize<D: serde::Deserializer<'de>>(source: D) -> Result<Self, D::Error> {
                type Target = self::$name;

                #[derive(serde::Deserialize)]
                #[serde(remote = "Target", rename_all = "camelCase", expecting = "an object")]
                struct $name {$(
                    $(#[$attribute])*
                    #[serde(default, deserialize_with = "crate::objects::null_as_default")]
                    $field: $type,
                )*}

                $name::deserialize(crate::objects::by_name::ByName(source))
            }
        }
    )+};
}

mod add_ons;
mod by_name;
mod command;
mod config_map;
mod container;
mod csi;
pub(crate) mod dmi;
mod environment;
mod event;
mod kind;
mod list;
mod map;
mod meta;
mod node;
mod node_pool;
mod omissions;
mod pod;
mod quantity;
mod quota;
mod reference;
mod report;
mod resize;
mod revision;
mod selector;
mod selector_syntax;
mod sharing;
pub(crate) mod snapshot;
mod source;
mod storage;
mod store;
mod symptom;
pub mod volume_move;
mod volume_snapshot;
mod workload;

use serde::{Deserialize, Deserializer};

pub use self::add_ons::*;
pub use self::command::{Command, CommandFlags, Program, WithFlags, kubectl};
pub use self::config_map::*;
pub use self::container::*;
pub use self::csi::*;
pub use self::event::*;
pub use self::kind::*;
pub use self::list::*;
pub use self::map::*;
pub use self::meta::*;
pub use self::node::*;
pub use self::node_pool::*;
pub use self::pod::*;
pub use self::quantity::*;
pub use self::quota::*;
pub use self::reference::*;
pub use self::report::*;
pub use self::selector::*;
pub use self::selector_syntax::InvalidSelector;
pub use self::sharing::*;
pub use self::source::*;
pub use self::storage::*;
pub use self::store::*;
pub(crate) use self::symptom::{Ailment, Symptom};
pub use self::volume_snapshot::*;
pub use self::workload::*;

/// Finishes a decoded object. Pruning twice changes nothing.
trait Prune {
    /// Fills in the defaults that a server would, and drops what is never read.
    fn prune(&mut self, _kind: Kind) {}
}

fn null_as_default<'de, D, T>(deserializer: D) -> Result<T, D::Error>
where
    D: Deserializer<'de>,
    T: Deserialize<'de> + Default,
{
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
