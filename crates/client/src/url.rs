//! Options from a URL. An error quotes no part of it, since any part of a mistyped URL may be a password.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use crate::{Error, Options, Protocol, Result, options::Address};

const DEFAULT_PORT: u16 = 6379;
const SCHEMES: &str = "it must start with redis://, rediss:// or unix://";
const ESCAPES: &str = "in a user name or password, write / as %2F, ? as %3F and # as %23";

pub(crate) fn parse(text: &str) -> Result<Options> {
    let (scheme, rest) = text.trim().split_once("://").ok_or_else(|| bad(SCHEMES))?;
    let scheme = scheme.to_ascii_lowercase();
    // The URL standard forbids a login without a host, which is how Redis clients name a socket.
    let rest = match (scheme.as_str(), rest.split_once('/')) {
        ("unix", Some((login, path))) if login.ends_with('@') => format!("{login}localhost/{path}"),
        ("unix" | "redis" | "rediss", _) => rest.to_owned(),
        _ => return Err(bad(SCHEMES)),
    };
    let url = Url::parse(&format!("{scheme}://{rest}"));
    let url = url.map_err(|cause| bad(format!("{cause} ({ESCAPES})")))?;
    if url.fragment().is_some() {
        return Err(bad(ESCAPES));
    }
    let mut options = match scheme.as_str() {
        "unix" => unix(&url)?,
        _ => tcp(&url)?,
    };
    options.user = Some(decode(url.username())?).filter(|user| !user.is_empty());
    options.password = url.password().map(decode).transpose()?;
    (url.query_pairs()).try_fold(options, |options, (name, value)| {
        parameter(options, &name, &value)
    })
}

fn tcp(url: &Url) -> Result<Options> {
    let host = match url.host().ok_or_else(|| bad("it names no host"))? {
        Host::Ipv6(address) => address.to_string(),
        other => other.to_string(),
    };
    let (port, tls) = (url.port().unwrap_or(DEFAULT_PORT), url.scheme() == "rediss");
    let options = Options::new(Address::Tcp { host, port, tls });
    match url.path().trim_matches('/') {
        "" => Ok(options),
        path if path.contains('@') => Err(bad(ESCAPES)),
        database => parameter(options, "db", database),
    }
}

fn unix(url: &Url) -> Result<Options> {
    if url.path().len() < 2 || url.host_str().is_some_and(|host| host != "localhost") {
        return Err(bad(
            "give the socket's whole path, as in unix:///run/hither.sock",
        ));
    }
    Ok(Options::new(Address::Unix(decode(url.path())?.into())))
}

fn parameter(options: Options, name: &str, value: &str) -> Result<Options> {
    let number = || {
        value
            .parse()
            .map_err(|_| bad("the database must be a number"))
    };
    Ok(match (name, value) {
        ("db", _) => options.database(number()?),
        ("protocol", "2") => options.protocol(Protocol::Resp2),
        ("protocol", "3") => options.protocol(Protocol::Resp3),
        ("protocol", _) => return Err(bad("the protocol must be 2 or 3")),
        ("user", _) => options.user(value),
        ("password", _) => options.password(value),
        ("ca", _) => options.ca_file(value),
        ("name", _) => options.name(value),
        ("placement", _) => options.placement(
            (value.parse()).map_err(|_| bad("the placement must be adaptive, server or client"))?,
        ),
        ("transport", _) => options
            .transport((value.parse()).map_err(|_| bad("the transport must be tcp, udp or xdp"))?),
        ("interface", _) => options.interface(value),
        ("busy_poll_us", _) => options.busy_poll(std::time::Duration::from_micros(
            (value.parse()).map_err(|_| bad("busy_poll_us must be a number"))?,
        )),
        _ => {
            return Err(bad(
                "the only parameters are db, protocol, user, password, ca, name, placement, transport, interface and busy_poll_us",
            ));
        }
    })
}

fn decode(text: &str) -> Result<String> {
    let decoded = percent_decode_str(text).decode_utf8();
    Ok(decoded.map_err(|_| bad("an escape is not UTF-8"))?.into())
}

fn bad(reason: impl Into<String>) -> Error {
    Error::Url(reason.into())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn summary(url: &str) -> String {
        let it = parse(url).unwrap();
        let (user, password) = (it.user.unwrap_or_default(), it.password.unwrap_or_default());
        format!("{}|{user}|{password}|{}", it.address, it.database)
    }

    #[test]
    fn every_form_is_read() {
        for (url, expected) in [
            ("redis://localhost", "localhost:6379|||0"),
            ("REDIS://127.0.0.1:1/", "127.0.0.1:1|||0"),
            ("redis://:p%40ss@[::1]:7/3", "[::1]:7||p@ss|3"),
            (
                "rediss://shop%2Fweb:a:b@c@host",
                "host:6379|shop/web|a:b@c|0",
            ),
            ("unix:///run/a%20b.sock?db=2", "/run/a b.sock|||2"),
            ("unix:///run/a@/b", "/run/a@/b|||0"),
            ("unix://shop:p@/run/s", "/run/s|shop|p|0"),
            ("unix:///s?user=shop/web&password=p", "/s|shop/web|p|0"),
        ] {
            assert_eq!(summary(url), expected, "{url}");
        }
    }

    #[test]
    fn errors_name_the_cause_and_never_the_password() {
        for (url, expected) in [
            ("localhost:6379", "must start with"),
            ("http://:hunter2@host", "must start with"),
            ("redis://", "no host"),
            ("redis://shop/web:hunter2@host", "%2F"),
            ("redis://shop:hunter2#@host", "%23"),
            ("redis://host:99999", "invalid port"),
            ("redis://:hunter2@host/one", "must be a number"),
            ("redis://host?hunter2", "only parameters"),
            ("redis://host?protocol=4", "2 or 3"),
            ("redis://host?placement=hunter2", "adaptive, server"),
            ("redis://host?transport=hunter2", "tcp, udp or xdp"),
            ("redis://host?busy_poll_us=-1", "must be a number"),
            ("unix://relative.sock", "whole path"),
        ] {
            let error = parse(url).unwrap_err().to_string();
            assert!(error.contains(expected), "{url}: {error}");
            assert!(!error.contains("hunter2"), "{url}: {error}");
        }
        assert!(!format!("{:?}", parse("redis://:hunter2@host")).contains("hunter2"));
    }
}
