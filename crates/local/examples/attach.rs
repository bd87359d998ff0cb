//! Hands a frame from one attachment to another without copying it. Its argument is the socket of
//! a server without a password.

use std::{error::Error, thread, time::Duration};

fn main() -> Result<(), Box<dyn Error>> {
    let socket = std::env::args().nth(1).ok_or("usage: attach SOCKET")?;
    let store = hither_local::attach(&socket)?;

    // Another process would do just the same as this thread.
    let consumer = thread::spawn(move || -> hither_local::Result<u64> {
        let store = hither_local::attach(socket)?;
        let frame = store.wait("frame", Some(Duration::from_secs(10)))?;
        Ok(frame.iter().map(|&byte| u64::from(byte)).sum())
    });

    let mut frame = store.create("frame", 1920 * 1080)?;
    frame.fill(1);
    frame.seal()?;
    let sum = consumer.join().expect("the consumer does not panic")?;

    let count = store.transaction(|transaction| {
        transaction.delete("frame")?;
        transaction.put("last sum", sum.to_string())?;
        transaction.command(["INCR", "frames"])
    })?;
    println!("The sum is {sum}. Frames so far: {count:?}");
    Ok(())
}
