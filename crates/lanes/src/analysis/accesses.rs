//! A summary of what the iteration reads and writes.
//!
//! A *stream* is a set of accesses whose addresses differ by small constants, such as the fields
//! of `u[i - 1]`, `u[i]` and `u[i + 1]`. An *array* is a set of streams with one base pointer
//! and one distance between lanes. All later tests are on these, however many accesses there are.

use std::ops::Index;

use foldhash::HashMap;
pub use heddle_check::lanes::{ArrayId, StreamId};
use heddle_llvm::{Opcode, Type, Value};

use super::forms::{Form, Forms, Range};
use super::poly::{Atom, Poly};
use super::{Control, Counters, MOST_LANES, NodeId};
use crate::Obstacle;
use crate::iteration::Iteration;

/// Constants that lie further apart than this are likely to belong to different rows.
const WIDEST_GAP: i64 = 256;
const MOST_CASES: usize = 4;
const MOST_ARRAYS: usize = 256;

/// A load or a store. A load that chooses between addresses is one access for each.
#[derive(Clone, Debug)]
pub struct Access {
    pub instruction: Value,
    /// None for a load that was moved out of the loop.
    pub node: Option<NodeId>,
    pub stream: StreamId,
    pub offset: i64,
    pub ty: Type,
    pub bytes: i64,
    pub is_store: bool,
    /// When the load chooses this address.
    pub case: Vec<(Value, bool)>,
}

pub struct Stream {
    pub array: ArrayId,
    /// The bytes from the array's base, without the accesses' offsets.
    pub position: Poly,
    /// The least offset, and the end of the access with the greatest.
    pub low: i64,
    pub high: i64,
    pub accesses: Vec<usize>,
    pub is_written: bool,
}

pub struct Array {
    /// None where the base pointer itself changes; a position is then a whole address.
    pub base: Option<Value>,
    /// The bytes from one iteration to the next. None where data takes part in the addresses.
    pub stride: Option<Poly>,
    /// Whether all its addresses are its base plus a constant.
    pub is_scalars: bool,
    pub streams: Vec<StreamId>,
    pub is_written: bool,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Role {
    /// The lanes use the program's memory, and no lane touches what another writes.
    Shared,
    /// A variable of the iteration itself. Each lane has its own.
    Local,
    /// Every iteration writes the same elements before it reads them, so each lane gets a copy.
    /// The original runs the last iteration, which leaves the final contents.
    Scratch,
    /// Iterations may depend on each other through it, so they take turns.
    Serial,
}

#[derive(Default)]
pub struct Memory {
    /// In the order in which the lanes would run them.
    pub accesses: Vec<Access>,
    pub streams: Vec<Stream>,
    pub arrays: Vec<Array>,
    pub needs: Vec<Range>,
    by_instruction: HashMap<Value, Vec<usize>>,
}

/// What puts two accesses into one array.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Family {
    base: Option<Value>,
    stride: Option<Poly>,
    /// For scalars, which of them are read only, written first, or updated.
    role: Option<Role>,
    /// Without a base, each stream stands alone.
    position: Option<Poly>,
}

impl Memory {
    pub fn of(
        iteration: &Iteration,
        control: &Control,
        forms: &mut Forms,
        counters: &Counters,
    ) -> Result<Self, Obstacle> {
        let mut memory = Self::default();
        let entry = iteration.function().entry().instructions().map(|it| (None, it));
        let nodes = control.order().into_iter();
        let body = nodes.flat_map(|node| {
            control.instructions(node).into_iter().map(move |it| (Some(node), it))
        });
        let mut places: Vec<(Family, Poly)> = Vec::new();
        for (node, instruction) in entry.chain(body).collect::<Vec<_>>() {
            let (Some(address), Some(ty)) = (instruction.address(), instruction.accessed_type())
            else {
                continue;
            };
            let is_store = instruction.opcode() == Some(Opcode::Store);
            let mut cases = Vec::new();
            if is_store || !find_cases(address, &[], forms, counters, &mut cases) {
                cases = vec![(Vec::new(), testable(address, forms, counters))];
            }
            for (case, form) in cases {
                let (family, position) = place(&form, iteration, forms, counters);
                let offset = position.constant_term();
                let bytes = iteration.function().module().data_layout().store_bytes(ty) as i64;
                if offset.unsigned_abs() > 1 << 40 {
                    return Err(Obstacle::Dependence);
                }
                let stream = StreamId(0);
                memory.by_instruction.entry(instruction).or_default().push(places.len());
                memory.accesses.push(Access {
                    instruction,
                    node,
                    stream,
                    offset,
                    ty,
                    bytes,
                    is_store,
                    case,
                });
                memory.needs.extend(form.needs);
                places.push((family, &position + -offset));
            }
        }
        let is_certain = |node: Option<NodeId>| {
            node.is_some_and(|node| control.when(node, &|it| iteration.is_invariant(it)).is_some())
        };
        memory.sort_out_scalars(&mut places, &is_certain);
        memory.group(&places);
        if memory.arrays.len() > MOST_ARRAYS {
            return Err(Obstacle::TooLarge);
        }
        for id in memory.array_ids() {
            memory.arrays[id.0].role = memory.role(id, control, &is_certain);
        }
        Ok(memory)
    }

    /// Fields of one record that the loop uses in different ways become different arrays.
    fn sort_out_scalars(
        &self,
        places: &mut [(Family, Poly)],
        is_certain: &dyn Fn(Option<NodeId>) -> bool,
    ) {
        let mut members: HashMap<Family, Vec<usize>> = HashMap::default();
        for (index, (family, _)) in places.iter().enumerate() {
            if family.stride.as_ref().is_some_and(Poly::is_zero) {
                members.entry(family.clone()).or_default().push(index);
            }
        }
        for members in members.values() {
            let accesses: Vec<&Access> = members.iter().map(|&it| &self.accesses[it]).collect();
            if members.iter().any(|&it| !places[it].1.is_zero()) || overlap_in_part(&accesses) {
                continue;
            }
            for (&index, access) in members.iter().zip(&accesses) {
                let mut same = accesses.iter().filter(|it| it.offset == access.offset).peekable();
                let is_scratch =
                    same.peek().is_some_and(|first| first.is_store && is_certain(first.node));
                let role = if is_scratch { Role::Scratch } else { Role::Serial };
                places[index].0.role =
                    Some(if same.any(|it| it.is_store) { role } else { Role::Shared });
            }
        }
    }

    fn group(&mut self, places: &[(Family, Poly)]) {
        let mut arrays: HashMap<&Family, ArrayId> = HashMap::default();
        let mut sorted = Vec::new();
        for (index, (family, position)) in places.iter().enumerate() {
            let array = *arrays.entry(family).or_insert_with(|| {
                self.arrays.push(Array {
                    base: family.base,
                    stride: family.stride.clone(),
                    is_scalars: family.role.is_some(),
                    streams: Vec::new(),
                    is_written: false,
                    role: Role::Shared,
                });
                ArrayId(self.arrays.len() - 1)
            });
            sorted.push((array, position, self.accesses[index].offset, index));
        }
        sorted.sort();
        for (array, position, offset, index) in sorted {
            let continues = |last: &Stream| {
                last.array == array
                    && last.position == *position
                    && offset <= last.high + WIDEST_GAP
            };
            if !self.streams.last().is_some_and(continues) {
                self.arrays[array.0].streams.push(StreamId(self.streams.len()));
                let (position, accesses) = (position.clone(), Vec::new());
                self.streams.push(Stream {
                    array,
                    position,
                    low: offset,
                    high: offset,
                    accesses,
                    is_written: false,
                });
            }
            let (id, access) = (StreamId(self.streams.len() - 1), &mut self.accesses[index]);
            let stream = &mut self.streams[id.0];
            access.stream = id;
            stream.high = stream.high.max(offset + access.bytes);
            stream.accesses.push(index);
            stream.is_written |= access.is_store;
            self.arrays[array.0].is_written |= access.is_store;
        }
    }

    fn role(
        &self,
        id: ArrayId,
        control: &Control,
        is_certain: &dyn Fn(Option<NodeId>) -> bool,
    ) -> Role {
        let (array, accesses) = (&self[id], self.accesses_to(id));
        // Two families on one base would need the guard to know where the data leads.
        let meets_data = self.arrays.iter().any(|other| {
            array.base.is_some()
                && other.base == array.base
                && (other.is_written || array.is_written)
                && (other.stride.is_none() || array.stride.is_none())
        });
        match &array.stride {
            _ if array.base.is_some_and(|base| base.opcode() == Some(Opcode::Alloca)) => {
                Role::Local
            }
            _ if meets_data => Role::Serial,
            _ if !array.is_written => Role::Shared,
            Some(stride) if stride.is_zero() => {
                // The guard decides. This only spares the code for loops that it would surely refuse.
                let follows = |store: usize, earlier: &&Access| {
                    let nodes = earlier.node.zip(accesses[store].node);
                    nodes.is_none_or(|(earlier, later)| control.may_precede(earlier, later))
                };
                let is_first =
                    |store: usize| !accesses[..store].iter().any(|it| follows(store, it));
                let is_filled_first = (0..accesses.len()).any(|it| {
                    accesses[it].is_store && is_first(it) && is_certain(accesses[it].node)
                });
                if is_filled_first && self.has_one_element(id) {
                    Role::Scratch
                } else {
                    Role::Serial
                }
            }
            Some(stride) if !self.surely_depends(id, stride, control) => Role::Shared,
            _ => Role::Serial,
        }
    }

    /// Whether the array's accesses all have one size, and are whole elements of that size apart.
    pub fn has_one_element(&self, id: ArrayId) -> bool {
        let accesses = self.accesses_to(id);
        let (bytes, first) = (accesses[0].bytes, accesses[0].offset);
        accesses.iter().all(|it| {
            it.bytes == bytes
                && (it.offset - first) % bytes == 0
                && self[it.stream].position.content() % bytes == 0
        })
    }

    /// Finds the dependences between lanes that show without run-time values. For one stream of a
    /// body without loops and with a constant stride, those are all.
    fn surely_depends(&self, id: ArrayId, stride: &Poly, control: &Control) -> bool {
        let streams = || self[id].streams.iter().map(|&it| &self[it]);
        let multiples: Vec<Poly> = [-2, -1, 1, 2].iter().map(|&times| stride * times).collect();
        streams().filter(|stream| stream.is_written).any(|written| {
            let slopes = control
                .inner_levels()
                .filter_map(|it| written.position.linear_in(Atom::Counter(it)));
            let walks_alike = slopes.into_iter().any(|(slope, _)| multiples.contains(&slope));
            let mut accesses: Vec<usize> = written.accesses.clone();
            accesses.sort();
            let accesses: Vec<&Access> = accesses.iter().map(|&it| &self.accesses[it]).collect();
            let leading_loads =
                accesses.iter().take_while(|it| !it.is_store && !control.has_inner_loops()).count();
            walks_alike
                || overlap_in_part(&accesses)
                || streams().any(|other| {
                    let apart = &other.position - &written.position;
                    let Some(step) = stride.as_constant().filter(|_| apart.is_zero()) else {
                        let is_row = |row: &Poly| (&apart - row).as_constant().is_some();
                        return stride.as_constant().is_none() && multiples.iter().any(is_row);
                    };
                    let is_same = std::ptr::eq(other, written);
                    let stores = accesses.iter().filter(|it| it.is_store);
                    stores.into_iter().any(|store| {
                        other.accesses.iter().map(|&it| &self.accesses[it]).any(|access| {
                            // A load that comes first may read what a later iteration overwrites.
                            let leads = is_same
                                && accesses[..leading_loads]
                                    .iter()
                                    .any(|it| std::ptr::eq(*it, access));
                            (1..MOST_LANES).any(|lanes| {
                                overlap(access, lanes * step, store)
                                    || !leads && overlap(access, -lanes * step, store)
                            })
                        })
                    })
                })
        })
    }

    pub fn array_ids(&self) -> impl Iterator<Item = ArrayId> + use<> {
        (0..self.arrays.len()).map(ArrayId)
    }

    /// In the order in which they run.
    pub fn accesses_to(&self, id: ArrayId) -> Vec<&Access> {
        let mut indices: Vec<usize> =
            self[id].streams.iter().flat_map(|&it| &self[it].accesses).copied().collect();
        indices.sort();
        indices.into_iter().map(|index| &self.accesses[index]).collect()
    }

    /// None unless it is a load or a store.
    pub fn accesses_of(&self, instruction: Value) -> impl Iterator<Item = &Access> {
        self.by_instruction.get(&instruction).into_iter().flatten().map(|&it| &self.accesses[it])
    }

    pub fn array_of(&self, stream: StreamId) -> &Array {
        &self[self[stream].array]
    }
}

impl Role {
    pub fn is_private(self) -> bool {
        matches!(self, Self::Local | Self::Scratch)
    }
}

fn overlap(moved: &Access, by: i64, other: &Access) -> bool {
    moved.offset + by < other.offset + other.bytes && other.offset < moved.offset + by + moved.bytes
}

fn overlap_in_part(accesses: &[&Access]) -> bool {
    let mut spans: Vec<(i64, i64)> = accesses.iter().map(|it| (it.offset, it.bytes)).collect();
    spans.sort();
    spans.dedup();
    spans.windows(2).any(|pair| pair[0].0 + pair[0].1 > pair[1].0)
}

type Case = (Vec<(Value, bool)>, Form);

/// Splits an address that data chooses into cases that are each affine.
fn find_cases(
    address: Value,
    decided: &[(Value, bool)],
    forms: &mut Forms,
    counters: &Counters,
    cases: &mut Vec<Case>,
) -> bool {
    let form = if decided.is_empty() { forms.of(address) } else { forms.given(address, decided) };
    if counters.is_bounded(&form) {
        let is_local = form.base.is_some_and(|base| base.opcode() == Some(Opcode::Alloca));
        cases.push((decided.to_vec(), form));
        return cases.len() <= MOST_CASES && (decided.is_empty() || !is_local);
    }
    let Some(choice) = form.choice.filter(|_| decided.len() < MOST_CASES) else { return false };
    let condition = forms.condition_of(choice);
    // A condition that is computed only in one case of another cannot be asked in the other.
    forms.is_known_at(condition, address)
        && [true, false].into_iter().all(|holds| {
            find_cases(address, &[decided, &[(condition, holds)]].concat(), forms, counters, cases)
        })
}

/// The form of an address, or else the address as it is, if the guard cannot test that form.
fn testable(address: Value, forms: &mut Forms, counters: &Counters) -> Form {
    let form = forms.of(address);
    if form.needs.iter().all(|range| counters.vertices(&range.poly).is_some()) {
        return form;
    }
    Form { poly: Poly::atom(forms.atom(address)), ..Form::default() }
}

fn place(
    form: &Form,
    iteration: &Iteration,
    forms: &mut Forms,
    counters: &Counters,
) -> (Family, Poly) {
    let is_local = form.base.is_some_and(|base| base.opcode() == Some(Opcode::Alloca));
    let Some(base) = form.base.filter(|&base| is_local || iteration.is_invariant(base)) else {
        let position = Some(&form.poly + -form.poly.constant_term());
        return (Family { base: None, stride: None, role: None, position }, form.poly.clone());
    };
    let position = &form.poly - &Poly::atom(forms.atom(base));
    let stride = position.linear_in(Atom::LANE).map(|(stride, _)| stride);
    let is_modest = |stride: &Poly| stride.is_invariant() && stride.largest_factor() < 1 << 40;
    let stride =
        stride.filter(|it| is_modest(it) && !is_local && counters.vertices(&position).is_some());
    (Family { base: Some(base), stride, role: None, position: None }, position)
}

impl Index<StreamId> for Memory {
    type Output = Stream;

    fn index(&self, id: StreamId) -> &Stream {
        &self.streams[id.0]
    }
}

impl Index<ArrayId> for Memory {
    type Output = Array;

    fn index(&self, id: ArrayId) -> &Array {
        &self.arrays[id.0]
    }
}
