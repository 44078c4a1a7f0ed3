//! A plan with everything worked out: bounds, masks, buffers and copies. It knows no LLVM value.
//!
//! `Variable::Counter(level)` is the iteration of the loop at that level. [`JAM`] and [`LANE`]
//! are a point's offsets inside the register tile.

use std::collections::{BTreeMap, BTreeSet};

use heddle_plan::{Freedom, LoopKind};
use heddle_scop::{Access, Affine, ArrayId, Operation, Range, Statement, Type, ValueId};

pub const JAM: usize = 100;
pub const LANE: usize = 101;
/// Stands for `LANE` where a scalar loop visits the lanes.
pub const ONE_LANE: usize = 102;

pub struct Program {
    pub code: Code,
    /// Every array that is not the user's memory. New ones are numbered after the `Scop`'s.
    pub scratch: BTreeMap<ArrayId, Layout>,
}

pub enum Code {
    Sequence(Vec<Code>),
    If(Vec<Affine>, Box<Code>),
    Loop(Box<Loop>),
    Work(Box<Work>),
}

pub struct Loop {
    pub shape: LoopShape,
    /// Bounds that all hold.
    pub bounds: Range,
    /// If not empty, the loop also stays within the hull of these, one for each statement.
    pub hull: Vec<Range>,
    /// If not empty, the loop starts no earlier than the least of these.
    pub floor: Vec<Affine>,
    /// If present, the loop has two bodies: one without masks for the iterations that satisfy
    /// these constraints, and a masked one for the rest.
    pub whole: Option<Vec<Affine>>,
    /// Whether the unmasked body may leave out rare calls. It changes only registers, so if one
    /// was due, the masked body can run the loop again.
    pub is_optimistic: bool,
    /// For a threaded loop: ranges whose lengths multiply to the work in one execution.
    pub work: Vec<Range>,
    pub body: Code,
}

#[derive(Clone, Copy)]
pub struct LoopShape {
    pub level: usize,
    pub kind: LoopKind,
    pub step: i64,
    pub freedom: Freedom,
    pub threaded: bool,
    pub unrolling: Unrolling,
}

/// How many copies of a loop's body LLVM may make.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Unrolling {
    None,
    /// For a loop with a small share of the work, where more would only cost compile time.
    OneVector,
    Free,
}

/// One statement for each point of the register tile.
#[derive(Clone)]
pub struct Work {
    /// In terms of levels and offsets; its stores are already redirected.
    pub statement: Statement,
    /// Where each read, and each packed value, is found.
    pub sources: BTreeMap<ValueId, Access>,
    /// The points that run.
    pub mask: Vec<Affine>,
    /// Where every point runs, and every clamped subscript has its affine form.
    pub whole: Vec<Affine>,
    /// Whether it copies to scratch storage, and must leave zeros at the points that do not run.
    pub pads: bool,
    /// Whether nearly all its tiles are whole, so that small code matters more at the others.
    pub has_rare_edges: bool,
    pub lookahead: Option<Lookahead>,
}

/// Asks for the vectors of a later iteration, where the hardware would not see them coming.
#[derive(Clone, Copy)]
pub struct Lookahead {
    pub level: usize,
    pub iterations: i64,
    /// Whether to leave out accesses that only slide along a row.
    pub is_for_jumps: bool,
}

impl Loop {
    /// Whether every iteration runs the same statements, and no two of them write one array.
    pub fn has_lone_writers(&self) -> bool {
        fn is_straight(code: &Code) -> bool {
            match code {
                Code::Sequence(codes) => codes.iter().all(is_straight),
                Code::Work(_) => true,
                Code::If(..) | Code::Loop(_) => false,
            }
        }
        let mut written = BTreeSet::new();
        let mut arrays = self.body.works().into_iter().flat_map(|work| {
            work.statement.writes().map(|write| write.array).collect::<BTreeSet<_>>()
        });
        is_straight(&self.body) && arrays.all(|array| written.insert(array))
    }
}

impl Code {
    pub fn has_loops(&self) -> bool {
        match self {
            Code::Sequence(codes) => codes.iter().any(Code::has_loops),
            Code::If(_, body) => body.has_loops(),
            Code::Loop(_) => true,
            Code::Work(_) => false,
        }
    }

    pub fn works(&self) -> Vec<&Work> {
        match self {
            Code::Sequence(codes) => codes.iter().flat_map(Code::works).collect(),
            Code::If(_, body) => body.works(),
            Code::Loop(inner) => inner.body.works(),
            Code::Work(work) => vec![work],
        }
    }
}

impl Work {
    /// What it really loads, and what it stores.
    pub fn accesses(&self) -> Vec<(&Access, Type)> {
        let reads = self.used_reads().into_iter().map(|(id, read)| (read, id));
        let writes = self.statement.stores.iter().map(|store| (&store.access, store.value));
        reads.chain(writes).map(|(access, id)| (access, self.statement.values[id].ty)).collect()
    }

    /// Whether it stores only what it loads.
    pub fn is_copy(&self) -> bool {
        self.statement.stores.iter().all(|store| self.sources.contains_key(&store.value))
    }

    /// What it really loads, a packed copy standing for its whole expression.
    pub fn used_reads(&self) -> Vec<(ValueId, &Access)> {
        let roots = self.statement.stores.iter().flat_map(|store| {
            store.when.into_iter().chain([store.value]).chain(store.access.computed_subscripts())
        });
        let mut needed: BTreeSet<ValueId> = roots.collect();
        let mut reads = Vec::new();
        for (id, node) in self.statement.values.iter().rev() {
            let is_call = matches!(node.operation, Operation::Call { .. }) && !self.pads;
            if !(is_call || needed.contains(&id)) {
                continue;
            }
            let source = self.sources.get(&id);
            reads.extend(source.map(|source| (id, source)));
            let is_own = |source: &Access| matches!(&node.operation, Operation::Read(read) if read.array == source.array);
            if source.is_none_or(is_own) {
                needed.extend(node.inputs());
            }
        }
        reads
    }
}

pub enum Layout {
    /// One value for each row and vector; subscripts are offsets in the register tile.
    Registers,
    Buffer(Buffer),
}

impl Layout {
    pub fn is_padded(&self) -> bool {
        matches!(self, Layout::Buffer(buffer) if buffer.is_padded)
    }
}

pub struct Buffer {
    pub element: Type,
    /// Outermost first. With none, the buffer is one stack slot.
    pub extents: Vec<Extent>,
    /// The iterations of this many outer loops reuse it.
    pub private_levels: usize,
    pub per_thread: bool,
    /// Whether it is a packed copy, which may be read at any point of a tile.
    pub is_padded: bool,
}

pub enum Extent {
    /// Subscripts run from zero to one less than this.
    Constant(i64),
    /// Subscripts lie within the hull of these ranges, which depend on parameters alone.
    Hull(Vec<Range>),
}
