//! Gives a generated function wider instructions and leaves its results as they are.
//!
//! Width changes no result but that of a multiply-add, which LLVM fuses where the target can.
//! AVX-512 cannot be had without FMA, so it is the code that must rule fusion out.

use heddle_llvm::{Builder, FastMath, Function, Module, Opcode, Place, TypeKind, Value};

use crate::Wider;

/// The attribute of a function whose target has FMA while the given one does not.
const UNFUSED: &str = "heddle-unfused";

impl Wider {
    /// Makes `function` a version for this target. Its body must be complete, and no pass may have
    /// run on it yet. Each function that it calls needs its own call of this, or stays narrow.
    pub fn retarget(&self, function: Function) {
        let context = function.context();
        let set = |key: &str, value: &str| {
            function.add_attribute(Place::Function, context.string_attribute(key, value))
        };
        let bits = self.level.vector_bits().to_string();
        set("target-features", &self.features);
        set("tune-cpu", self.level.typical_cpu());
        set("min-legal-vector-width", &bits);
        set("prefer-vector-width", &bits);
        function.add_flag(Place::Function, "noinline");
        if self.fuses {
            return;
        }
        set(UNFUSED, "");
        for instruction in function.instructions() {
            instruction.remove_fast_math(FastMath::CONTRACT);
            match instruction.intrinsic_name() {
                Some(name) if name == "llvm.fmuladd" => split(instruction),
                // A link could still inline the callee, whose multiply-adds would then fuse.
                None if instruction.is_call() => instruction
                    .add_call_attribute(Place::Function, context.enum_attribute("noinline", 0)),
                _ => {}
            }
        }
    }
}

fn split(multiply_add: Value) {
    let (builder, flags) = (Builder::before(multiply_add), multiply_add.fast_math());
    let [left, right, addend] = [0, 1, 2].map(|index| multiply_add.operand(index));
    let product = builder.binary(Opcode::FMul, left, right).with_fast_math(flags);
    let sum = builder.binary(Opcode::FAdd, product, addend).with_fast_math(flags);
    multiply_add.replace_all_uses_with(sum);
    multiply_add.erase();
}

/// Puts a fence after each product of the versions that must not fuse, and returns whether there
/// is such a version.
///
/// Under `-ffp-contract=fast` the back end fuses whatever the instructions' flags say. The fences
/// cost no instruction, but would stop the vectorizers, so they come after the optimizer.
pub fn keep_unfused(module: Module) -> bool {
    let mut versions = module.functions();
    versions.retain(|function| function.has_attribute(UNFUSED));
    for function in &versions {
        function.remove_attribute(Place::Function, UNFUSED);
        let products = function.instructions().filter(|it| it.opcode() == Some(Opcode::FMul));
        products.filter(|&it| may_fuse(it)).collect::<Vec<_>>().into_iter().for_each(fence);
    }
    !versions.is_empty()
}

fn may_fuse(product: Value) -> bool {
    let scalar = product.ty().element().unwrap_or(product.ty());
    matches!(scalar.kind(), TypeKind::Float | TypeKind::Double)
}

fn fence(product: Value) {
    let builder = Builder::before(product.next().expect("a block ends with a terminator"));
    let fenced = builder.intrinsic("llvm.arithmetic.fence", &[product.ty()], &[product]);
    product.replace_all_uses_with(fenced);
    fenced.set_operand(0, product);
}
