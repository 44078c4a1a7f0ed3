//! The unknowns of the affine functions in a schedule.

use heddle_plan::LoopKind;
use heddle_scop::{Access, Affine};

/// `Affine` numbers its counters, so those that are no loop's level are numbered from here.
const MOST_LEVELS: usize = 100;

/// Ordered from the outermost inwards.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Counter {
    /// The iteration of the loop with this many loops above it.
    Level(usize),
    /// A point's row in the register tile.
    Jam,
    /// A point's lane in the register tile.
    Lane,
    /// Stands for `Lane` where a scalar loop visits the lanes.
    OneLane,
    /// A statement's own counter, while it is being solved for.
    Own(usize),
}

impl Counter {
    /// The offsets along the two sides of the register tile.
    pub const OFFSETS: [Self; 2] = [Self::Jam, Self::Lane];

    /// The offset along a loop that is a side of the register tile.
    pub fn offset_of(kind: LoopKind) -> Option<Self> {
        match kind {
            LoopKind::Serial => None,
            LoopKind::Jam => Some(Self::Jam),
            LoopKind::Lanes { .. } => Some(Self::Lane),
        }
    }

    pub fn numbered(number: usize) -> Self {
        match number.checked_sub(MOST_LEVELS) {
            None => Self::Level(number),
            Some(0) => Self::Jam,
            Some(1) => Self::Lane,
            Some(2) => Self::OneLane,
            Some(later) => Self::Own(later - 3),
        }
    }

    pub fn number(self) -> usize {
        match self {
            Self::Level(level) => level,
            Self::Jam => MOST_LEVELS,
            Self::Lane => MOST_LEVELS + 1,
            Self::OneLane => MOST_LEVELS + 2,
            Self::Own(depth) => MOST_LEVELS + 3 + depth,
        }
    }

    pub fn all_in(function: &Affine) -> impl DoubleEndedIterator<Item = Self> + '_ {
        function.counters().map(Self::numbered)
    }

    pub fn is_offset(self) -> bool {
        Self::OFFSETS.contains(&self)
    }

    pub fn affine(self) -> Affine {
        Affine::counter(self.number())
    }

    pub fn slope(self, function: &Affine) -> i64 {
        function.slope(self.number())
    }

    pub fn moves(self, function: &Affine) -> bool {
        self.slope(function) != 0
    }

    /// `function` with `value` in place of this counter.
    pub fn replace(self, function: &Affine, value: &Affine) -> Affine {
        match self.slope(function) {
            0 => function.clone(),
            slope => function.clone() + (value.clone() - self.affine()) * slope,
        }
    }

    pub fn fix(self, function: &Affine, value: i64) -> Affine {
        self.replace(function, &Affine::constant(value))
    }

    pub fn replace_in(self, access: &Access, value: &Affine) -> Access {
        access.map_affine(&|function| self.replace(function, value))
    }
}

/// `function` with both offsets in the register tile replaced at once.
pub(crate) fn at_offsets(function: &Affine, row: &Affine, lane: &Affine) -> Affine {
    function.map_counters(|number| match Counter::numbered(number) {
        Counter::Jam => row.clone(),
        Counter::Lane => lane.clone(),
        other => other.affine(),
    })
}
