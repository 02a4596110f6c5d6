//! Builds the client. The library's own builder drops the password of a SOCKS proxy.

use hyper_util::client::legacy;
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::proxy::SocksV5;
use hyper_util::rt::TokioExecutor;
use kube::client::ConfigExt;
use kube::{Client, Config};
use percent_encoding::percent_decode_str;
use tower::{BoxError, ServiceBuilder};

pub fn of(config: Config) -> kube::Result<Client> {
    let socks = config
        .proxy_url
        .as_ref()
        .filter(|url| url.scheme_str().is_some_and(|it| it.starts_with("socks")));
    let login = socks.and_then(|url| url.authority()?.as_str().rsplit_once('@'));
    let Some((proxy, (login, _))) = socks.zip(login) else { return Client::try_from(config) };
    let (user, password) = login.split_once(':').unwrap_or((login, ""));
    let decoded = |text| percent_decode_str(text).decode_utf8_lossy().into_owned();

    let mut tcp = HttpConnector::new();
    tcp.enforce_http(false);
    tcp.set_connect_timeout(config.connect_timeout);
    let tunnel = SocksV5::new(proxy.clone(), tcp).with_auth(decoded(user), decoded(password));
    let tls = config.rustls_https_connector_with_connector(tunnel)?;
    let service = ServiceBuilder::new()
        .layer(config.base_uri_layer())
        .option_layer(config.auth_layer()?)
        .layer(config.extra_headers_layer()?)
        .map_err(BoxError::from)
        .service(legacy::Client::builder(TokioExecutor::new()).build(tls));
    Ok(Client::new(service, config.default_namespace))
}
