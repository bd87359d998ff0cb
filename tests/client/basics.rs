//! Addresses, logins, pipelines and TLS, and servers that misbehave.

use std::{
    io::{Read, Write},
    net::{TcpListener, TcpStream},
    thread,
};

use hither_client::Error;

use crate::support::{Client, Identity, Options, Pipeline, Protocol, Server, Value, bulk, ok};

/// A client of a server that does only what `serve` does with its one connection.
fn scripted(serve: impl FnOnce(TcpStream) + Send + 'static) -> Client {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("redis://{}?protocol=2", listener.local_addr().unwrap());
    thread::spawn(move || serve(listener.accept().unwrap().0));
    Client::connect(&url).unwrap()
}

#[test]
fn values_and_errors_come_back_in_both_protocols() {
    let server = Server::valkey(&[]);
    for protocol in [Protocol::Resp2, Protocol::Resp3] {
        let mut client = server.options().protocol(protocol).connect().unwrap();
        client.set([0, 255], b"\r\n\0").unwrap();
        assert_eq!(client.get([0, 255]).unwrap().unwrap(), b"\r\n\0");
        assert_eq!(client.get("absent").unwrap(), None);
        let error = client.command(("LPUSH", [0_u8, 255], 1)).unwrap_err();
        assert_eq!(error.code(), Some("WRONGTYPE"));
        assert!(matches!(client.command(()), Err(Error::EmptyCommand)));
        let config = client.command(["CONFIG", "GET", "appendonly"]).unwrap();
        assert_eq!(matches!(config, Value::Map(_)), protocol == Protocol::Resp3);
    }
}

#[test]
fn a_url_logs_in_and_selects_over_tcp_and_unix_sockets() {
    let directory = tempfile::tempdir().unwrap();
    let socket = directory.path().join("s").display().to_string();
    let server = Server::valkey(&["--requirepass", "p@ss", "--unixsocket", &socket]);
    let address = server.address();
    let mut tcp = Client::connect(&format!("redis://:p%40ss@{address}/3")).unwrap();
    tcp.set("key", "in 3").unwrap();
    for (query, expected) in [("db=3&protocol=2", Some(b"in 3".to_vec())), ("db=4", None)] {
        let mut unix = Client::connect(&format!("unix://default:p%40ss@{socket}?{query}")).unwrap();
        assert_eq!(unix.get("key").unwrap(), expected);
    }
    for login in ["", ":wrong@", "nobody:p%40ss@"] {
        let error = Client::connect(&format!("redis://{login}{address}")).unwrap_err();
        assert!(matches!(error, Error::Login(_)), "{error}");
    }
    let error = Client::connect(&format!("unix://{socket}.absent")).unwrap_err();
    assert!(matches!(error, Error::Connect { .. }), "{error}");
}

#[test]
fn a_pipeline_gives_each_command_its_own_outcome() {
    let server = Server::valkey(&[]);
    let mut batch = Pipeline::new();
    batch
        .add(("SET", "a", "x"))
        .add(("INCR", "a"))
        .add(("GET", "a"));
    let replies = server.client().pipeline(&batch).unwrap();
    assert_eq!(replies[0], Ok(ok()));
    let message = replies[1].as_ref().unwrap_err().message();
    assert_eq!(message, "value is not an integer or out of range");
    assert_eq!(replies[2..], [Ok(bulk("x"))]);
    assert_eq!(server.client().pipeline(&Pipeline::new()).unwrap(), []);
}

#[test]
fn a_huge_pipeline_finishes_against_a_server_that_will_not_buffer() {
    // An echo reads nothing while its write is blocked, and a request is also a valid reply.
    let mut client = scripted(|stream| drop(std::io::copy(&mut &stream, &mut &stream)));
    let word = vec![7_u8; 16 * 1024];
    let batch: Pipeline = (0..4000).map(|index| (index, &word)).collect();
    let replies = client.pipeline(&batch).unwrap();
    assert_eq!(
        replies[3999],
        Ok(Value::Array(vec![bulk("3999"), bulk(word)]))
    );
}

#[test]
fn a_server_that_hangs_up_or_speaks_another_protocol_is_named_as_such() {
    let answering = |reply: &'static str| {
        scripted(move |mut stream| {
            stream
                .read_exact(&mut [0; b"*1\r\n$4\r\nPING\r\n".len()])
                .unwrap();
            stream.write_all(reply.as_bytes()).unwrap();
        })
        .command("PING")
    };
    assert!(matches!(answering("$5\r\nab"), Err(Error::Lost(_))));
    assert!(matches!(
        answering("HTTP/1.1 400\r\n"),
        Err(Error::Protocol(_))
    ));
    assert_eq!(answering(">1\r\n+news\r\n+OK\r\n").unwrap(), ok());
}

#[test]
fn tls_carries_large_pipelines_and_checks_the_certificate() {
    let identity = Identity::new();
    let (server, certificate, key) = (identity.serve(), identity.certificate(), identity.key());
    let port = server.tls_address().unwrap().port();
    let options = |host| Options::from_url(&format!("rediss://{host}:{port}")).unwrap();

    let mut client = options("127.0.0.1")
        .ca_file(&certificate)
        .connect()
        .unwrap();
    let word = vec![7_u8; 100_000];
    let batch: Pipeline = (0..200).map(|_| ("ECHO", &word)).collect();
    assert!(client.pipeline(&batch).unwrap() == vec![Ok(bulk(word)); 200]);

    for (options, expected) in [
        (options("127.0.0.1"), "CA file"),
        (
            options("localhost").ca_file(&certificate),
            "not valid for name",
        ),
        (
            options("127.0.0.1").ca_file(&key),
            "holds no PEM certificate",
        ),
    ] {
        let error = options.connect().unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
