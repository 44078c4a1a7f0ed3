//! Metadata and debug locations.

use std::ptr::null_mut;

use llvm_sys::core::*;
use llvm_sys::debuginfo::*;
use llvm_sys::prelude::*;

use crate::ffi::{Opaque, Text, array, list};
use crate::{Context, Value};

unsafe extern "C" {
    fn heddle_distinct_node(
        context: Context,
        operands: *mut LLVMMetadataRef,
        count: usize,
        first_is_self: bool,
    ) -> Metadata;
    fn heddle_metadata_operands(node: Metadata, out: Opaque);
    fn heddle_metadata_string(metadata: Metadata) -> Text;
    fn heddle_metadata_value(metadata: Metadata) -> LLVMValueRef;
    fn heddle_get_metadata(instruction: Value, kind: Text) -> LLVMMetadataRef;
    fn heddle_set_metadata(instruction: Value, kind: Text, node: LLVMMetadataRef);
    fn heddle_location_file(location: DebugLocation) -> Text;
    fn heddle_location_directory(location: DebugLocation) -> Text;
}

handle! {
    /// A metadata string, node or wrapped value.
    Metadata(LLVMMetadataRef)
}

handle! {
    /// A place in the source, with the calls through which it was inlined.
    DebugLocation(LLVMMetadataRef)
}

impl Context {
    /// `!"text"`.
    pub fn metadata_string(self, text: &str) -> Metadata {
        Metadata(unsafe { LLVMMDStringInContext2(self.0, text.as_ptr().cast(), text.len()) })
    }

    /// `!{operands}`.
    pub fn node(self, operands: &[Metadata]) -> Metadata {
        Metadata(unsafe { LLVMMDNodeInContext2(self.0, array(operands), operands.len()) })
    }

    /// `distinct !{operands}`.
    pub fn distinct_node(self, operands: &[Metadata]) -> Metadata {
        unsafe { heddle_distinct_node(self, array(operands), operands.len(), false) }
    }

    /// `!0 = distinct !{!0, operands}`, the form of a loop's id.
    pub fn self_referential_node(self, operands: &[Metadata]) -> Metadata {
        let operands = [&[Metadata(null_mut())], operands].concat();
        unsafe { heddle_distinct_node(self, array(&operands), operands.len(), true) }
    }
}

impl Metadata {
    /// The operands of a node, without the null ones.
    pub fn operands(self) -> Vec<Metadata> {
        list(Metadata::wrap, |out| unsafe { heddle_metadata_operands(self, out) })
            .into_iter()
            .flatten()
            .collect()
    }

    /// The text of a string.
    pub fn as_string(self) -> Option<String> {
        let text = unsafe { heddle_metadata_string(self) };
        (!text.data.is_null()).then(|| unsafe { text.copy() })
    }

    /// The value that is wrapped.
    pub fn as_value(self) -> Option<Value> {
        Value::wrap(unsafe { heddle_metadata_value(self) })
    }
}

impl Value {
    /// The value wrapped as metadata, or the metadata that a call's argument wraps.
    pub fn as_metadata(self) -> Metadata {
        Metadata(unsafe { LLVMValueAsMetadata(self.0) })
    }

    /// An instruction's attachment of this kind, such as `tbaa`.
    pub fn metadata(self, kind: &str) -> Option<Metadata> {
        self.is_instruction()
            .then(|| Metadata::wrap(unsafe { heddle_get_metadata(self, Text::of(kind)) }))
            .flatten()
    }

    /// Attaches a node to an instruction, or removes the attachment.
    pub fn set_metadata(self, kind: &str, node: Option<Metadata>) {
        unsafe {
            heddle_set_metadata(
                self.instruction(),
                Text::of(kind),
                node.map_or(null_mut(), |node| node.0),
            )
        }
    }

    /// Where in the source an instruction comes from.
    pub fn location(self) -> Option<DebugLocation> {
        self.is_instruction()
            .then(|| DebugLocation::wrap(unsafe { LLVMInstructionGetDebugLoc(self.0) }))
            .flatten()
    }

    /// Sets or clears an instruction's location.
    pub fn set_location(self, location: Option<DebugLocation>) {
        unsafe { LLVMInstructionSetDebugLoc(self.instruction().0, DebugLocation::raw(location)) }
    }
}

impl DebugLocation {
    /// The file, as the compiler was given it.
    pub fn file(self) -> String {
        unsafe { heddle_location_file(self).copy() }
    }

    /// The directory that a relative file name starts from.
    pub fn directory(self) -> String {
        unsafe { heddle_location_directory(self).copy() }
    }

    /// The line, or zero for code that belongs to none.
    pub fn line(self) -> u32 {
        unsafe { LLVMDILocationGetLine(self.0) }
    }

    /// The column, or zero.
    pub fn column(self) -> u32 {
        unsafe { LLVMDILocationGetColumn(self.0) }
    }

    /// The call that this code was inlined into.
    pub fn inlined_at(self) -> Option<DebugLocation> {
        DebugLocation::wrap(unsafe { LLVMDILocationGetInlinedAt(self.0) })
    }

    pub(crate) fn raw(location: Option<Self>) -> LLVMMetadataRef {
        location.map_or(null_mut(), |location| location.0)
    }
}
