//! Servers that take datagrams, and a client that sends exactly the packets that it is told to.

use std::{
    io::Write,
    net::{IpAddr, SocketAddr, UdpSocket},
    time::Duration,
};

use hither_client::Transport;
use hither_datagram::{
    Grant,
    packet::{self, Header, Kind},
};
use hither_launch::Network;
use hither_resp::encode_request;

use crate::{
    server::fixtures::{info, words},
    support::{BINARY, Launch, Options, Raw, Server, eventually},
};

/// With a password, on loopback.
pub fn server(flags: &[&str]) -> Server {
    Server::with_password(&[&["--udp-port", "0", "--workers", "2"], flags].concat())
}

/// One of the server's counts of packets.
pub fn count(server: &Server, fate: &str) -> usize {
    info(&mut server.client(), &format!("datagrams_{fate}"))
}

pub fn await_count(server: &Server, fate: &str, expected: usize) {
    eventually(fate, || count(server, fate) >= expected);
    assert_eq!(count(server, fate), expected, "{fate}");
}

/// Whether this process may make networks. If not, the test says so and skips, or fails where
/// skipping is forbidden.
pub fn is_privileged() -> bool {
    let Some(obstacle) = Network::obstacle() else {
        return true;
    };
    let may_skip = std::env::var_os("TESTS_MAY_NOT_SKIP").is_none();
    assert!(may_skip, "{obstacle}");
    // Written directly, since a test that passes shows nothing of what it prints.
    let test = std::thread::current();
    let _ = writeln!(
        std::io::stderr(),
        "skipped {}: {obstacle}",
        test.name().unwrap_or_default()
    );
    false
}

/// How to start a server at `address` of a network, with this back end.
pub fn launch_on(address: IpAddr, back_end: Transport) -> Launch {
    let launch = Launch::hither(BINARY)
        .password(Server::PASSWORD)
        .bind(address);
    match back_end {
        Transport::Xdp => launch.args(["--workers", "2", "--xdp", Network::INTERFACE]),
        _ => launch.args(["--workers", "2", "--udp-port", "0"]),
    }
}

pub fn over(options: Options, transport: Transport) -> Options {
    options.transport(transport).interface(Network::INTERFACE)
}

/// Requests, separated by semicolons, in RESP.
pub fn encoded(script: &str) -> Vec<u8> {
    let mut bytes = Vec::new();
    for request in script.split(';').map(words).filter(|it| !it.is_empty()) {
        encode_request(&mut bytes, &request);
    }
    bytes
}

/// A connection with its token, and a UDP socket.
pub struct Manual {
    pub raw: Raw,
    pub grant: Grant,
    pub socket: UdpSocket,
}

impl Manual {
    pub fn operator(server: &Server) -> Self {
        Self::on(server.raw_operator())
    }

    /// `raw` must have logged in.
    pub fn on(mut raw: Raw) -> Self {
        let reply = raw.call(&["DATAGRAM"]);
        let grant = Grant::read(&reply).unwrap_or_else(|| panic!("{reply:?}"));
        let (local, peer) = (raw.stream().local_addr(), raw.stream().peer_addr());
        let socket = UdpSocket::bind((local.unwrap().ip(), 0)).unwrap();
        socket
            .connect(SocketAddr::new(peer.unwrap().ip(), grant.port))
            .unwrap();
        socket
            .set_read_timeout(Some(Duration::from_secs(60)))
            .unwrap();
        Self { raw, grant, socket }
    }

    pub fn packet(&self, sequence: u64, payload: &[u8]) -> Vec<u8> {
        let (kind, token, mut bytes) = (Kind::Requests, self.grant.token, Vec::new());
        packet::encode(
            Header {
                kind,
                sequence,
                token,
            },
            payload,
            &mut bytes,
        );
        bytes
    }

    pub fn send(&self, sequence: u64, script: &str) {
        self.socket
            .send(&self.packet(sequence, &encoded(script)))
            .unwrap();
    }

    /// The next answer's number and its replies, or `on the stream`.
    #[track_caller]
    pub fn receive(&self) -> (u64, String) {
        let mut buffer = [0; 2048];
        let length = self.socket.recv(&mut buffer).unwrap();
        let (header, payload) = packet::decode(&buffer[..length]).unwrap();
        assert_eq!(header.token, self.grant.token);
        let text = match header.kind {
            Kind::OnStream => "on the stream".to_owned(),
            _ => String::from_utf8_lossy(payload).replace("\r\n", " "),
        };
        (header.sequence, text.trim_end().to_owned())
    }

    #[track_caller]
    pub fn call(&self, sequence: u64, script: &str) -> String {
        self.send(sequence, script);
        let (answered, replies) = self.receive();
        assert_eq!(answered, sequence, "{replies}");
        replies
    }
}

/// Asserts that no packet waits on `socket`.
#[track_caller]
pub fn assert_silent(socket: &UdpSocket) {
    socket.set_nonblocking(true).unwrap();
    assert!(socket.recv(&mut [0; 2048]).is_err(), "an answer came");
    socket.set_nonblocking(false).unwrap();
}
