//! What stands for datagrams in a client that is built without them.

use std::task::Context;

use super::Connection;
use crate::{Error, Options, Result, Value};

pub(crate) enum Packets {}

impl Packets {
    pub async fn open(_: &mut Connection, _: &Options) -> Result<Option<Self>> {
        let reason = "this client was built without its feature `datagrams`";
        Err(Error::Datagrams(reason.to_owned()))
    }

    pub fn poll_receive(&mut self, _: &mut Context<'_>) -> bool {
        match *self {}
    }

    pub fn poll_retry(&mut self, _: &mut Context<'_>) {}

    pub fn is_idle(&self) -> bool {
        match *self {}
    }

    pub fn payload_bytes(&self) -> usize {
        match *self {}
    }

    pub fn send(&mut self, _: impl FnMut(&mut Vec<u8>, usize, usize) -> usize) -> bool {
        match *self {}
    }

    pub fn take_answer(&mut self, _: &mut Vec<Value>) -> Result<Option<usize>> {
        match *self {}
    }
}
