//! `/healthz` and `/readyz`, and the port's settings. The web crate's own tests cover a server that
//! is loading or has stalled.

use std::{io::Write, net::TcpStream, sync::Arc};

use rustix::process::{Pid, Resource, Rlimit, prlimit};
use rustls::pki_types::{CertificateDer, pem::PemObject};

use super::fixtures::*;

#[test]
fn a_full_disk_ends_readiness_but_not_health_until_it_has_room() {
    let directory = tempfile::tempdir().unwrap();
    let (server, operator) = serving(&["--dir", directory.path().to_str().unwrap()]);
    let anybody = Http::new(operator.address());
    assert_eq!(
        [body(&anybody, "/healthz"), body(&anybody, "/readyz")],
        ["ok\n", "ready\n"]
    );

    let limit_files = |current| {
        let (pid, maximum) = (Pid::from_raw(server.pid() as i32), None);
        prlimit(pid, Resource::Fsize, Rlimit { current, maximum }).unwrap();
    };
    let mut client = server.client();
    limit_files(Some(100_000));
    client.set("large", pattern(200_000)).unwrap();
    eventually("the fault", || status(&anybody, "/readyz") == 503);
    assert_eq!(
        anybody.get("/readyz").unwrap().body,
        "disk fault: writes are refused\n"
    );
    assert_eq!(status(&anybody, "/healthz"), 200);
    assert_eq!(scrape(&operator)["hither_journal_fault"], 1.0);
    limit_files(None);
    eventually("the recovery", || status(&anybody, "/readyz") == 200);
}

#[test]
fn the_port_speaks_https_if_asked_to() {
    let identity = Identity::new();
    let (certificate, key) = (identity.certificate(), identity.key());
    let (server, http) = serving(&[
        "--metrics-tls",
        "--tls-cert",
        &certificate,
        "--tls-key",
        &key,
    ]);
    assert_has(server.ready_line(), "https://");
    let plain = http.get("/metrics").unwrap();
    assert_eq!(plain.status, 400);
    assert_has(plain.body, "HTTPS only");

    let mut roots = rustls::RootCertStore::empty();
    roots
        .add(CertificateDer::from_pem_file(&certificate).unwrap())
        .unwrap();
    #[allow(deprecated, reason = "ring is the only provider here")]
    let config = rustls::ClientConfig::builder()
        .with_root_certificates(roots)
        .with_no_client_auth();
    let session = rustls::ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap());
    let mut stream = rustls::StreamOwned::new(
        session.unwrap(),
        TcpStream::connect(http.address()).unwrap(),
    );
    stream
        .write_all(b"GET /readyz HTTP/1.1\r\nhost: localhost\r\n\r\n")
        .unwrap();
    assert_eq!(HttpAnswer::read(stream).unwrap().body, "ready\n");
}

#[test]
fn settings_that_cannot_work_say_why() {
    let (_server, http) = serving(&[]);
    let taken = http.address().port().to_string();
    for (flags, cause) in [
        (
            &["--metrics-port", &taken][..],
            "choose another with --metrics-port",
        ),
        (&["--metrics-tls"], "needs --metrics-port"),
        (
            &["--metrics-port", "0", "--metrics-tls"],
            "needs --tls-cert and --tls-key",
        ),
    ] {
        assert_has(
            Launch::hither(BINARY)
                .args(flags)
                .start()
                .unwrap_err()
                .to_string(),
            cause,
        );
    }
}

#[test]
fn the_console_can_be_switched_off() {
    let (_server, http) = serving(&["--console", "no"]);
    let statuses = ["/", "/api/overview", "/metrics"].map(|path| status(&page(&http), path));
    assert_eq!(statuses, [404, 404, 200]);
    assert_eq!(page(&http).post(COMMANDS, b"PING\r\n").unwrap().status, 404);
}
