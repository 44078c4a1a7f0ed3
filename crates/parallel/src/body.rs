//! A counted loop whose effects are all plain accesses.

use heddle_llvm::{Analyses, Block, Evolution, Expression, Function, Loop, Opcode, Value};

/// Each pair of accesses is tested, and each block is scanned once for every loop around it.
const MOST_ACCESSES: usize = 128;
const MOST_BLOCKS: usize = 256;

/// How many `getelementptr`s of one address are taken apart.
const MOST_STEPS: usize = 8;

const DECLARES_SCOPE: &str = "llvm.experimental.noalias.scope.decl";

pub struct Body {
    pub within: Loop,
    pub analyses: Analyses,
    pub evolution: Evolution,
    /// Every instruction that LLVM takes to touch memory.
    pub memory: Vec<Value>,
    pub accesses: Vec<Access>,
    /// The calls that read memory other than through an access.
    readers: Vec<Value>,
}

/// A load, a store, or one side of a `memset` or `memcpy`.
pub struct Access {
    pub instruction: Value,
    /// The innermost loop around it.
    pub scope: Loop,
    pub writes: bool,
    pub base: Value,
    /// What is added to the base: this, and then the `getelementptr`s.
    pub offset: Expression,
    pub steps: Vec<Value>,
    pub bytes: Value,
}

impl Body {
    pub fn of(within: Loop, analyses: Analyses) -> Option<Self> {
        let function = within.header().function();
        if !is_plain(within) {
            return None;
        }
        let instructions = within.blocks().into_iter().flat_map(Block::instructions);
        let memory: Vec<Value> =
            instructions.filter(|at| at.may_read_memory() || at.may_write_memory()).collect();
        if memory.is_empty() || memory.len() > MOST_ACCESSES {
            return None;
        }
        let evolution = analyses.evolution(function);
        let is_counter = |phi: Value| {
            (phi.ty().is_int() || phi.ty().is_pointer())
                && evolution.of(phi, within).recurs_in() == Some(within)
        };
        if !within.header().phis().all(is_counter) {
            return None;
        }
        evolution.back_edge_count(within)?;
        let mut body =
            Self { within, analyses, evolution, memory, accesses: Vec::new(), readers: Vec::new() };
        body.memory.clone().into_iter().try_for_each(|instruction| body.add(instruction))?;
        Some(body)
    }

    pub fn function(&self) -> Function {
        self.within.header().function()
    }

    /// Whether a call would hand its mark to code that is inlined later. That code may use a local
    /// array, which all iterations would then share.
    pub fn has_inlinable_reader(&self) -> bool {
        self.readers.iter().any(|call| call.intrinsic_name().is_none())
    }

    /// Whether something written may be reached from another base, or by a call.
    pub fn has_unknown_overlap(&self, no_alias: bool) -> bool {
        let aliases = self.analyses.aliases(self.function());
        // A scope that is declared in the loop holds for one iteration.
        let trusts_scopes = !self
            .memory
            .iter()
            .any(|call| call.intrinsic_name().as_deref() == Some(DECLARES_SCOPE));
        let is_promised = |access: &Access| {
            no_alias && (access.base.is_argument() || access.base.is_global_variable())
        };
        let may_overlap = |a: &Access, b: &Access| {
            a.base != b.base
                && !(is_promised(a) && is_promised(b))
                && aliases.bases_may_alias(
                    (a.instruction, a.base),
                    (b.instruction, b.base),
                    trusts_scopes,
                )
        };
        self.accesses.iter().filter(|access| access.writes).any(|write| {
            !self.within.is_invariant(write.base)
                || self.accesses.iter().any(|other| may_overlap(write, other))
                || self.readers.iter().any(|&call| aliases.may_touch_object(call, write.base))
        })
    }

    fn add(&mut self, instruction: Value) -> Option<()> {
        if let Some(ty) = instruction.accessed_type() {
            let bytes = self.function().module().data_layout().fixed_store_bytes(ty)?;
            let bytes = ty.context().int_type(64).const_bits(bytes);
            let writes = instruction.opcode() == Some(Opcode::Store);
            return self.add_access(instruction, instruction.address()?, bytes, writes);
        }
        let operand = |index| instruction.operand(index);
        match instruction.intrinsic_name().as_deref() {
            Some("llvm.memset") => self.add_access(instruction, operand(0), operand(2), true),
            Some("llvm.memcpy" | "llvm.memmove") => {
                self.add_access(instruction, operand(1), operand(2), false)?;
                self.add_access(instruction, operand(0), operand(2), true)
            }
            Some("llvm.assume" | DECLARES_SCOPE) => Some(()),
            _ if instruction.may_write_memory() => None,
            _ => {
                self.readers.push(instruction);
                Some(())
            }
        }
    }

    fn add_access(
        &mut self,
        instruction: Value,
        mut pointer: Value,
        bytes: Value,
        writes: bool,
    ) -> Option<()> {
        let scope = self.analyses.loops(self.function()).loop_of(instruction.block()?)?;
        let mut steps = Vec::new();
        while pointer.gep_source_type().is_some() && steps.len() < MOST_STEPS {
            steps.push(pointer);
            pointer = pointer.operand(0);
        }
        let (base, offset) = self.evolution.split_pointer(self.evolution.of(pointer, scope))?;
        let access = Access { instruction, scope, writes, base, offset, steps, bytes };
        (offset.ty().bits() == 64).then(|| self.accesses.push(access))
    }
}

/// Whether the loop is left only by its exits, and nothing in it is ordered or tied to other threads.
pub fn is_plain(within: Loop) -> bool {
    let blocks = within.blocks();
    let is_plain = |at: Value| {
        at.will_return()
            && !(at.may_throw()
                || at.is_volatile()
                || at.is_atomic()
                || at.call_has_attribute("convergent"))
            && !matches!(at.opcode(), Some(Opcode::Alloca | Opcode::Invoke | Opcode::CallBr))
    };
    blocks.len() <= MOST_BLOCKS && blocks.into_iter().flat_map(Block::instructions).all(is_plain)
}
