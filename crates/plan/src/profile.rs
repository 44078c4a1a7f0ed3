//! What the cost model and the search need to know of one statement, whatever its order.

use foldhash::HashMap;
use heddle_isl::{Context, Error};
use heddle_machine::LINE_BYTES;
use heddle_scop::{
    Access, Affine, LoopId, Node, Operation, Scop, Statement, Storage, Stride, Subscript, Type,
    ValueId,
};

use crate::sizes::{Length, Sizes};

/// A set of a statement's counters, one bit a depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counters(u64);

#[derive(Clone, Debug)]
pub(crate) struct Profile {
    /// The limits on each loop.
    pub lengths: Vec<Vec<Length>>,
    /// The mean trips of each loop, at the sizes that the search plans for.
    pub extents: Vec<f64>,
    /// At those sizes, the distance between the ends of each loop that no counter moves.
    pub room: Vec<f64>,
    numbers: Vec<ValueId>,
    /// For each node, the counters that its value depends on.
    varies: Vec<Counters>,
    /// For each node, whether it serves only subscripts that have an affine interior.
    addressing: Vec<bool>,
}

/// How an access moves through memory as one counter advances.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Motion {
    Fixed,
    Contiguous,
    /// By this many bytes, which is less than a cache line.
    Near(i64),
    /// By an increment that only the run knows. It is probably contiguous, and LLVM's vectorizer
    /// makes a version for that, but each of Heddle's lanes needs an address.
    Stepped,
    Far,
}

/// The values seen so far, by their innermost loop.
type Numbers = HashMap<(Option<LoopId>, Node), ValueId>;

impl Counters {
    pub fn has(self, depth: usize) -> bool {
        self.0 >> depth & 1 == 1
    }

    pub fn depths(self) -> impl Iterator<Item = usize> {
        let rest = |bits: &u64| Some(bits & bits.wrapping_sub(1));
        let all = std::iter::successors(Some(self.0), rest).take_while(|&bits| bits != 0);
        all.map(|bits| bits.trailing_zeros() as usize)
    }

    fn of(function: &Affine) -> Self {
        Self(function.counters().fold(0, |bits, depth| bits | 1 << depth))
    }

    fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Profile {
    /// One for each statement. Their extents are empty until `resize`.
    pub fn all(isl: &Context, scop: &Scop) -> Result<Vec<Self>, Error> {
        let mut numbers = HashMap::default();
        scop.statements.iter().map(|statement| Self::of(isl, statement, &mut numbers)).collect()
    }

    fn of(isl: &Context, statement: &Statement, numbers: &mut Numbers) -> Result<Self, Error> {
        let lengths = (0..statement.depth()).map(|depth| Length::all(isl, statement, depth));
        let mut profile = Self {
            lengths: lengths.collect::<Result<_, _>>()?,
            extents: Vec::new(),
            room: Vec::new(),
            varies: Vec::new(),
            addressing: addressing(statement),
            numbers: number_values(statement, numbers),
        };
        for (_, node) in statement.values.iter() {
            let own = match &node.operation {
                Operation::Index(position) => Counters::of(position),
                Operation::Read(access) => profile.moves(access),
                _ => Counters::default(),
            };
            let varies = node.inputs().fold(own, |all, input| all.union(profile.varies(input)));
            profile.varies.push(varies);
        }
        Ok(profile)
    }

    pub fn resize(&mut self, sizes: &Sizes) {
        self.extents = self.extents_at(sizes);
        let room = |lengths: &Vec<Length>| {
            let fixed = lengths.iter().filter(|length| length.is_fixed);
            fixed.map(|length| length.trips(sizes)).fold(f64::INFINITY, f64::min)
        };
        self.room = self.lengths.iter().map(room).collect();
    }

    /// The mean trips of each loop.
    pub fn extents_at(&self, sizes: &Sizes) -> Vec<f64> {
        /// For a loop that only the range of an integer type limits.
        const UNKNOWN: f64 = 1000.0;
        let least = |lengths: &Vec<Length>| {
            lengths.iter().map(|length| length.trips(sizes)).reduce(f64::min).unwrap_or(UNKNOWN)
        };
        self.lengths.iter().map(least).collect()
    }

    /// Whether the trips of a loop are known at compile time.
    pub fn is_constant(&self, depth: usize) -> bool {
        let is_constant = |length: &Length| length.span.as_constant().is_some();
        matches!(&self.lengths[depth][..], [only] if only.is_fixed && is_constant(only))
    }

    /// The same for equal values of statements in one loop.
    pub fn number(&self, value: ValueId) -> usize {
        self.numbers[value.0].0
    }

    pub fn varies(&self, value: ValueId) -> Counters {
        self.varies[value.0]
    }

    pub fn is_addressing(&self, value: ValueId) -> bool {
        self.addressing[value.0]
    }

    /// The counters that select the element.
    pub fn moves(&self, access: &Access) -> Counters {
        access.subscripts.iter().fold(Counters::default(), |all, s| all.union(self.selects(s)))
    }

    pub fn selects(&self, subscript: &Subscript) -> Counters {
        match subscript {
            Subscript::Affine(position) | Subscript::Modulo(position, _) => Counters::of(position),
            Subscript::Computed { value, .. } => self.varies(*value),
        }
    }

    pub fn motion(&self, scop: &Scop, access: &Access, ty: Type, depth: usize) -> Motion {
        let array = &scop[access.array];
        if !self.moves(access).has(depth) {
            return Motion::Fixed;
        }
        if array.is_temporary() || array.storage == Storage::Effect {
            let mut outer = access.subscripts.iter().rev().skip(1);
            let jumps = array.is_temporary() && outer.any(|s| self.selects(s).has(depth));
            return if jumps { Motion::Far } else { Motion::Contiguous };
        }
        let (mut bytes, mut is_stepped) = (0_i64, false);
        for (position, (subscript, stride)) in
            access.subscripts.iter().zip(&array.strides).enumerate()
        {
            if !self.selects(subscript).has(depth) {
                continue;
            }
            let is_indirect = position == 0 && !matches!(array.storage, Storage::Flat(_));
            match (usual_position(subscript), stride) {
                (Some(usual), Stride::Constant(stride)) if !is_indirect => {
                    bytes = bytes.saturating_add(usual.slope(depth).saturating_mul(*stride));
                }
                (Some(_), Stride::Variable(id)) if scop.parameters[id.0].is_increment => {
                    is_stepped = true;
                }
                _ => return Motion::Far,
            }
        }
        match bytes.saturating_abs() {
            _ if is_stepped => Motion::Stepped,
            distance if distance == ty.bytes() => Motion::Contiguous,
            distance if distance < LINE_BYTES => Motion::Near(distance),
            _ => Motion::Far,
        }
    }

    /// The size of the widest value that differs from lane to lane along `depth`.
    pub fn lane_bytes(&self, statement: &Statement, depth: usize) -> i64 {
        let is_data = |&(id, node): &(ValueId, &Node)| {
            self.varies(id).has(depth)
                && !self.is_addressing(id)
                && !matches!(node.operation, Operation::Index(_))
        };
        let computed = statement.values.iter().filter(is_data).map(|(_, node)| node.ty);
        let stored = statement.stores.iter().map(|store| statement.values[store.value].ty);
        computed.chain(stored).map(Type::bytes).max().unwrap_or(1)
    }
}

/// What a subscript is at nearly all points, if that is affine.
pub(crate) fn usual_position(subscript: &Subscript) -> Option<&Affine> {
    match subscript {
        Subscript::Affine(position) => Some(position),
        Subscript::Computed { interior, .. } => interior.as_ref().map(|i| &i.position),
        Subscript::Modulo(..) => None,
    }
}

/// Every access with the type of its element, and whether it writes.
pub(crate) fn typed_accesses(statement: &Statement) -> impl Iterator<Item = (&Access, Type, bool)> {
    let reads = statement.reads().map(|(id, access)| (access, statement.values[id].ty, false));
    reads.chain(statement.stores.iter().map(|s| (&s.access, statement.values[s.value].ty, true)))
}

fn number_values(statement: &Statement, known: &mut Numbers) -> Vec<ValueId> {
    let mut numbers: Vec<ValueId> = Vec::new();
    for (_, node) in statement.values.iter() {
        let mut node = node.clone();
        node.operands.iter_mut().chain(&mut node.when).for_each(|id| *id = numbers[id.0]);
        if let Operation::Read(access) = &mut node.operation {
            *access = access.renumbered(&numbers);
        }
        let next = ValueId(known.len());
        numbers.push(*known.entry((statement.loops.last().copied(), node)).or_insert(next));
    }
    numbers
}

fn addressing(statement: &Statement) -> Vec<bool> {
    let mut addressing = vec![true; statement.values.iter().len()];
    let gathers = |access: &Access| -> Vec<ValueId> {
        let values = access.subscripts.iter().filter_map(|subscript| match subscript {
            Subscript::Computed { value, interior: None } => Some(*value),
            _ => None,
        });
        values.collect()
    };
    for store in &statement.stores {
        for value in store.when.into_iter().chain([store.value]).chain(gathers(&store.access)) {
            addressing[value.0] = false;
        }
    }
    for (id, node) in statement.values.iter().rev() {
        addressing[id.0] &= !matches!(node.operation, Operation::Call { .. });
        if !addressing[id.0] {
            let indices = match &node.operation {
                Operation::Read(access) => gathers(access),
                _ => Vec::new(),
            };
            for input in node.operands.iter().copied().chain(node.when).chain(indices) {
                addressing[input.0] = false;
            }
        }
    }
    addressing
}
