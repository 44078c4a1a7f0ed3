//! What a loop reads and writes, when its lanes do so, and what its guard tests.

/// One loop whose iterations run in groups, side by side. Groups run one after another.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    /// The iterations in the widest group.
    pub lanes: i64,
    /// Whether an iteration may make an access several times.
    pub has_inner_loops: bool,
    /// Each is a base address and a stride.
    pub arrays: Vec<Array>,
    /// In the order of the source.
    pub accesses: Vec<Access>,
    /// What is known, or tested before the lanes start.
    pub facts: Vec<Fact>,
    /// When a group tests that a stream stays in its [room](Fact::Room). It gives up if not.
    pub room_tests: Vec<(StreamId, usize)>,
}

/// A place in [`Summary::arrays`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ArrayId(pub usize);

/// The accesses of one array whose addresses differ only by their offsets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct StreamId(pub usize);

/// Accesses that move together from one iteration to the next.
#[derive(Clone, Copy, Debug)]
pub struct Array {
    /// How far they move.
    pub stride: Stride,
    /// Whether each lane has a copy.
    pub is_private: bool,
}

/// The bytes from one iteration's addresses to the next one's.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stride {
    /// So many.
    Constant(i64),
    /// The same in all iterations, and in all arrays with this number.
    Invariant(usize),
    /// Data chooses the addresses.
    Data,
}

/// A load or a store.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// What it lies in.
    pub array: ArrayId,
    /// What its offset counts from.
    pub stream: StreamId,
    /// Its first byte.
    pub offset: i64,
    /// Its size.
    pub bytes: i64,
    /// Whether it writes.
    pub is_store: bool,
    /// Whether it has been moved to this place in the order, past stores to other arrays.
    pub is_moved: bool,
    /// The number of its basic block. An iteration runs all accesses of a block or none.
    pub block: usize,
    /// The number of the value that it loads or stores.
    pub value: usize,
    /// When the new code makes it.
    pub time: Time,
}

/// When an access is made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// Before the first group, for all iterations.
    Ahead,
    /// By all lanes at once, in the group's step of this number.
    Step(usize),
    /// After the group's steps, by one lane after another, in the order of the source.
    Turn,
    /// Never: the load takes the value of this number.
    Known(usize),
    /// Never: nothing uses the load, or a later store replaces this one.
    Never,
}

/// Something that holds whenever the lanes run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Fact {
    /// The two share no byte in the whole loop.
    Apart(ArrayId, ArrayId),
    /// The offsets of all their accesses count from one address.
    SameOrigin(ArrayId, ArrayId),
    /// They share no byte in the first group.
    Abreast(ArrayId, ArrayId),
    /// The same, or else the first reads in no iteration what the second wrote in an earlier one,
    /// as long as both advance by one positive stride.
    Leads(ArrayId, ArrayId),
    /// No lane of the one touches a byte that another lane of the other does.
    LanesApart(StreamId, StreamId),
    /// While the first stays in its room, it does not reach the start of the second.
    Room(ArrayId, ArrayId),
}

impl Access {
    /// Whether it shares a byte with `other`, whose offset counts from `distance` bytes further on.
    pub(super) fn overlaps(&self, other: &Self, distance: i64) -> bool {
        let start = other.offset + distance;
        self.offset < start + other.bytes && start < self.offset + self.bytes
    }

    /// Whether it reaches memory.
    pub(super) fn is_made(&self) -> bool {
        !matches!(self.time, Time::Known(_) | Time::Never)
    }

    pub(super) fn place(&self) -> (StreamId, i64, i64) {
        (self.stream, self.offset, self.bytes)
    }
}
