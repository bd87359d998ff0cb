//! The TLS handshake. The server's certificate is always checked.

use std::{io, path::Path, sync::Arc};

use rustls::{
    ClientConfig, ClientConnection, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use socket2::Socket;

use crate::{Error, Result};

pub(crate) fn handshake(
    mut socket: &Socket,
    host: &str,
    ca_file: Option<&Path>,
) -> Result<ClientConnection> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in seconds"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    let config = ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .with_root_certificates(ca_file.map_or_else(system_roots, file_roots)?)
        .with_no_client_auth();
    let name = ServerName::try_from(host.to_owned()).map_err(failed)?;
    let mut session = ClientConnection::new(Arc::new(config), name).map_err(failed)?;
    while session.is_handshaking() {
        session.complete_io(&mut socket).map_err(explain)?;
    }
    Ok(session)
}

fn system_roots() -> Result<RootCertStore> {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(rustls_native_certs::load_native_certs().certs);
    if roots.is_empty() {
        return Err(failed("this system trusts no certificates; name a CA file"));
    }
    Ok(roots)
}

fn file_roots(path: &Path) -> Result<RootCertStore> {
    let unreadable = |cause| failed(format!("cannot read {}: {cause}", path.display()));
    let mut roots = RootCertStore::empty();
    for certificate in CertificateDer::pem_file_iter(path).map_err(unreadable)? {
        roots
            .add(certificate.map_err(unreadable)?)
            .map_err(failed)?;
    }
    if roots.is_empty() {
        return Err(failed(format!(
            "{} holds no PEM certificate",
            path.display()
        )));
    }
    Ok(roots)
}

fn explain(error: io::Error) -> Error {
    use rustls::{CertificateError::UnknownIssuer, Error::InvalidCertificate};
    const WRONG_PORT: &str = "check that this port serves TLS";
    failed(
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(InvalidCertificate(UnknownIssuer)) => {
                "the server's certificate has an unknown issuer; name the issuer's CA file"
                    .to_owned()
            }
            Some(InvalidCertificate(_)) => error.to_string(),
            _ if error.kind() == io::ErrorKind::WouldBlock => format!("no answer; {WRONG_PORT}"),
            _ => format!("{error}; {WRONG_PORT}"),
        },
    )
}

fn failed(cause: impl ToString) -> Error {
    Error::Tls(cause.to_string())
}
