//! Chooses a proxy by the rules of Go's `httpproxy` package, which are kubectl's.

use std::net::IpAddr;

use http::Uri;
use http::uri::Scheme;
use ipnet::IpNet;

use super::Error;

/// A proxy that a flag or the kubeconfig names always applies. The environment's applies unless the server is exempt.
pub fn for_server(
    server: &Uri,
    configured: Option<&str>,
    environment: impl Fn(&str) -> Option<String>,
) -> Result<Option<Uri>, Error> {
    if let Some(proxy) = configured {
        return parse(proxy, "proxy-url").map(Some);
    }
    let variable = |name: &str| {
        let spellings = [environment(name), environment(&name.to_lowercase())];
        spellings.into_iter().flatten().find(|value| !value.is_empty())
    };
    let exemptions = variable("NO_PROXY").unwrap_or_default().to_lowercase();
    if is_loopback(server) || exemptions.split(',').any(|entry| exempts(entry.trim(), server)) {
        return Ok(None);
    }
    let name = if is_plain(server) { "HTTP_PROXY" } else { "HTTPS_PROXY" };
    variable(name).map(|proxy| parse(&proxy, name)).transpose()
}

fn is_loopback(server: &Uri) -> bool {
    let host = host(server);
    host == "localhost" || host.parse().is_ok_and(|address: IpAddr| address.is_loopback())
}

fn is_plain(server: &Uri) -> bool {
    server.scheme() == Some(&Scheme::HTTP)
}

fn host(server: &Uri) -> String {
    server.host().unwrap_or_default().trim_matches(['[', ']']).to_lowercase()
}

/// The message leaves the value out: it may hold a password.
fn parse(proxy: &str, origin: &str) -> Result<Uri, Error> {
    super::url(proxy, "http")
        .filter(|url| matches!(url.scheme_str(), Some("http" | "https" | "socks5" | "socks5h")))
        .ok_or_else(|| Error::setting(format!("{origin} is not an http, https or socks5 URL")))
}

fn exempts(entry: &str, server: &Uri) -> bool {
    let host = host(server);
    let address = host.parse::<IpAddr>().ok();
    if let Ok(network) = entry.parse::<IpNet>() {
        return address.is_some_and(|address| network.contains(&address));
    }
    let port = server.port_u16().unwrap_or(if is_plain(server) { 80 } else { 443 });
    let name = match entry.rsplit_once(':') {
        Some(_) if entry.parse::<IpAddr>().is_ok() => entry,
        Some((name, wanted)) if wanted.parse() == Ok(port) => name.trim_matches(['[', ']']),
        Some(_) => return false,
        None => entry,
    };
    match (name.strip_prefix("*.").or(name.strip_prefix('.')), address) {
        _ if entry == "*" => true,
        _ if name.is_empty() => false,
        (_, Some(address)) => name.parse() == Ok(address),
        (Some(parent), None) => host.ends_with(&format!(".{parent}")),
        (None, None) => host == name || host.ends_with(&format!(".{name}")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chosen(server: &str, configured: Option<&str>, set: &[(&str, &str)]) -> Option<String> {
        let environment =
            |name: &str| set.iter().find(|(key, _)| *key == name).map(|(_, v)| v.to_string());
        let proxy = for_server(&server.parse().unwrap(), configured, environment).unwrap();
        proxy.map(|proxy| proxy.to_string())
    }

    #[test]
    fn no_proxy_reads_as_in_go() {
        for (server, list, exempt) in [
            ("api.corp.example", "corp.example", true),
            ("corp.example", "corp.example", true),
            ("mycorp.example", "corp.example", false),
            ("api.corp.example", ".corp.example", true),
            ("corp.example", ".corp.example", false),
            ("API.corp.example", "other, *.Corp.example ,", true),
            ("corp.example", "corp.example:443", true),
            ("corp.example:6443", "corp.example:443", false),
            ("192.0.2.7:6443", "192.0.2.0/24", true),
            ("192.0.2.7", "192.0.2.7", true),
            ("192.0.2.7", "2.7", false),
            ("[2001:db8::1]:6443", "2001:db8::1", true),
            ("[2001:db8::1]:6443", "[2001:db8::1]:6443", true),
            ("[2001:db8::1]", "2001:db8::/32", true),
            ("corp.example", "*", true),
            ("corp.example", ",", false),
            ("localhost:6443", "", true),
            ("127.0.0.2", "", true),
            ("[::1]", "", true),
        ] {
            let set = [("HTTPS_PROXY", "proxy.example:3128"), ("no_proxy", list)];
            let proxy = chosen(&format!("https://{server}"), None, &set);
            assert_eq!(proxy.is_none(), exempt, "{server} with {list}");
        }
    }

    #[test]
    fn the_kubeconfig_comes_first_and_then_the_variable_for_the_scheme() {
        let set = [("https_proxy", "secure:1"), ("HTTP_PROXY", "plain:1"), ("NO_PROXY", "near")];
        assert_eq!(chosen("https://far", None, &set).unwrap(), "http://secure:1/");
        assert_eq!(chosen("http://far", None, &set).unwrap(), "http://plain:1/");
        assert_eq!(
            chosen("https://near", Some("socks5://own:1"), &set).unwrap(),
            "socks5://own:1/"
        );
    }
}
