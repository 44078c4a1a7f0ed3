//! Remarks, warnings and errors, shown by the host in its own way.

use llvm_sys::prelude::*;

use crate::ffi::Text;
use crate::{Block, Context, DebugLocation};

unsafe extern "C" {
    fn heddle_remark(
        kind: RemarkKind,
        name: Text,
        block: Block,
        location: LLVMMetadataRef,
        message: Text,
    );
    fn heddle_wants_remarks(context: Context) -> bool;
    fn heddle_diagnose(context: Context, is_error: bool, message: Text);
}

/// Which flag shows a remark.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(C)]
pub enum RemarkKind {
    /// `-Rpass=heddle`.
    Passed,
    /// `-Rpass-missed=heddle`.
    Missed,
    /// `-Rpass-analysis=heddle`.
    Analysis,
}

impl Block {
    /// Emits a remark about code in this block. `name` identifies its kind in optimization records.
    pub fn remark(
        self,
        kind: RemarkKind,
        name: &str,
        location: Option<DebugLocation>,
        message: &str,
    ) {
        unsafe {
            heddle_remark(
                kind,
                Text::of(name),
                self,
                DebugLocation::raw(location),
                Text::of(message),
            )
        }
    }
}

impl Context {
    /// Whether any remark of Heddle's would be shown or recorded.
    pub fn wants_remarks(self) -> bool {
        unsafe { heddle_wants_remarks(self) }
    }

    /// Reports an error, which fails the compilation. The host may exit at once.
    pub fn error(self, message: &str) {
        unsafe { heddle_diagnose(self, true, Text::of(message)) }
    }

    /// Reports a warning, which `-Werror` may turn into an error.
    pub fn warning(self, message: &str) {
        unsafe { heddle_diagnose(self, false, Text::of(message)) }
    }
}
