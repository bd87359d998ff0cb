//! The Rust client, against Hither, against Valkey, and through a proxy that fails.

mod basics;
mod faults;
mod manual;
mod sharing;
mod subscriptions;
mod transactions;
mod types;

use std::time::Duration;

use hither_client::AsyncClient;

use crate::support::{Options, Server};

/// Long enough that only something that is being held back outlasts it.
const BRIEFLY: Duration = Duration::from_millis(200);

fn both_servers() -> [Server; 2] {
    [Server::hither(&[]), Server::valkey(&[])]
}

/// The options that a user gets from a URL.
fn defaults(server: &Server) -> Options {
    Options::from_url(&server.url()).unwrap()
}

async fn connect(server: &Server) -> AsyncClient {
    defaults(server).connect_async().await.unwrap()
}

/// Lets the runtime's other tasks run until `condition` holds.
async fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) {
    let waiting = async {
        while !condition().await {
            tokio::time::sleep(Duration::from_millis(2)).await;
        }
    };
    let outcome = tokio::time::timeout(Duration::from_secs(60), waiting).await;
    assert!(outcome.is_ok(), "never happened: {what}");
}

/// The server's connections, the caller's own included.
async fn connections(client: &AsyncClient) -> Vec<String> {
    let list: String = client.query(["CLIENT", "LIST"]).await.unwrap();
    list.lines().map(str::to_owned).collect()
}
