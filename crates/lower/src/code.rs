//! A plan with its bounds, masks, buffers and copies worked out. Its affine functions are of
//! [`Counter`]s, and each statement still stands for all points of its register tile.

use std::collections::{BTreeMap, BTreeSet};

use heddle_plan::{Freedom, LoopKind};
use heddle_scop::{
    Access, Affine, ArrayId, Node, Operation, Range, Statement, Subscript, Type, ValueId,
};

use crate::counter::Counter;
use crate::exceptions::Padding;
use crate::program::Unrolling;

pub struct Schedule {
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
    /// Whether LLVM may be told that it is parallel, if it is.
    pub is_marked: bool,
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
    /// If it copies to scratch storage: what it must leave at the points that do not run.
    pub padding: Option<Padding>,
    /// For each operation that may raise a floating-point exception, conditions on the data
    /// without which the source may not run it: truth values, and whether they hold.
    pub only_if: BTreeMap<ValueId, Vec<(ValueId, bool)>>,
    /// Those of them whose result may be used where their `when` fails. It is zero there, since a
    /// comparison would signal on a NaN.
    pub zeroed: BTreeSet<ValueId>,
    /// A truth value without which it changes nothing, if a branch on that would skip slow work.
    pub gate: Option<ValueId>,
    /// Whether nearly all its tiles are whole, so that small code matters more at the others.
    pub has_rare_edges: bool,
    pub lookahead: Option<Lookahead>,
}

/// Asks for the vectors of a later iteration, where the hardware would not see them coming.
#[derive(Clone, Copy)]
pub struct Lookahead {
    pub counter: Counter,
    pub iterations: i64,
    /// Whether to leave out accesses that only slide along a row.
    pub is_for_jumps: bool,
}

impl Loop {
    /// Whether every iteration runs the same statements, and no two of them write one array.
    pub fn has_lone_writers(&self) -> bool {
        let mut written = BTreeSet::new();
        let mut arrays = self.body.works().into_iter().flat_map(|work| {
            work.statement.writes().map(|write| write.array).collect::<BTreeSet<_>>()
        });
        self.body.is_straight() && arrays.all(|array| written.insert(array))
    }
}

impl Code {
    pub fn is_straight(&self) -> bool {
        match self {
            Code::Sequence(codes) => codes.iter().all(Code::is_straight),
            Code::Work(_) => true,
            Code::If(..) | Code::Loop(_) => false,
        }
    }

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

    /// Whether a value comes from a copy, and so needs none of its inputs.
    pub fn is_packed(&self, id: ValueId) -> bool {
        self.sources.get(&id).is_some_and(|source| match &self.statement.values[id].operation {
            Operation::Read(read) => read.array != source.array,
            _ => true,
        })
    }

    /// A call runs even if nothing needs its result, but not once more in a copy.
    pub fn always_runs(&self, node: &Node) -> bool {
        matches!(node.operation, Operation::Call { .. }) && self.padding.is_none()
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
            if !(self.always_runs(node) || needed.contains(&id)) {
                continue;
            }
            reads.extend(self.sources.get(&id).map(|source| (id, source)));
            if !self.is_packed(id) {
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

/// The affine functions in the subscripts of `access`.
pub fn positions(access: &Access) -> impl Iterator<Item = &Affine> {
    access.subscripts.iter().filter_map(|subscript| match subscript {
        Subscript::Affine(position) | Subscript::Modulo(position, _) => Some(position),
        Subscript::Computed { .. } => None,
    })
}

/// Whether `counter` takes part in one of those.
pub fn moves(access: &Access, counter: Counter) -> bool {
    positions(access).any(|position| counter.moves(position))
}
