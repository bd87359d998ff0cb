//! Hither, attached.

use std::hint::black_box;

use anyhow::Result;
use hither_local::Store;

use super::Handle;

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

    fn hold_lock(&mut self) -> Result<()> {
        Ok(hither_local::testing::hold_lock(self)?)
    }
}
