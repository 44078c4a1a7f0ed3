//! What a module needs for `--record-profile`, and the files that it leaves in the folder.

use std::io;
use std::iter::successors;
use std::path::{self, Path};

use heddle_guard::counters::Counters;
use heddle_llvm::{Block, Module, Place};
use heddle_report::{CodeKey, MappedNest, ModuleMap, write_at_once};

const RECORDER: (&[u8], u64) = heddle_embed::recorder!();

/// The value of `uwtable` for tables that hold at every instruction.
const ASYNCHRONOUS: u64 = 2;

/// Saves the module's map, and has the program record its runs beside it.
pub fn prepare(
    module: Module,
    folder: &Path,
    nests: Vec<MappedNest>,
    counters: &Counters,
) -> io::Result<()> {
    // A nest's time includes its calls, so a sample must find its way out of any function.
    let tables = module.context().enum_attribute("uwtable", ASYNCHRONOUS);
    for function in module.functions().into_iter().filter(|it| !it.is_declaration()) {
        function.add_attribute(Place::Function, tables);
    }
    if nests.is_empty() {
        return Ok(());
    }
    let folder = path::absolute(folder)?;
    let recorder = folder.join(format!("recorder-{:016x}.so", RECORDER.1));
    if !recorder.exists() {
        write_at_once(&recorder, RECORDER.0)?;
    }
    let map = ModuleMap { nests, counters: counters.counted.clone() }.save(&folder)?;
    counters.record(&recorder.to_string_lossy(), &folder.to_string_lossy(), map);
    Ok(())
}

/// The keys under which samples will find the code of `blocks`.
pub fn code_of(blocks: impl Iterator<Item = Block>) -> Vec<CodeKey> {
    let instructions = blocks.flat_map(|block| block.instructions());
    let mut locations: Vec<_> = instructions.filter_map(|at| at.location()).collect();
    locations.retain(|at| at.line() > 0);
    locations.dedup_by_key(|at| (at.line(), at.inlined_at()));
    let key = |location| {
        let frames = successors(Some(location), |at: &heddle_llvm::DebugLocation| at.inlined_at());
        let lines: Vec<_> = frames.map(|at| (at.path(), at.line())).collect();
        CodeKey::of_lines(lines.iter().map(|(file, line)| (file.as_str(), *line)))
    };
    locations.into_iter().map(key).collect()
}
