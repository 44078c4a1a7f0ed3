//! Finds the nests that a sample was taken in.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::Path;

use anyhow::{Context, Result};
use heddle_report::{CodeKey, ModuleMap, Verdict, demangle, is_dependency_file};

use super::samples::Run;
use super::symbols::{self, Code};

/// One compiled copy of a source nest, by its index in [`Owners::copies`].
pub type CopyId = usize;

/// All that the runs' modules and objects say about their code.
pub struct Owners<'a> {
    pub copies: Vec<Verdict>,
    /// Each module's map, and the first of its copies.
    pub modules: BTreeMap<u64, (ModuleMap, CopyId)>,
    /// With the module that each is in.
    by_key: HashMap<CodeKey, Vec<(u64, CopyId)>>,
    code: HashMap<&'a Path, HashMap<u64, Code>>,
}

impl<'a> Owners<'a> {
    pub fn of(runs: &'a [Run], folder: &Path) -> Result<Self> {
        let (mut copies, mut modules) = (Vec::new(), BTreeMap::new());
        let mut by_key: HashMap<_, Vec<_>> = HashMap::new();
        let names: BTreeSet<u64> =
            runs.iter().flat_map(|run| &run.modules).map(|it| it.0).collect();
        for name in names {
            let map = ModuleMap::load(folder, name)
                .with_context(|| format!("cannot read {}/{name:016x}.nests", folder.display()))?;
            let first = copies.len();
            for nest in &map.nests {
                nest.code
                    .iter()
                    .for_each(|&key| by_key.entry(key).or_default().push((name, copies.len())));
                copies.push(nest.verdict.clone());
            }
            modules.insert(name, (map, first));
        }
        Ok(Self { copies, modules, by_key, code: look_up(runs) })
    }

    /// For each call of `stack` that lies in a nest, innermost first, the copies that have its code.
    pub fn along(&self, run: &Run, stack: &[u64]) -> Vec<Vec<CopyId>> {
        let frames = stack.iter().filter_map(|&address| self.code_at(run, address));
        let owners = frames.filter_map(|code| self.by_symbol(code).or_else(|| self.by_lines(code)));
        owners.map(|owners| owners.iter().map(|&(_, copy)| copy).collect()).collect()
    }

    /// Static functions of two modules may share a name, and are then told apart by their lines.
    fn by_symbol(&self, code: &Code) -> Option<&Vec<(u64, CopyId)>> {
        let owners = self.by_key.get(&CodeKey::of_symbol(code.symbol.as_ref()?))?;
        owners.iter().all(|(module, _)| *module == owners[0].0).then_some(owners)
    }

    /// A link may have inlined more since Heddle saw the code, at either end of the calls.
    fn by_lines(&self, code: &Code) -> Option<&Vec<(u64, CopyId)>> {
        let length = code.lines.len();
        let parts =
            (0..length).flat_map(|start| (start + 1..=length).rev().map(move |end| start..end));
        let key = |part: &[(String, u32)]| CodeKey::of_lines(part.iter().map(|it| (&*it.0, it.1)));
        parts.into_iter().find_map(|part| self.by_key.get(&key(&code.lines[part])))
    }

    /// The innermost line of `stack` that is the user's own.
    pub fn own_line(&self, run: &Run, stack: &[u64]) -> Option<&(String, u32)> {
        let frames = stack.iter().filter_map(|&address| self.code_at(run, address));
        frames
            .flat_map(|code| &code.lines)
            .find(|(file, line)| *line > 0 && !is_dependency_file(file))
    }

    /// The function or library that a nest had called, if `stack` does not end in a nest's own code.
    pub fn callee(&self, run: &Run, stack: &[u64]) -> Option<String> {
        let innermost = stack.get(..1)?;
        self.along(run, innermost).is_empty().then(|| self.name_at(run, innermost[0]))?
    }

    /// The function at `address`, or else its library.
    pub fn name_at(&self, run: &Run, address: u64) -> Option<String> {
        let library = || Some(run.object_at(address)?.path.file_name()?.display().to_string());
        let symbol = self.code_at(run, address).and_then(|code| code.symbol.as_deref());
        symbol.map(demangle).or_else(library)
    }

    fn code_at(&self, run: &Run, address: u64) -> Option<&Code> {
        let object = run.object_at(address)?;
        self.code.get(&*object.path)?.get(&address.wrapping_sub(object.bias))
    }
}

fn look_up(runs: &[Run]) -> HashMap<&Path, HashMap<u64, Code>> {
    let mut wanted: BTreeMap<&Path, BTreeSet<u64>> = BTreeMap::new();
    for run in runs {
        for &address in run.stacks.keys().flatten() {
            if let Some(object) = run.object_at(address) {
                wanted.entry(&object.path).or_default().insert(address.wrapping_sub(object.bias));
            }
        }
    }
    let own: BTreeSet<&Path> = runs.iter().flat_map(Run::own_objects).map(|it| &*it.path).collect();
    let mut found = HashMap::new();
    for (path, addresses) in wanted {
        let code = symbols::look_up(path, addresses.into_iter()).unwrap_or_default();
        if own.contains(path) && code.values().all(|it| it.lines.is_empty()) {
            eprintln!(
                "heddle: warning: {} has no line tables that Heddle can read, so its time lies in \
                 no nest; build it without `-s`, `strip` or `-gz`",
                path.display()
            );
        }
        found.insert(path, code);
    }
    found
}
