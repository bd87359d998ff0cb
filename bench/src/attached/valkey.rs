//! Valkey, on a Unix socket.

use std::path::Path;

use anyhow::{Result, bail};
use hither_client::Client;

use super::Handle;

pub fn connect(socket: &Path) -> Result<Client> {
    Ok(Client::connect(&format!("unix://{}", socket.display()))?)
}

impl Handle for Client {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        Ok(self.set(key, value)?)
    }

    fn read(&mut self, key: &[u8]) -> Result<Option<usize>> {
        Ok(self.get(key)?.map(|value| value.len()))
    }

    fn view(&mut self, key: &[u8]) -> Result<Option<usize>> {
        self.read(key)
    }

    fn delete(&mut self, key: &[u8]) -> Result<bool> {
        Ok(self.command(("DEL", key))?.as_integer() == Some(1))
    }

    fn hold_lock(&mut self) -> Result<()> {
        bail!("Valkey's clients hold no lock")
    }
}
