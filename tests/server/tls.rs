//! TLS.

use std::{
    fs,
    io::{Read, Write},
    net::TcpStream,
    sync::Arc,
    time::Duration,
};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore, StreamOwned, pki_types::CertificateDer,
};
use tempfile::TempDir;

use super::fixtures::*;

struct Identity {
    directory: TempDir,
    certificate: CertificateDer<'static>,
}

impl Identity {
    fn new() -> Self {
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let identity = Self {
            directory: tempfile::tempdir().unwrap(),
            certificate: made.cert.der().clone(),
        };
        fs::write(identity.path("cert"), made.cert.pem()).unwrap();
        fs::write(identity.path("key"), made.signing_key.serialize_pem()).unwrap();
        identity
    }

    fn path(&self, name: &str) -> String {
        self.directory.path().join(name).display().to_string()
    }

    fn connect(&self, server: &Server) -> StreamOwned<ClientConnection, TcpStream> {
        let mut roots = RootCertStore::empty();
        roots.add(self.certificate.clone()).unwrap();
        #[allow(deprecated, reason = "ring is the only provider here")]
        let config = ClientConfig::builder()
            .with_root_certificates(roots)
            .with_no_client_auth();
        let session = ClientConnection::new(Arc::new(config), "127.0.0.1".try_into().unwrap());
        let socket = TcpStream::connect(server.tls_address().unwrap()).unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        StreamOwned::new(session.unwrap(), socket)
    }
}

fn launch(certificate: &str, key: &str) -> Launch {
    let flags = [
        "--tls-port",
        "0",
        "--tls-cert",
        certificate,
        "--tls-key",
        key,
    ];
    Launch::hither(BINARY)
        .args(flags)
        .password(Server::PASSWORD)
}

fn serving() -> (Server, Identity) {
    let identity = Identity::new();
    (
        Server::start(launch(&identity.path("cert"), &identity.path("key"))),
        identity,
    )
}

#[test]
fn a_tenant_reaches_the_same_data_over_tls() {
    let (server, identity) = serving();
    let mut plain = tenant(&server, "ann", "");
    let address = server.tls_address().unwrap();
    let options = Options::from_url(&format!("rediss://ann:{SECRET}@{address}")).unwrap();
    let mut secure = options.ca_file(identity.path("cert")).connect().unwrap();
    secure.set("k", pattern(3 * MIB)).unwrap();
    assert!(plain.get("k").unwrap().unwrap() == pattern(3 * MIB));
    assert!(secure.get("k").unwrap().unwrap() == pattern(3 * MIB));
    let port = run(&mut server.client(), "CONFIG GET tls-port");
    assert_eq!(
        port.field("tls-port"),
        Some(&bulk(address.port().to_string()))
    );
}

#[test]
fn records_of_mixed_sizes_arrive_whole_and_the_end_is_announced() {
    let (server, identity) = serving();
    let mut stream = identity.connect(&server);
    write!(stream, "AUTH {}\r\n", Server::PASSWORD).unwrap();
    let (mut random, mut records, mut length) = (fastrand::Rng::with_seed(1), Vec::new(), 0);
    let mut expected = "+OK\r\n".to_owned();
    for _ in 0..300 {
        let value = "x".repeat(random.choice([1, 700, 16_373]).unwrap());
        let request = format!("APPEND k {value}\r\n");
        stream.conn.writer().write_all(request.as_bytes()).unwrap();
        while stream.conn.wants_write() {
            stream.conn.write_tls(&mut records).unwrap();
        }
        length += value.len();
        expected += &format!(":{length}\r\n");
    }
    stream.sock.write_all(&records).unwrap();
    stream.write_all(b"QUIT\r\n").unwrap();
    let mut replies = String::new();
    stream.read_to_string(&mut replies).unwrap();
    assert_eq!(replies, expected + "+OK\r\n");
}

#[test]
fn plain_text_and_stalled_handshakes_disturb_no_other_client() {
    let (server, identity) = serving();
    let connect = || Raw::connect(server.tls_address().unwrap());
    let mut stalled: Vec<_> = (0..50).map(|_| connect()).collect();
    stalled
        .iter_mut()
        .for_each(|raw| raw.send_bytes([22, 3, 1, 2, 0, 1]));
    let mut plain = connect();
    plain.send_bytes("PING\r\n");
    assert_starts(plain.receive_until_closed(), "\u{15}\u{3}");

    let (mut stream, mut replies) = (identity.connect(&server), String::new());
    stream.write_all(b"GET k\r\nQUIT\r\n").unwrap();
    stream.read_to_string(&mut replies).unwrap();
    assert_eq!(replies, "-NOAUTH Authentication required.\r\n+OK\r\n");
}

#[test]
fn files_that_do_not_fit_are_named_at_the_start() {
    let (own, other) = (Identity::new(), Identity::new());
    let key_text = fs::read_to_string(own.path("key")).unwrap();
    let (pasted, secret) = (format!("\n{key_text}"), key_text.lines().nth(1).unwrap());
    let faults = [
        (
            own.path("absent"),
            own.path("key"),
            "cannot read the TLS certificate",
        ),
        (own.path("key"), own.path("key"), "holds no PEM certificate"),
        (
            own.path("cert"),
            own.path("cert"),
            "holds no unencrypted PEM private key",
        ),
        (own.path("cert"), other.path("key"), "with that certificate"),
        (own.path("cert"), pasted, "give its path"),
    ];
    for (certificate, key, wanted) in faults {
        let message = launch(&certificate, &key).start().unwrap_err().to_string();
        assert!(
            message.contains(wanted) && !message.contains(secret),
            "{message}"
        );
    }
}

#[test]
fn a_new_certificate_needs_no_restart_and_a_bad_one_changes_nothing() {
    let (old, new) = (Identity::new(), Identity::new());
    let (certificate, key) = (old.path("cert"), old.path("key"));
    let flags = format!("--tls-port 0 --tls-cert {certificate} --tls-key {key}");
    let server = Server::hither(&words(&flags));
    let answers = |stream: &mut StreamOwned<_, _>| {
        stream.write_all(b"PING\r\n").is_ok() && stream.read_exact(&mut [0; 7]).is_ok()
    };
    let half = format!("CONFIG SET tls-cert {}", new.path("cert"));
    assert!(refused(&mut server.client(), &half).contains("with that certificate"));
    let pipe = new.path("pipe");
    rustix::fs::mkfifoat(rustix::fs::CWD, &*pipe, rustix::fs::Mode::RWXU).unwrap();
    let error = refused(&mut server.client(), &format!("CONFIG SET tls-key {pipe}"));
    assert!(error.ends_with("pipe is no regular file"), "{error}");
    let mut earlier = old.connect(&server);
    assert!(answers(&mut earlier));

    let whole = format!("{half} tls-key-file {}", new.path("key"));
    assert_eq!(run(&mut server.client(), &whole), ok());
    assert!(answers(&mut new.connect(&server)) && answers(&mut earlier));
    assert!(!answers(&mut old.connect(&server)));
}
