//! What the bindings share: handles, and the twins of the types in `bridge/bridge.h`.

use std::ffi::{CStr, CString, c_char, c_void};

/// Declares a copyable wrapper of a pointer that is never null.
macro_rules! handle {
    ($(#[$doc:meta])* $name:ident($raw:ty)) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, Hash)]
        #[repr(transparent)]
        pub struct $name(pub(crate) $raw);

        impl $name {
            #[allow(dead_code)]
            pub(crate) fn wrap(raw: $raw) -> Option<Self> {
                (!raw.is_null()).then_some(Self(raw))
            }
        }
    };
}

/// Declares an enum with conversions from and to its twin in the C API.
macro_rules! mirror {
    ($(#[$doc:meta])* $name:ident = $raw:ident { $($ours:ident = $theirs:ident),* $(,)? }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[allow(missing_docs)]
        pub enum $name { $($ours),* }

        #[allow(dead_code, unreachable_patterns)]
        impl $name {
            pub(crate) fn wrap(raw: $raw) -> Option<Self> {
                match raw { $($raw::$theirs => Some(Self::$ours),)* _ => None }
            }
            pub(crate) fn raw(self) -> $raw {
                match self { $(Self::$ours => $raw::$theirs),* }
            }
        }
    };
}

/// A pointer to a C++ object that the C API has no type for.
pub(crate) type Opaque = *mut c_void;

/// The name of a value that needs none.
pub(crate) const UNNAMED: *const c_char = c"".as_ptr();

/// Borrowed bytes, with no terminator.
#[derive(Clone, Copy)]
#[repr(C)]
pub(crate) struct Text {
    pub(crate) data: *const c_char,
    pub(crate) size: usize,
}

impl Text {
    pub(crate) fn of(text: &str) -> Self {
        Self { data: text.as_ptr().cast(), size: text.len() }
    }

    /// Copies the result of a C function that reports a length through its last argument.
    pub(crate) unsafe fn read(get: impl FnOnce(&mut usize) -> *const c_char) -> String {
        let mut size = 0;
        let data = get(&mut size);
        unsafe { Self { data, size }.copy() }
    }

    pub(crate) unsafe fn copy(self) -> String {
        if self.size == 0 {
            return String::new();
        }
        String::from_utf8_lossy(unsafe { std::slice::from_raw_parts(self.data.cast(), self.size) })
            .into_owned()
    }
}

/// Where the bridge sends a sequence of items.
#[repr(C)]
struct Sink<Item, Target> {
    receive: unsafe extern "C" fn(*mut Self, Item),
    target: Target,
}

/// Collects the pointers, null ones too, that `fill` passes to `heddle_list_push`.
pub(crate) fn list<Raw, T>(wrap: impl Fn(*mut Raw) -> T, fill: impl FnOnce(Opaque)) -> Vec<T> {
    unsafe extern "C" fn receive(sink: *mut Sink<Opaque, Vec<Opaque>>, item: Opaque) {
        unsafe { (*sink).target.push(item) }
    }
    let mut sink = Sink { receive, target: Vec::new() };
    fill((&raw mut sink).cast());
    sink.target.into_iter().map(|item| wrap(item.cast())).collect()
}

/// Collects the text that `fill` passes to `heddle_buffer_append`.
pub(crate) fn buffer(fill: impl FnOnce(Opaque)) -> String {
    unsafe extern "C" fn receive(sink: *mut Sink<Text, String>, text: Text) {
        unsafe { (*sink).target.push_str(&text.copy()) }
    }
    let mut sink = Sink { receive, target: String::new() };
    fill((&raw mut sink).cast());
    sink.target
}

/// Copies and frees a string that LLVM allocated.
pub(crate) unsafe fn take_message(message: *mut c_char) -> String {
    let text = unsafe { CStr::from_ptr(message) }.to_string_lossy().into_owned();
    unsafe { llvm_sys::core::LLVMDisposeMessage(message) };
    text
}

pub(crate) fn c_string(name: &str) -> CString {
    CString::new(name).expect("a name holds no NUL")
}

/// A slice of handles as the array of pointers that the C API reads.
pub(crate) fn array<Handle, Raw>(handles: &[Handle]) -> *mut *mut Raw {
    const { assert!(size_of::<Handle>() == size_of::<Opaque>()) };
    handles.as_ptr().cast_mut().cast()
}
