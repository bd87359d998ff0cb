//! What a client makes of the replies to its calls: the server's, and its own sandbox's.

use std::time::Duration;

use hither_resp::{Decoder, Protocol, Value, Writer};
use hither_runtime::Failure;

/// The server's answer to `FCALL_PLACED`.
pub enum Answer {
    /// The function's reply, which may be an error.
    Finished(Value),
    /// The call itself.
    HandedBack(Box<HandedBack>),
    /// A hand-back that this client cannot read. The call has done nothing.
    Unknown,
}

/// A call that is the client's to finish.
pub struct HandedBack {
    /// The SHA-256 of its library.
    pub hash: Vec<u8>,
    /// The life of the arena to which its versions belong.
    pub life: i64,
    /// The protocol that its reply is to be lowered to.
    pub protocol: Protocol,
    /// The keyspace that it starts in.
    pub keyspace: usize,
    /// Decides its random numbers.
    pub seed: u64,
    /// The CPU time that it may use.
    pub cpu_limit: Duration,
    /// The time, the clock and the entries, as a fetch gives them.
    pub values: [Value; 3],
}

impl Answer {
    /// Tells a result from a hand-back.
    #[inline]
    pub fn of(reply: Value) -> Self {
        match reply {
            Value::Array(mut parts) if parts.len() == 1 => Self::Finished(parts.swap_remove(0)),
            Value::Array(parts) => HandedBack::of(parts).map_or(Self::Unknown, Self::HandedBack),
            error => Self::Finished(error),
        }
    }
}

impl HandedBack {
    fn of(mut parts: Vec<Value>) -> Option<Box<Self>> {
        // A later server may add parts at the end.
        parts.truncate(9);
        let [hash, life, protocol, keyspace, seed, limit_ms, values @ ..] =
            <[Value; 9]>::try_from(parts).ok()?;
        let Value::Bulk(hash) = hash else { return None };
        Some(Box::new(Self {
            hash,
            life: life.as_integer()?,
            protocol: match protocol.as_integer()? {
                2 => Protocol::Resp2,
                _ => Protocol::Resp3,
            },
            keyspace: keyspace.as_integer()?.try_into().ok()?,
            seed: seed.as_integer()? as u64,
            cpu_limit: Duration::from_millis(limit_ms.as_integer()?.try_into().ok()?),
            values,
        }))
    }
}

/// The reply that the server would have sent for an attempt that ended so and wrote `out`, which is
/// left empty.
pub fn decode(outcome: Result<(), Failure>, out: &mut Writer) -> Option<Value> {
    if let Err(failure) = outcome {
        *out = Writer::new(out.protocol());
        crate::data::error(failure).reply(out);
    }
    let bytes = out.to_vec();
    out.sent(bytes.len());
    drop(out.take_surplus());
    Decoder::default().decode(&mut &bytes[..]).ok()?
}
