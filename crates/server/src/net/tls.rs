//! TLS over a socket. The handshake's signatures are made on a thread of their own.

use std::{
    io::{self, ErrorKind, IoSlice, Read, Write},
    ops::Range,
    path::{Path, PathBuf},
    sync::Arc,
};

use hither_limits::{KIB, connections::HANDSHAKE_BYTES};
use parking_lot::Mutex;
use rustls::{
    ServerConfig, ServerConnection,
    pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject},
};

use super::Socket;
use crate::executor::Background;

/// What one write encrypts, which bounds both its time and the memory that it holds.
const WRITE_BYTES: usize = 32 * KIB;
/// Reads grow to a whole record once the handshake is over and the client has that much to send.
const FIRST_READ_BYTES: usize = 2 * KIB;
const LARGEST_READ_BYTES: usize = 16 * KIB;

/// A certificate chain with its key.
#[derive(Clone)]
pub(crate) struct TlsIdentity(Arc<ServerConfig>);

#[derive(Clone)]
pub(crate) struct TlsAcceptor {
    identity: Arc<Mutex<TlsIdentity>>,
    signer: Background,
}

/// How errors name a file. A key that was given in place of its path must not reach the log.
fn name_file(what: &str, path: &Path) -> Result<String, String> {
    match path.to_string_lossy() {
        text if text.contains("-----BEGIN") => Err(format!(
            "the TLS {what} is given as PEM text; put that in a file, and give its path"
        )),
        path => Ok(format!("the TLS {what} {path}")),
    }
}

impl TlsIdentity {
    /// Reads a certificate chain and its key, both in PEM.
    fn load(certificate: &Path, key: &Path) -> Result<Self, String> {
        let read = |what: &str, path: &Path| {
            let named = name_file(what, path)?;
            let text =
                std::fs::read(path).map_err(|error| format!("cannot read {named}: {error}"))?;
            Ok::<_, String>((
                text.strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(&text)
                    .to_vec(),
                named,
            ))
        };
        let (text, named) = read("certificate", certificate)?;
        let chain = CertificateDer::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>();
        let chain = chain
            .ok()
            .filter(|it| !it.is_empty())
            .ok_or(format!("{named} holds no PEM certificate"))?;
        let (text, named) = read("key", key)?;
        let key = PrivateKeyDer::from_pem_slice(&text)
            .map_err(|_| format!("{named} holds no unencrypted PEM private key"))?;
        #[allow(
            deprecated,
            reason = "ring lacks only post-quantum key exchange, and builds without CMake"
        )]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let config = ServerConfig::builder_with_provider(provider)
            .with_safe_default_protocol_versions()
            .and_then(|builder| builder.with_no_client_auth().with_single_cert(chain, key))
            .map_err(|error| format!("cannot use {named} with that certificate: {error}"))?;
        Ok(Self(Arc::new(config)))
    }
}

impl TlsAcceptor {
    pub fn start(certificate: &Path, key: &Path) -> Result<Self, String> {
        Ok(Self {
            identity: Arc::new(Mutex::new(TlsIdentity::load(certificate, key)?)),
            signer: Background::start("tls").map_err(|error| error.to_string())?,
        })
    }

    /// Reads another identity, off the workers.
    pub async fn load(&self, certificate: PathBuf, key: PathBuf) -> Result<TlsIdentity, String> {
        let load = move || {
            // A pipe or a device could keep this thread, and with it every handshake, for good.
            for (what, path) in [("certificate", &certificate), ("key", &key)] {
                if path.metadata().is_ok_and(|it| !it.is_file()) {
                    return Err(format!("{} is no regular file", name_file(what, path)?));
                }
            }
            TlsIdentity::load(&certificate, &key)
        };
        self.signer.run(load).await
    }

    /// Connections that are open keep the identity that they were shown.
    pub fn present(&self, identity: TlsIdentity) {
        *self.identity.lock() = identity;
    }

    /// For the next connection.
    pub fn config(&self) -> Arc<ServerConfig> {
        self.identity.lock().0.clone()
    }

    pub async fn accept(&self, socket: &mut Socket) -> io::Result<Tls> {
        let session = ServerConnection::new(self.config()).map_err(io::Error::other)?;
        let mut tls = Tls {
            session: Box::new(session),
            input: vec![0; FIRST_READ_BYTES],
            unread: 0..0,
        };
        let mut received = 0;
        while tls.session.is_handshaking() {
            match tls.receive(socket).await? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => received += count,
            }
            if received > HANDSHAKE_BYTES {
                return Err(ErrorKind::InvalidData.into());
            }
            let processed;
            (processed, tls) = self.signer.run(move || (tls.process(), tls)).await;
            // After a failure this sends the alert that says why.
            tls.send(socket).await?;
            processed?;
        }
        Ok(tls)
    }
}

pub(crate) struct Tls {
    session: Box<ServerConnection>,
    input: Vec<u8>,
    /// The part of the input that the session has not taken. It takes none while it holds plain text.
    unread: Range<usize>,
}

impl Tls {
    pub async fn read(&mut self, socket: &mut Socket, buffer: &mut [u8]) -> io::Result<usize> {
        let mut rounds = 0;
        loop {
            match self.session.reader().read(buffer) {
                Err(error) if error.kind() == ErrorKind::WouldBlock => {}
                result => return result,
            }
            // Records without any plain text must not keep the worker.
            rounds += 1;
            if rounds % 8 == 0 {
                hither_store::yield_now().await;
            }
            if self.receive(socket).await? == 0 {
                return Ok(0);
            }
            self.process()?;
        }
    }

    pub async fn write(
        &mut self,
        socket: &mut Socket,
        slices: &[IoSlice<'_>],
    ) -> io::Result<usize> {
        let first = slices
            .first()
            .map_or(&[][..], |slice| &slice[..slice.len().min(WRITE_BYTES)]);
        self.send(socket).await?;
        let count = self.session.writer().write(first)?;
        self.send(socket).await.map(|()| count)
    }

    pub async fn close(&mut self, socket: &mut Socket) {
        self.session.send_close_notify();
        let _ = self.send(socket).await;
    }

    fn process(&mut self) -> io::Result<()> {
        self.session
            .process_new_packets()
            .map(drop)
            .map_err(io::Error::other)
    }

    /// Gives the session some more input, and returns how much. None means the end.
    async fn receive(&mut self, socket: &mut Socket) -> io::Result<usize> {
        if self.unread.is_empty() {
            if self.unread.end == self.input.len() && !self.session.is_handshaking() {
                self.input.resize(LARGEST_READ_BYTES, 0);
            }
            self.unread = 0..socket.read(&mut self.input).await?;
        }
        let count = self
            .session
            .read_tls(&mut &self.input[self.unread.clone()])?;
        self.unread.start += count;
        Ok(count)
    }

    async fn send(&mut self, socket: &mut Socket) -> io::Result<()> {
        let mut records = Vec::new();
        while self.session.wants_write() {
            self.session.write_tls(&mut records)?;
        }
        let mut rest = &records[..];
        while !rest.is_empty() {
            rest = &rest[socket.write(&[IoSlice::new(rest)]).await?..];
        }
        Ok(())
    }
}
