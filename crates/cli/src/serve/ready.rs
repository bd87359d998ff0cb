//! What a server says once it is ready. It goes to standard output, where a script can wait for it.

use hither_server::{LogFormat, Server, Settings, human_size};
use tracing::Level;

use super::log::Line;
use crate::progress::counted;

const NO_PASSWORD: &str =
    "There is no password, so only this machine may connect. HITHER_PASSWORD sets one.";

pub fn message(server: &Server, settings: &Settings, has_password: bool) -> String {
    let ready = format!("Hither is ready on {}", places(server, settings));
    let mut notes = vec![whereabouts(server, settings)];
    notes.extend((!has_password).then(|| NO_PASSWORD.to_owned()));
    if settings.log_format == LogFormat::Text {
        return format!("{ready}\n{}\n", notes.join("\n"));
    }
    let ready = Line::new(Level::INFO, ready)
        .with("version", env!("CARGO_PKG_VERSION"))
        .with("address", server.address().to_string())
        .with("tls_address", server.tls_address().map(|it| it.to_string()))
        .with("datagrams", server.datagram_ports())
        .with("metrics_url", server.metrics_url())
        .with("workers", server.workers())
        .with("memory_bytes", server.memory_bytes());
    let notes = notes.into_iter().map(|note| Line::new(Level::INFO, note));
    let lines = std::iter::once(ready).chain(notes);
    lines.map(|line| line.render(LogFormat::Json)).collect()
}

fn places(server: &Server, settings: &Settings) -> String {
    let mut places = server.address().to_string();
    places += &format!(
        " with {} {}",
        server.workers(),
        if server.workers() == 1 {
            "worker"
        } else {
            "workers"
        }
    );
    places += &format!(" and {} of memory", human_size(server.memory_bytes()));
    places.extend(
        settings
            .socket
            .as_ref()
            .map(|path| format!(", Unix socket at {}", path.display())),
    );
    places.extend(
        server
            .tls_address()
            .map(|address| format!(", TLS on {address}")),
    );
    places.extend(server.datagram_ports().map(|ports| format!(", {ports}")));
    let offer = if settings.console {
        "console and metrics"
    } else {
        "metrics"
    };
    places.extend(
        server
            .metrics_url()
            .map(|url| format!(", {offer} at {url}")),
    );
    places
}

fn whereabouts(server: &Server, settings: &Settings) -> String {
    let (Some(directory), Some(found)) = (&settings.dir, server.recovered()) else {
        return "Data lives in memory only, and is lost when the server stops.".to_owned();
    };
    let fsync = settings.fsync.unwrap_or_default().name();
    let kept = format!(
        "Data is kept in {} with --fsync {fsync}.",
        directory.display()
    );
    match found.tenants {
        0 => kept,
        tenants => format!(
            "{kept} Loaded {} of {} in {:.2} s.",
            counted(found.keys, "key"),
            counted(tenants as u64, "tenant"),
            found.time.as_secs_f64()
        ),
    }
}
