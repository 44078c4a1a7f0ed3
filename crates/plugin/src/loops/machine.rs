//! The machine that a function is compiled for.

use heddle_llvm::Function;
use heddle_machine::{Machine, Subtarget};

pub fn machine_of(function: Function) -> Machine {
    let preferred = function.string_attribute("prefer-vector-width");
    Machine::of(&Subtarget {
        triple: &function.module().triple(),
        features: &function.enabled_features(),
        preferred_vector_bits: preferred.and_then(|bits| bits.parse().ok()),
    })
}
