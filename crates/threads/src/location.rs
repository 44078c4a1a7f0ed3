//! The bytes that a load or a store touches, named so that equal spellings compare equal.

use heddle_llvm::{Module, Value};

/// How many constant steps are taken back from an address.
const MAX_STEPS: usize = 8;

/// A pointer plus a constant.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Address {
    pub base: Value,
    pub offset: i64,
}

/// A range of bytes.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Location {
    pub start: Address,
    pub bytes: u64,
}

impl Address {
    pub fn of(pointer: Value, module: Module) -> Self {
        let mut address = Self { base: pointer, offset: 0 };
        for _ in 0..MAX_STEPS {
            let step = module.constant_offset(address.base);
            let Some(offset) = step.and_then(|step| address.offset.checked_add(step)) else {
                break;
            };
            address = Self { base: address.base.operand(0), offset };
        }
        address
    }
}

impl Location {
    /// The location of a `load`, `store`, `cmpxchg` or `atomicrmw` of a fixed size.
    pub fn of(access: Value, module: Module) -> Option<Self> {
        let start = Address::of(access.accessed_address()?, module);
        let ty = access.accessed_type().unwrap_or_else(|| access.operand(1).ty());
        Some(Self { start, bytes: module.data_layout().fixed_store_bytes(ty)? })
    }

    /// Whether every byte of `other` is in this location.
    pub fn covers(self, other: Self) -> bool {
        let end = |location: Self| i128::from(location.start.offset) + i128::from(location.bytes);
        self.start.base == other.start.base
            && self.start.offset <= other.start.offset
            && end(self) >= end(other)
    }
}

/// The variable that `access` touches, for a remark.
pub fn describe_target(access: Value) -> String {
    let object = access.address().map(Value::underlying_object);
    match object.filter(|object| object.is_global_variable()).map(Value::name) {
        Some(name) if !name.is_empty() && !name.starts_with("_Z") => {
            format!("the private `{name}`")
        }
        _ => "a private location".to_owned(),
    }
}
