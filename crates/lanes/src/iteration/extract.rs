//! Copies the body of the user's loop into a function of its own.

use foldhash::{HashMap, HashSet};
use heddle_llvm::{
    Analyses, Block, Builder, Dominators, Function, Loop, Opcode, Place, Temporary, Value,
};

use super::admit::{Admission, MOST_INSTRUCTIONS, is_lane};
use super::{Carried, Iteration, Markers};
use crate::Obstacle;
use crate::calls::{Call, is_lifetime_mark};

/// How many steps of integer arithmetic from before the loop are copied with it.
const ARITHMETIC_DEPTH: u32 = 5;

pub fn extract(
    of: Loop,
    analyses: Analyses,
    admission: &mut Admission,
) -> Result<Iteration, Obstacle> {
    let (header, caller) = (of.header(), of.header().function());
    let latch = of.latch().filter(|&it| of.children().iter().all(|inner| !inner.contains(it)));
    let jump = latch.and_then(Block::terminator).filter(|it| it.opcode() == Some(Opcode::Br));
    let entries: Vec<Block> =
        header.predecessors().into_iter().filter(|&it| !of.contains(it)).collect();
    let (Some(latch), Some(jump), &[from]) = (latch, jump, entries.as_slice()) else {
        return Err(Obstacle::Control);
    };
    let successors = jump.successors().into_iter();
    if !header.can_split_edge_from(from) || successors.filter(|&it| of.contains(it)).count() > 1 {
        return Err(Obstacle::Control);
    }
    let mut blocks = of.blocks();
    let excluded = admission.exclude(&blocks, &[latch]);
    if let Some(&obstacle) = excluded.blocks.get(&header) {
        return Err(obstacle);
    }
    // A call that yields a number is a part of the work, unlike one that reports or allocates.
    let left_out = excluded.blocks.keys().flat_map(|block| block.instructions());
    if left_out.filter(|it| it.is_call()).any(yields_number) {
        return Err(Obstacle::Call);
    }
    if excluded.size > MOST_INSTRUCTIONS {
        return Err(Obstacle::TooLarge);
    }
    blocks.retain(|block| !excluded.blocks.contains_key(block));

    let phis: Vec<Value> = header.phis().collect();
    let incoming = |phi: Value, block: Block| {
        phi.incoming().into_iter().find(|it| it.1 == block).expect("it is a predecessor").0
    };
    let mut outside = Outside::new(of, analyses.dominators(caller));
    let instructions = blocks.iter().flat_map(|block| block.instructions());
    for instruction in instructions.filter(|&it| !is_hint(it)) {
        instruction.operands().for_each(|operand| outside.add(operand, ARITHMETIC_DEPTH));
    }
    let parameters = outside.inputs.iter().chain(&phis).map(|value| value.ty());
    let parameters: Vec<_> = parameters.collect();
    if !parameters.iter().copied().all(is_lane) {
        return Err(Obstacle::Type);
    }

    let markers = Markers::new(caller, analyses);
    let ty = caller.context().void_type().function(&parameters);
    let copy = Temporary::new(heddle_runtime::add_function(caller, "one", ty, 16, None), analyses);
    let function = copy.function();
    outside.describe_inputs(function, analyses);
    let originals = outside.inputs.iter().chain(&phis).copied();
    let mut copier = Copier {
        values: originals.zip(function.parameters()).collect(),
        builder: Builder::at_end(function.append_block("")),
        made: Vec::new(),
    };
    outside.copied.iter().for_each(|&instruction| copier.copy(instruction));
    let copies: HashMap<Block, Block> =
        blocks.iter().map(|&block| (block, function.append_block(""))).collect();
    let [end, exit] = ["", ""].map(|name| function.append_block(name));
    copier.builder.br(copies[&header]);

    let mut joins = Vec::new();
    for &block in &blocks {
        copier.builder.move_to_end(copies[&block]);
        for instruction in block.instructions() {
            match instruction.opcode() {
                Some(Opcode::Phi) if block == header => {}
                Some(Opcode::Phi) => {
                    copier.values.insert(instruction, copier.builder.phi(instruction.ty()));
                    joins.push(instruction);
                }
                _ if instruction == jump => _ = copier.builder.br(end),
                _ if is_hint(instruction) && instruction.users().is_empty() => {}
                _ => copier.copy(instruction),
            }
        }
    }
    copier.connect(|block| copies.get(&block).copied().unwrap_or(exit));
    for phi in joins {
        for (value, block) in phi.incoming() {
            if let Some(&from) = copies.get(&block) {
                copier.values[&phi].add_incoming(copier.get(value), from);
            }
        }
    }

    let (builder, truth) = (&copier.builder, caller.context().int_type(1));
    builder.move_to_end(exit);
    builder.call(markers.stay.function(), &[truth.const_bits(0)]);
    builder.unreachable();
    builder.move_to_end(end);
    let again = match jump.condition().map(|condition| copier.get(condition)) {
        Some(condition) if jump.successor(0) == header => condition,
        Some(condition) => builder.not(condition),
        None => truth.const_bits(1),
    };
    let next = phis.iter().map(|&phi| copier.get(incoming(phi, latch)));
    builder.call(markers.next.function(), &[again].into_iter().chain(next).collect::<Vec<_>>());
    builder.ret(None);

    let carried = phis.iter().map(|&phi| Carried {
        phi,
        parameter: copier.get(phi),
        start: copier.get(incoming(phi, from)),
    });
    let carried = carried.collect();
    Ok(Iteration {
        copy,
        markers,
        analyses,
        from,
        inputs: outside.inputs,
        carried,
        has_callees: false,
        reads_for_later: false,
    })
}

fn is_hint(instruction: Value) -> bool {
    instruction.opcode() == Some(Opcode::Call) && Call::of(instruction) == Call::Hint
}

struct Copier {
    values: HashMap<Value, Value>,
    builder: Builder,
    made: Vec<Value>,
}

impl Copier {
    fn get(&self, value: Value) -> Value {
        self.values.get(&value).copied().unwrap_or(value)
    }

    fn copy(&mut self, instruction: Value) {
        let copy = self.builder.copy(instruction);
        // A scope may hold within one iteration only, and the others tie the copy to its origin.
        for kind in ["alias.scope", "noalias", "llvm.access.group", "DIAssignID"] {
            copy.set_metadata(kind, None);
        }
        copy.set_location(None);
        self.values.insert(instruction, copy);
        self.made.push(copy);
    }

    fn connect(&self, target: impl Fn(Block) -> Block) {
        for &copy in &self.made {
            for (index, operand) in copy.operands().enumerate().collect::<Vec<_>>() {
                let block = operand.as_block().map(|block| target(block).as_value());
                copy.set_operand(index, block.unwrap_or_else(|| self.get(operand)));
            }
        }
    }
}

/// The values from before the loop. Address arithmetic is copied, so that two addresses that
/// differ by a constant are seen to.
struct Outside {
    of: Loop,
    dominators: Dominators,
    seen: HashSet<Value>,
    inputs: Vec<Value>,
    /// Each after its operands.
    copied: Vec<Value>,
}

impl Outside {
    fn new(of: Loop, dominators: Dominators) -> Self {
        let mut outside =
            Self { of, dominators, seen: HashSet::default(), inputs: vec![], copied: vec![] };
        // A first value is always a parameter or a constant, which no pass deletes.
        for start in of.header().phis().flat_map(Value::operands) {
            if outside.is_new(start) {
                outside.inputs.push(start);
            }
        }
        outside
    }

    fn is_new(&mut self, value: Value) -> bool {
        (value.is_argument() || value.is_instruction())
            && self.of.is_invariant(value)
            && self.seen.insert(value)
    }

    fn add(&mut self, value: Value, depth: u32) {
        use Opcode::*;
        if !self.is_new(value) {
            return;
        }
        let has_constant = value.operands().any(Value::is_constant);
        let is_copied = match value.opcode() {
            Some(GetElementPtr) => true,
            Some(Add | Sub | SExt | ZExt) => depth > 0,
            Some(Mul | Shl | Or | Xor) => depth > 0 && has_constant,
            Some(Alloca) => self.is_new_in_each_iteration(value),
            _ => false,
        };
        if is_copied && is_lane(value.ty()) {
            let depth = if value.ty().is_pointer() { depth } else { depth - 1 };
            value.operands().for_each(|operand| self.add(operand, depth));
            self.copied.push(value);
        } else {
            self.inputs.push(value);
        }
    }

    /// Whether a local variable's life starts and ends within the iteration.
    fn is_new_in_each_iteration(&self, local: Value) -> bool {
        let (mut open, mut users) = (vec![local], Vec::new());
        while let Some(address) = open.pop() {
            for user in address.users() {
                if user.opcode() == Some(Opcode::GetElementPtr) { &mut open } else { &mut users }
                    .push(user);
            }
        }
        let (marks, users): (Vec<_>, Vec<_>) =
            users.into_iter().partition(|&it| is_lifetime_mark(it));
        let (starts, ends): (Vec<_>, Vec<_>) = marks
            .into_iter()
            .filter(|&mark| !self.of.is_invariant(mark))
            .partition(|mark| mark.intrinsic_name().is_some_and(|name| name.ends_with("start")));
        let is_within = |user: &Value| {
            let is_after = |start: &Value| self.dominators.value_dominates(*start, *user);
            starts.iter().any(is_after)
        };
        let latch = self.of.latch().and_then(Block::terminator).expect("it has one latch");
        local.operand(0).is_constant()
            && ends.iter().any(|end| is_within(end) && self.dominators.value_dominates(*end, latch))
            && users.iter().all(is_within)
    }

    /// Passes on what the user's function knows about the pointers.
    fn describe_inputs(&self, copy: Function, analyses: Analyses) {
        let (caller, context) = (self.of.header().function(), copy.context());
        let all = self.inputs.iter().copied().chain(self.of.header().phis());
        let pointers: Vec<Value> = all.filter(|it| it.ty().is_pointer()).collect();
        for (index, &input) in self.inputs.iter().enumerate().filter(|it| it.1.ty().is_pointer()) {
            let bytes = copy.module().known_bytes(input);
            if bytes > 0 {
                let known = context.enum_attribute("dereferenceable", bytes);
                copy.add_attribute(Place::Parameter(index), known);
            }
            let may_alias = |&other: &Value| {
                other != input && analyses.aliases(caller).objects_may_alias(input, other)
            };
            if input.opcode() == Some(Opcode::Alloca)
                && !input.address_escapes()
                && !pointers.iter().any(may_alias)
            {
                copy.add_flag(Place::Parameter(index), "noalias");
            }
        }
    }
}

fn yields_number(call: Value) -> bool {
    matches!(Call::of(call), Call::Unknown)
        && (call.ty().is_float() || call.ty().is_int())
        && call.each_user().any(|user| user.int_predicate().is_none())
}
