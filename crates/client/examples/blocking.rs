//! Commands, a pipeline and a function call. It takes the server's URL.

use hither_client::{Client, Convert, Pipeline};

const LIBRARY: &str = "#!js name=greetings
export function greet(keys) { return `Hello, ${db.getString(keys[0])}`; }";

fn main() -> hither_client::Result<()> {
    let url = std::env::args().nth(1);
    let mut client = Client::connect(url.as_deref().unwrap_or("redis://127.0.0.1"))?;
    client.set("name", "Ada")?;
    client.command(("SET", "visits", 0, "EX", 60))?;

    let mut batch = Pipeline::new();
    batch.add(("GET", "name")).add(("INCR", "visits"));
    let (name, visits): (String, u64) = client.pipeline(&batch)?.convert()?;
    println!("{name} has made {visits} visit");

    client.function_replace(LIBRARY)?;
    let greeting: String = client.fcall("greet", "name", ())?.convert()?;
    println!("{greeting}");
    Ok(())
}
