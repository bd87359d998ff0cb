//! Commands and calls. Each crosses the boundary as one array, and so does its reply, in RESP3.
//!
//! A request is a run of commands. Each is a count of words and then the words, and each word is a
//! length and then its bytes. Counts and lengths are 32 bits, little-endian.

use std::cell::Cell;

use hither_handle::{OwnedArgs, Protocol, Result, Writer, encode};
use jni_sys::{jbyteArray, jint, jlong};

use crate::{
    java::{Java, at, natives},
    store::Target,
};

/// A thread keeps its scratch memory if a request and its replies took less than this.
const KEPT_BYTES: usize = 256 * 1024;
/// Nor does it keep the words of a longer batch than this.
const KEPT_COMMANDS: usize = 256;

struct Scratch {
    commands: Vec<OwnedArgs>,
    out: Writer,
}

thread_local! {
    static SCRATCH: Cell<Option<Box<Scratch>>> = const { Cell::new(None) };
}

/// Reads `request` into the first of `commands`, and returns how many it holds.
fn decode(mut request: &[u8], commands: &mut Vec<OwnedArgs>) -> usize {
    fn number(request: &mut &[u8]) -> usize {
        let (number, rest) = request.split_first_chunk().expect("a request is whole");
        *request = rest;
        u32::from_le_bytes(*number) as usize
    }
    let mut count = 0;
    while !request.is_empty() {
        if count == commands.len() {
            commands.push(OwnedArgs::default());
        }
        commands[count].clear();
        for _ in 0..number(&mut request) {
            let length = number(&mut request);
            commands[count].push(&request[..length]);
            request = &request[length..];
        }
        count += 1;
    }
    count
}

fn exchange(
    java: Java,
    request: &[u8],
    run: impl FnOnce(&[OwnedArgs], &mut Writer) -> Result<()>,
) -> Result<jbyteArray> {
    let mut scratch = SCRATCH.take().unwrap_or_else(|| {
        let (commands, out) = (Vec::new(), Writer::new(Protocol::Resp3));
        Box::new(Scratch { commands, out })
    });
    let Scratch { commands, out } = &mut *scratch;
    let (count, start) = (decode(request, commands), out.mark());
    run(&commands[..count], out)?;
    let length = out.chunks().map(<[u8]>::len).sum();
    let replies = java.joined(length, out.chunks());
    out.rewind(start);
    let held_bytes: usize = commands[..count].iter().map(OwnedArgs::held_bytes).sum();
    if held_bytes + length < KEPT_BYTES && count <= KEPT_COMMANDS {
        SCRATCH.set(Some(scratch));
    }
    replies
}

natives! {
    fn command(java, _, store: jlong, request: jbyteArray, length: jint) -> jbyteArray {
        exchange(java, &java.bytes(request, 0, length)?, |commands, out| at::<Target>(store).command_into(&commands[0], out))
    }

    fn batch(java, _, store: jlong, request: jbyteArray, length: jint) -> jbyteArray {
        exchange(java, &java.bytes(request, 0, length)?, |commands, out| at::<Target>(store).batch(commands, out))
    }

    fn fcall(java, _, store: jlong, name: jbyteArray, inputs: jbyteArray, length: jint, key_count: jint) -> jbyteArray {
        let name = java.whole(name)?;
        exchange(java, &java.bytes(inputs, 0, length)?, |inputs, out| {
            let name = String::from_utf8_lossy(&name);
            encode(&at::<Target>(store).fcall(&name, &inputs[0], key_count as usize)?, out);
            Ok(())
        })
    }
}
