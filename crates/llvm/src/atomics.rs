//! Creating atomic instructions.

use llvm_sys::LLVMAtomicOrdering::{
    LLVMAtomicOrderingAcquire, LLVMAtomicOrderingMonotonic, LLVMAtomicOrderingRelease,
    LLVMAtomicOrderingUnordered,
};
use llvm_sys::LLVMAtomicRMWBinOp::LLVMAtomicRMWBinOpAdd;
use llvm_sys::core::{LLVMBuildAtomicRMW, LLVMSetOrdering};

use crate::{Builder, Type, Value};

impl Builder {
    /// Adds to an integer in memory, with no ordering, and gives its old value.
    pub fn fetch_add(&self, address: Value, amount: Value) -> Value {
        let (add, relaxed) = (LLVMAtomicRMWBinOpAdd, LLVMAtomicOrderingMonotonic);
        Value(unsafe { LLVMBuildAtomicRMW(self.0, add, address.0, amount.0, relaxed, 0) })
    }

    /// `load atomic unordered` of an aligned integer.
    pub fn load_unordered(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address, ty.bits() / 8);
        unsafe { LLVMSetOrdering(load.0, LLVMAtomicOrderingUnordered) };
        load
    }

    /// `load atomic acquire` of an aligned integer.
    pub fn load_acquire(&self, ty: Type, address: Value) -> Value {
        let load = self.load(ty, address, ty.bits() / 8);
        unsafe { LLVMSetOrdering(load.0, LLVMAtomicOrderingAcquire) };
        load
    }

    /// `store atomic release` of an aligned integer.
    pub fn store_release(&self, value: Value, address: Value) -> Value {
        let store = self.store(value, address, value.ty().bits() / 8);
        unsafe { LLVMSetOrdering(store.0, LLVMAtomicOrderingRelease) };
        store
    }
}
