//! Turns a profile into the settings of a client.

use std::env;
use std::time::Duration;

use http::header::USER_AGENT;
use http::uri::Scheme;
use http::{HeaderValue, Uri};
use kube::Config;
use kube::config::{AuthInfo, ExecAuthCluster};

use super::kubeconfig::Profile;
use super::{ConnectionArgs, Error, given, proxy};

/// Names us in audit logs.
const AGENT: &str = concat!("kubectl-voltopo/", env!("CARGO_PKG_VERSION"));
/// How long connecting and the TLS handshake may take, unless `--request-timeout` is given.
pub const CONNECT: Duration = Duration::from_secs(10);

/// The client's own loader is passed over because it treats proxies differently from kubectl.
pub fn of_profile(profile: &Profile, args: &ConnectionArgs) -> Result<Config, Error> {
    let cluster = &profile.cluster;
    let details = ExecAuthCluster::try_from(cluster).map_err(|e| Error::setting(e.to_string()))?;
    let mut config = Config::new(server_url(profile)?);
    config.root_cert =
        details.certificate_authority_data.as_deref().map(authorities).transpose()?;
    config.accept_invalid_certs = cluster.insecure_skip_tls_verify == Some(true);
    config.tls_server_name = cluster.tls_server_name.clone();
    let chosen = given(&args.proxy_url).or(given(&cluster.proxy_url));
    config.proxy_url = proxy::for_server(&config.cluster_url, chosen, |name| env::var(name).ok())?;
    config.disable_compression = cluster.disable_compression == Some(true);
    config.headers.push((USER_AGENT, HeaderValue::from_static(AGENT)));
    // It would repeat writes as well. `Connection::send` repeats only reads.
    config.default_retry = false;
    config.connect_timeout = args.request_timeout.is_none().then_some(CONNECT);

    config.auth_info = profile.user.clone();
    if let Some(plugin) = config.auth_info.exec.as_mut().filter(|exec| exec.provide_cluster_info) {
        plugin.cluster = Some(details);
    }
    if config.cluster_url.scheme() == Some(&Scheme::HTTP) {
        config.auth_info = without_credentials(config.auth_info);
        // Plain HTTP must work on a machine that has no authorities installed.
        if config.proxy_url.is_none() {
            config.root_cert.get_or_insert_default();
        }
    }
    Ok(config)
}

/// An address with no scheme means TLS if anything about TLS is set.
fn server_url(Profile { cluster, user, .. }: &Profile) -> Result<Uri, Error> {
    let server = given(&cluster.server).ok_or(Error::setting("the cluster has no server"))?;
    let uses_tls = cluster.insecure_skip_tls_verify == Some(true)
        || [&cluster.certificate_authority, &cluster.certificate_authority_data]
            .into_iter()
            .chain([&user.client_certificate, &user.client_certificate_data])
            .any(|setting| given(setting).is_some());
    super::url(server, if uses_tls { "https" } else { "http" })
        .filter(|url| matches!(url.scheme_str(), Some("http" | "https")))
        .ok_or(Error::setting("the server's address is not an http or https URL"))
}

fn authorities(bundle: &[u8]) -> Result<Vec<Vec<u8>>, Error> {
    let blocks = pem::parse_many(bundle).unwrap_or_default().into_iter();
    let certificates: Vec<_> =
        blocks.filter(|block| block.tag() == "CERTIFICATE").map(pem::Pem::into_contents).collect();
    if certificates.is_empty() {
        return Err(Error::setting("the certificate authority holds no PEM certificate"));
    }
    Ok(certificates)
}

/// Like kubectl, send no secret in the clear.
fn without_credentials(user: AuthInfo) -> AuthInfo {
    AuthInfo {
        impersonate: user.impersonate,
        impersonate_uid: user.impersonate_uid,
        impersonate_groups: user.impersonate_groups,
        impersonate_user_extra: user.impersonate_user_extra,
        ..AuthInfo::default()
    }
}
