//! The instruction that stood in a nest's way, in the words of the source.

use std::collections::HashSet;
use std::iter::successors;

use heddle_llvm::{Opcode, Type, TypeKind, Value};

use crate::calls::{Call, classify};
use crate::names::name_of;

/// What the compilers' own calls do, by the start of the callee's name.
const HIDDEN_CALLS: &[(&[&str], &str)] = &[
    (&["llvm.stack"], "it makes an array on the stack in each iteration"),
    (&["llvm.mem"], "it copies or fills memory in a way that Heddle does not model"),
    (&["llvm.", "__llvm_"], "it has a built-in operation that Heddle does not model"),
    (&["_FortranAio"], "it does input or output"),
    (&["_FortranAAssign"], "it assigns a whole array through Fortran's run-time library"),
    (&["_FortranAAllocatable", "_FortranAPointer", "_FortranACopy"], ALLOCATES),
    (&["operator new", "operator delete", "__rustc::", "__rust_", "alloc::"], ALLOCATES),
    (&["__kmpc_"], "it has an OpenMP construct inside"),
    (&["__cxa_guard"], "it initializes a static variable"),
    (&["__cxa_", "_Unwind_"], "it throws or catches an exception"),
];
const ALLOCATES: &str = "it allocates or frees memory";

/// The most instructions that are searched for the data behind a test.
const MOST_STEPS: usize = 64;

/// Why a call is in the way.
pub(crate) fn call(culprit: Option<Value>) -> String {
    let Some(call) = culprit.filter(|it| it.is_call()) else { return ALLOCATES.into() };
    let Some(callee) = call.callee() else {
        return "it has inline assembly or a call through a pointer, whose effects are unknown"
            .into();
    };
    let name = heddle_report::demangle(&callee.name());
    let is_named = |starts: &[&str]| starts.iter().any(|start| name.starts_with(start));
    match HIDDEN_CALLS.iter().find(|(starts, _)| is_named(starts)) {
        Some((_, what)) => (*what).into(),
        None if ["malloc", "calloc", "realloc", "free"].contains(&&*name) => ALLOCATES.into(),
        None => format!("it calls {}, whose effects are unknown", function(culprit)),
    }
}

/// The callee as the source spells it.
pub(crate) fn function(call: Option<Value>) -> String {
    let Some(callee) = call.filter(|it| it.is_call()).and_then(Value::callee) else {
        return "a function".into();
    };
    let name = heddle_report::demangle(&callee.intrinsic_name().unwrap_or_else(|| callee.name()));
    let Some(routine) = name.strip_prefix("_FortranA") else {
        return format!("`{}`", name.trim_start_matches("llvm."));
    };
    // flang's `CpuTime` is `cpu_time`, and its `MaxvalReal8` is `maxval`.
    let types = ["Real", "Integer", "Complex", "Logical", "Character", "Dim"];
    let end = types.iter().filter_map(|ty| routine.find(ty)).filter(|&end| end > 0).min();
    let spell = |letter: char| match letter.is_ascii_uppercase() {
        true => format!("_{}", letter.to_ascii_lowercase()),
        false => letter.into(),
    };
    let words: String = routine[..end.unwrap_or(routine.len())].chars().map(spell).collect();
    format!("`{}`", words.trim_start_matches('_'))
}

/// Inlining helps only where the callee is the user's own, and has no such call itself.
pub(crate) fn help_with_call(call: Value) -> Option<&'static str> {
    let callee = call.is_call().then(|| call.callee())??;
    if !callee.is_declaration() {
        let mut calls = callee.instructions().filter(|it| it.is_call());
        return (!calls.any(|it| matches!(classify(it), Call::Refused(_)))).then_some(
            "have the function inlined, with `always_inline`, `#[inline(always)]` or `!dir$ forceinline`",
        );
    }
    // LLVM promises things of the C library's functions, and nothing of one that it has not seen.
    let name = heddle_report::demangle(&callee.name());
    let is_foreign = callee.has_attribute("nounwind")
        || callee.has_attribute("nofree")
        || ["_", "operator ", "std::", "core::", "alloc::", "omp_", "MPI_", "mpi_"]
            .iter()
            .any(|start| name.starts_with(start));
    (!is_foreign).then_some(
        "if the function only computes, let the compiler inline it: define it in this file, or build with -flto=thin",
    )
}

/// Whether `access` goes through a pointer that was read through another one from memory.
pub(crate) fn follows_pointers(access: Value) -> bool {
    let loaded_base = |access: &Value| {
        Some(access.address()?.underlying_object()).filter(|it| it.opcode() == Some(Opcode::Load))
    };
    let is_pointer_load = access.opcode() == Some(Opcode::Load) && access.ty().is_pointer();
    successors(loaded_base(&access), loaded_base).take(2).count() + usize::from(is_pointer_load)
        >= 2
}

/// Such as `an operation on 128-bit integers`.
pub(crate) fn operation(culprit: Option<Value>) -> String {
    let types = culprit.into_iter().flat_map(|it| [it].into_iter().chain(it.operands()));
    match types.map(Value::ty).find_map(unusual_values) {
        Some(values) => format!("an operation on {values}"),
        None => "an operation".into(),
    }
}

fn unusual_values(ty: Type) -> Option<String> {
    Some(match ty.kind() {
        TypeKind::Struct => "whole structures".into(),
        _ if ty.lanes().is_some() => "vectors".into(),
        _ if ty.is_int() && ty.bits() == 128 => "128-bit integers".into(),
        _ if ty.is_int() && ![1, 8, 16, 32, 64].contains(&ty.bits()) => {
            format!("values of {} bytes", ty.bits().div_ceil(8))
        }
        _ if ty.is_float() && ![32, 64].contains(&ty.bits()) => {
            format!("{}-bit floating-point numbers", ty.bits())
        }
        _ => return None,
    })
}

/// What a value that Heddle cannot predict is computed from.
pub(crate) enum Origin {
    /// Integers alone, in a way that it does not follow.
    Counters,
    /// The user's data, with its name if it has one.
    Data(Option<String>),
}

impl Origin {
    pub fn of(value: Value) -> Self {
        let (mut open, mut seen) = (vec![value], HashSet::new());
        let mut next = 0;
        while let Some(&value) = open.get(next).filter(|_| next < MOST_STEPS) {
            next += 1;
            let is_call = value.is_call() && value.intrinsic_name().is_none();
            if value.opcode() == Some(Opcode::Load) || value.ty().is_float() || is_call {
                return Self::Data(name_of(value));
            }
            open.extend(value.operands().filter(|&it| it.is_instruction() && seen.insert(it)));
        }
        if next < open.len() { Self::Data(None) } else { Self::Counters }
    }

    /// The end of a reason.
    pub fn note(origin: Option<Self>) -> String {
        match origin {
            Some(Self::Data(Some(name))) => format!(" (through `{name}`)"),
            _ => String::new(),
        }
    }
}
