//! A loopback proxy that stalls, cuts and rewrites what passes between clients and a server.

use std::{
    io::{self, Read, Write},
    net::{Shutdown, SocketAddr, TcpListener, TcpStream},
    sync::{Arc, Condvar, Mutex, MutexGuard},
    thread,
};

use hither_resp::{Decoder, encode_request};

use super::Options;

/// Changes the words of each request.
type Rewrite = Box<dyn Fn(&mut Vec<Vec<u8>>) + Send + Sync>;

pub struct Proxy {
    address: SocketAddr,
    shared: Arc<Shared>,
}

struct Shared {
    state: Mutex<State>,
    changed: Condvar,
    rewrite: Rewrite,
}

#[derive(Default)]
struct State {
    server: Option<SocketAddr>,
    holds_replies: bool,
    has_stopped: bool,
    sockets: Vec<TcpStream>,
    connections: usize,
    reads: usize,
    requests: usize,
}

impl Proxy {
    pub fn to(server: SocketAddr) -> Self {
        Self::rewriting(server, |_| {})
    }

    pub fn rewriting(
        server: SocketAddr,
        rewrite: impl Fn(&mut Vec<Vec<u8>>) + Send + Sync + 'static,
    ) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self {
            address: listener.local_addr().unwrap(),
            shared: Arc::new(Shared {
                state: Mutex::default(),
                changed: Condvar::new(),
                rewrite: Box::new(rewrite),
            }),
        };
        proxy.lead_to(Some(server));
        let shared = proxy.shared.clone();
        thread::spawn(move || {
            let clients = listener.incoming().flatten();
            for client in clients.take_while(|_| !shared.state().has_stopped) {
                let _ = shared.connect(client);
            }
        });
        proxy
    }

    /// A client's default options, with this proxy as the server.
    pub fn options(&self) -> Options {
        Options::from_url(&format!("redis://{}", self.address)).unwrap()
    }

    /// Where new connections go. With `None` they are closed at once.
    pub fn lead_to(&self, server: Option<SocketAddr>) {
        self.shared.state().server = server;
    }

    /// Keeps replies back, or lets them go on.
    pub fn hold_replies(&self, holds: bool) {
        self.shared.state().holds_replies = holds;
        self.shared.changed.notify_all();
    }

    /// Closes every connection, losing what is on its way.
    pub fn cut(&self) {
        for socket in self.shared.state().sockets.drain(..) {
            let _ = socket.shutdown(Shutdown::Both);
        }
    }

    /// How many connections clients have made.
    pub fn connections(&self) -> usize {
        self.shared.state().connections
    }

    /// How many requests clients have sent, and in how many reads they arrived.
    pub fn requests_and_reads(&self) -> (usize, usize) {
        let state = self.shared.state();
        (state.requests, state.reads)
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.shared.state().has_stopped = true;
        self.cut();
        self.hold_replies(false);
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    fn connect(self: &Arc<Self>, client: TcpStream) -> io::Result<()> {
        let mut state = self.state();
        state.connections += 1;
        let server = TcpStream::connect(state.server.ok_or(io::ErrorKind::NotConnected)?)?;
        type Pump = fn(&Shared, &TcpStream, &TcpStream) -> io::Result<()>;
        let pumps: [(Pump, _, _); 2] = [
            (Self::pass_requests, &client, &server),
            (Self::pass_replies, &server, &client),
        ];
        for (pump, from, to) in pumps {
            to.set_nodelay(true)?;
            let (shared, from, to) = (self.clone(), from.try_clone()?, to.try_clone()?);
            thread::spawn(move || {
                let _ = pump(&shared, &from, &to);
                let _ = to.shutdown(Shutdown::Both);
            });
        }
        state.sockets.extend([client, server]);
        Ok(())
    }

    fn pass_requests(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let (mut decoder, mut input, mut buffer) = (Decoder::default(), Vec::new(), [0; 1 << 16]);
        while let length @ 1.. = from.read(&mut buffer)? {
            input.extend_from_slice(&buffer[..length]);
            let (mut rest, mut output) = (input.as_slice(), Vec::new());
            self.state().reads += 1;
            // A request has the form of a reply that is an array of strings.
            while let Some(request) = decoder.decode(&mut rest).unwrap() {
                let words = request.as_slice().unwrap().iter();
                let mut words = words.map(|it| it.as_bytes().unwrap().to_vec()).collect();
                (self.rewrite)(&mut words);
                encode_request(&mut output, &words);
                self.state().requests += 1;
            }
            input = rest.to_vec();
            to.write_all(&output)?;
        }
        Ok(())
    }

    fn pass_replies(&self, mut from: &TcpStream, mut to: &TcpStream) -> io::Result<()> {
        let mut buffer = [0; 1 << 16];
        while let length @ 1.. = from.read(&mut buffer)? {
            drop(self.changed.wait_while(self.state(), |it| it.holds_replies));
            to.write_all(&buffer[..length])?;
        }
        Ok(())
    }
}
