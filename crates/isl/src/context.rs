//! The isl context, which owns the budget of operations and the last error.

use std::cell::Cell;

use crate::ffi;

/// Why isl gave no answer. Neither may be read as "empty" or "independent".
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Error {
    /// The phase used up its operations.
    #[error("the analysis budget is spent")]
    BudgetSpent,
    /// A number outgrew 64 bits, or isl refused the call.
    #[error("the integer set library gave no answer")]
    Failed,
}

/// Every isl object borrows the context that made it.
#[derive(Debug)]
pub struct Context {
    pub(crate) raw: ffi::Object,
    /// What [`Context::spend`] may still take.
    allowance: Cell<u64>,
}

impl Context {
    /// A context with no limit on operations.
    pub fn new() -> Self {
        // SAFETY: no preconditions; the null check comes before the first use.
        unsafe {
            let raw = ffi::isl_ctx_alloc();
            assert!(!raw.is_null(), "isl could not allocate a context");
            ffi::isl_options_set_on_error(raw, ffi::ON_ERROR_CONTINUE);
            Self { raw, allowance: Cell::new(u64::MAX) }
        }
    }

    /// Starts a phase that may spend `operations`. The count, unlike a clock, is repeatable.
    pub fn start_phase(&self, operations: u64) {
        self.allowance.set(if operations == 0 { u64::MAX } else { operations });
        // SAFETY: the context is live.
        unsafe {
            ffi::isl_ctx_reset_error(self.raw);
            ffi::isl_ctx_reset_operations(self.raw);
            ffi::isl_ctx_set_max_operations(self.raw, operations);
        }
    }

    /// Counts work done in isl's stead. It has a budget of the same size as isl's own.
    pub fn spend(&self, operations: u64) -> Result<(), Error> {
        let left = self.allowance.get().checked_sub(operations);
        self.allowance.set(left.unwrap_or(0));
        left.map(drop).ok_or(Error::BudgetSpent)
    }

    /// The cause of the failure that isl has just reported.
    pub(crate) fn error(&self) -> Error {
        // SAFETY: the context is live.
        match unsafe { ffi::isl_ctx_last_error(self.raw) } {
            ffi::ERROR_QUOTA => Error::BudgetSpent,
            _ => Error::Failed,
        }
    }

    /// Turns isl's null result into an error.
    pub(crate) fn object(&self, raw: ffi::Object) -> Result<ffi::Object, Error> {
        if raw.is_null() { Err(self.error()) } else { Ok(raw) }
    }

    /// Turns isl's three-valued truth into an answer or an error.
    pub(crate) fn truth(&self, raw: std::ffi::c_int) -> Result<bool, Error> {
        if raw < 0 { Err(self.error()) } else { Ok(raw > 0) }
    }
}

impl Default for Context {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Context {
    fn drop(&mut self) {
        // SAFETY: every object borrowed the context, so all are gone.
        unsafe { ffi::isl_ctx_free(self.raw) }
    }
}
