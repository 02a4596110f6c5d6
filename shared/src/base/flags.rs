//! Values that more than one flag takes.

use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::str::FromStr;

use jiff::{SignedDuration, Span, SpanRelativeTo};

use crate::Text;

/// The addresses on which to try to listen, in order.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Listen(pub Vec<SocketAddr>);

impl FromStr for Listen {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let wrong = "expected an address such as 127.0.0.1:9737, [::]:9737 or :9737";
        let (host, port) = text.rsplit_once(':').ok_or(wrong)?;
        let port: u16 = port.parse().or(Err(wrong))?;
        Ok(Self(match host {
            // IPv6 takes IPv4 connections too, but a host can have it switched off.
            "" => vec![(Ipv6Addr::UNSPECIFIED, port).into(), (Ipv4Addr::UNSPECIFIED, port).into()],
            "localhost" => vec![(Ipv4Addr::LOCALHOST, port).into()],
            _ => vec![text.parse().or(Err(wrong))?],
        }))
    }
}

/// A duration as Go writes one, or with days.
pub fn duration(given: &str) -> Result<SignedDuration, &'static str> {
    let in_days =
        || given.parse::<Span>().ok()?.to_duration(SpanRelativeTo::days_are_24_hours()).ok();
    let parsed = if given == "0" { Some(SignedDuration::ZERO) } else { in_days() };
    parsed
        .filter(|duration| !duration.is_negative())
        .ok_or("expected a duration such as 30s, 2m or 1h")
}

/// The name of a namespace, whether or not it exists.
pub fn namespace(given: &str) -> Result<Text, String> {
    let is_allowed = |byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-');
    match (1..=63).contains(&given.len()) && given.bytes().all(is_allowed) {
        true => Ok(given.into()),
        false => Err(format!(
            "{given:?} cannot be a namespace: use up to 63 lower-case letters, digits and dashes"
        )),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bare_port_is_tried_with_both_protocols() {
        let Listen(addresses) = ":80".parse().unwrap();
        assert_eq!(addresses, ["[::]:80", "0.0.0.0:80"].map(|it| it.parse().unwrap()));
    }
}
