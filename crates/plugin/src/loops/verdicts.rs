//! One verdict a source nest, as a remark and in the files that the user asks for.

use std::collections::HashSet;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

use heddle_llvm::{Block, DebugLocation, Loop, Module, RemarkKind};
use heddle_report::{Frame, Options, Outcome, Verdict};

use super::marks::with_inner;
use super::source::Source;

/// The verdicts of one function, from its last nest to its first.
#[derive(Default)]
pub struct Verdicts {
    given: Vec<(Block, Option<DebugLocation>, Verdict)>,
    /// The loops that another of the same source function encloses.
    enclosed: Vec<Frame>,
}

impl Verdicts {
    /// Earlier passes clone nests for special cases, such as an empty inner loop. The clone that
    /// fared best speaks for them all, and an obstacle says more than a lack of gain.
    pub fn add(&mut self, header: Block, source: &Source, verdict: Verdict) {
        let rank = |verdict: &Verdict| match verdict.verdict {
            Outcome::Optimized => 2,
            Outcome::Rejected => 1,
            Outcome::Unchanged => 0,
        };
        let is_twin = |known: &Verdict| {
            verdict.line > 0
                && (&known.file, known.line, &known.function)
                    == (&verdict.file, verdict.line, &verdict.function)
        };
        match self.given.iter_mut().find(|(_, _, known)| is_twin(known)) {
            Some(twin) if rank(&twin.2) <= rank(&verdict) => {
                *twin = (header, source.location, verdict)
            }
            Some(_) => {}
            None => self.given.push((header, source.location, verdict)),
        }
    }

    /// Earlier passes also copy inner loops out of `nest`. Such a copy is no nest of the source.
    pub fn note_inner_loops(&mut self, nest: Loop, source: &Source) {
        let outer = &source.frames[0];
        if outer.line > 0 {
            let inner = with_inner(nest).into_iter().map(|it| Source::of(it).frames.swap_remove(0));
            self.enclosed
                .extend(inner.filter(|it| it.function == outer.function && it.line > outer.line));
        }
    }

    /// Emits the remarks in the order of the source.
    pub fn report(mut self) -> Vec<Verdict> {
        let enclosed: HashSet<_> = self.enclosed.iter().map(|it| (&it.file, it.line)).collect();
        self.given.retain(|(_, _, it)| {
            it.verdict == Outcome::Optimized || !enclosed.contains(&(&it.file, it.line))
        });
        self.given.reverse();
        self.given.sort_by_key(|(_, _, verdict)| verdict.line);
        let remark = |(header, location, verdict): (Block, _, Verdict)| {
            let (kind, name) = match verdict.verdict {
                Outcome::Optimized => (RemarkKind::Passed, "Optimized"),
                Outcome::Unchanged => (RemarkKind::Missed, "Unchanged"),
                Outcome::Rejected => (RemarkKind::Missed, "Rejected"),
            };
            header.remark(kind, name, location, &verdict.message());
            verdict
        };
        self.given.into_iter().map(remark).collect()
    }
}

/// Writes the verdicts, and the module's text from `before`, to the folders that the options name.
pub fn save(module: Module, options: &Options, verdicts: &[Verdict], before: Option<String>) {
    let complain = |folder: &Path, result: io::Result<()>| {
        if let Err(error) = result {
            module
                .context()
                .warning(&format!("Heddle cannot write to {}: {error}", folder.display()));
        }
    };
    if let Some(folder) = &options.save_verdicts {
        complain(folder, Verdict::save_all(verdicts, folder));
    }
    if let Some((folder, text)) = options.save_ir.as_ref().zip(before) {
        let mut hasher = DefaultHasher::new();
        text.hash(&mut hasher);
        let source = module.source_file();
        let stem = Path::new(&source).file_stem().unwrap_or_default().to_string_lossy();
        let path = folder.join(format!("{stem}-{:08x}.ll", hasher.finish() as u32));
        complain(folder, fs::create_dir_all(folder).and_then(|()| fs::write(path, text)));
    }
}
