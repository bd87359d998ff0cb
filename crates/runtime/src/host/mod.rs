//! The host's side of the ABI.
//!
//! Every import is synchronous, which makes it ten times cheaper, and does a bounded amount of
//! work. Besides its result it returns a flag: set when it has left a job too large to do at once,
//! or when the time slice is over. The rewritten guest then calls `settle`, the one asynchronous
//! import, which does the job in pieces, yields, and gives the final result.
//!
//! Host calls keep their own tally of work instead of taking Wasmtime's fuel, since setting the fuel
//! restarts the count to the next yield.

#[allow(unsafe_code)]
mod allowance;
#[allow(unsafe_code)]
mod fetch;
mod handles;
#[allow(unsafe_code)]
mod jobs;
#[allow(unsafe_code)]
mod memory;
#[allow(unsafe_code)]
mod pointers;
mod reads;
mod replies;
mod script;
mod shape;
#[allow(unsafe_code)]
mod state;
mod text;
mod writes;

use hither_limits::{KIB, MIB};
use wasmtime::{AsContextMut, Caller, Engine, Linker};

use self::{fetch::Lookup, state::Host};
pub(crate) use self::{
    pointers::{CallPointer, SequelPointer},
    script::start_script,
    state::State,
    text::Voice,
};
use crate::{Data, Failure, abi};

/// The most that is copied between two chances to yield.
pub(crate) const PIECE_BYTES: usize = 16 * KIB;

/// What an import returns, widened to 64 bits.
type Outcome = Result<i64, Failure>;

pub(crate) fn linker<D: Data>(engine: &Engine) -> wasmtime::Result<Linker<State<D>>> {
    let mut linker = Linker::new(engine);
    macro_rules! imports {
        ($($name:ident($($parameter:ident),*);)*) => {$(
            linker.func_wrap(
                abi::NAMESPACE,
                stringify!($name),
                |mut caller: Caller<'_, State<D>>, $($parameter),*| {
                    caller.data_mut().serve(|host| host.$name($($parameter),*))
                },
            )?;
        )*};
    }
    macro_rules! lookups {
        ($($name:ident($($parameter:ident),*) as $lookup:ident;)*) => {$(
            linker.func_wrap(
                abi::NAMESPACE,
                stringify!($name),
                |mut caller: Caller<'_, State<D>>, $($parameter),*| {
                    caller.data_mut().serve(|host| host.read_keys(Lookup::$lookup([$($parameter),*])))
                },
            )?;
        )*};
    }
    lookups! {
        get(key, key_length) as Get;
        get_into(key, key_length, offset, destination, capacity) as GetInto;
        get_many(keys, count, values) as GetMany;
        get_many_into(keys, count, offset, destination, capacity, lengths) as GetManyInto;
        delete(key, key_length) as Delete;
    }
    imports! {
        read(handle, offset, destination, capacity);
        deadline(handle);
        release(handle);
        put(key, key_length, value, value_length, deadline_ms);
        put_handle(key, key_length, handle, deadline_ms);
        command(words, count);
        now();
        random();
        reply_null();
        reply_boolean(value);
        reply_integer(value);
        reply_double(value);
        reply_big_number(digits, length);
        reply_bytes(bytes, length);
        reply_handle(handle, offset, length);
        reply_status(text, length);
        reply_verbatim(text, length);
        reply_error(text, length);
        reply_array(length);
        reply_set(length);
        reply_map(pairs);
        fail(text, length);
        format_double(value, destination, capacity);
        parse_double(text, length, destination);
    }
    // An initialiser may use only these two.
    let log = |mut caller: Caller<'_, State<D>>, level, text, length| {
        let must_settle = caller.data_mut().log(level, text, length);
        wasmtime::Result::<_>::Ok((0i64, i32::from(must_settle.map_err(Failure::raise)?)))
    };
    linker.func_wrap(abi::NAMESPACE, "log", log)?;
    let panic = |caller: Caller<'_, State<D>>, text, length| -> wasmtime::Result<(i64, i32)> {
        let message = caller.data().memory.message(text, length);
        Err(message.map_or_else(|misuse| misuse, Failure::Panic).raise())
    };
    linker.func_wrap(abi::NAMESPACE, "panic", panic)?;
    let next = |mut caller: Caller<'_, State<D>>| caller.data_mut().next_call().unwrap_or(-1);
    linker.func_wrap(abi::NAMESPACE, abi::NEXT, next)?;
    linker.func_wrap_async(abi::NAMESPACE, abi::SETTLE, |caller, (result,)| {
        Box::new(settle(caller, result))
    })?;
    Ok(linker)
}

/// Follows an import that set its flag, and every `memory.grow`.
async fn settle<D: Data>(
    mut caller: Caller<'_, State<D>>,
    mut result: i64,
) -> wasmtime::Result<i64> {
    let state = caller.data_mut();
    while let Some(job) = state.job.take() {
        let outcome = async { state.host()?.run(job, result).await };
        result = outcome.await.map_err(Failure::raise)?;
    }
    if state.memory.has_grown() {
        adapt_to_memory(&mut caller).await?;
    }
    caller.data_mut().meter.pace().await;
    Ok(result)
}

/// Keeps a large memory from stretching the time between two looks at the clock.
pub(crate) async fn adapt_to_memory<D: Data>(
    mut store: impl AsContextMut<Data = State<D>>,
) -> wasmtime::Result<()> {
    let mut store = store.as_context_mut();
    let state = store.data_mut();
    // A load can take a hundred times longer once the memory has outgrown the caches.
    let fuel = match state.memory.length() > 8 * MIB {
        true => 8_000,
        false => 32_000,
    };
    while state.memory.touch_new_pages() {
        state.meter.pace().await;
    }
    store.fuel_async_yield_interval(Some(fuel))
}
