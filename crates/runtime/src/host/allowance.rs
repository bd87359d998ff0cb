//! Holds an instance to its limits, and charges its memory before it is used.

use hither_limits::{
    KIB,
    functions::{GUEST_MEMORY_BYTES, GUEST_STACK_BYTES},
};
use wasmtime::ResourceLimiter;

use super::State;
use crate::{Charge, Data, Failure};

/// Wasmtime's own structures, and the stack, which stays resident once a guest has used it.
const FIXED_BYTES: usize = 32 * KIB + GUEST_STACK_BYTES;
/// A slot of the table, and the function reference that it points to.
const TABLE_ELEMENT_BYTES: usize = 40;
/// The host's buffers are charged in such steps, so that small calls never touch the account.
const STEP_BYTES: usize = 32 * KIB;

pub struct Allowance {
    charge: Box<dyn Charge>,
    table_bytes: usize,
    memory_bytes: usize,
    buffer_bytes: usize,
}

impl Allowance {
    pub fn new(charge: Box<dyn Charge>) -> Self {
        Self {
            charge,
            table_bytes: 0,
            memory_bytes: 0,
            buffer_bytes: 0,
        }
    }

    #[inline]
    pub fn held_bytes(&self) -> usize {
        FIXED_BYTES + self.table_bytes + self.memory_bytes + self.buffer_bytes
    }

    pub fn memory_bytes(&self) -> usize {
        self.memory_bytes
    }

    /// Sets what the host holds for the guest: handles, commands and the reply.
    pub fn set_buffers(&mut self, bytes: usize) -> Result<(), Failure> {
        let bytes = bytes / STEP_BYTES * STEP_BYTES;
        if bytes != self.buffer_bytes {
            let others = self.held_bytes() - self.buffer_bytes;
            self.charge.resize(others + bytes)?;
            self.buffer_bytes = bytes;
        }
        Ok(())
    }

    pub fn refund(&mut self) {
        // Lowering a charge cannot fail.
        let _ = self.charge.resize(0);
    }

    fn apply(&mut self) -> wasmtime::Result<bool> {
        let charged = self.charge.resize(self.held_bytes());
        charged.map(|()| true).map_err(Failure::raise)
    }
}

/// Going over a limit ends the call. If `memory.grow` merely failed, most guests would abort
/// without a word about the cause.
impl<D: Data> ResourceLimiter for State<D> {
    fn memory_growing(
        &mut self,
        _current: usize,
        desired: usize,
        maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        if desired > GUEST_MEMORY_BYTES {
            return Err(Failure::MemoryLimit.raise());
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.allowance.memory_bytes = desired;
        // SAFETY: Either the memory has this length before the next host call, or an error from
        // here or from `memory_grow_failed` spoils the instance and there is no such call.
        unsafe { self.memory.set_length(desired) };
        self.allowance.apply()
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        Err(error)
    }

    /// Runs once: the compiler bounds the table's size, and refuses `table.grow`.
    fn table_growing(
        &mut self,
        _current: usize,
        desired: usize,
        _maximum: Option<usize>,
    ) -> wasmtime::Result<bool> {
        self.allowance.table_bytes = desired * TABLE_ELEMENT_BYTES;
        self.allowance.apply()
    }
}
