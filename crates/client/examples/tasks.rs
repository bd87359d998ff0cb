//! Many tasks on one connection, beside a subscription. It takes the server's URL.

use hither_client::AsyncClient;
use tokio::task::JoinSet;

#[tokio::main]
async fn main() -> hither_client::Result<()> {
    let url = std::env::args().nth(1);
    let client = AsyncClient::connect(url.as_deref().unwrap_or("redis://127.0.0.1")).await?;
    let mut news = client.subscribe("news").await?;
    client.set("count", "0").await?;

    let mut tasks = JoinSet::new();
    for _ in 0..1000 {
        let client = client.clone();
        tasks.spawn(async move { client.command(("INCR", "count")).await });
    }
    for outcome in tasks.join_all().await {
        outcome?;
    }

    let count: u64 = client.query(("GET", "count")).await?;
    client.command(("PUBLISH", "news", count)).await?;
    let message = news.receive().await?;
    println!("Counted to {}", message.payload.escape_ascii());
    Ok(())
}
