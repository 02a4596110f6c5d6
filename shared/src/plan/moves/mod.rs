//! Moves: another volume behind a claim's name, in a place where its pod can run.
//!
//! ```text
//! search (one claim) -> choice (one pod) -> advice for findings
//!                             `-> planner -> review -> proof -> ProvedMove
//!    plan (a selection), approved (a VolumeMove) -^
//! ```
//!
//! A `Change` sets a claim's old volume beside its new class. `encryption`, `folders` and
//! `recipe` each answer one question about it, and `stopping` those about its pods. Each of the `ways`
//! says where it works, and what speaks against it.

pub(crate) mod advice;
mod approved;
mod change;
mod choice;
mod destinations;
mod encryption;
mod folders;
mod group;
mod new_node;
mod obstacle;
mod plan;
mod planner;
mod proof;
mod rebinding;
mod recipe;
mod replicas;
mod review;
mod search;
mod selection;
pub(crate) mod stopping;
mod ways;

use serde::{Deserialize, Serialize};

pub use self::destinations::{Destination, destinations};
pub use self::new_node::{NewNode, pools_for};
pub use self::obstacle::Obstacle;
pub use self::plan::{Plan, Refusal, Request};
pub use self::proof::{going_back, prove_again, simulate};
pub use self::recipe::Recipe;
pub use self::replicas::Spread;
pub use self::review::{ProvedMove, Waivers};
pub use self::selection::{Origin, Selection};
pub use self::stopping::shut_budget;
pub use self::ways::{ByCopy, BySnapshot, Fallback, Method, Outage};
use crate::Text;
pub use crate::objects::volume_move::By;
use crate::objects::{AccessMode, Quantity, Ref, Usage};

/// What the user asks of the new volumes. What is not given stays as it is, or is chosen.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Preferences {
    pub by: Option<By>,
    pub class: Option<Text>,
    pub access_mode: Option<AccessMode>,
    pub snapshot_class: Option<Text>,
    pub size: Option<Quantity>,
    /// An existing volume to take as it is.
    pub volume: Option<Text>,
    /// The existing volume to fill, where the class makes none.
    pub target: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Transfer {
    pub claim: Ref,
    /// The volume that it leaves. A claim that never bound has none.
    pub volume: Option<Text>,
    pub size: Quantity,
    /// Whether the claim is to ask for `size`, whatever it asks for now.
    #[serde(default, rename = "resized", skip_serializing_if = "std::ops::Not::not")]
    pub is_resized: bool,
    /// How full it was when the move was planned, if that is known.
    #[serde(skip)]
    pub usage: Option<Usage>,
    #[serde(flatten)]
    pub method: Method,
    pub class: Text,
    pub access_modes: Vec<AccessMode>,
    /// The existing volume that it gets, where the class makes none.
    pub target: Option<Text>,
    pub recipe: Recipe,
}
