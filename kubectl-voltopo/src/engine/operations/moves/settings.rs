//! What holds for all moves of one command, or of one VolumeMove.

use jiff::SignedDuration;
use voltopo::Text;
use voltopo::objects::volume_move::{Identity, Order, Spec};
use voltopo::plan::moves::{ProvedMove, Waivers};

use crate::engine::Verdict;

#[derive(Clone, Debug)]
pub struct MoveSettings {
    pub waivers: Waivers,
    /// The helper pods' image, and whether it is known to be voltopo's own.
    pub image: String,
    pub has_own_image: bool,
    /// How many workloads move at a time.
    pub parallel: usize,
    /// For how long pods may be held.
    pub max_downtime: Option<SignedDuration>,
    pub part_of: Option<PartOf>,
    /// The moves of that which an earlier run has failed in, or whose pods are not well.
    pub setbacks: Vec<(Order, Verdict)>,
}

/// What has asked for some moves, and remembers those that are left.
#[derive(Clone, Debug)]
pub enum PartOf {
    /// The batch with this ID in the journal.
    Batch(String),
    Request(Identity),
}

impl MoveSettings {
    pub const IMAGE: &str = "docker.io/library/debian:13-slim";

    pub fn of(spec: &Spec, image: String, part_of: PartOf) -> Self {
        Self {
            waivers: Waivers { force: spec.force, force_managed: spec.force_managed },
            image,
            parallel: spec.parallel,
            max_downtime: spec.max_downtime.parse().ok(),
            part_of: Some(part_of),
            ..Self::default()
        }
    }

    /// The opposite of [`Self::of`].
    pub fn spec(&self, moves: &[ProvedMove]) -> Spec {
        Spec {
            parallel: self.parallel,
            max_downtime: self
                .max_downtime
                .map(|it| format!("{}s", it.as_secs()).into())
                .unwrap_or_default(),
            force: self.waivers.force,
            force_managed: self.waivers.force_managed,
            moves: moves.iter().map(ProvedMove::order).collect(),
            ..Spec::default()
        }
    }

    pub(super) fn request(&self) -> Option<&Identity> {
        match &self.part_of {
            Some(PartOf::Request(request)) => Some(request),
            Some(PartOf::Batch(_)) | None => None,
        }
    }

    /// What the journal calls it.
    pub(super) fn batch(&self) -> Option<Text> {
        Some(match self.part_of.as_ref()? {
            PartOf::Batch(id) => id.as_str().into(),
            PartOf::Request(request) => request.reference().short().into(),
        })
    }
}

impl Default for MoveSettings {
    fn default() -> Self {
        Self {
            waivers: Waivers::default(),
            image: Self::IMAGE.to_owned(),
            has_own_image: false,
            parallel: 1,
            max_downtime: None,
            part_of: None,
            setbacks: Vec::new(),
        }
    }
}
