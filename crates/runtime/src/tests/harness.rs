//! Builds a guest around a function's body, and runs it.

use std::{
    fmt::Write,
    pin::pin,
    sync::{Arc, mpsc},
    task::{Context, Poll, Wake, Waker},
    time::Duration,
};

use hither_resp::{OwnedArgs, Protocol, Writer};

use super::store::{Account, Map};
use crate::{Budget, Call, Compiler, Failure, Instance, Pool, Runtime, Usage, abi};

pub const MANIFEST: &str = r#"(@custom "hither" "abi 1\nlibrary test\nfunction f")"#;

/// A module that imports the whole ABI, and has 16 pages of memory that start with `abcdefgh`.
pub fn module(items: &str, body: &str) -> Vec<u8> {
    let mut imports = String::new();
    for (name, parameters, results) in abi::IMPORTS {
        let words = |types: &[_]| types.iter().map(|it| format!(" {it}")).collect::<String>();
        let (parameters, results) = (words(parameters), words(results));
        writeln!(
            imports,
            r#"(import "hither" "{name}" (func ${name} (param{parameters}) (result{results})))"#
        )
        .unwrap();
    }
    wat::parse_str(format!(
        r#"(module {MANIFEST} {imports} (memory 16) (data (i32.const 0) "abcdefgh") {items}
             (func $handle (param i64) (result i32) (i32.wrap_i64 (i64.shr_u (local.get 0) (i64.const 32))))
             (func $reply_i32 (param i32) (call $reply_integer (i64.extend_i32_s (local.get 0))))
             (func (export "fn_f") (param $keys i32) (param $arguments i32) (local $i i32) {body}))"#
    ))
    .unwrap()
}

/// Runs a future, and counts its yields. It fails if the future sleeps with nothing to wake it.
pub fn run<T>(future: impl Future<Output = T> + Send) -> (T, usize) {
    struct Bell(mpsc::Sender<()>);
    impl Wake for Bell {
        fn wake(self: Arc<Self>) {
            let _ = self.0.send(());
        }
    }
    let (bell, rings) = mpsc::channel();
    let waker = Waker::from(Arc::new(Bell(bell)));
    let (mut future, mut yields) = (pin!(future), 0);
    loop {
        if let Poll::Ready(output) = future.as_mut().poll(&mut Context::from_waker(&waker)) {
            return (output, yields);
        }
        rings
            .recv_timeout(Duration::from_secs(60))
            .expect("a wake-up");
        yields += 1;
    }
}

pub struct Guest {
    pub runtime: Arc<Runtime<Map>>,
    pub pool: Arc<Pool<Map>>,
    pub map: Map,
    pub account: Account,
    pub protocol: Protocol,
    pub limit: Duration,
    pub read_only: bool,
    pub seed: u64,
    /// Of the last call.
    pub usage: Usage,
    pub yields: usize,
    pub copied_bytes: usize,
}

impl Guest {
    pub fn new(body: &str) -> Self {
        Self::with("", body)
    }

    pub fn with(items: &str, body: &str) -> Self {
        Self::load(
            &Runtime::new(Compiler::InProcess).unwrap(),
            module(items, body),
        )
    }

    pub fn load(runtime: &Arc<Runtime<Map>>, module: Vec<u8>) -> Self {
        Self {
            pool: Pool::new(runtime.load(module, &mut Duration::default()).unwrap()),
            runtime: runtime.clone(),
            map: Map::default(),
            account: Account::unlimited(),
            protocol: Protocol::Resp3,
            limit: Duration::from_secs(60),
            read_only: false,
            seed: 0,
            usage: Usage::default(),
            yields: 0,
            copied_bytes: 0,
        }
    }

    pub fn instance(&self) -> Result<Instance<Map>, Failure> {
        if let Some(instance) = self.pool.take() {
            return Ok(instance);
        }
        self.runtime.make_room();
        let budget = &mut Budget::new(self.limit);
        run(self
            .runtime
            .instantiate(&self.pool, self.account.charge(), budget))
        .0
    }

    pub fn describe<'a>(
        &'a mut self,
        inputs: &'a OwnedArgs,
        reply: &'a mut Writer,
    ) -> Call<'a, Map> {
        self.usage = Usage::default();
        Call {
            function: 0,
            inputs: inputs.args(),
            key_count: 1,
            read_only: self.read_only,
            seed: self.seed,
            transaction: &mut self.map,
            reply,
            usage: &mut self.usage,
        }
    }

    /// Calls the function with one key and then arguments, and returns the encoded reply.
    pub fn call(&mut self, inputs: &[&[u8]]) -> Result<Vec<u8>, Failure> {
        let mut instance = self.instance()?;
        let (inputs, mut reply) = (inputs.iter().collect(), Writer::new(self.protocol));
        let budget = &mut Budget::new(self.limit);
        let (result, yields) = run(instance.call(&mut self.describe(&inputs, &mut reply), budget));
        (self.yields, self.copied_bytes) = (yields, reply.held_bytes());
        self.pool.give_back(instance, &self.runtime);
        result.map(|()| reply.to_vec())
    }

    /// The reply to a call without inputs, with a space for each line break, or else the error.
    pub fn text(&mut self) -> String {
        match self.call(&[]) {
            Ok(reply) => String::from_utf8(reply)
                .unwrap()
                .replace("\r\n", " ")
                .trim_end()
                .to_owned(),
            Err(failure) => failure.to_string(),
        }
    }
}

/// Bytes that do not repeat at any power of two.
pub fn pattern(length: usize) -> Vec<u8> {
    (0..length).map(|index| (index % 251) as u8).collect()
}

pub fn bulk(bytes: &[u8]) -> Vec<u8> {
    [format!("${}\r\n", bytes.len()).as_bytes(), bytes, b"\r\n"].concat()
}
