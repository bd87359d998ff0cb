//! Just enough HTTP for tests and benchmarks to ask a server's metrics port.

use std::{
    io::{self, BufRead, BufReader, Read, Write},
    net::{SocketAddr, TcpStream},
    time::Duration,
};

use base64::{Engine, prelude::BASE64_STANDARD};

const PATIENCE: Duration = Duration::from_secs(600);

/// The headers of the requests that one client makes, each on a new connection.
#[derive(Clone, Debug)]
pub struct Http {
    address: SocketAddr,
    headers: Vec<(String, String)>,
}

/// What the server answered.
#[derive(Debug)]
pub struct HttpAnswer {
    /// Such as 200.
    pub status: u16,
    /// The status line and the headers.
    pub head: String,
    /// With anything that is not UTF-8 replaced.
    pub body: String,
}

impl Http {
    /// A client without a login.
    pub fn new(address: SocketAddr) -> Self {
        let headers = vec![("host".to_owned(), address.to_string())];
        Self { address, headers }
    }

    /// The same client with this header, in place of any of that name.
    pub fn with(&self, name: &str, value: &str) -> Self {
        let mut other = self.clone();
        other.headers.retain(|header| header.0 != name);
        other.headers.push((name.to_owned(), value.to_owned()));
        other
    }

    /// The same client with a login.
    pub fn login(&self, user: &str, password: &str) -> Self {
        let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
        self.with("authorization", &format!("Basic {pair}"))
    }

    /// Where it connects to.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Sends the start of a request, up to where its body would be.
    pub fn begin(&self, method: &str, path: &str) -> io::Result<TcpStream> {
        let mut head = format!("{method} {path} HTTP/1.1\r\nconnection: close\r\n");
        for (name, value) in &self.headers {
            head += &format!("{name}: {value}\r\n");
        }
        let mut stream = TcpStream::connect(self.address)?;
        stream.set_read_timeout(Some(PATIENCE))?;
        stream.write_all((head + "\r\n").as_bytes())?;
        Ok(stream)
    }

    /// Makes a `GET` request.
    pub fn get(&self, path: &str) -> io::Result<HttpAnswer> {
        HttpAnswer::read(self.begin("GET", path)?)
    }

    /// Makes a `POST` request.
    pub fn post(&self, path: &str, body: &[u8]) -> io::Result<HttpAnswer> {
        let sized = self.with("content-length", &body.len().to_string());
        let mut stream = sized.begin("POST", path)?;
        stream.write_all(body)?;
        HttpAnswer::read(stream)
    }
}

impl HttpAnswer {
    /// Reads one answer that has a length or comes in chunks.
    pub fn read(stream: impl Read) -> io::Result<Self> {
        let (mut stream, mut head, mut body) = (BufReader::new(stream), String::new(), Vec::new());
        while stream.read_line(&mut head)? > 2 {}
        let status = head.split(' ').nth(1).and_then(|it| it.parse().ok());
        let status = status.ok_or(io::ErrorKind::UnexpectedEof)?;
        let length_in = |line: &str| line.strip_prefix("content-length: ")?.parse().ok();
        let length = head.to_lowercase().lines().find_map(length_in);
        stream
            .by_ref()
            .take(length.unwrap_or(0))
            .read_to_end(&mut body)?;
        while length.is_none() {
            let mut line = String::new();
            stream.read_line(&mut line)?;
            let bytes = u64::from_str_radix(line.trim(), 16).map_err(io::Error::other)?;
            stream.by_ref().take(bytes).read_to_end(&mut body)?;
            stream.read_line(&mut line)?;
            if bytes == 0 {
                break;
            }
        }
        let body = String::from_utf8_lossy(&body).into_owned();
        Ok(Self { status, head, body })
    }
}
