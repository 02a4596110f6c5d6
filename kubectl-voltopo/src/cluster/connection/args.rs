//! kubectl's connection flags. A plugin must parse them itself.

use std::path::PathBuf;
use std::time::Duration;

use jiff::SignedDuration;

/// The flags that choose a cluster and a user, as kubectl has them.
// It has no `Debug`, as some values are secrets.
#[derive(Clone, Default, PartialEq, Eq, clap::Args)]
#[command(next_help_heading = "Connection (kubectl's other ones, such as --server and --token, work too)", about = None, long_about = None)]
pub struct ConnectionArgs {
    /// The kubeconfig to use in place of $KUBECONFIG or ~/.kube/config
    #[arg(long, global = true, value_name = "FILE")]
    pub(super) kubeconfig: Option<PathBuf>,

    /// The kubeconfig context to use
    #[arg(long, global = true, value_name = "NAME")]
    pub(super) context: Option<String>,

    /// The kubeconfig cluster to use
    #[arg(long, global = true, hide = true, value_name = "NAME")]
    pub(super) cluster: Option<String>,

    /// The kubeconfig user to use
    #[arg(long, global = true, hide = true, value_name = "NAME")]
    pub(super) user: Option<String>,

    /// The address of the API server
    #[arg(short, long, global = true, hide = true, value_name = "URL")]
    pub(super) server: Option<String>,

    /// The proxy through which to reach it
    #[arg(long, global = true, hide = true, value_name = "URL")]
    pub(super) proxy_url: Option<String>,

    /// The file of kubectl's preferences, in place of $KUBERC or ~/.kube/kuberc
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) kuberc: Option<PathBuf>,

    /// A bearer token
    #[arg(long, global = true, hide = true)]
    pub(super) token: Option<String>,

    /// A name for basic authentication
    #[arg(long, global = true, hide = true, value_name = "NAME")]
    pub(super) username: Option<String>,

    /// A password for basic authentication
    #[arg(long, global = true, hide = true)]
    pub(super) password: Option<String>,

    /// A user or service account to impersonate
    #[arg(long = "as", global = true, value_name = "USER")]
    pub(super) as_user: Option<String>,

    /// A group to impersonate; may be repeated
    #[arg(long, global = true, hide = true, value_name = "GROUP")]
    pub(super) as_group: Vec<String>,

    /// A UID to impersonate
    #[arg(long, global = true, hide = true, value_name = "UID")]
    pub(super) as_uid: Option<String>,

    /// An extra field to impersonate; may be repeated
    #[arg(long, global = true, hide = true, value_name = "KEY=VALUE", value_parser = pair)]
    pub(super) as_user_extra: Vec<(String, String)>,

    /// The certificate of the authority that signed the server's
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) certificate_authority: Option<String>,

    /// A client certificate
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) client_certificate: Option<String>,

    /// The client certificate's key
    #[arg(long, global = true, hide = true, value_name = "FILE")]
    pub(super) client_key: Option<String>,

    /// Accept any server certificate, which makes the connection insecure
    #[arg(long, global = true, hide = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) insecure_skip_tls_verify: Option<bool>,

    /// The name to expect in the server's certificate
    #[arg(long, global = true, hide = true, value_name = "NAME")]
    pub(super) tls_server_name: Option<String>,

    /// The limit for one request, such as 30s or 2m; 0 for none [default: up to 65s of silence]
    #[arg(long, global = true, value_name = "DURATION", value_parser = duration)]
    pub(super) request_timeout: Option<Duration>,

    /// Ask the server not to compress its replies
    #[arg(long, global = true, hide = true, value_name = "BOOL")]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true")]
    pub(super) disable_compression: Option<bool>,

    /// Accepted as kubectl's; nothing is cached
    #[arg(long, global = true, hide = true, value_name = "FOLDER")]
    cache_dir: Option<PathBuf>,
}

impl ConnectionArgs {
    pub fn in_context(&self, name: &str) -> Self {
        Self { context: Some(name.to_owned()), ..self.clone() }
    }

    /// One that would send every context to the same server, or one secret to every server.
    pub fn flag_for_one_cluster(&self) -> Option<&'static str> {
        let flags = [
            ("--context", &self.context),
            ("--cluster", &self.cluster),
            ("--server", &self.server),
            ("--user", &self.user),
            ("--token", &self.token),
            ("--username", &self.username),
            ("--password", &self.password),
            ("--client-certificate", &self.client_certificate),
            ("--client-key", &self.client_key),
        ];
        flags.into_iter().find_map(|(flag, value)| value.as_ref().map(|_| flag))
    }

    /// The given flags that choose a cluster and an identity, and hold no secret.
    pub fn naming_the_cluster(&self) -> Vec<String> {
        let address = |flag: &Option<String>, scheme| {
            Some(super::without_password(&super::url(flag.as_deref()?, scheme)?))
        };
        let flags = [
            ("kubeconfig", self.kubeconfig.as_ref().map(|path| path.display().to_string())),
            ("context", self.context.clone()),
            ("cluster", self.cluster.clone()),
            ("server", address(&self.server, "https")),
            ("proxy-url", address(&self.proxy_url, "http")),
            ("user", self.user.clone()),
            ("as", self.as_user.clone()),
        ];
        let groups = self.as_group.iter().map(|group| format!("--as-group={group}"));
        flags
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?)))
            .chain(groups)
            .collect()
    }
}

fn pair(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("expected KEY=VALUE")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// A bare number counts seconds, as in kubectl.
fn duration(text: &str) -> Result<Duration, &'static str> {
    let with_units = || text.parse::<SignedDuration>().ok()?.try_into().ok();
    let seconds = text.parse().ok().map(Duration::from_secs);
    seconds.or_else(with_units).ok_or("expected a duration such as 30s or 2m, or 0 for no limit")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn durations_read_as_in_kubectl() {
        for (text, millis) in [("0", 0), ("5", 5000), ("1.5s", 1500), ("1m30s", 90_000), ("9ms", 9)]
        {
            assert_eq!(duration(text), Ok(Duration::from_millis(millis)), "{text}");
        }
        for text in ["", "-1s", "soon"] {
            assert!(duration(text).is_err(), "{text}");
        }
    }
}
