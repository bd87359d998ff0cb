//! Who the metrics port answers, and what it bounds.

use std::{
    io::{Read, Write},
    net::{SocketAddr, TcpStream},
    time::{Duration, Instant},
};

use hither_limits::{
    connections::WRONG_PASSWORD_DELAY_MS,
    monitoring::{
        HTTP_BODY_BYTES, HTTP_CONNECTIONS, HTTP_HEAD_BYTES, HTTP_IDLE_SECONDS, HTTP_TENANT_REQUESTS,
    },
};
use rustix::net::{self, AddressFamily, SocketType};

use super::fixtures::*;

#[test]
fn everything_but_health_needs_a_login_and_a_wrong_one_is_slow() {
    let (server, operator) = serving(&[]);
    let nobody = page(&Http::new(operator.address()));
    for path in [
        "/",
        "/main.js",
        "/metrics",
        "/api/session",
        "/api/overview",
        "/nosuch",
    ] {
        let answer = nobody.get(path).unwrap();
        assert_eq!(answer.status, 401);
        assert_has(&answer.head, "www-authenticate: Basic");
        assert_has(&answer.head, "frame-ancestors 'none'");
    }
    assert_eq!(nobody.post(COMMANDS, b"SET a 1\r\n").unwrap().status, 401);
    for odd in ["Basic", "Basic !!!", "Basic YQ==", "Bearer YTpi"] {
        assert_eq!(status(&nobody.with("authorization", odd), "/metrics"), 401);
    }
    for (user, password) in [
        ("default", "guess"),
        ("nosuch", Server::PASSWORD),
        ("default", ""),
    ] {
        let started = Instant::now();
        assert_eq!(status(&nobody.login(user, password), "/metrics"), 401);
        assert!(started.elapsed() >= Duration::from_millis(WRONG_PASSWORD_DELAY_MS));
    }
    assert_eq!(info(&mut server.client(), "acl_access_denied_auth"), 3);
    assert_eq!(status(&nobody.login("", Server::PASSWORD), "/metrics"), 200);
}

#[test]
fn another_site_gets_nothing_even_with_the_browsers_login() {
    let (server, operator) = serving(&[]);
    let own = page(&operator);
    for foreign in [
        operator.clone(),
        own.with("origin", "http://site.example"),
        own.with("origin", "null"),
        own.with("origin", "http://127.0.0.1:1"),
        own.with("sec-fetch-site", "cross-site"),
        own.with("sec-fetch-site", "same-site"),
        own.with("sec-fetch-site", "cross-site")
            .with("sec-fetch-dest", "document"),
    ] {
        assert_eq!(foreign.post(COMMANDS, b"SET a 1\r\n").unwrap().status, 403);
        assert_eq!(status(&foreign, "/api/overview"), 403);
    }
    assert_eq!(number(&mut server.client(), "DBSIZE"), 0);
    let preflight = HttpAnswer::read(own.begin("OPTIONS", COMMANDS).unwrap()).unwrap();
    assert!(preflight.status == 405 && !preflight.head.contains("access-control"));

    let linked = |dest| {
        operator
            .with("sec-fetch-site", "cross-site")
            .with("sec-fetch-dest", dest)
    };
    assert_eq!(
        ["document", "iframe"].map(|it| status(&linked(it), "/")),
        [200, 403]
    );
    let own = own.with("origin", &format!("http://{}", own.address()));
    assert_eq!(own.post(COMMANDS, b"SET a 1\r\n").unwrap().status, 200);
}

#[test]
fn without_a_password_a_foreign_name_for_this_machine_is_refused() {
    let server = Server::hither(&["--metrics-port", "0"]);
    let local = page(&server.http().unwrap());
    let rebound = local
        .with("host", "site.example")
        .with("origin", "http://site.example");
    for path in ["/", "/metrics", "/api/overview"] {
        assert_eq!([status(&local, path), status(&rebound, path)], [200, 403]);
    }
    assert_has(
        rebound.post(COMMANDS, b"SET a 1\r\n").unwrap().body,
        "HITHER_PASSWORD",
    );
    assert!(
        local
            .post(COMMANDS, b"DBSIZE\r\n")
            .unwrap()
            .body
            .ends_with(":0\r\n")
    );
    assert_eq!(status(&rebound, "/readyz"), 200);
}

#[test]
fn oversized_and_malformed_requests_are_refused() {
    let (_server, http) = serving(&[]);
    let long = http
        .with("padding", &"x".repeat(4 * HTTP_HEAD_BYTES))
        .get("/healthz");
    // The rest of the request is unread, so a reset may overtake the answer.
    assert!(!long.is_ok_and(|answer| answer.status != 431));
    let status_of = |name, value: &str| {
        let stream = page(&http)
            .with(name, value)
            .begin("POST", COMMANDS)
            .unwrap();
        HttpAnswer::read(stream).unwrap().status
    };
    assert_eq!(
        status_of("content-length", &(HTTP_BODY_BYTES + 1).to_string()),
        413
    );
    assert_eq!(status_of("content-length", "many"), 400);
    assert_eq!(status_of("transfer-encoding", "chunked"), 411);
    assert_eq!(status(&http, "/../Cargo.toml"), 404);
    assert_eq!(
        status(&page(&http), "/api/overview?width=4294967295&height=0"),
        200
    );
}

#[test]
fn silent_and_slow_connections_give_way_and_are_closed() {
    let (_server, http) = serving(&[]);
    let connect = |_| TcpStream::connect(http.address()).unwrap();
    let mut silent = Vec::from_iter((0..2 * HTTP_CONNECTIONS).map(connect));
    assert_eq!(status(&http, "/metrics"), 200);
    assert_eq!(silent[0].read(&mut [0]).unwrap(), 0);

    let (started, mut slow) = (Instant::now(), connect(0));
    slow.write_all(b"GET /").unwrap();
    eventually("the end of a request that trickles in", || {
        slow.write_all(b"x").is_err()
    });
    assert!(started.elapsed() >= Duration::from_secs(HTTP_IDLE_SECONDS));
}

#[test]
fn a_flood_from_one_address_pushes_out_only_its_own() {
    let (_server, http) = serving(&[]);
    let socket = net::socket(AddressFamily::INET, SocketType::STREAM, None).unwrap();
    net::bind(&socket, &SocketAddr::from(([127, 0, 0, 2], 0))).unwrap();
    net::connect(&socket, &http.address()).unwrap();
    let mut distant = TcpStream::from(socket);
    let connect = |_| TcpStream::connect(http.address()).unwrap();
    let mut flood = Vec::from_iter((0..2 * HTTP_CONNECTIONS).map(connect));
    assert_eq!(flood[HTTP_CONNECTIONS].read(&mut [0]).unwrap(), 0);
    distant.write_all(b"GET /readyz HTTP/1.0\r\n\r\n").unwrap();
    assert_eq!(HttpAnswer::read(distant).unwrap().status, 200);
}

#[test]
fn a_tenant_that_stalls_its_requests_keeps_out_only_itself() {
    let (server, operator) = serving(&[]);
    let [ann, bob] = ["ann", "bob"].map(|name| {
        tenant(&server, name, "");
        page(&operator.login(name, SECRET))
    });
    let unfinished = ann.with("content-length", "100");
    let stalled = Vec::from_iter(
        (0..HTTP_TENANT_REQUESTS).map(|_| unfinished.begin("POST", COMMANDS).unwrap()),
    );
    let mut client = server.client();
    eventually("their connections", || {
        usage(&mut client, "ann", "connections") == stalled.len()
    });
    assert_eq!(
        [&ann, &bob, &operator].map(|it| status(it, "/metrics")),
        [429, 200, 200]
    );
    drop(stalled);
    eventually("the end of those", || {
        status(&ann, "/metrics") == 200 && usage(&mut client, "ann", "connections") == 0
    });
}

#[test]
fn a_request_under_way_loses_its_rights_with_its_login_or_its_tenant() {
    let (server, operator) = serving(&[]);
    let (mut client, mut ann) = (server.client(), tenant(&server, "ann", ""));
    run(
        &mut client,
        &format!("TENANT LOGIN-SET ann web ROLE full PASSWORD {SECRET}"),
    );
    let mut cut_off = |user: &str, revocation: &str| {
        let late = b"SET late 1\r\n";
        let console = page(&operator.login(user, SECRET));
        let sized = console.with("content-length", &late.len().to_string());
        let mut stream = sized.begin("POST", COMMANDS).unwrap();
        eventually("its connection", || {
            usage(&mut client, "ann", "connections") == 2
        });
        run(&mut client, revocation);
        stream.write_all(late).unwrap();
        assert!(!HttpAnswer::read(stream).is_ok_and(|it| it.body.contains("+OK")));
        assert_eq!(status(&console, "/api/overview"), 401);
    };
    cut_off("ann/web", "TENANT LOGIN-DROP ann web");
    assert_eq!(number(&mut ann, "DBSIZE"), 0);
    eventually("the end of its connection", || {
        usage(&mut ann, "ann", "connections") == 1
    });
    cut_off("ann", "TENANT DROP ann");
}
