//! What the cost model and the strategies need to know of one statement, whatever its order.

use heddle_isl::{Context, Error, Extreme};
use heddle_scop::{
    Access, Affine, Node, Operation, Polyhedron, Scop, Statement, Storage, Stride, Subscript, Type,
    ValueId,
};

/// A set of a statement's counters, one bit a depth.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Counters(u64);

#[derive(Debug)]
pub(crate) struct Profile {
    /// The expected extent of each counter.
    pub extents: Vec<f64>,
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

pub(crate) const LINE_BYTES: i64 = 64;

impl Counters {
    pub fn has(self, depth: usize) -> bool {
        self.0 >> depth & 1 == 1
    }

    fn of(function: &Affine) -> Self {
        Self(function.counters().fold(0, |bits, depth| bits | 1 << depth))
    }

    fn union(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl Profile {
    pub fn of(
        isl: &Context,
        scop: &Scop,
        statement: &Statement,
        sizes: &[Affine],
    ) -> Result<Self, Error> {
        let domain = Polyhedron::new(statement.domain.iter().chain(sizes).cloned());
        let extents = (0..statement.depth()).map(|depth| {
            let whole = extent(isl, scop, statement, &domain, depth)?;
            let is_half = whole >= LEAST_HALVED && is_one_side(scop, statement, depth);
            Ok(if is_half { (whole / 2.0).floor() } else { whole })
        });
        let mut profile = Self {
            extents: extents.collect::<Result<_, Error>>()?,
            varies: Vec::new(),
            addressing: addressing(statement),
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

/// The real extent where it is constant, and otherwise one typical of large problems.
fn extent(
    isl: &Context,
    scop: &Scop,
    statement: &Statement,
    domain: &Polyhedron,
    depth: usize,
) -> Result<f64, Error> {
    const SHALLOW_NEST: f64 = 1000.0;
    const SINGLE_LOOP: f64 = 4_000_000.0;
    const DEEP_NEST: f64 = 200.0;
    const SLIDING_WINDOW: f64 = 7.0;

    let bounds = domain.bounds(depth);
    let widths = bounds.lower.iter().flat_map(|lower| {
        let unit = bounds.upper.iter().filter(|upper| upper.divisor * lower.divisor == 1);
        unit.filter_map(|upper| (upper.numerator.clone() - lower.numerator.clone()).as_constant())
    });
    let counter = Affine::counter(depth);
    let span = match (domain.minimum(isl, &counter)?, domain.maximum(isl, &counter)?) {
        (Extreme::Value(first), Extreme::Value(last)) => Some(last.saturating_sub(first)),
        _ => None,
    };
    if let Some(width) = widths.chain(span).min() {
        return Ok(width.max(0) as f64 + 1.0);
    }
    // The inner counter of `in[x + k]` that leaves the output in place is a filter's width.
    let positions = |access: &Access| -> Vec<Affine> {
        access.subscripts.iter().filter_map(usual_position).cloned().collect()
    };
    let slides = statement.reads().flat_map(|(_, access)| positions(access)).any(|position| {
        position.counters().count() > 1 && position.counters().next_back() == Some(depth)
    });
    let accumulates = statement.writes().flat_map(positions).all(|p| p.slope(depth) == 0);
    let is_rectangular = bounds.upper.iter().any(|b| b.numerator.is_invariant());
    // A line that is swept again and again is as large as a grid.
    let is_lone = depth == 1
        && statement.depth() == 2
        && !accumulates
        && statement.accesses().flat_map(positions).all(|position| position.slope(0) == 0)
        && bounds.lower.iter().chain(&bounds.upper).all(|bound| bound.numerator.is_invariant());
    let deepest = scop.statements.iter().filter(|other| other.shared_depth(statement) > 0);
    // A loop over blocks and the loop inside each block stand for one loop of the source.
    let block = block_size(statement);
    let deepest = deepest.map(Statement::depth).max().unwrap_or(0) - usize::from(block > 1);
    let points = if slides && accumulates && is_rectangular {
        SLIDING_WINDOW
    } else if deepest > 3 {
        DEEP_NEST
    } else if deepest == 1 || deepest == 2 && is_lone {
        SINGLE_LOOP
    } else {
        SHALLOW_NEST
    };
    Ok(if depth == 0 { points / block as f64 } else { points })
}

/// Shorter extents are a block's own.
const LEAST_HALVED: f64 = 100.0;

/// Whether the statement is one of two pieces, on either side of a pivot along this counter.
fn is_one_side(scop: &Scop, statement: &Statement, depth: usize) -> bool {
    let is_edge = |c: &&Affine| c.counters().count() > 1 && c.counters().next_back() == Some(depth);
    let pieces = scop.statements.iter().filter(|other| {
        other.depth() == statement.depth()
            && other.values.iter().len() == statement.values.iter().len()
            && other.line == statement.line
    });
    let others: Vec<&Affine> = pieces.flat_map(|other| &other.domain).filter(is_edge).collect();
    statement.domain.iter().filter(is_edge).any(|edge| {
        let gap = |other: &Affine| (edge.clone() + other.clone()).as_constant();
        others.iter().filter_map(|other| gap(other)).any(|gap| gap < -1)
    })
}

/// The iterations of the source's outermost loop in one of the statement's: 1, unless a variant
/// has cut that loop into blocks.
pub(crate) fn block_size(statement: &Statement) -> i64 {
    const SMALLEST_BLOCK: i64 = 32;
    let bounds = statement.domain.iter().filter(|bound| bound.counters().count() == 2);
    let sizes = bounds.map(|bound| bound.slope(0).abs());
    sizes.filter(|&size| size >= SMALLEST_BLOCK).max().unwrap_or(1)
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
