//! Why an operation did not go through.

use http::StatusCode;
use itertools::Itertools;
use voltopo::Text;
use voltopo::objects::Ref;
use voltopo::plan::fixes::Reason;
use voltopo::plan::moves::Obstacle;
use voltopo::procedure::moves::Failure;
use voltopo::procedure::{Setback, Wait};

use super::permissions::Permission;
use super::{copy, journal};
use crate::cluster::connection;
use crate::cluster::live;

#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] connection::Error),

    #[error(transparent)]
    Read(live::Error),

    #[error(transparent)]
    Journal(#[from] journal::Error),

    /// Validation, a webhook or the authorizer said no, so nothing was written.
    #[error("the server refused to {verb} {object}: {message}")]
    Refused { verb: &'static str, object: Ref, message: Text },

    #[error("{0} changed meanwhile")]
    Conflict(Ref),

    #[error("the fix is no longer the one that was shown: {0}")]
    Withheld(Box<Reason>),

    #[error("the fix is no longer the one that was shown: it would now {0}")]
    OtherStep(Text),

    #[error("it is not safe to go on now: {0}")]
    Hazard(Text),

    #[error("no object can be made again safely, since {0}")]
    Blind(Text),

    /// The steps cannot be played out on a copy of the objects.
    #[error("{0}")]
    Inapplicable(Text),

    #[error("{object} has since been {how}, and undo does not overwrite that")]
    Overtaken { object: Ref, how: Overtaking },

    #[error(
        "this needs permission to {}. Ask for that, or use another --context",
        .0.iter().map(ToString::to_string).unique().join(", ")
    )]
    Forbidden(Vec<Permission>),

    #[error("{0} is of a kind that voltopo does not change")]
    UnknownKind(Ref),

    #[error("cannot form a request: {0}")]
    Request(Text),

    #[error("gave up waiting for {0}")]
    TimedOut(Box<Wait>),

    #[error("someone else has changed {0} meanwhile")]
    Contested(Ref),

    #[error("the finding has gone")]
    Unneeded,

    #[error(transparent)]
    Obstacle(Box<Obstacle>),

    #[error(transparent)]
    Failed(Box<Failure>),

    #[error(transparent)]
    Copy(#[from] copy::Error),

    #[error("{0} may not be evicted now: {1}")]
    Budget(Ref, Text),

    #[error("{0} is no longer kept, so there is no disk to go back to")]
    NotKept(Ref),

    #[error(
        "the claim is gone. {0} still has the old data: remove its claimRef, and name it in a new claim"
    )]
    ClaimGone(Ref),

    #[error(
        "{0}. A move needs a second claim for a while, and a copy two pods: raise the quota for that time"
    )]
    Quota(Text),

    #[error("{0} has been expanded since, and no longer fits its old disk")]
    Outgrown(Ref),

    #[error("no {0} can be proved safe, since {1}")]
    Unprovable(&'static str, Text),

    /// Why a node cannot be taken to be off.
    #[error("{0}")]
    Unfenced(String),

    #[error("not begun, since the workload is not ready after the move before it")]
    HeldUp,

    #[error(
        "the cluster has no VolumeMoves. Upgrade the chart with --set controller.moves=true, or move without --detach"
    )]
    NoVolumeMoves,

    #[error("the move {id} is not finished, and is tried again: {why}")]
    Unfinished { id: String, why: Text },

    #[error("there is no {0}; `kubectl get volumemoves` lists them")]
    NoSuchRequest(Ref),

    #[error("{0} exists. Follow it with --attach, delete it, or choose another --name")]
    NameTaken(Ref),

    #[error("no kept disk has the name or the claim {0}. Use pv/NAME or pvc/NAME, or no name")]
    NoKeptDisk(Text),

    #[error(
        "{id} was interrupted, and has left some of these objects half changed. Finish it first with `{resume}`"
    )]
    HalfMade { id: String, resume: String },

    #[error(
        "{id} is still half made; `{again}` tries again, and its originals are in {originals}: {cause}"
    )]
    StillHalfMade { id: String, again: String, originals: String, cause: Box<Self> },

    #[error("this plan comes from files, so there is no cluster to change")]
    FromFiles,

    #[error("only a live cluster has a journal")]
    NoJournal,

    #[error("the proof crashed, which is a bug in voltopo")]
    Bug,

    #[error("interrupted")]
    Interrupted,
}

/// What someone has done to an object since a fix.
#[derive(Clone, Copy, Debug, thiserror::Error)]
pub enum Overtaking {
    #[error("deleted")]
    Deleted,
    #[error("replaced")]
    Replaced,
    #[error("changed in the same fields")]
    Changed,
}

impl Error {
    pub(super) fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Connection(error) => error.status(),
            _ => None,
        }
    }

    /// The server's own words, without advice that is meant for a command which failed.
    pub(super) fn refusal(&self) -> String {
        match self {
            Self::Connection(connection::Error::Refused { message, .. }) => message.to_string(),
            other => other.to_string(),
        }
    }

    /// Whether a write that ended so may have been made, or may yet be.
    pub(super) fn leaves_doubt(&self) -> bool {
        matches!(self, Self::Connection(_)) && self.status().is_none_or(|it| it.is_server_error())
    }

    /// Whether the same request may succeed in a while.
    pub(super) fn is_transient(&self) -> bool {
        self.leaves_doubt()
            || matches!(self, Self::Budget(..))
            || matches!(self, Self::Copy(copy::Error::Broken(_)))
            || matches!(
                self.status(),
                Some(StatusCode::TOO_MANY_REQUESTS | StatusCode::UNAUTHORIZED)
            )
    }

    pub(super) fn setback(&self) -> Setback {
        match self {
            _ if self.is_transient() => Setback::Transient,
            Self::Conflict(_) => Setback::Conflict,
            Self::Refused { verb: "create", .. } => Setback::CreationRefused,
            Self::TimedOut(_) => Setback::TimedOut,
            Self::Contested(_) => Setback::Exhausted,
            Self::Interrupted => Setback::Interrupted,
            _ => Setback::Other,
        }
    }

    /// Whether the next fix would meet the same.
    pub(super) fn ends_the_run(&self) -> bool {
        matches!(self, Self::Connection(_) | Self::Read(_) | Self::Journal(_) | Self::Interrupted)
    }

    /// Tells a definite answer to a write from a failure on the way.
    pub(super) fn of_write(self, verb: &'static str, object: &Ref) -> Self {
        let Self::Connection(connection::Error::Refused { status, message, .. }) = &self else {
            return self;
        };
        match *status {
            _ if self.is_transient() => self,
            StatusCode::CONFLICT => Self::Conflict(object.clone()),
            StatusCode::NOT_FOUND if verb != "create" => Self::Conflict(object.clone()),
            _ => Self::Refused { verb, object: object.clone(), message: message.clone() },
        }
    }
}

impl From<live::Error> for Error {
    fn from(error: live::Error) -> Self {
        match error {
            live::Error::Connection(error) => Self::Connection(error),
            other => Self::Read(other),
        }
    }
}

impl From<kube::core::request::Error> for Error {
    fn from(error: kube::core::request::Error) -> Self {
        Self::Request(error.to_string().into())
    }
}
