//! Attributes of functions and calls.

use llvm_sys::core::*;
use llvm_sys::prelude::*;

use crate::ffi::Text;
use crate::{Context, Function, Value};

handle! {
    /// One attribute, such as `nounwind`, `align 8` or `"target-cpu"="znver3"`.
    Attribute(LLVMAttributeRef)
}

/// What an attribute describes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Place {
    /// The function or call as a whole.
    Function,
    /// Its result.
    Return,
    /// The parameter with this index, counted from zero.
    Parameter(usize),
}

impl Place {
    fn index(self) -> u32 {
        match self {
            Place::Function => llvm_sys::LLVMAttributeFunctionIndex,
            Place::Return => llvm_sys::LLVMAttributeReturnIndex,
            Place::Parameter(index) => index as u32 + 1,
        }
    }
}

/// The number of an attribute that LLVM defines; other names belong to string attributes.
fn enum_kind(name: &str) -> Option<u32> {
    Some(unsafe { LLVMGetEnumAttributeKindForName(name.as_ptr().cast(), name.len()) })
        .filter(|&kind| kind != 0)
}

impl Context {
    /// An attribute that LLVM defines. `number` is zero for those that take none.
    pub fn enum_attribute(self, name: &str, number: u64) -> Attribute {
        let kind = enum_kind(name).unwrap_or_else(|| panic!("LLVM has no attribute {name}"));
        Attribute(unsafe { LLVMCreateEnumAttribute(self.0, kind, number) })
    }

    /// `"key"="value"`.
    pub fn string_attribute(self, key: &str, value: &str) -> Attribute {
        let (key, value) = (Text::of(key), Text::of(value));
        Attribute(unsafe {
            LLVMCreateStringAttribute(
                self.0,
                key.data,
                key.size as u32,
                value.data,
                value.size as u32,
            )
        })
    }
}

impl Attribute {
    /// The number of an attribute that LLVM defines.
    pub fn number(self) -> Option<u64> {
        unsafe { (LLVMIsEnumAttribute(self.0) != 0).then(|| LLVMGetEnumAttributeValue(self.0)) }
    }

    /// The key of a string attribute.
    pub fn key(self) -> Option<String> {
        self.read(LLVMGetStringAttributeKind)
    }

    /// The value of a string attribute.
    pub fn text(self) -> Option<String> {
        self.read(LLVMGetStringAttributeValue)
    }

    fn read(
        self,
        get: unsafe extern "C" fn(LLVMAttributeRef, *mut u32) -> *const std::ffi::c_char,
    ) -> Option<String> {
        let mut size = 0;
        unsafe {
            (LLVMIsStringAttribute(self.0) != 0)
                .then(|| Text { data: get(self.0, &mut size), size: size as usize }.copy())
        }
    }
}

impl Function {
    /// Whether the function as a whole has this attribute.
    pub fn has_attribute(self, name: &str) -> bool {
        self.attribute(Place::Function, name).is_some()
    }

    /// The value of a string attribute of the function as a whole.
    pub fn string_attribute(self, key: &str) -> Option<String> {
        self.attribute(Place::Function, key)?.text()
    }

    /// The attribute with this name or key.
    pub fn attribute(self, place: Place, name: &str) -> Option<Attribute> {
        Attribute::wrap(match enum_kind(name) {
            Some(kind) => unsafe { LLVMGetEnumAttributeAtIndex(self.0, place.index(), kind) },
            None => unsafe {
                LLVMGetStringAttributeAtIndex(
                    self.0,
                    place.index(),
                    name.as_ptr().cast(),
                    name.len() as u32,
                )
            },
        })
    }

    /// All attributes of one place.
    pub fn attributes(self, place: Place) -> Vec<Attribute> {
        let mut raw = vec![
            std::ptr::null_mut();
            unsafe { LLVMGetAttributeCountAtIndex(self.0, place.index()) } as usize
        ];
        unsafe { LLVMGetAttributesAtIndex(self.0, place.index(), raw.as_mut_ptr()) };
        raw.into_iter().map(Attribute).collect()
    }

    /// Adds an attribute, or replaces the one of the same name.
    pub fn add_attribute(self, place: Place, attribute: Attribute) {
        unsafe { LLVMAddAttributeAtIndex(self.0, place.index(), attribute.0) }
    }

    /// Adds an attribute that takes no value, such as `nounwind`.
    pub fn add_flag(self, place: Place, name: &str) {
        self.add_attribute(place, self.context().enum_attribute(name, 0));
    }

    /// Removes all attributes of one place.
    pub fn remove_attributes(self, place: Place) {
        for attribute in self.attributes(place) {
            match attribute.key() {
                Some(key) => self.remove_attribute(place, &key),
                None => unsafe {
                    let kind = LLVMGetEnumAttributeKind(attribute.0);
                    LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), kind)
                },
            }
        }
    }

    /// Removes the attribute with this name or key.
    pub fn remove_attribute(self, place: Place, name: &str) {
        match enum_kind(name) {
            Some(kind) => unsafe { LLVMRemoveEnumAttributeAtIndex(self.0, place.index(), kind) },
            None => unsafe {
                LLVMRemoveStringAttributeAtIndex(
                    self.0,
                    place.index(),
                    name.as_ptr().cast(),
                    name.len() as u32,
                )
            },
        }
    }
}

impl Value {
    /// An attribute that LLVM defines, if the call itself has it.
    pub fn call_attribute(self, place: Place, name: &str) -> Option<Attribute> {
        assert!(self.is_call());
        Attribute::wrap(unsafe {
            LLVMGetCallSiteEnumAttribute(self.0, place.index(), enum_kind(name)?)
        })
    }

    /// Adds an attribute to a call.
    pub fn add_call_attribute(self, place: Place, attribute: Attribute) {
        assert!(self.is_call());
        unsafe { LLVMAddCallSiteAttribute(self.0, place.index(), attribute.0) }
    }

    /// Removes from a call an attribute that LLVM defines.
    pub fn remove_call_attribute(self, place: Place, name: &str) {
        assert!(self.is_call());
        if let Some(kind) = enum_kind(name) {
            unsafe { LLVMRemoveCallSiteEnumAttribute(self.0, place.index(), kind) }
        }
    }
}
