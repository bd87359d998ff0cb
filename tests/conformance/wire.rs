//! A connection that keeps each reply as the bytes that it arrived in.

use std::{
    io::{BufRead, BufReader, Write},
    net::TcpStream,
};

use hither_resp::{Decoder, Value, encode_request};

use crate::support::Server;

pub type Request = Vec<Vec<u8>>;

/// The request that `line` spells, with `""` for an empty word.
pub fn words(line: &str) -> Request {
    line.split_whitespace()
        .map(|word| word.replace("\"\"", "").into_bytes())
        .collect()
}

/// The start of each word, for the message of a failure.
pub fn show(words: &[impl AsRef<[u8]>]) -> String {
    const SHOWN_BYTES: usize = 300;
    let show_word = |word: &[u8]| match word.len() > SHOWN_BYTES {
        true => format!(
            "\"{}\"...({} bytes)",
            word[..SHOWN_BYTES].escape_ascii(),
            word.len()
        ),
        false => format!("\"{}\"", word.escape_ascii()),
    };
    words
        .iter()
        .map(|word| show_word(word.as_ref()))
        .collect::<Vec<_>>()
        .join(" ")
}

pub fn decode(mut reply: &[u8]) -> Value {
    Decoder::default().decode(&mut reply).unwrap().unwrap()
}

/// The header of an aggregate reply, and each of its elements.
pub fn elements(reply: &[u8]) -> (&[u8], Vec<&[u8]>) {
    let header_bytes = reply.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    let (header, mut rest) = reply.split_at(header_bytes);
    let mut elements = Vec::new();
    while !rest.is_empty() {
        let before = rest;
        Decoder::default().decode(&mut rest).unwrap().unwrap();
        elements.push(&before[..before.len() - rest.len()]);
    }
    (header, elements)
}

pub struct Wire(BufReader<TcpStream>);

impl Wire {
    pub fn connect(server: &Server) -> Self {
        Self(BufReader::new(server.raw().stream().try_clone().unwrap()))
    }

    /// Sends `requests` as one pipeline and returns their replies.
    pub fn exchange(&mut self, requests: &[Request]) -> Vec<Vec<u8>> {
        const FITS_ANY_SOCKET_BYTES: usize = 4096;
        let mut bytes = Vec::new();
        requests
            .iter()
            .for_each(|request| encode_request(&mut bytes, request));
        let stream = self.0.get_ref().try_clone().unwrap();
        let send = || (&stream).write_all(&bytes).unwrap();
        std::thread::scope(|scope| {
            // A server may stop reading until its replies are taken.
            match bytes.len() <= FITS_ANY_SOCKET_BYTES {
                true => send(),
                false => drop(scope.spawn(send)),
            }
            requests
                .iter()
                .map(|request| self.receive(request))
                .collect()
        })
    }

    pub fn call(&mut self, line: &str) -> Value {
        decode(&self.exchange(&[words(line)])[0])
    }

    fn receive(&mut self, request: &Request) -> Vec<u8> {
        let (mut decoder, mut reply, mut used) = (Decoder::default(), Vec::new(), 0);
        loop {
            let count = self.0.read_until(b'\n', &mut reply);
            assert!(
                matches!(count, Ok(1..)),
                "no reply to {}: {count:?}",
                show(request)
            );
            let mut rest = &reply[used..];
            if decoder.decode(&mut rest).unwrap().is_some() {
                return reply;
            }
            used = reply.len() - rest.len();
        }
    }
}
