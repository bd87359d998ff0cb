//! What a call has borrowed, in a form that a Wasmtime store can hold while the call runs.

use std::ptr::NonNull;

use crate::{Call, Data, Failure, Sequel};

/// A call, with its lifetime erased.
pub struct CallPointer<D: Data>(pub(super) NonNull<Call<'static, D>>);

// SAFETY: It stands for a `&mut Call`, which is `Send`.
unsafe impl<D: Data> Send for CallPointer<D> {}

impl<D: Data> Clone for CallPointer<D> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<D: Data> Copy for CallPointer<D> {}

impl<D: Data> CallPointer<D> {
    #[inline]
    pub fn new(call: &mut Call<'_, D>) -> Self {
        Self(NonNull::from(call).cast())
    }

    /// Asks the transaction whether the call may go on.
    ///
    /// # Safety
    /// The call must be alive, and no host call may be using its transaction.
    pub unsafe fn check(self) -> Result<(), Failure> {
        // SAFETY: Promised by the caller.
        D::check(unsafe { (*self.0.as_ptr()).transaction })
    }
}

/// A sequel, with its lifetimes erased.
pub struct SequelPointer<D: Data>(NonNull<Sequel<'static, 'static, D>>);

// SAFETY: It stands for a `&mut Sequel`, which is `Send`.
unsafe impl<D: Data> Send for SequelPointer<D> {}

impl<D: Data> SequelPointer<D> {
    #[inline]
    pub fn new<'s, 'a>(sequel: &mut Sequel<'s, 'a, D>) -> Self {
        // SAFETY: The two types differ only in their lifetimes, which `advance` makes its caller's affair.
        Self(unsafe {
            std::mem::transmute::<NonNull<Sequel<'s, 'a, D>>, NonNull<Sequel<'static, 'static, D>>>(
                sequel.into(),
            )
        })
    }

    /// # Safety
    /// The sequel and `call` must have been given together, and be alive and otherwise unused.
    #[inline]
    pub(super) unsafe fn advance(&mut self, mut call: CallPointer<D>) -> bool {
        // SAFETY: Promised by the caller.
        unsafe { self.0.as_mut()(call.0.as_mut()) }
    }
}
