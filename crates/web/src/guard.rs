//! Who may ask. A browser sends its saved login whichever site makes the request, and a server
//! without a password needs none, so a request also has to show that no other site is behind it.

use std::{
    net::{IpAddr, SocketAddr},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};
use hither_limits::connections::WRONG_PASSWORD_DELAY_MS;
use hyper::{
    HeaderMap, Method, StatusCode,
    header::{AUTHORIZATION, HOST, ORIGIN},
    http::{request::Parts, uri::Authority},
};

use crate::{Source, Viewer, answer::Refusal};

/// Another site's script can add a header only after a preflight request, and none is granted.
const CONSOLE_HEADER: &str = "x-hither-console";
const OPERATOR: &[u8] = b"default";

/// A user and a password, as they were sent.
pub(crate) struct Credentials {
    pub user: Vec<u8>,
    pub password: Vec<u8>,
}

fn text(headers: &HeaderMap, name: impl hyper::header::AsHeaderName) -> Option<&str> {
    Some(headers.get(name)?.to_str().unwrap_or_default())
}

fn forbid(cause: &str) -> Result<(), Refusal> {
    Err(Refusal::new(StatusCode::FORBIDDEN, cause))
}

/// Refuses what another site has asked for, but for a link to the console's page.
pub(crate) fn check_site(request: &Parts) -> Result<(), Refusal> {
    let (headers, path) = (&request.headers, request.uri.path());
    let is_own_origin = |origin: &str| {
        let host = origin.split_once("://").map(|it| it.1);
        (host.zip(text(headers, HOST))).is_some_and(|(it, own)| it.eq_ignore_ascii_case(own))
    };
    let is_link = request.method == Method::GET
        && path == "/"
        && text(headers, "sec-fetch-dest") == Some("document");
    // Browsers send this header only over HTTPS and to this machine. It holds behind any proxy.
    let is_own = match text(headers, "sec-fetch-site") {
        Some(site) => matches!(site, "same-origin" | "none") || is_link,
        None => text(headers, ORIGIN).is_none_or(is_own_origin),
    };
    if !is_own {
        return forbid("Another site may not make requests to this port.");
    }
    if path.starts_with("/api/") && !headers.contains_key(CONSOLE_HEADER) {
        return forbid("This route serves only the console's own page.");
    }
    Ok(())
}

/// Without a password, being on this machine is the login. A site can point its own name at this
/// machine, so the request must also have been addressed to a name that no site can own.
fn check_local(headers: &HeaderMap, peer: IpAddr) -> Result<(), Refusal> {
    if !peer.to_canonical().is_loopback() {
        return forbid(
            "This server has no password, so it answers only its own machine. To let others in, set HITHER_PASSWORD.",
        );
    }
    let is_local = |host: &str| {
        host.parse::<Authority>().is_ok_and(|authority| {
            let name = authority.host().trim_matches(['[', ']']);
            name.eq_ignore_ascii_case("localhost") || name.parse::<IpAddr>().is_ok()
        })
    };
    match text(headers, HOST).is_none_or(is_local) {
        true => Ok(()),
        false => forbid(
            "This server has no password, so it answers only to localhost or an IP address. To use another name, set HITHER_PASSWORD.",
        ),
    }
}

fn credentials(headers: &HeaderMap) -> Option<Credentials> {
    let (scheme, encoded) = text(headers, AUTHORIZATION)?.split_once(' ')?;
    let pair = BASE64_STANDARD.decode(encoded.trim()).ok()?;
    let colon = pair.iter().position(|&byte| byte == b':')?;
    scheme.eq_ignore_ascii_case("basic").then(|| Credentials {
        user: if colon == 0 { OPERATOR } else { &pair[..colon] }.to_vec(),
        password: pair[colon + 1..].to_vec(),
    })
}

fn unknown(cause: &str) -> Refusal {
    Refusal::new(StatusCode::UNAUTHORIZED, cause)
}

/// Who the request says that it is from.
pub(crate) fn identify(
    source: &dyn Source,
    headers: &HeaderMap,
    peer: SocketAddr,
) -> Result<Credentials, Refusal> {
    match source.has_password() {
        true => credentials(headers).ok_or_else(|| {
            unknown("Log in with HTTP basic authentication: as default, a tenant, or tenant/login.")
        }),
        false => check_local(headers, peer.ip()).map(|()| Credentials {
            user: OPERATOR.to_vec(),
            password: Vec::new(),
        }),
    }
}

pub(crate) async fn log_in(
    source: &dyn Source,
    credentials: &Credentials,
    peer: SocketAddr,
) -> Result<Viewer, Refusal> {
    if let Some(viewer) = source.log_in(&credentials.user, &credentials.password, peer) {
        return Ok(viewer);
    }
    tokio::time::sleep(Duration::from_millis(WRONG_PASSWORD_DELAY_MS)).await;
    Err(unknown("The user or the password is wrong."))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_a_password_both_the_peer_and_the_name_must_be_this_machines() {
        let is_let_in = |(peer, host): (&str, &str)| {
            let headers = HeaderMap::from_iter([(HOST, host.parse().unwrap())]);
            check_local(&headers, peer.parse().unwrap()).is_ok()
        };
        let welcome = [
            ("127.0.0.1", "LocalHost:9121"),
            ("::1", "[::1]:9121"),
            ("::ffff:127.0.0.1", "127.0.0.1"),
        ];
        let unwelcome = [
            ("192.0.2.1", "localhost"),
            ("127.0.0.1", "site.example:9121"),
            ("127.0.0.1", "localhost.site.example"),
            ("127.0.0.1", "127.0.0.1.site.example"),
            ("127.0.0.1", ""),
        ];
        assert_eq!(welcome.map(is_let_in), [true; 3]);
        assert_eq!(unwelcome.map(is_let_in), [false; 5]);
    }
}
