//! Hither, attached.

use std::hint::black_box;

use anyhow::Result;
use hither_local::Store;

use super::{Handle, SMALL_BYTES};

impl Handle for Store {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        Ok(Store::put(self, key, value)?)
    }

    fn read(&mut self, key: &[u8]) -> Result<Option<usize>> {
        Ok(Store::read(self, key, |value| black_box(value).len())?)
    }

    fn view(&mut self, key: &[u8]) -> Result<Option<usize>> {
        Ok(Store::view(self, key)?.map(|view| black_box(&*view).len()))
    }

    fn delete(&mut self, key: &[u8]) -> Result<bool> {
        Ok(Store::delete(self, key)?)
    }

    fn keep_open(&mut self, key: &[u8], is_ephemeral: bool) -> Result<()> {
        let view = match is_ephemeral {
            true => Some(self.put_ephemeral(key, [7; SMALL_BYTES])?),
            false => {
                Store::put(self, key, [7; SMALL_BYTES]).and_then(|()| Store::view(self, key))?
            }
        };
        std::mem::forget(view);
        Ok(())
    }

    fn hold_lock(&mut self) -> Result<()> {
        Ok(hither_local::testing::hold_lock(self)?)
    }
}
