//! A self-signed certificate for 127.0.0.1, and a server that presents it.

use tempfile::TempDir;

use super::Server;

pub struct Identity(TempDir);

impl Identity {
    pub fn new() -> Self {
        let identity = Self(tempfile::tempdir().unwrap());
        let made = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        std::fs::write(identity.certificate(), made.cert.pem()).unwrap();
        std::fs::write(identity.key(), made.signing_key.serialize_pem()).unwrap();
        identity
    }

    pub fn certificate(&self) -> String {
        format!("{}/certificate.pem", self.0.path().display())
    }

    pub fn key(&self) -> String {
        format!("{}/key.pem", self.0.path().display())
    }

    pub fn serve(&self) -> Server {
        let (certificate, key) = (self.certificate(), self.key());
        Server::hither(&[
            "--tls-port",
            "0",
            "--tls-cert",
            &certificate,
            "--tls-key",
            &key,
        ])
    }
}
