//! LMDB at its fastest: in memory, with a writable map, no syncing, and one read transaction that is
//! renewed for each read. Each operation is a transaction, as it is in the other stores.

use std::{
    ffi::{CStr, CString, c_int},
    hint::black_box,
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{ffi::OsStrExt, fs::symlink},
    },
    path::Path,
    ptr::null_mut,
};

use anyhow::{Result, bail};
use lmdb_master_sys as sys;
use rustix::fs::{MemfdFlags, memfd_create};

use super::Handle;

/// Only address space, until it is written.
const MAP_BYTES: usize = 64 << 30;

/// Makes `path` a name for a new memory file, which lasts as long as the descriptor. `/dev/shm` may be too small.
pub fn create_in_memory(path: &Path) -> Result<OwnedFd> {
    let file = memfd_create("lmdb", MemfdFlags::CLOEXEC)?;
    symlink(
        format!("/proc/{}/fd/{}", std::process::id(), file.as_raw_fd()),
        path,
    )?;
    Ok(file)
}

/// Once `open` has returned it, `environment` is open, and `reader` is a transaction of it that is reset
/// between calls. The pointers keep it on one thread.
pub struct Lmdb {
    environment: *mut sys::MDB_env,
    reader: *mut sys::MDB_txn,
    database: sys::MDB_dbi,
}

impl Lmdb {
    pub fn open(path: &Path) -> Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        let flags = sys::MDB_NOSUBDIR | sys::MDB_NOSYNC | sys::MDB_WRITEMAP | sys::MDB_NOTLS;
        let mut this = Self {
            environment: null_mut(),
            reader: null_mut(),
            database: 0,
        };
        // SAFETY: each call gets handles that the checked calls before it made, and live places to write to.
        unsafe {
            check(sys::mdb_env_create(&mut this.environment))?;
            check(sys::mdb_env_set_mapsize(this.environment, MAP_BYTES))?;
            check(sys::mdb_env_open(
                this.environment,
                path.as_ptr(),
                flags,
                0o600,
            ))?;
            check(sys::mdb_txn_begin(
                this.environment,
                null_mut(),
                sys::MDB_RDONLY,
                &mut this.reader,
            ))?;
            check(sys::mdb_dbi_open(
                this.reader,
                std::ptr::null(),
                0,
                &mut this.database,
            ))?;
            sys::mdb_txn_reset(this.reader);
        }
        Ok(this)
    }

    fn begin_writing(&mut self) -> Result<*mut sys::MDB_txn> {
        let mut writer = null_mut();
        // SAFETY: the environment is open.
        check(unsafe { sys::mdb_txn_begin(self.environment, null_mut(), 0, &mut writer) })?;
        Ok(writer)
    }

    /// Sets or deletes, and says whether that changed anything.
    fn write(&mut self, key: &[u8], value: Option<&[u8]>) -> Result<bool> {
        let writer = self.begin_writing()?;
        // SAFETY: `writer` is live until the commit frees it, and LMDB only reads the slices, during the call.
        let (written, committed) = unsafe {
            let written = match value {
                Some(value) => {
                    sys::mdb_put(writer, self.database, &mut val(key), &mut val(value), 0)
                }
                None => sys::mdb_del(writer, self.database, &mut val(key), null_mut()),
            };
            (written, sys::mdb_txn_commit(writer))
        };
        let was_found = check(written)?;
        check(committed).map(|_| was_found)
    }
}

impl Handle for Lmdb {
    fn put(&mut self, key: &[u8], value: &[u8]) -> Result<()> {
        self.write(key, Some(value)).map(drop)
    }

    fn read(&mut self, key: &[u8]) -> Result<Option<usize>> {
        let mut value = val(&[]);
        // SAFETY: `reader` is reset before and after, and the value's bytes are not touched.
        let code = unsafe {
            check(sys::mdb_txn_renew(self.reader))?;
            let code = sys::mdb_get(self.reader, self.database, &mut val(key), &mut value);
            sys::mdb_txn_reset(self.reader);
            code
        };
        Ok(check(code)?.then_some(black_box(value).mv_size))
    }

    /// A value lasts as long as its transaction is left open, which costs nothing more.
    fn view(&mut self, key: &[u8]) -> Result<Option<usize>> {
        self.read(key)
    }

    fn delete(&mut self, key: &[u8]) -> Result<bool> {
        self.write(key, None)
    }

    fn hold_lock(&mut self) -> Result<()> {
        self.begin_writing().map(drop)
    }
}

impl Drop for Lmdb {
    fn drop(&mut self) {
        // SAFETY: each pointer is null, which both functions accept, or live and never used again.
        unsafe {
            sys::mdb_txn_abort(self.reader);
            sys::mdb_env_close(self.environment);
        }
    }
}

fn val(bytes: &[u8]) -> sys::MDB_val {
    sys::MDB_val {
        mv_size: bytes.len(),
        mv_data: bytes.as_ptr().cast_mut().cast(),
    }
}

/// Success is true, and a key that was not found is false.
fn check(code: c_int) -> Result<bool> {
    match code {
        0 => Ok(true),
        sys::MDB_NOTFOUND => Ok(false),
        _ => {
            // SAFETY: `mdb_strerror` returns a terminated string for any code, and it is copied at once.
            let text = unsafe { CStr::from_ptr(sys::mdb_strerror(code)) };
            bail!("LMDB: {}", text.to_string_lossy())
        }
    }
}
