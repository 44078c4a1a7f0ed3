//! Naming a region of code, and putting a second path beside it.

use llvm_sys::LLVMCallConv;
use llvm_sys::core::*;
use llvm_sys::prelude::{LLVMBasicBlockRef, LLVMValueRef};

use crate::ffi::{Text, array};
use crate::{Block, DebugLocation, Function, Module, Opcode, Value};

unsafe extern "C" {
    fn heddle_location_function(location: DebugLocation, linkage: bool) -> Text;
    fn heddle_add_definition(first: Value, second: Value, at: Block);
    fn heddle_outline(blocks: *mut LLVMBasicBlockRef, count: usize) -> LLVMValueRef;
    fn heddle_link_text(module: Module, source: Text) -> bool;
    fn heddle_run_at_exit(function: Function);
}

impl Value {
    /// Whether this is a division or a right shift that is marked `exact`.
    pub fn is_exact(self) -> bool {
        use Opcode::{AShr, LShr, SDiv, UDiv};
        matches!(self.opcode(), Some(AShr | LShr | SDiv | UDiv))
            && unsafe { LLVMGetExact(self.0) != 0 }
    }

    /// Whether this is a `zext nneg`.
    pub fn extends_non_negative(self) -> bool {
        self.opcode() == Some(Opcode::ZExt) && unsafe { LLVMGetNNeg(self.0) != 0 }
    }

    /// The lane of its two operands that a `shufflevector` puts in `lane`; none for poison.
    pub fn shuffled_lane(self, lane: u32) -> Option<u32> {
        assert!(self.opcode() == Some(Opcode::ShuffleVector) && self.ty().lanes() > Some(lane));
        unsafe { LLVMGetMaskValue(self.0, lane) }.try_into().ok()
    }

    /// Makes the users of this instruction see `second` on the paths through `at`, with new phis.
    pub fn add_definition(self, second: Value, at: Block) {
        assert!(self.ty() == second.ty() && self.block() != Some(at));
        unsafe { heddle_add_definition(self.instruction(), second, at) }
    }
}

impl crate::Metadata {
    /// Whether this is a place in the source.
    pub fn is_location(self) -> bool {
        let kind = unsafe { llvm_sys::debuginfo::LLVMGetMetadataKind(self.0) };
        kind as u32 == llvm_sys::debuginfo::LLVMMetadataKind::LLVMDILocationMetadataKind as u32
    }
}

impl DebugLocation {
    /// The file, joined to the compiler's working folder.
    pub fn path(self) -> String {
        std::path::Path::new(&self.directory()).join(self.file()).to_string_lossy().into_owned()
    }

    /// The function that this code was written in, as the source spells it.
    pub fn function_name(self) -> String {
        unsafe { heddle_location_function(self, false).copy() }
    }

    /// The same function's symbol; empty where the debug information leaves it out.
    pub fn linkage_name(self) -> String {
        unsafe { heddle_location_function(self, true).copy() }
    }
}

impl Function {
    /// Moves `blocks`, which are entered only through the first, to a new function, and calls that
    /// in their place. There is none if LLVM cannot move them.
    pub fn outline(blocks: &[Block]) -> Option<Function> {
        assert!(!blocks.is_empty());
        Value::wrap(unsafe { heddle_outline(array(blocks), blocks.len()) })?.as_function()
    }

    /// Makes this function save the general registers that its callers otherwise would. All its
    /// calls must exist already.
    pub fn preserve_registers(self) {
        let convention = LLVMCallConv::LLVMPreserveMostCallConv as u32;
        unsafe { LLVMSetFunctionCallConv(self.0, convention) };
        for call in self.as_value().users() {
            assert!(call.callee() == Some(self));
            unsafe { LLVMSetInstructionCallConv(call.0, convention) };
        }
    }

    /// Has the function called when the program ends.
    pub fn run_at_exit(self) {
        unsafe { heddle_run_at_exit(self) }
    }
}

impl Module {
    /// Adds the definitions of a module in LLVM's text form.
    pub fn link_text(self, source: &str) {
        let terminated = format!("{source}\0");
        let is_linked = unsafe { heddle_link_text(self, Text::of(&terminated[..source.len()])) };
        assert!(is_linked, "a helper does not parse or link");
    }
}
