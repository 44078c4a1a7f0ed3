//! What an iteration does, and which parts of it can run side by side with other iterations.

mod accesses;
mod carried;
mod control;
mod counters;
mod descriptors;
mod forms;
mod order;
mod overlaps;
mod poly;
mod shapes;

use foldhash::HashSet;
use heddle_llvm::{Opcode, Value};

pub use accesses::{Access, ArrayId, Memory, Role, StreamId};
pub use carried::Carry;
pub use control::{Control, LevelId, NodeId, Target, When};
pub use counters::{Counters, Exits, Limit};
use forms::Forms;
pub use forms::Range;
pub use order::{Order, Slice};
pub use overlaps::Test;
pub use poly::{Atom, Poly};
pub use shapes::{Entry, Shapes};

use crate::Obstacle;
use crate::calls::Call;
use crate::iteration::{Iteration, is_lane};

/// The most iterations that run together.
pub const MOST_LANES: i64 = 32;

pub struct Body {
    pub iteration: Iteration,
    pub control: Control,
    /// What `Atom::Invariant` and `Atom::Opaque` stand for.
    pub atoms: Vec<Value>,
    pub counters: Counters,
    pub exits: Exits,
    /// One for each of the iteration's carried values.
    pub carries: Vec<Carry>,
    /// The loads that were moved to the start of the iteration, for a lagging value.
    pub moved: HashSet<Value>,
    pub memory: Memory,
    pub order: Order,
    pub shapes: Shapes,
    /// The overlaps that the guard rules out.
    pub tests: Vec<Test>,
    /// The pairs of arrays that LLVM's alias analysis rules out.
    pub unaliased: Vec<[ArrayId; 2]>,
    /// The ranges that the guard tests.
    pub ranges: Vec<Range>,
}

impl Body {
    pub fn of(iteration: Iteration) -> Result<Self, Obstacle> {
        let body = Self::as_it_is(iteration)?;
        if descriptors::assume_contiguous(&body) {
            Self::as_it_is(body.iteration)
        } else {
            Ok(body)
        }
    }

    fn as_it_is(iteration: Iteration) -> Result<Self, Obstacle> {
        iteration.close_loops();
        iteration.function().instructions().try_for_each(|it| admit(&iteration, it))?;
        let control = Control::of(&iteration)?;
        let mut forms = Forms::new(&iteration);
        counters::find_inductions(&iteration, &control, &mut forms);
        let counters = Counters::of(&control, &mut forms);
        let exits = Exits::of(&iteration, &control, &mut forms, &counters)?;
        let (mut carries, moves) = carried::classify(&iteration, &control, &mut forms);
        let mut memory = Memory::of(&iteration, &control, &mut forms, &counters)?;
        let moved = moves.loads(&memory)?;
        let atoms = forms.atoms;
        let order = Order::of(&iteration, &control, &atoms, &exits, &mut carries, &mut memory)?;
        if !order.scout.values.is_empty() && !moved.is_empty() {
            return Err(Obstacle::Exit);
        }
        // The original's last iteration might read what only the lanes' copies hold.
        if iteration.reads_for_later && memory.arrays.iter().any(|it| it.role == Role::Scratch) {
            return Err(Obstacle::Dependence);
        }
        let shapes = Shapes::of(&iteration, &control, &carries, &memory, &order);
        let (tests, unaliased) = overlaps::tests(&iteration, &control, &memory, &order, &moved)?;
        let inner = counters.0.iter().flatten().flat_map(|trips| &trips.needs);
        let ranges = Range::fewest(exits.needs.iter().chain(&memory.needs).chain(inner));
        Ok(Self {
            iteration,
            control,
            atoms,
            counters,
            exits,
            carries,
            moved,
            memory,
            order,
            shapes,
            tests,
            unaliased,
            ranges,
        })
    }

    /// The values in `poly` that the iteration computes.
    pub fn opaque_values<'a>(&'a self, poly: &'a Poly) -> impl Iterator<Item = Value> + 'a {
        opaque_values(&self.atoms, poly)
    }

    /// Whether the lanes have different values of `atom`.
    pub fn varies(&self, atom: Atom) -> bool {
        match atom {
            Atom::Opaque(number) => self.shapes.varies(self.atoms[number as usize]),
            _ => atom == Atom::LANE,
        }
    }

    pub fn has_scratch(&self) -> bool {
        self.memory.arrays.iter().any(|array| array.role == Role::Scratch)
    }

    /// The calls that may set `errno`.
    pub fn errno_calls(&self) -> Vec<Value> {
        self.iteration.function().instructions().filter(|&it| sets_errno(it)).collect()
    }
}

pub fn sets_errno(instruction: Value) -> bool {
    instruction.is_call() && Call::of(instruction).sets_errno()
}

fn opaque_values<'a>(atoms: &'a [Value], poly: &'a Poly) -> impl Iterator<Item = Value> + 'a {
    poly.atoms().filter_map(|atom| match atom {
        Atom::Opaque(number) => Some(atoms[number as usize]),
        _ => None,
    })
}

/// Whatever could come apart has by now.
fn admit(iteration: &Iteration, instruction: Value) -> Result<(), Obstacle> {
    let is_whole = |value: Value| is_lane(value.ty()) || value.as_block().is_some();
    let has_result = instruction.ty() != instruction.context().void_type();
    let moves_bit = instruction.accessed_type().is_some_and(|ty| ty.bits() == 1);
    if (has_result && !is_whole(instruction)) || !instruction.operands().all(is_whole) || moves_bit
    {
        return Err(Obstacle::Type);
    }
    let is_first = instruction.block() == Some(iteration.function().entry());
    if instruction.opcode() == Some(Opcode::Alloca) && !is_first {
        return Err(Obstacle::LocalSize);
    }
    let is_call = instruction.opcode() == Some(Opcode::Call) && !iteration.is_marker(instruction);
    match is_call.then(|| Call::of(instruction)) {
        None | Some(Call::Elementwise(_) | Call::SquareRoot) => Ok(()),
        Some(Call::Pure { .. }) if has_result => Ok(()),
        Some(_) => Err(Obstacle::Call),
    }
}
