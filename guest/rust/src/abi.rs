//! The host's functions, as `docs/abi.md` defines them.
//!
//! The host checks that every range lies in the guest's memory, so only the functions that write
//! to that memory are unsafe.

/// Where some bytes lie.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Span {
    start: *const u8,
    length: usize,
}

impl Span {
    pub fn of(bytes: &[u8]) -> Self {
        Self {
            start: bytes.as_ptr(),
            length: bytes.len(),
        }
    }
}

#[link(wasm_import_module = "hither")]
unsafe extern "C" {
    pub safe fn get(key: *const u8, key_length: usize) -> i64;
    pub fn get_into(
        key: *const u8,
        key_length: usize,
        offset: usize,
        destination: *mut u8,
        capacity: usize,
    ) -> isize;
    pub fn get_many(keys: *const Span, count: usize, values: *mut i64) -> usize;
    pub fn get_many_into(
        keys: *const Span,
        count: usize,
        offset: usize,
        destination: *mut u8,
        capacity: usize,
        lengths: *mut isize,
    ) -> usize;
    pub fn read(handle: u32, offset: usize, destination: *mut u8, capacity: usize) -> usize;
    pub safe fn deadline(handle: u32) -> u64;
    pub safe fn release(handle: u32);

    pub safe fn put(
        key: *const u8,
        key_length: usize,
        value: *const u8,
        value_length: usize,
        deadline_ms: u64,
    );
    pub safe fn put_handle(key: *const u8, key_length: usize, handle: u32, deadline_ms: u64);
    pub safe fn delete(key: *const u8, key_length: usize) -> u32;
    pub safe fn command(words: *const Span, count: usize) -> i64;
    pub safe fn now() -> u64;
    pub safe fn random() -> u64;

    pub safe fn reply_null();
    pub safe fn reply_boolean(value: u32);
    pub safe fn reply_integer(value: i64);
    pub safe fn reply_double(value: f64);
    pub safe fn reply_big_number(digits: *const u8, length: usize);
    pub safe fn reply_bytes(bytes: *const u8, length: usize);
    pub safe fn reply_handle(handle: u32, offset: usize, length: usize);
    pub safe fn reply_status(text: *const u8, length: usize);
    pub safe fn reply_verbatim(text: *const u8, length: usize);
    pub safe fn reply_error(text: *const u8, length: usize);
    pub safe fn reply_array(length: usize);
    pub safe fn reply_set(length: usize);
    pub safe fn reply_map(pairs: usize);
    pub safe fn fail(text: *const u8, length: usize);
    pub safe fn panic(text: *const u8, length: usize);
    pub safe fn log(level: u32, text: *const u8, length: usize);
}
