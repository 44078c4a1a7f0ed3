//! Printing many values of one module.

use std::ptr::null_mut;

use llvm_sys::prelude::*;

use crate::ffi::{Opaque, buffer};
use crate::{Block, Module, Value};

unsafe extern "C" {
    fn heddle_printer_new(module: Module) -> Opaque;
    fn heddle_printer_delete(printer: Opaque);
    fn heddle_printer_print(
        printer: Opaque,
        within: LLVMValueRef,
        value: Value,
        as_operand: bool,
        out: Opaque,
    );
}

/// Numbers the unnamed values once, where `Display` does so each time. The module must not change.
pub struct Printer(Opaque);

impl Drop for Printer {
    fn drop(&mut self) {
        unsafe { heddle_printer_delete(self.0) }
    }
}

impl Printer {
    /// A printer for the values of `module`.
    pub fn new(module: Module) -> Self {
        Self(unsafe { heddle_printer_new(module) })
    }

    /// The value as an operand is written.
    pub fn label(&self, value: Value) -> String {
        self.print(value, true)
    }

    /// The value's definition.
    pub fn text(&self, value: Value) -> String {
        self.print(value, false).trim_start().to_owned()
    }

    fn print(&self, value: Value, as_operand: bool) -> String {
        let within = value
            .function()
            .or(value.as_block().map(Block::function))
            .map_or(null_mut(), |function| function.0);
        buffer(|out| unsafe { heddle_printer_print(self.0, within, value, as_operand, out) })
    }
}
