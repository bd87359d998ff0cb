//! The two servers, and a connection to each that fails the test at their first difference.

use std::collections::VecDeque;

use hither_resp::{Protocol, Value};

use super::{
    likeness::alike,
    wire::{Request, Wire, decode, elements, show, words},
};
use crate::support::Server;

pub const PROTOCOLS: [Protocol; 2] = [Protocol::Resp2, Protocol::Resp3];

pub struct Servers {
    pub hither: Server,
    pub valkey: Server,
}

impl Servers {
    pub fn start() -> Self {
        Self {
            hither: Server::hither(&[]),
            valkey: Server::valkey(&[]),
        }
    }

    pub fn with_password() -> Self {
        Self {
            hither: Server::with_password(&[]),
            valkey: Server::valkey(&["--requirepass", Server::PASSWORD]),
        }
    }

    pub fn connect(&self, protocol: Protocol) -> Pair {
        let mut pair = Pair {
            hither: Wire::connect(&self.hither),
            valkey: Wire::connect(&self.valkey),
            queued: Vec::new(),
            history: VecDeque::new(),
        };
        if protocol == Protocol::Resp3 {
            pair.each("HELLO 3");
        }
        pair
    }
}

pub struct Pair {
    hither: Wire,
    valkey: Wire,
    /// The requests whose replies the next `EXEC` holds.
    queued: Vec<Request>,
    history: VecDeque<String>,
}

impl Pair {
    /// Hither's reply and Valkey's, for a request where they are meant to differ.
    pub fn each(&mut self, line: &str) -> [Value; 2] {
        [self.hither.call(line), self.valkey.call(line)]
    }

    /// Sends each request of `script`, which has `;` or a line break between them, and waits for it.
    /// Returns the last reply.
    #[track_caller]
    pub fn script(&mut self, script: &str) -> Value {
        let mut last = Value::Null;
        for request in script
            .split([';', '\n'])
            .map(words)
            .filter(|it| !it.is_empty())
        {
            last = self.pipeline(&[request]).remove(0);
        }
        last
    }

    /// Sends `requests` at once, and returns the replies on which the servers agree.
    #[track_caller]
    pub fn pipeline(&mut self, requests: &[Request]) -> Vec<Value> {
        let (ours, theirs) = (
            self.hither.exchange(requests),
            self.valkey.exchange(requests),
        );
        for ((request, ours), theirs) in requests.iter().zip(&ours).zip(&theirs) {
            self.remember(request);
            self.compare(request, ours, theirs);
        }
        ours.iter().map(|reply| decode(reply)).collect()
    }

    /// Sends Valkey alone a whole transaction, whose replies Hither has given by another way.
    #[track_caller]
    pub fn require_of_valkey(&mut self, transaction: &[Request], ours: &[Vec<u8>]) {
        let executed = self.valkey.exchange(transaction).pop().unwrap();
        let theirs = elements(&executed).1;
        assert_eq!(ours.len(), theirs.len());
        for ((request, ours), theirs) in transaction[1..].iter().zip(ours).zip(theirs) {
            self.remember(request);
            self.require_alike(request, ours, theirs);
        }
    }

    fn remember(&mut self, request: &Request) {
        const HISTORY_LINES: usize = 40;
        self.history.push_back(format!("{:.400}", show(request)));
        self.history
            .drain(..self.history.len().saturating_sub(HISTORY_LINES));
    }

    #[track_caller]
    fn compare(&mut self, request: &Request, ours: &[u8], theirs: &[u8]) {
        let name = request[0].to_ascii_lowercase();
        if name == b"exec" && ours[0] == b'*' && elements(ours).0 == elements(theirs).0 {
            let replies = elements(ours).1.into_iter().zip(elements(theirs).1);
            for (index, (ours, theirs)) in replies.enumerate() {
                self.require_alike(&self.queued[index], ours, theirs);
            }
            return;
        }
        self.require_alike(request, ours, theirs);
        match (name.as_slice(), theirs) {
            (b"multi", b"+OK\r\n") => self.queued.clear(),
            (_, b"+QUEUED\r\n") => self.queued.push(request.clone()),
            _ => {}
        }
    }

    #[track_caller]
    fn require_alike(&self, request: &Request, ours: &[u8], theirs: &[u8]) {
        assert!(
            alike(request, ours, theirs),
            "after\n{}\nthe replies to {} differ\nHither: {}\nValkey: {}",
            Vec::from(self.history.clone()).join("\n"),
            show(request),
            show(&[ours]),
            show(&[theirs]),
        );
    }
}
