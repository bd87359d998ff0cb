//! Load on the `tao` library.

mod long_list;
mod mix;

use hither_client::{Client, Pipeline};
use hither_load::{Error, workloads::send};
pub use long_list::{ListQuery, LongList};
pub use mix::Tao;

/// The type of every association. It has no inverse.
const KIND: &str = "likes";
/// How many associations a range asks for.
const LIMIT: u32 = 10;

/// Loads the library, and makes the calls that `add` gives for each number from 1 to `count`.
fn prepare(client: &mut Client, count: u32, add: impl Fn(&mut Pipeline, u32)) -> Result<(), Error> {
    const IN_BATCH: u32 = 4096;
    client.function_replace(hither_libraries::TAO)?;
    client.fcall("tao_assoc_define", (), KIND)?;
    (1..=count)
        .step_by(IN_BATCH as usize)
        .try_for_each(|first| {
            let mut batch = Pipeline::new();
            (first..=count.min(first + IN_BATCH - 1)).for_each(|number| add(&mut batch, number));
            send(client, &batch)
        })
}
