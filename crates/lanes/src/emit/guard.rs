//! The run-time tests for overlaps in memory.

use std::cell::OnceCell;

use foldhash::HashMap;
use heddle_llvm::{IntPredicate::*, Opcode, Value};

use super::prologue::Prologue;
use crate::analysis::{ArrayId, Atom, Poly, StreamId, Test};
use crate::plan::Index;

/// No offset or stride is larger, so sums of a few of them, times the lanes, do not overflow.
const FARTHEST: i64 = 1 << 46;

/// The bytes from `low` up to but without `high`.
#[derive(Clone, Copy)]
pub struct Span {
    pub low: Value,
    pub high: Value,
}

pub struct Guard<'a> {
    prologue: &'a Prologue<'a>,
    lanes: i64,
    /// What each stream touches in one iteration, from its base and without the lanes' stride.
    streams: Vec<OnceCell<Span>>,
    arrays: Vec<OnceCell<Span>>,
    /// The same modulo the array's pitch, where that can be told.
    columns: Vec<OnceCell<Option<Span>>>,
    pitches: Vec<OnceCell<Option<Pitch>>>,
    /// The bytes after its base that an array which data indexes may use.
    rooms: HashMap<ArrayId, Value>,
}

/// The distance between an array's rows, where the lanes lie side by side within a row.
#[derive(Clone, Copy)]
struct Pitch {
    bytes: Value,
    /// Whether every step of an inner loop stays within a group's columns or is whole rows.
    fits: Value,
}

impl<'a> Guard<'a> {
    pub fn new(prologue: &'a Prologue<'a>, lanes: i64) -> Self {
        let (streams, arrays) =
            (prologue.body.memory.streams.len(), prologue.body.memory.arrays.len());
        Self {
            prologue,
            lanes,
            streams: vec![OnceCell::new(); streams],
            arrays: vec![OnceCell::new(); arrays],
            columns: vec![OnceCell::new(); streams],
            pitches: vec![OnceCell::new(); arrays],
            rooms: HashMap::default(),
        }
    }

    /// `errno` is its address, if a test needs it.
    pub fn test_overlaps(&mut self, errno: Option<Value>) {
        let (prologue, builder) = (self.prologue, &self.prologue.builder);
        for &test in &prologue.body.tests {
            let passes = match test {
                Test::Apart(first, second) => self.are_apart(self.whole(first), self.whole(second)),
                Test::Abreast { read, written, may_lead } => {
                    self.are_abreast(read, written, may_lead)
                }
                Test::Lanes(first, second) => self.lanes_are_apart(first, second),
                Test::Room { open, other } => self.limit_room(open, other),
                Test::Errno(array) => {
                    let low = builder.cast(
                        Opcode::PtrToInt,
                        errno.expect("it was asked for"),
                        prologue.wide(),
                    );
                    self.are_apart(
                        self.whole(array),
                        Span { low, high: self.add(low, prologue.number(4)) },
                    )
                }
            };
            prologue.require(passes);
        }
    }

    /// The least and the greatest value of an index that keeps all its streams in their rooms.
    pub fn limits(&self, index: &Index) -> [Value; 2] {
        let (prologue, builder) = (self.prologue, &self.prologue.builder);
        let floor = |bytes: Value, scale: i64| {
            let is_negative = builder.icmp(Slt, bytes, prologue.number(0));
            let bias = builder.select(is_negative, prologue.number(1 - scale), prologue.number(0));
            builder.binary(Opcode::SDiv, self.add(bytes, bias), prologue.number(scale))
        };
        let limits = index.streams.iter().map(|&(id, scale)| {
            let stream = &prologue.body.memory[id];
            let fixed =
                self.near(prologue.wrapping(&stream.position.split(|it| !it.is_invariant()).1));
            let least = self.sub(prologue.number(scale - 1 - stream.low), fixed);
            let most =
                self.sub(self.rooms[&stream.array], self.add(fixed, prologue.number(stream.high)));
            [least, most].map(|bytes| floor(bytes, scale))
        });
        let both = |a: [Value; 2], b: [Value; 2]| {
            [prologue.extreme("smax", a[0], b[0]), prologue.extreme("smin", a[1], b[1])]
        };
        let [least, most] = limits.reduce(both).expect("an index has a stream");
        prologue.require_that(Sle, least, most);
        [least, most]
    }

    /// What an array touches in one iteration, from its base and without the lanes' stride.
    pub fn span(&self, id: ArrayId) -> Span {
        *self.arrays[id.0].get_or_init(|| {
            let spans =
                self.prologue.body.memory[id].streams.iter().map(|&stream| self.stream(stream));
            spans.reduce(|a, b| self.union(a, b)).expect("an array has a stream")
        })
    }

    fn stream(&self, id: StreamId) -> Span {
        *self.streams[id.0].get_or_init(|| {
            let (prologue, memory) = (self.prologue, &self.prologue.body.memory);
            let (stream, array) = (&memory[id], memory.array_of(id));
            let (moving, fixed) =
                stream.position.split(|atom| atom == Atom::LANE).1.split(|it| !it.is_invariant());
            let mut first = prologue.wrapping(&fixed);
            if array.streams.len() > 1 || !moving.is_zero() || array.role.is_private() {
                first = self.near(first);
            }
            let Span { low, high } = self.range(&moving);
            let at = |end, offset| self.add(self.add(first, end), prologue.number(offset));
            Span { low: at(low, stream.low), high: at(high, stream.high) }
        })
    }

    /// The least and the greatest value of a polynomial in the counters.
    pub fn range(&self, poly: &Poly) -> Span {
        let vertices =
            self.prologue.body.counters.vertices(poly).expect("the counters are bounded");
        let values = vertices.iter().map(|vertex| self.near(self.prologue.exact(vertex)));
        values
            .map(|it| Span { low: it, high: it })
            .reduce(|a, b| self.union(a, b))
            .expect("there is a vertex")
    }

    /// The addresses that an array touches in its first iteration.
    fn first(&self, id: ArrayId) -> Span {
        let Span { low, high } = self.span(id);
        Span { low: self.add(self.base(id), low), high: self.add(self.base(id), high) }
    }

    /// The addresses that an array touches in the whole loop.
    fn whole(&self, id: ArrayId) -> Span {
        let (first, walk) =
            (self.first(id), self.range(&(self.stride(id) * &Poly::atom(Atom::LANE))));
        Span { low: self.add(first.low, walk.low), high: self.add(first.high, walk.high) }
    }

    fn are_apart(&self, first: Span, second: Span) -> Value {
        let builder = &self.prologue.builder;
        let starts_after =
            |a: Span, b: Span| builder.icmp(Uge, self.sub(a.low, b.low), self.sub(b.high, b.low));
        builder.binary(Opcode::And, starts_after(first, second), starts_after(second, first))
    }

    fn are_abreast(&self, read: ArrayId, written: ArrayId, may_lead: bool) -> Value {
        let step = self.step(read);
        let [first, second] = [read, written].map(|id| self.first(id));
        let in_group = |span: Span| Span {
            high: self.add(span.high, self.times(step, self.lanes - 1)),
            ..span
        };
        let are_apart = self.are_apart(in_group(first), in_group(second));
        if !may_lead {
            return are_apart;
        }
        let lead = self.sub(self.add(first.low, step), second.high);
        self.or(are_apart, self.prologue.builder.icmp(Sge, lead, self.prologue.number(0)))
    }

    fn lanes_are_apart(&self, first: StreamId, second: StreamId) -> Value {
        let (builder, array) = (&self.prologue.builder, self.prologue.body.memory[first].array);
        let step = self.step(array);
        let reach = self.times(step, self.lanes - 1);
        // Both lie within one lane's share, or all lanes of the one lie before those of the other.
        let are_apart = |a: Span, b: Span| {
            let precedes = |a: Span, b: Span| builder.icmp(Sge, self.sub(b.low, a.high), reach);
            let is_narrow = builder.icmp(Sle, self.width(self.union(a, b)), step);
            self.or(is_narrow, self.or(precedes(a, b), precedes(b, a)))
        };
        let in_rows = are_apart(self.stream(first), self.stream(second));
        let (Some(pitch), Some(a), Some(b)) =
            (self.pitch(array), self.column(first), self.column(second))
        else {
            return in_rows;
        };
        // Of the copies of `a` that lie whole rows apart, take the one nearest to `b`.
        let (distance, half) = (
            self.sub(a.low, b.low),
            builder.binary(Opcode::LShr, pitch.bytes, self.prologue.number(1)),
        );
        let [zero, back] = [0, -1].map(|rows| self.times(pitch.bytes, rows));
        let forth =
            builder.select(builder.icmp(Slt, distance, self.sub(zero, half)), pitch.bytes, zero);
        let shift = builder.select(builder.icmp(Sgt, distance, half), back, forth);
        let a = Span { low: self.add(a.low, shift), high: self.add(a.high, shift) };
        let stays_in_row =
            builder.icmp(Sle, self.add(self.width(self.union(a, b)), reach), pitch.bytes);
        let in_columns = [pitch.fits, stays_in_row]
            .into_iter()
            .fold(are_apart(a, b), |a, b| builder.binary(Opcode::And, a, b));
        self.or(in_rows, in_columns)
    }

    /// The steps that the inner loops take through a stream, if they are invariant.
    fn slopes(&self, id: StreamId) -> Option<Vec<(Atom, Poly)>> {
        let body = self.prologue.body;
        let counters = body.control.inner_levels().map(Atom::Counter);
        let slopes = counters.map(|it| {
            Some((it, body.memory[id].position.linear_in(it)?.0)).filter(|it| it.1.is_invariant())
        });
        Some(slopes.collect::<Option<Vec<_>>>()?.into_iter().filter(|it| !it.1.is_zero()).collect())
    }

    /// The size of a slope if it leaves a group's columns, and else zero.
    fn across_rows(&self, array: ArrayId, slope: &Poly) -> Value {
        let (builder, size) = (&self.prologue.builder, self.size(slope));
        builder.select(
            builder.icmp(Sge, size, self.times(self.step(array), self.lanes)),
            size,
            self.prologue.number(0),
        )
    }

    fn pitch(&self, id: ArrayId) -> Option<Pitch> {
        *self.pitches[id.0].get_or_init(|| {
            let (prologue, builder) = (self.prologue, &self.prologue.builder);
            let slopes = prologue.body.memory[id].streams.iter().map(|&stream| self.slopes(stream));
            let mut slopes: Vec<Poly> =
                slopes.collect::<Option<Vec<_>>>()?.into_iter().flatten().map(|it| it.1).collect();
            slopes.sort();
            slopes.dedup();
            let sizes: Vec<Value> =
                slopes.iter().map(|slope| self.across_rows(id, slope)).collect();
            // Zero wraps round to the greatest number.
            let lessened = sizes.iter().map(|&size| self.add(size, prologue.number(-1)));
            let least = lessened.reduce(|a, b| prologue.extreme("umin", a, b))?;
            let bytes = self.add(
                prologue.extreme("umin", least, prologue.number(FARTHEST)),
                prologue.number(1),
            );
            let rests = sizes.iter().map(|&size| builder.binary(Opcode::URem, size, bytes));
            Some(Pitch {
                bytes,
                fits: builder.icmp(Eq, rests.reduce(|a, b| self.or(a, b))?, prologue.number(0)),
            })
        })
    }

    fn column(&self, id: StreamId) -> Option<Span> {
        *self.columns[id.0].get_or_init(|| {
            let (prologue, builder, stream) =
                (self.prologue, &self.prologue.builder, &self.prologue.body.memory[id]);
            let (pitch, zero) = (self.pitch(stream.array)?.bytes, prologue.number(0));
            let first = self.near(
                prologue
                    .wrapping(&(&stream.position.split(|it| !it.is_invariant()).1 + stream.low)),
            );
            let rest = builder.binary(Opcode::SRem, first, pitch);
            let low = self.add(rest, builder.select(builder.icmp(Slt, rest, zero), pitch, zero));
            let mut span =
                Span { low, high: self.add(low, prologue.number(stream.high - stream.low)) };
            for (counter, slope) in self.slopes(id)? {
                let walk = self.range(&(&slope * &Poly::atom(counter)));
                let is_within = builder.icmp(Eq, self.across_rows(stream.array, &slope), zero);
                let grown = |end, by| self.add(end, builder.select(is_within, by, zero));
                span = Span { low: grown(span.low, walk.low), high: grown(span.high, walk.high) };
            }
            Some(span)
        })
    }

    fn limit_room(&mut self, open: ArrayId, other: ArrayId) -> Value {
        let (prologue, builder, base) = (self.prologue, &self.prologue.builder, self.base(open));
        let Span { low, high } = match prologue.body.memory[other].stride {
            Some(_) => self.whole(other),
            None => Span { low: self.base(other), high: self.base(other) },
        };
        // An array that lies before the base is nearly 2^64 bytes after it.
        let room = self.rooms.get(&open).copied().unwrap_or(prologue.number(FARTHEST));
        self.rooms.insert(open, prologue.extreme("umin", room, self.sub(low, base)));
        builder.icmp(Uge, self.sub(base, low), self.sub(high, low))
    }

    fn base(&self, id: ArrayId) -> Value {
        let (prologue, builder) = (self.prologue, &self.prologue.builder);
        let base =
            prologue.value(prologue.body.memory[id].base.expect("tested arrays have a base"));
        builder.cast(Opcode::PtrToInt, builder.freeze(base), prologue.wide())
    }

    fn stride(&self, id: ArrayId) -> &Poly {
        self.prologue.body.memory[id].stride.as_ref().expect("data does not index it")
    }

    /// The distance between lanes, without its sign.
    fn step(&self, id: ArrayId) -> Value {
        self.size(self.stride(id))
    }

    fn size(&self, poly: &Poly) -> Value {
        let value = self.near(self.prologue.wrapping(poly));
        self.prologue.extreme("smax", value, self.times(value, -1))
    }

    fn near(&self, value: Value) -> Value {
        let prologue = self.prologue;
        prologue.require_that(
            Ult,
            self.add(value, prologue.number(FARTHEST)),
            prologue.number(2 * FARTHEST),
        );
        value
    }

    fn union(&self, a: Span, b: Span) -> Span {
        Span {
            low: self.prologue.extreme("smin", a.low, b.low),
            high: self.prologue.extreme("smax", a.high, b.high),
        }
    }

    pub fn width(&self, span: Span) -> Value {
        self.sub(span.high, span.low)
    }

    fn add(&self, left: Value, right: Value) -> Value {
        self.prologue.builder.binary(Opcode::Add, left, right)
    }

    fn sub(&self, left: Value, right: Value) -> Value {
        self.prologue.builder.binary(Opcode::Sub, left, right)
    }

    fn times(&self, value: Value, factor: i64) -> Value {
        self.prologue.builder.binary(Opcode::Mul, value, self.prologue.number(factor))
    }

    fn or(&self, left: Value, right: Value) -> Value {
        self.prologue.builder.binary(Opcode::Or, left, right)
    }
}
