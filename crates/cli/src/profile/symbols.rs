//! Turns addresses in an executable or library into functions and lines.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use addr2line::gimli::{Dwarf, EndianSlice, LittleEndian};
use anyhow::Result;
use object::{Object, ObjectSection, ObjectSymbol, SymbolKind};

type Lines<'a> = addr2line::Context<EndianSlice<'a, LittleEndian>>;

/// Code that the compiler merged from several lines has none. It is taken to belong with the code
/// before it, as far back as this.
const MOST_BYTES_WITHOUT_LINE: u64 = 512;

/// What is known of one address.
#[derive(Default)]
pub struct Code {
    pub symbol: Option<String>,
    /// Its file and line, followed by the calls through which it was inlined.
    pub lines: Vec<(String, u32)>,
}

/// Looks up `addresses`, which are those of the file.
pub fn look_up(path: &Path, addresses: impl Iterator<Item = u64>) -> Result<HashMap<u64, Code>> {
    let bytes = fs::read(path)?;
    let file = object::File::parse(&*bytes)?;
    let dwarf = Dwarf::load(|section| -> Result<_> {
        let bytes =
            file.section_by_name(section.name()).map(|it| it.compressed_data()).transpose()?;
        let bytes = bytes.filter(|it| it.format == object::CompressionFormat::None);
        Ok(EndianSlice::new(bytes.map_or(&[], |it| it.data), LittleEndian))
    })?;
    let lines = Lines::from_dwarf(dwarf)?;
    let functions = file.symbols().chain(file.dynamic_symbols());
    let mut functions: Vec<_> = functions.filter(|it| it.kind() == SymbolKind::Text).collect();
    functions.sort_by_key(|it| (it.address(), it.size()));

    let code = |address: u64| {
        let before = functions[..functions.partition_point(|it| it.address() <= address)].last();
        let function = before.filter(|it| address - it.address() < it.size());
        let start = function.map_or(address, |it| it.address());
        let nearby = start.max(address.saturating_sub(MOST_BYTES_WITHOUT_LINE))..=address;
        let has_line = |&at: &u64| {
            lines.find_location(at).ok().flatten().and_then(|it| it.line).is_some_and(|it| it > 0)
        };
        Code {
            symbol: function.and_then(|it| it.name().ok()).map(str::to_owned),
            lines: nearby
                .rev()
                .find(has_line)
                .and_then(|at| inlined(&lines, at))
                .unwrap_or_default(),
        }
    };
    Ok(addresses.map(|address| (address, code(address))).collect())
}

fn inlined(lines: &Lines, address: u64) -> Option<Vec<(String, u32)>> {
    let mut frames = lines.find_frames(address).skip_all_loads().ok()?;
    let mut found = Vec::new();
    while let Some(frame) = frames.next().ok()? {
        let at = frame.location?;
        found.push((at.file?.to_owned(), at.line.unwrap_or(0)));
    }
    Some(found)
}
