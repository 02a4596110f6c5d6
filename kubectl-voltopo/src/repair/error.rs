//! Why a fix did not go through.

use std::path::PathBuf;

use http::StatusCode;
use voltopo::Text;
use voltopo::objects::Ref;

use crate::connection;
use crate::source::live;

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error(transparent)]
    Connection(#[from] connection::Error),

    #[error(transparent)]
    View(#[from] live::Error),

    /// Validation, a webhook or the authorizer said no, so nothing was written.
    #[error("the server refused to {verb} {object}: {message}")]
    Refused { verb: &'static str, object: Ref, message: Text },

    #[error("{0} changed meanwhile")]
    Conflict(Ref),

    #[error("the fix is no longer the one that was shown: {0}")]
    Outdated(String),

    #[error("this needs permission to {0}. Ask for that, or use another --context")]
    Forbidden(String),

    #[error(
        "cannot use the journal at {}: {cause}. No step is taken without it: make room or \
         correct that, or set XDG_STATE_HOME", path.display()
    )]
    Journal { path: PathBuf, cause: String },

    #[error("gave up waiting for {0}")]
    TimedOut(String),

    #[error("interrupted")]
    Interrupted,

    /// It would not be right to go on.
    #[error("{0}")]
    Declined(String),
}

impl Error {
    /// Whether a write that ended so may have been made, or may yet be.
    pub(super) fn leaves_doubt(&self) -> bool {
        let Self::Connection(error) = self else { return false };
        error.status().is_none_or(|status| status.is_server_error())
    }

    /// Whether the next fix would meet the same.
    pub(super) fn ends_the_run(&self) -> bool {
        matches!(
            self,
            Self::Connection(_) | Self::View(_) | Self::Journal { .. } | Self::Interrupted
        )
    }

    pub(super) fn of_write(error: connection::Error, verb: &'static str, object: &Ref) -> Self {
        let connection::Error::Refused { status, message, .. } = &error else {
            return error.into();
        };
        match *status {
            StatusCode::CONFLICT => Self::Conflict(object.clone()),
            StatusCode::NOT_FOUND if verb != "create" => Self::Conflict(object.clone()),
            StatusCode::UNAUTHORIZED | StatusCode::TOO_MANY_REQUESTS => error.into(),
            status if status.is_client_error() => {
                Self::Refused { verb, object: object.clone(), message: message.clone() }
            }
            _ => error.into(),
        }
    }
}
