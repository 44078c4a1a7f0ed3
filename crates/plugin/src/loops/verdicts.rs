//! One verdict a source nest, as a remark and in the files that the user asks for.
//!
//! Every loop that is tried has a verdict, but the user's nests are fewer. Earlier passes clone
//! loops for special cases, and most inner loops have nothing to add to the verdict around them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::iter::successors;
use std::path::Path;

use heddle_guard::counters::Counters;
use heddle_llvm::{Analyses, Block, Function, Loop, Module, RemarkKind};
use heddle_report::{CodeKey, Frame, MappedNest, Options, Outcome, Verdict, write_at_once};

use super::shared_counters::SharedCounters;
use super::source::{Source, position};
use super::{cython, recording};

#[derive(Clone, Copy, PartialEq, Eq)]
pub struct LoopId(usize);

/// A loop as it was before Heddle changed its function.
pub struct Seen {
    header: Block,
    source: Source,
    children: Vec<LoopId>,
    /// The most loops inside each other, this one included.
    depth: u32,
    /// Where it and the loops inside it start.
    starts: BTreeSet<u32>,
    /// The lines of its code, in whichever file.
    lines: HashSet<u32>,
    /// Its code outside its inner loops, if a profile is recorded.
    code: Vec<CodeKey>,
    /// The functions that were generated for it.
    generated: Vec<CodeKey>,
    shared_counters: SharedCounters,
    /// None if it was not tried.
    verdict: Option<Verdict>,
}

/// A verdict that the user gets: that of `speaker`, for all the `loops`.
struct Entry {
    speaker: LoopId,
    verdict: Verdict,
    loops: Vec<LoopId>,
}

/// The verdicts of one function. It is empty if nobody reads them.
#[derive(Default)]
pub struct Verdicts {
    /// Each loop comes after those inside it.
    loops: Vec<Seen>,
    outermost: Vec<LoopId>,
    by_header: HashMap<Block, LoopId>,
    /// If a profile is recorded: the module's functions so far, and the latest nest's among them.
    functions: Option<(HashSet<Function>, Vec<CodeKey>)>,
}

impl Verdicts {
    /// Looks at the loops of `function`, which must not have changed yet.
    pub fn of(function: Function, analyses: Analyses, options: &Options) -> Self {
        let mut verdicts = Self::default();
        let nests = analyses.loops(function).top_level();
        if nests.is_empty() || !(options.keeps_verdicts() || function.context().wants_remarks()) {
            return verdicts;
        }
        let functions = || (function.module().functions().into_iter().collect(), Vec::new());
        verdicts.functions = options.record_profile.is_some().then(functions);
        verdicts.outermost = nests.into_iter().map(|nest| verdicts.see(nest)).collect();
        verdicts
    }

    fn see(&mut self, one: Loop) -> LoopId {
        let (source, inner) = (Source::of(one), one.children());
        let children: Vec<LoopId> = inner.iter().map(|&child| self.see(child)).collect();
        let seen = children.iter().map(|id| &self.loops[id.0]);
        let mut own = one.blocks();
        own.retain(|&block| !inner.iter().any(|child| child.contains(block)));
        let locations = own.iter().flat_map(|it| it.instructions()).filter_map(|it| it.location());
        let frames = locations.flat_map(|at| successors(Some(at), |at| at.inlined_at()));
        let starts = seen.clone().flat_map(|child| &child.starts).copied();
        let lines = seen.clone().flat_map(|child| &child.lines).copied();
        let new = Seen {
            header: one.header(),
            depth: 1 + seen.map(|child| child.depth).max().unwrap_or(0),
            starts: starts.chain([source.frames[0].line]).collect(),
            lines: lines.chain(frames.map(|at| position(at).0)).collect(),
            code: recording::code_of(own.iter().copied().filter(|_| self.functions.is_some())),
            source,
            children,
            generated: Vec::new(),
            shared_counters: SharedCounters::of(one),
            verdict: None,
        };
        self.loops.push(new);
        let id = LoopId(self.loops.len() - 1);
        self.by_header.insert(one.header(), id);
        id
    }

    /// Notes what became of the loop at `header`. The functions that have appeared since the last
    /// optimized nest are its fast paths; if there are none, it was fused with that nest.
    pub fn add(&mut self, header: Block, mut verdict: Verdict) {
        let Some(id) = self.by_header.get(&header) else { return };
        let seen = &mut self.loops[id.0];
        seen.shared_counters.blame(&mut verdict);
        if let Some((known, latest)) = &mut self.functions
            && verdict.verdict == Outcome::Optimized
        {
            let mut new = header.function().module().functions();
            new.retain(|&function| known.insert(function) && !function.is_declaration());
            if !new.is_empty() {
                // Guards' helpers serve many nests, and are found through their callers.
                let names = new.iter().map(|it| it.name()).filter(|it| !it.starts_with("heddle."));
                *latest = names.map(|name| CodeKey::of_symbol(&name)).collect();
            }
            seen.generated.extend(&*latest);
        }
        if seen.verdict.as_ref().is_none_or(|known| rank(known) <= rank(&verdict)) {
            seen.verdict = Some(Verdict { depth: seen.depth, ..verdict });
        }
    }

    /// Emits the remarks in the order of the source.
    pub fn report(self) -> Vec<MappedNest> {
        // Earlier passes copy inner loops out of their nest. Such a copy is no nest of the source.
        let mut enclosed = HashSet::new();
        for outer in self.loops.iter().filter(|outer| outer.frame().line > 0) {
            let inner = outer.children.iter().map(|&child| self[child].frame());
            let is_own = |it: &&Frame| it.function == outer.frame().function;
            enclosed.extend(inner.filter(is_own).filter(|it| it.line > outer.frame().line));
        }
        let mut outermost = self.outermost.clone();
        outermost.retain(|&id| self[id].is_optimized() || !enclosed.contains(self[id].frame()));
        let mut entries = Vec::new();
        self.settle(&outermost, None, &mut entries);
        entries.sort_by_key(|entry| entry.verdict.line);

        // A line that several loops share belongs to the innermost.
        let mut owners = BTreeMap::new();
        for (index, entry) in entries.iter().enumerate() {
            for id in &entry.loops {
                for &key in &self[*id].code {
                    let owner = owners.entry(key).or_insert((id.0, index));
                    *owner = (id.0, index).min(*owner);
                }
            }
        }
        let mut nests: Vec<MappedNest> = entries.into_iter().map(|it| self.announce(it)).collect();
        owners.into_iter().for_each(|(key, (_, index))| nests[index].code.push(key));
        nests
    }

    /// Gives each of the `siblings` to an entry: its own, or that of the loop `around` them.
    fn settle(
        &self,
        siblings: &[LoopId],
        around: Option<(LoopId, usize)>,
        entries: &mut Vec<Entry>,
    ) {
        let groups = self.clones(siblings);
        for clones in &groups {
            let is_lesser =
                |id: &&LoopId| clones.iter().any(|&it| self[**id].is_part_of(&self[it]));
            let (lesser, whole): (Vec<LoopId>, Vec<LoopId>) = clones.iter().partition(is_lesser);
            let best = whole.iter().rev().max_by_key(|&&id| self[id].verdict.as_ref().map(rank));
            let speaker = *best.expect("one clone is part of no other");
            let index = match around {
                Some((outer, index)) if !self[speaker].adds_to(&self[outer], groups.len()) => index,
                _ if self[speaker].verdict.is_none() => continue,
                _ => self.enter(speaker, &lesser, around.map(|(_, index)| index), entries),
            };
            let mut inner = Vec::new();
            for &id in clones {
                entries[index].loops.push(id);
                if self[speaker].is_optimized() || lesser.contains(&id) {
                    self.add_inner_loops(id, &mut entries[index].loops);
                } else {
                    inner.extend(&self[id].children);
                }
            }
            self.settle(&inner, Some((speaker, index)), entries);
        }
    }

    /// Groups loops by their place in the source.
    fn clones(&self, loops: &[LoopId]) -> Vec<Vec<LoopId>> {
        let mut groups: Vec<Vec<LoopId>> = Vec::new();
        let mut places = HashMap::new();
        for &id in loops {
            let frame = self[id].frame();
            let index =
                *places.entry((frame, (frame.line == 0).then_some(id.0))).or_insert(groups.len());
            groups.resize(groups.len().max(index + 1), Vec::new());
            groups[index].push(id);
        }
        groups
    }

    fn add_inner_loops(&self, id: LoopId, loops: &mut Vec<LoopId>) {
        for &child in &self[id].children {
            loops.push(child);
            self.add_inner_loops(child, loops);
        }
    }

    /// The index of the entry for `speaker`'s line, at which the best verdict stands.
    fn enter(
        &self,
        speaker: LoopId,
        lesser: &[LoopId],
        around: Option<usize>,
        entries: &mut Vec<Entry>,
    ) -> usize {
        let seen = &self[speaker];
        let mut verdict = seen.verdict.clone().expect("it was tried");
        let outer = around.map(|index| &entries[index].verdict);
        let outer = outer.filter(|it| it.file == verdict.file && it.line != verdict.line);
        verdict.inside_line = outer.map(|outer| outer.line);
        let special = lesser.iter().map(|&id| &self[id]).find(|it| it.is_optimized());
        let missing = special.and_then(|special| seen.starts.difference(&special.starts).next());
        if let Some(line) = missing.filter(|_| !seen.is_optimized()) {
            verdict.reason +=
                &format!(" (it has a fast path only for runs that skip the loop on line {line})");
        }
        let is_twin = |it: &Entry| verdict.line > 0 && self[it.speaker].frame() == seen.frame();
        let Some(index) = entries.iter().position(is_twin) else {
            entries.push(Entry { speaker, verdict, loops: Vec::new() });
            return entries.len() - 1;
        };
        let twin = &mut entries[index];
        if rank(&twin.verdict) < rank(&verdict) {
            (twin.speaker, twin.verdict) = (speaker, verdict);
        }
        index
    }

    fn announce(&self, Entry { speaker, verdict, loops }: Entry) -> MappedNest {
        let verdict = cython::in_own_words(verdict);
        let (kind, name) = match verdict.verdict {
            Outcome::Optimized => (RemarkKind::Passed, "Optimized"),
            Outcome::Unchanged => (RemarkKind::Missed, "Unchanged"),
            Outcome::Rejected => (RemarkKind::Missed, "Rejected"),
        };
        self[speaker].header.remark(kind, name, self[speaker].source.location, &verdict.message());
        let optimized = loops.iter().map(|&id| &self[id]).filter(|seen| seen.is_optimized());
        MappedNest {
            verdict,
            place: self[speaker].source.place(),
            code: optimized.flat_map(|seen| seen.generated.clone()).collect(),
        }
    }
}

impl std::ops::Index<LoopId> for Verdicts {
    type Output = Seen;

    fn index(&self, id: LoopId) -> &Seen {
        &self.loops[id.0]
    }
}

impl Seen {
    fn frame(&self) -> &Frame {
        &self.source.frames[0]
    }

    fn is_optimized(&self) -> bool {
        self.verdict.as_ref().is_some_and(|it| it.verdict == Outcome::Optimized)
    }

    /// Whether this is a clone of `other` for runs in which one of the inner loops is empty.
    fn is_part_of(&self, other: &Self) -> bool {
        self.source.frames == other.source.frames
            && self.starts.len() < other.starts.len()
            && self.starts.is_subset(&other.starts)
    }

    /// Whether this loop, one of `siblings` right inside `outer`, deserves a verdict of its own.
    fn adds_to(&self, outer: &Self, siblings: usize) -> bool {
        let (Some(own), Some(around)) = (&self.verdict, &outer.verdict) else { return false };
        let is_inlined = self.frame().function != outer.frame().function;
        let is_rejected = around.verdict == Outcome::Rejected;
        let is_blameless = around.cause_line.is_some_and(|line| !self.lines.contains(&line));
        match (own.verdict, self.depth, siblings) {
            (Outcome::Optimized, ..) => true,
            (_, 1, 1) => false,
            (_, 1, _) => is_rejected && (is_inlined || is_blameless),
            (_, _, 1) => {
                is_inlined || (is_rejected && (is_blameless || own.reason != around.reason))
            }
            _ => true,
        }
    }
}

/// An obstacle says more than a lack of gain.
fn rank(verdict: &Verdict) -> u8 {
    match verdict.verdict {
        Outcome::Optimized => 2,
        Outcome::Rejected => 1,
        Outcome::Unchanged => 0,
    }
}

/// Ends a module's pass: writes the verdicts, and the module's text from `before`, to the folders
/// that the options name, and has the program report its counts.
pub fn save(module: Module, options: &Options, nests: Vec<MappedNest>, before: Option<String>) {
    let complain = |folder: &Path, result: io::Result<()>| {
        if let Err(error) = result {
            module
                .context()
                .warning(&format!("Heddle cannot write to {}: {error}", folder.display()));
        }
    };
    let verdicts: Vec<Verdict> = nests.iter().map(|nest| nest.verdict.clone()).collect();
    for folder in options.verdict_folders() {
        complain(folder, Verdict::save_all(&verdicts, folder));
    }
    if let Some((folder, text)) = options.save_ir.as_ref().zip(before) {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let source = module.source_file();
        let stem = Path::new(&source).file_stem().unwrap_or_default().to_string_lossy();
        let path = folder.join(format!("{stem}-{:08x}.ll", hasher.finish() as u32));
        complain(folder, write_at_once(&path, text.as_bytes()));
    }
    if options.counts_runs() {
        let counters = Counters::take(module);
        if options.count_runs {
            counters.print_at_exit();
        }
        if let Some(folder) = &options.record_profile {
            complain(folder, recording::prepare(module, folder, nests, &counters));
        }
    }
}
