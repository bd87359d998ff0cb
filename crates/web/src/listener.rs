//! The thread that accepts connections and speaks HTTP/1.1 on them.

use std::{convert::Infallible, io, net::SocketAddr, sync::Arc, thread, time::Duration};

use hither_limits::monitoring::{HTTP_CONNECTIONS, HTTP_HEAD_BYTES};
use hyper::{Request, StatusCode, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpStream},
};
use tokio_rustls::TlsAcceptor;

use crate::{
    Source,
    answer::Refusal,
    meter::Meter,
    routes::{Link, Site},
    seats::Seats,
};

/// The most file descriptors that the port holds: each connection, its end of one to the server,
/// and those of the thread itself.
pub const FILES: usize = 2 * HTTP_CONNECTIONS + 8;

const RETRY: Duration = Duration::from_millis(10);
/// The first byte that a client of TLS sends.
const HANDSHAKE_RECORD: u8 = 22;

/// What the port offers.
pub struct Options {
    /// Whether it has the console.
    pub has_console: bool,
    /// With this it speaks HTTPS only.
    pub tls: Option<Identity>,
}

/// Gives the certificate for each new connection, since that may be changed.
type Identity = Box<dyn Fn() -> Arc<rustls::ServerConfig> + Send>;

/// Answers on `listener` for as long as the process runs.
pub fn serve(
    listener: std::net::TcpListener,
    source: Arc<dyn Source>,
    options: Options,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()?;
    listener.set_nonblocking(true)?;
    let listener = {
        let _inside = runtime.enter();
        TcpListener::from_std(listener)?
    };
    let site = Arc::new(Site::new(source, options.has_console));
    let run = move || runtime.block_on(accept(listener, site, options.tls));
    thread::Builder::new()
        .name("http".to_owned())
        .spawn(run)
        .map(drop)
}

async fn accept(listener: TcpListener, site: Arc<Site>, tls: Option<Identity>) {
    let seats = Arc::new(Seats::default());
    for number in 0.. {
        let Ok((stream, peer, local)) = next(&listener).await else {
            tokio::time::sleep(RETRY).await;
            continue;
        };
        let link = Link {
            peer,
            local,
            seat: seats.take(number, peer.ip()).await,
            meter: Meter::default(),
        };
        let site = site.clone();
        let tls = tls.as_ref().map(|identity| identity().into());
        tokio::spawn(async move {
            tokio::select! {
                // One that was told to make way must not start another request.
                biased;
                () = link.seat.expiry() => {}
                () = link.meter.run(converse(stream, tls, &site, &link)) => {}
            }
        });
        // A connection gets to send its request before a flood of newer ones can push it out.
        tokio::task::yield_now().await;
    }
}

async fn next(listener: &TcpListener) -> io::Result<(TcpStream, SocketAddr, SocketAddr)> {
    let (stream, peer) = listener.accept().await?;
    let local = stream.local_addr().unwrap_or(listener.local_addr()?);
    Ok((stream, peer, local))
}

async fn converse(stream: TcpStream, tls: Option<TlsAcceptor>, site: &Site, link: &Link) {
    let Some(tls) = tls else {
        return speak(stream, site, link).await;
    };
    let mut first = [HANDSHAKE_RECORD];
    if stream.peek(&mut first).await.is_ok() && first != [HANDSHAKE_RECORD] {
        return refuse_plain(stream).await;
    }
    if let Ok(stream) = tls.accept(stream).await {
        speak(stream, site, link).await;
    }
}

async fn speak(stream: impl AsyncRead + AsyncWrite + Unpin + 'static, site: &Site, link: &Link) {
    let answer = |request| async { Ok::<_, Infallible>(site.answer(request, link).await) };
    // Any failure is the client's, and hyper has told it whatever can be told.
    let _ = http1::Builder::new()
        .max_buf_size(HTTP_HEAD_BYTES)
        .serve_connection(TokioIo::new(stream), service_fn(answer))
        .await;
}

async fn refuse_plain(stream: TcpStream) {
    let answer = |_: Request<Incoming>| async {
        let cause = "This port speaks HTTPS only. Start the address with https://.";
        Ok::<_, Infallible>(Refusal::new(StatusCode::BAD_REQUEST, cause).into_answer())
    };
    let _ = http1::Builder::new()
        .max_buf_size(HTTP_HEAD_BYTES)
        .keep_alive(false)
        .serve_connection(TokioIo::new(stream), service_fn(answer))
        .await;
}
