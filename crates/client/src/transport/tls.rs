//! The TLS handshake. The server's certificate is always checked.

use std::{
    io,
    path::Path,
    sync::{Arc, OnceLock},
};

use rustls::{
    ClientConfig, RootCertStore,
    pki_types::{CertificateDer, ServerName, pem::PemObject},
};
use tokio::{net::TcpStream, time::timeout};
use tokio_rustls::{TlsConnector, client::TlsStream};

use super::quiet::Quiet;
use crate::{Error, Options, Result};

const WRONG_PORT: &str = "check that this port serves TLS";

/// The trusted certificates, read once for all connections that are made from the same options.
#[derive(Clone, Default)]
pub(crate) struct TrustCache(Arc<OnceLock<Arc<ClientConfig>>>);

pub(super) async fn handshake(
    socket: Quiet<TcpStream>,
    host: &str,
    options: &Options,
) -> Result<TlsStream<Quiet<TcpStream>>> {
    let config = match options.trust.0.get() {
        Some(config) => config,
        None => {
            let config = configure(options.ca_file.as_deref())?;
            options.trust.0.get_or_init(|| Arc::new(config))
        }
    };
    let name = ServerName::try_from(host.to_owned()).map_err(failed)?;
    let session = TlsConnector::from(config.clone()).connect(name, socket);
    let session = timeout(options.connect_timeout, session).await;
    (session.map_err(|_| failed(format!("no answer; {WRONG_PORT}")))?).map_err(explain)
}

fn configure(ca_file: Option<&Path>) -> Result<ClientConfig> {
    #[allow(
        deprecated,
        reason = "ring has no post-quantum key exchange, but builds in seconds"
    )]
    let provider = Arc::new(rustls::crypto::ring::default_provider());
    Ok(ClientConfig::builder_with_provider(provider)
        .with_safe_default_protocol_versions()
        .map_err(failed)?
        .with_root_certificates(ca_file.map_or_else(system_roots, file_roots)?)
        .with_no_client_auth())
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
    failed(
        match error.get_ref().and_then(|inner| inner.downcast_ref()) {
            Some(InvalidCertificate(UnknownIssuer)) => {
                "the server's certificate has an unknown issuer; name the issuer's CA file"
                    .to_owned()
            }
            Some(InvalidCertificate(_)) => error.to_string(),
            _ => format!("{error}; {WRONG_PORT}"),
        },
    )
}

fn failed(cause: impl ToString) -> Error {
    Error::Tls(cause.to_string())
}
