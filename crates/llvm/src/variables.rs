//! Source variables and their types, by the debug information.

use std::ffi::c_void;
use std::mem::MaybeUninit;

use llvm_sys::debuginfo::{LLVMDIVariableGetLine, LLVMGetDINodeTag};
use llvm_sys::prelude::LLVMMetadataRef;

use crate::ffi::{Opaque, Text, list};
use crate::{Block, DebugLocation, Value};

unsafe extern "C" {
    fn heddle_records_of_value(value: Value, out: Opaque);
    fn heddle_records_before(instruction: Value, out: Opaque);
    fn heddle_record_binding(record: Record, value: Value, out: *mut Binding);
    fn heddle_global_type(global: Value) -> LLVMMetadataRef;
    fn heddle_variable_name(variable: LLVMMetadataRef) -> Text;
    fn heddle_variable_type(variable: LLVMMetadataRef) -> LLVMMetadataRef;
    fn heddle_type_part(ty: DebugType, out: *mut Part);
    fn heddle_type_members(ty: DebugType, out: Opaque);
}

/// DWARF's tags for pointers and for both kinds of references.
const POINTER_TAGS: [u16; 3] = [0x0f, 0x10, 0x42];
const ARRAY_TAG: u16 = 0x01;

handle! {
    /// A debug record.
    Record(*mut c_void)
}

handle! {
    /// A type of the source language, or a member of one.
    DebugType(LLVMMetadataRef)
}

/// How a value relates to a source variable.
#[derive(Clone, Copy)]
#[repr(C)]
pub struct Binding {
    variable: LLVMMetadataRef,
    /// Where the variable takes the value.
    pub location: DebugLocation,
    /// Where in the variable a fragment starts.
    pub offset_bits: u64,
    /// The value is only a part of the variable.
    pub is_fragment: bool,
    /// The value is where the variable lives.
    pub is_address: bool,
    /// The variable is some other function of the value.
    pub is_computed: bool,
    /// The compiler made the variable up. `this` does not count.
    pub is_artificial: bool,
}

#[repr(C)]
struct Part {
    name: Text,
    base: LLVMMetadataRef,
    offset_bits: u64,
    size_bits: u64,
    is_descriptor: bool,
}

impl Value {
    /// The variables that this instruction or argument has to do with.
    pub fn bindings(self) -> Vec<Binding> {
        if self.is_constant() {
            return Vec::new();
        }
        let records = list(Record, |out| unsafe { heddle_records_of_value(self, out) });
        records.into_iter().map(|record| record.binding(self)).collect()
    }

    /// The source type of a global variable.
    pub fn debug_type(self) -> Option<DebugType> {
        DebugType::wrap(self.is_global_variable().then(|| unsafe { heddle_global_type(self) })?)
    }
}

impl Block {
    /// The variables that change in this block, in order.
    pub fn bindings(self) -> Vec<Binding> {
        let before = |at: Value| {
            let records = list(Record, |out| unsafe { heddle_records_before(at, out) });
            records.into_iter().map(move |record| record.binding(at))
        };
        self.instructions().flat_map(before).collect()
    }
}

impl Record {
    fn binding(self, value: Value) -> Binding {
        let mut binding = MaybeUninit::uninit();
        unsafe {
            heddle_record_binding(self, value, binding.as_mut_ptr());
            binding.assume_init()
        }
    }
}

impl Binding {
    /// The variable's name; it may be empty.
    pub fn name(&self) -> String {
        unsafe { heddle_variable_name(self.variable).copy() }
    }

    /// The line that declares the variable.
    pub fn line(&self) -> u32 {
        unsafe { LLVMDIVariableGetLine(self.variable) }
    }

    /// The variable's type.
    pub fn ty(&self) -> Option<DebugType> {
        DebugType::wrap(unsafe { heddle_variable_type(self.variable) })
    }
}

impl DebugType {
    /// The member that holds the bit at `offset_bits`: its name, its type and the offset in it.
    /// A base class has no name.
    pub fn member_at(self, offset_bits: u64) -> Option<(String, DebugType, u64)> {
        let members = list(Self, |out| unsafe { heddle_type_members(self.bare(), out) });
        // Empty members share their offset with a real one.
        let holders = members.into_iter().filter_map(|member| {
            let part = member.part();
            let ty = Self::wrap(part.base)?;
            let size_bits = part.size_bits.max(ty.bare().part().size_bits);
            let inside = offset_bits.checked_sub(part.offset_bits)?;
            let holds = inside < size_bits || ty.is_descriptor();
            holds
                .then(|| ((part.offset_bits, size_bits), (unsafe { part.name.copy() }, ty, inside)))
        });
        holders.max_by_key(|(rank, _)| *rank).map(|(_, member)| member)
    }

    /// What a pointer or reference points to.
    pub fn pointee(self) -> Option<DebugType> {
        let bare = self.bare();
        Self::wrap(bare.is_pointer().then(|| bare.part().base)?)
    }

    /// Whether this is a Fortran array whose address and bounds lie in a descriptor.
    pub fn is_descriptor(self) -> bool {
        self.bare().part().is_descriptor
    }

    /// The size of an array whose length is part of its type.
    pub fn array_bits(self) -> Option<u64> {
        let bare = self.bare();
        let is_array = unsafe { LLVMGetDINodeTag(bare.0) } == ARRAY_TAG;
        Some(bare.part().size_bits).filter(|&bits| is_array && bits > 0)
    }

    /// Without typedefs and qualifiers.
    fn bare(self) -> Self {
        let base = Self::wrap(self.part().base).filter(|_| !self.is_pointer());
        base.map_or(self, Self::bare)
    }

    fn is_pointer(self) -> bool {
        POINTER_TAGS.contains(&unsafe { LLVMGetDINodeTag(self.0) })
    }

    fn part(self) -> Part {
        let mut part = MaybeUninit::uninit();
        unsafe {
            heddle_type_part(self, part.as_mut_ptr());
            part.assume_init()
        }
    }
}
