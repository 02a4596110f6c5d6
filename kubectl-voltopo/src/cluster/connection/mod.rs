//! The way to a cluster: kubectl's flags and kubeconfig, credentials, and requests with deadlines.

mod args;
mod client;
mod config;
mod error;
mod exec;
mod kubeconfig;
mod kuberc;
mod login;
mod paths;
mod proxy;
mod request;

use std::io::IsTerminal;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicI64, Ordering};
use std::time::Duration;

use http::Uri;
use jiff::fmt::rfc2822::DateTimeParser;
use jiff::{SignedDuration, Timestamp};
use tokio::sync::Mutex;
use voltopo::Text;

pub use self::args::ConnectionArgs;
pub use self::error::Error;
use self::kubeconfig::Profile;
use self::login::{Login, Prompts};
pub use self::paths::{Built, collection, group_path};
pub(super) use self::request::{JSON, Reply};

/// The credential plugins of several clusters must not prompt at once.
static TERMINAL: Mutex<()> = Mutex::const_new(());

/// One cluster and one user. Clones share their sockets and their login.
#[derive(Clone)]
pub struct Connection(Arc<Shared>);

struct Shared {
    config: kube::Config,
    context: Option<Text>,
    namespace: Text,
    server: Text,
    request_timeout: Option<Duration>,
    /// Whether the server has ever answered.
    is_there: AtomicBool,
    /// By how many seconds its clock is ahead of ours.
    skew: AtomicI64,
    login: Mutex<Arc<Login>>,
}

impl Connection {
    /// Chooses the cluster and logs in. The server is not contacted yet.
    ///
    /// Only this first login lets a credential plugin use the terminal, so open the connection
    /// before taking over the screen.
    pub async fn open(args: &ConnectionArgs) -> Result<Self, Error> {
        let profile = Profile::find(args)?;
        let config = config::of_profile(&profile, args)?;
        let mut _turn = None;
        if let Some(plugin) = login::plugin(&config.auth_info) {
            kuberc::ensure_allowed(plugin, args.kuberc.as_deref())?;
            if std::io::stdin().is_terminal() {
                _turn = Some(TERMINAL.lock().await);
            }
        }
        let login = Login::new(config.clone(), Prompts::Allowed).await?;
        Ok(Self(Arc::new(Shared {
            context: profile.context.map(Text::from),
            namespace: given(&profile.namespace).unwrap_or("default").into(),
            server: without_password(&config.cluster_url).into(),
            request_timeout: args.request_timeout,
            is_there: AtomicBool::new(false),
            skew: AtomicI64::new(0),
            login: Mutex::new(Arc::new(login)),
            config,
        })))
    }

    /// The name of the kubeconfig's context, if one is in use.
    pub fn context(&self) -> Option<&Text> {
        self.0.context.as_ref()
    }

    /// The server's URL.
    pub fn server(&self) -> &Text {
        &self.0.server
    }

    /// The context's namespace, or the pod's own, or `default`.
    pub fn namespace(&self) -> &Text {
        &self.0.namespace
    }

    /// The time by the server's clock.
    pub fn now(&self) -> Timestamp {
        self.by_its_clock(Timestamp::now())
    }

    /// What the server's clock shows when ours shows this.
    pub fn by_its_clock(&self, time: Timestamp) -> Timestamp {
        let skew = SignedDuration::from_secs(self.0.skew.load(Ordering::Relaxed));
        time.checked_add(skew).unwrap_or(time)
    }

    /// A reply's date is rounded and late, so it counts only where it is far from ours.
    fn set_clock(&self, date: &str, sent: Timestamp) {
        const TOLERANCE: SignedDuration = SignedDuration::from_secs(2);
        let Ok(date) = DateTimeParser::new().parse_timestamp(date) else { return };
        let skew = date.duration_since(date.clamp(sent, Timestamp::now().max(sent)));
        self.0
            .skew
            .store(if skew.abs() > TOLERANCE { skew.as_secs() } else { 0 }, Ordering::Relaxed);
    }

    /// The error for a reply that no API server would give.
    pub(super) fn malformed(&self, cause: impl Into<Text>) -> Error {
        Error::Malformed { server: self.server().clone(), cause: cause.into() }
    }

    async fn login(&self) -> Result<Arc<Login>, Error> {
        let login = self.0.login.lock().await.clone();
        if login.has_expired() { self.renew(&login).await } else { Ok(login) }
    }

    /// Replaces `spent`, unless another request has done so meanwhile.
    async fn renew(&self, spent: &Arc<Login>) -> Result<Arc<Login>, Error> {
        let mut current = self.0.login.lock().await;
        if Arc::ptr_eq(&current, spent) {
            *current = Arc::new(Login::new(self.0.config.clone(), Prompts::Forbidden).await?);
        }
        Ok(current.clone())
    }

    /// The server and the way to it, for messages.
    fn route(&self) -> Text {
        let context = self.context().map(|name| format!(" (context {name})"));
        let proxy = self.0.config.proxy_url.as_ref();
        let proxy = proxy.map(|url| format!(" through the proxy {}", without_password(url)));
        let [context, proxy] = [context, proxy].map(Option::unwrap_or_default);
        format!("{}{context}{proxy}", self.server()).into()
    }
}

/// kubectl takes an empty setting for none.
fn given(setting: &Option<String>) -> Option<&str> {
    setting.as_deref().filter(|text| !text.is_empty())
}

fn url(text: &str, default_scheme: &str) -> Option<Uri> {
    let whole = if text.contains("://") { text } else { &format!("{default_scheme}://{text}") };
    whole.parse().ok()
}

fn without_password(url: &Uri) -> String {
    let authority = url.authority().and_then(|authority| authority.as_str().rsplit('@').next());
    let [scheme, authority] = [url.scheme_str(), authority].map(Option::unwrap_or_default);
    format!("{scheme}://{authority}{}", url.path().trim_end_matches('/'))
}
