//! What a comparison with Valkey cannot show: the table's own rules, yielding, and memory.

mod collections;
mod memory;
mod pacing;
mod table;

use std::{
    pin::pin,
    task::{Context, Poll, Waker},
};

use hither_resp::{Decoder, OwnedArgs, Protocol, Value, Writer};
use hither_store::{Account, Mode, Store, Transaction};

use crate::{Error, Route, execute, lookup};

fn words(line: &str) -> OwnedArgs {
    line.split_whitespace().collect()
}

/// A store, with commands run on it as a connection runs them.
struct Session {
    transaction: Transaction,
    /// The reply to the latest command.
    out: Writer,
    /// How often the latest command yielded.
    yields: usize,
}

impl Session {
    fn new(quota_bytes: usize) -> Self {
        let store = Store::create(2 * quota_bytes, Account::standalone(quota_bytes)).unwrap();
        Self {
            transaction: Transaction::new(store),
            out: Writer::default(),
            yields: 0,
        }
    }

    fn run(&mut self, line: &str) -> Result<Value, Error> {
        self.execute(line)?;
        let reply = Decoder::default().decode(&mut self.out.to_vec().as_slice());
        Ok(reply.unwrap().unwrap())
    }

    fn execute(&mut self, line: &str) -> Result<(), Error> {
        let request = words(line);
        let Route::Data(command) = lookup(request.args())?.route else {
            panic!("not a data command");
        };
        self.out = Writer::new(Protocol::Resp3);
        hither_store::block_on(self.transaction.begin(Mode::ReadWrite));
        let outcome;
        (outcome, self.yields) = count_yields(execute(
            command,
            &mut self.transaction,
            request.args(),
            &mut self.out,
        ));
        match outcome {
            Ok(()) => hither_store::block_on(self.transaction.commit())?,
            Err(_) => self.transaction.abort(),
        }
        self.transaction.release();
        outcome
    }

    fn used_bytes(&self) -> usize {
        self.transaction.store().account().used_bytes()
    }
}

/// `Send`, because a connection's task moves between workers.
fn count_yields<T>(future: impl Future<Output = T> + Send) -> (T, usize) {
    let (mut future, mut yields) = (pin!(future), 0);
    loop {
        match future
            .as_mut()
            .poll(&mut Context::from_waker(Waker::noop()))
        {
            Poll::Ready(output) => return (output, yields),
            Poll::Pending => yields += 1,
        }
    }
}
