//! What can go wrong on the way to a server. Each message holds its cause and the way out.

use std::iter::successors;
use std::time::Duration;

use http::StatusCode;
use kube::config::KubeconfigError::{LoadClientCertificate, LoadClientKey};
use kube::config::LoadDataError::NoBase64DataOrFile;
use voltopo::Text;

/// Why a cluster could not be chosen, reached or asked.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Error {
    #[error(
        "no kubeconfig found at {0}. Name one with --kubeconfig or KUBECONFIG, \
         read files with -f, or try --demo"
    )]
    NoKubeconfig(Text),

    #[error(
        "the kubeconfig has no context. Name another with --kubeconfig or KUBECONFIG, \
         read files with -f, or try --demo"
    )]
    EmptyKubeconfig,

    #[error(
        "cannot read the kubeconfig {path}: {cause}. Correct it, or name another with --kubeconfig"
    )]
    Kubeconfig { path: Text, cause: Text },

    #[error(
        "the kubeconfig has no current context. Choose one with --context or \
         `kubectl config use-context`; it has {known}"
    )]
    NoContext { known: Text },

    #[error(
        "the kubeconfig has no {what} named \"{name}\". Choose one with --{what}; it has {known}"
    )]
    UnknownName { what: &'static str, name: Text, known: Text },

    #[error("{0}. Correct the connection flags or the kubeconfig (`kubectl config view --minify`)")]
    Setting(Text),

    #[error("the credential plugin `{command}` {cause}. {advice}")]
    Plugin { command: Text, cause: Text, advice: Text },

    #[error("cannot reach {server}: {cause}. {}", advice_on_transport(cause))]
    Unreachable { server: Text, cause: Text },

    #[error(
        "no answer from {server} within {waited:?}. Check the network or VPN, \
         or wait longer with --request-timeout"
    )]
    Silent { server: Text, waited: Duration },

    #[error(
        "{server} does not answer like a Kubernetes API server: {cause}. \
         Check the address, and any proxy or login page in between"
    )]
    Malformed { server: Text, cause: Text },

    #[error("{server} answered {}: {message}. {}", status.as_u16(), advice_on_status(*status))]
    Refused { server: Text, status: StatusCode, message: Text },
}

impl From<kube::core::request::Error> for Error {
    fn from(error: kube::core::request::Error) -> Self {
        Self::setting(error.to_string())
    }
}

impl Error {
    /// The HTTP status, if the server refused a request.
    pub fn status(&self) -> Option<StatusCode> {
        match self {
            Self::Refused { status, .. } => Some(*status),
            _ => None,
        }
    }

    /// Whether the other side ended a connection that had been made.
    pub(super) fn is_hang_up(&self) -> bool {
        let words =
            ["closed", "reset", "broken pipe", "aborted", "eof", "end of file", "incomplete"];
        matches!(self, Self::Unreachable { cause, .. } if words.iter().any(|it| cause.to_lowercase().contains(it)))
    }

    pub(super) fn setting(problem: impl Into<Text>) -> Self {
        Self::Setting(problem.into())
    }

    /// Explains why a client could not be built.
    pub(super) fn of_client(error: &kube::Error) -> Self {
        Self::setting(match error {
            // The TLS library's own message blames the key.
            _ if error.to_string().contains("UnsupportedCertVersion") => {
                "the client certificate is X.509 version 1, which is not supported; \
                 issue a version 3 one, or go through `kubectl proxy` with --server"
                    .to_owned()
            }
            kube::Error::InferKubeconfig(
                LoadClientKey(NoBase64DataOrFile) | LoadClientCertificate(NoBase64DataOrFile),
            ) => "a client certificate and its key must be given together".to_owned(),
            kube::Error::InferKubeconfig(cause) => cause.to_string(),
            kube::Error::RustlsTls(cause) => format!("a certificate or key is unusable: {cause}"),
            _ => error.to_string(),
        })
    }
}

/// The innermost error. The layers around it only name the libraries that passed it on.
pub(super) fn root_cause(error: &(dyn std::error::Error + 'static)) -> Text {
    successors(Some(error), |error| error.source()).last().unwrap_or(error).to_string().into()
}

fn advice_on_transport(cause: &str) -> &'static str {
    let says = |words: &[&str]| words.iter().any(|words| cause.contains(words));
    if says(&["not valid for name", "NotValidForName"]) {
        "Use an address that the certificate names, or give that name with --tls-server-name"
    } else if says(&["certificate expired", "certificate not valid yet"]) {
        "Check this machine's clock, or have the server's certificate renewed"
    } else if says(&["invalid peer certificate"]) {
        "Fetch the kubeconfig again, or give the authority that signed the server's certificate \
         (not that certificate itself) with --certificate-authority"
    } else if says(&["fatal alert"]) {
        "Check that the client certificate is current and belongs to this cluster"
    } else if says(&["corrupt message", "handshake eof"]) {
        "Check the server's port and scheme, and any load balancer in front of it"
    } else if says(&["tunnel", "SOCKS"]) {
        "Check the proxy and its credentials, or exempt the server with NO_PROXY"
    } else {
        "Check that the cluster is running, that this is the right --context, and the network or VPN"
    }
}

fn advice_on_status(status: StatusCode) -> &'static str {
    match status {
        StatusCode::UNAUTHORIZED => {
            "The credentials are missing, wrong or expired: log in again or fetch a new kubeconfig"
        }
        StatusCode::FORBIDDEN => "Ask for that permission, or use another --context",
        StatusCode::TOO_MANY_REQUESTS => "The server is overloaded; try again later",
        StatusCode::GONE | StatusCode::CONFLICT => "The cluster changed meanwhile; try again",
        _ if status.is_server_error() => {
            "Try again, and see `kubectl get --raw '/readyz?verbose'` for the server's health"
        }
        _ => "Check that kubectl works with the same flags",
    }
}
