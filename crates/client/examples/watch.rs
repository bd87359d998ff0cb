//! Doubles a number, starting again if another client changes it. It takes the server's URL.

use hither_client::{Client, Pipeline};

fn main() -> hither_client::Result<()> {
    let url = std::env::args().nth(1);
    let mut client = Client::connect(url.as_deref().unwrap_or("redis://127.0.0.1"))?;
    loop {
        let mut watch = client.watch("number")?;
        let number = watch.query::<Option<i64>>(("GET", "number"))?.unwrap_or(1) * 2;
        if watch
            .commit(Pipeline::new().add(("SET", "number", number)))?
            .is_some()
        {
            println!("The number is {number}");
            return Ok(());
        }
    }
}
