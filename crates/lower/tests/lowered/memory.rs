//! Byte-addressed memory that holds only what the model touches, and notices every other access.

use std::collections::{BTreeMap, HashMap};

use heddle_scop::{Element, Machine, Outcome, Scop, Storage, Stride, Type};

/// What a byte holds before it is written. As a `double` or a `float` it is a signalling NaN.
const UNWRITTEN: [u8; 8] = 0x7FF1_0001_7F81_0001_u64.to_le_bytes();
/// A load may cover the other fields of a record, and no record is longer than this.
const MOST_GAP_BYTES: u64 = 128;
/// Each array has this much room on both sides of its base.
const ROOM: u64 = 1 << 36;

#[derive(Default)]
pub struct Memory {
    bytes: HashMap<u64, u8>,
    /// The bytes of the user's arrays that the model touches, with whether it writes them.
    users: BTreeMap<u64, bool>,
    /// The starts and ends of live allocations.
    blocks: BTreeMap<u64, u64>,
    allocations: u64,
}

impl Memory {
    /// The elements that `outcome` touched, with the values that they had at first.
    pub fn new(scop: &Scop, parameters: &[i64], model: &Machine<'_>, outcome: &Outcome) -> Self {
        let mut memory = Self::default();
        for element in &outcome.touched {
            let ty = type_of(scop, element);
            let (address, entry) = locate(scop, parameters, element);
            let is_written = outcome.written.contains_key(element);
            memory.provide(address, ty, model.peek(element, ty), is_written);
            entry.inspect(|&(entry, row)| memory.provide(entry, Type::Pointer, row, false));
        }
        memory
    }

    pub fn allocate(&mut self, bytes: u64) -> u64 {
        self.allocations += 1;
        // Like `malloc`, it aligns to 16 bytes and no more.
        let start = (1 << 60) + (self.allocations << 30) + 16;
        self.blocks.insert(start, start + bytes);
        start
    }

    pub fn release(&mut self, start: u64) {
        self.blocks.remove(&start).expect("only a live block is released");
    }

    pub fn load(&self, address: u64, ty: Type) -> u64 {
        let bytes = (address..address + ty.bytes() as u64).rev().map(|at| {
            let mut below = self.users.range(at.saturating_sub(MOST_GAP_BYTES)..=at);
            let mut above = self.users.range(at..at + MOST_GAP_BYTES);
            let is_among_fields = below.next().is_some() && above.next().is_some();
            assert!(is_among_fields || self.is_allocated(at), "a load from {at:#x}");
            self.bytes.get(&at).copied().unwrap_or(UNWRITTEN[at as usize % 8])
        });
        ty.truncate(bytes.fold(0, |bits, byte| bits << 8 | u64::from(byte)))
    }

    pub fn store(&mut self, address: u64, ty: Type, bits: u64) {
        for (at, byte) in (address..address + ty.bytes() as u64).zip(bits.to_le_bytes()) {
            assert!(
                self.users.get(&at) == Some(&true) || self.is_allocated(at),
                "a store to {at:#x}"
            );
            self.bytes.insert(at, byte);
        }
    }

    fn is_allocated(&self, address: u64) -> bool {
        self.blocks.range(..=address).next_back().is_some_and(|(_, &end)| address < end)
    }

    fn provide(&mut self, address: u64, ty: Type, bits: u64, is_written: bool) {
        for (at, byte) in (address..address + ty.bytes() as u64).zip(bits.to_le_bytes()) {
            self.users.insert(at, is_written);
            self.bytes.insert(at, byte);
        }
    }
}

/// The named sizes, and strides far larger than any of them.
pub fn parameters(scop: &Scop, sizes: &[(&str, i64)]) -> Vec<i64> {
    let mut parameters = scop.parameter_values(sizes);
    for array in &scop.arrays {
        for (place, stride) in array.strides.iter().rev().enumerate() {
            if let Stride::Variable(id) = stride {
                parameters[id.0] = 8 << (10 * place);
            }
        }
    }
    parameters
}

/// The value of a pointer among the inputs.
pub fn base(input: usize) -> u64 {
    2 * ROOM * (input as u64 + 1)
}

/// The address of an element; for one in a row, also that row's entry in its table, and its value.
pub fn locate(scop: &Scop, parameters: &[i64], (array, at): &Element) -> (u64, Option<(u64, u64)>) {
    let offset = |from: usize| {
        let terms =
            scop[*array].strides.iter().zip(at).skip(from).map(|(stride, at)| match stride {
                Stride::Constant(bytes) => at * bytes,
                Stride::Variable(id) => at * parameters[id.0],
            });
        terms.sum::<i64>()
    };
    let (start, entry) = match scop[*array].storage {
        Storage::Flat(input) => return (base(input.0).wrapping_add_signed(offset(0)), None),
        Storage::Alternating(inputs) => (base(inputs[at[0] as usize].0), None),
        Storage::Rows(table) => {
            let row = (base(table.0) + ROOM / 2).wrapping_add_signed(-at[0] << 24);
            (row, Some((base(table.0).wrapping_add_signed(8 * at[0]), row)))
        }
        Storage::Temporary(_) | Storage::Effect => unreachable!("they are not in memory"),
    };
    (start.wrapping_add_signed(offset(1)), entry)
}

pub fn type_of(scop: &Scop, (array, _): &Element) -> Type {
    let mut types = scop.statements.iter().flat_map(|statement| {
        let writes = statement.stores.iter().map(|store| (store.value, &store.access));
        let own = statement.reads().chain(writes).filter(|(_, access)| access.array == *array);
        own.map(|(id, _)| statement.values[id].ty)
    });
    types.next().expect("a touched array has an access")
}
