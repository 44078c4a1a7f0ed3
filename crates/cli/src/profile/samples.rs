//! Reads the files that the recorder writes, one for each run. `heddle-recorder` gives the format.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::ops::{AddAssign, Mul, Range};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{fs, io};

use anyhow::{Context, Result, bail};

/// One process, with the children that it forked.
#[derive(Default)]
pub struct Run {
    /// Whether its guards chose the originals.
    pub is_plain: bool,
    pub objects: Vec<Object>,
    /// The name of each module's map, and an address in its object.
    pub modules: Vec<(u64, u64)>,
    /// By the calls that were under way, innermost first.
    pub stacks: HashMap<Vec<u64>, Time>,
    /// By module and counter.
    pub counts: HashMap<(u64, usize), u64>,
}

/// An executable or a shared library, as it was loaded.
pub struct Object {
    pub path: PathBuf,
    addresses: Range<u64>,
    /// What the loader added to the addresses in the file.
    pub bias: u64,
    bytes: u64,
    modified_ns: u64,
}

/// What some samples stand for.
#[derive(Clone, Copy, Default)]
pub struct Time {
    /// Processor time, summed over threads.
    pub seconds: f64,
    pub elapsed_seconds: f64,
    pub samples: f64,
}

/// The runs in `folder`, oldest first.
pub fn files_in(folder: &Path) -> io::Result<Vec<PathBuf>> {
    let paths = fs::read_dir(folder)?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "samples"));
    paths.sort();
    Ok(paths)
}

impl Run {
    pub fn read(path: &Path) -> Result<Self> {
        let name = path.display();
        let bytes = fs::read(path).with_context(|| format!("cannot read {name}"))?;
        // A run that is still going, or that filled the disk, may end in part of a line.
        let lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let mut lines = lines.filter_map(|line| line.strip_suffix(b"\n"));
        let is_plain = match lines.next() {
            Some(b"heddle-samples 1 plain") => true,
            Some(b"heddle-samples 1 normal") | None => false,
            Some(_) => bail!("{name} is not a profile of this version of Heddle"),
        };
        let mut run = Self { is_plain, ..Self::default() };
        for (line, number) in lines.zip(2..) {
            run.add(line).with_context(|| format!("{name} is damaged at line {number}"))?;
        }
        Ok(run)
    }

    fn add(&mut self, line: &[u8]) -> Option<()> {
        let number = |word: &[u8]| u64::from_str_radix(str::from_utf8(word).ok()?, 16).ok();
        if let Some(rest) = line.strip_prefix(b"object ") {
            let words: Vec<_> = rest.splitn(6, |&byte| byte == b' ').collect();
            let [start, end, bias, bytes, modified, path] = words[..] else { return None };
            self.objects.push(Object {
                path: OsStr::from_bytes(path).into(),
                addresses: number(start)?..number(end)?,
                bias: number(bias)?,
                bytes: number(bytes)?,
                modified_ns: number(modified)?,
            });
            return Some(());
        }
        let mut words = line.split(|&byte| byte == b' ');
        match (words.next()?, &words.map(number).collect::<Option<Vec<_>>>()?[..]) {
            (b"module", &[name, address]) => self.modules.push((name, address)),
            (b"count", &[module, index, runs]) => {
                let count = self.counts.entry((module, index as usize)).or_default();
                *count = count.saturating_add(runs);
            }
            (b"sample", [processor, elapsed, stack @ ..]) => {
                let [seconds, elapsed_seconds] = [processor, elapsed].map(|&ns| ns as f64 / 1e9);
                let samples = if stack.is_empty() { 0.0 } else { 1.0 };
                *self.stacks.entry(stack.to_vec()).or_default() +=
                    Time { seconds, elapsed_seconds, samples };
            }
            _ => return None,
        }
        Some(())
    }

    pub fn object_at(&self, address: u64) -> Option<&Object> {
        self.objects.iter().rfind(|object| object.addresses.contains(&address))
    }

    /// The objects that Heddle compiled.
    pub fn own_objects(&self) -> impl Iterator<Item = &Object> {
        self.modules.iter().filter_map(|&(_, address)| self.object_at(address))
    }
}

impl Object {
    /// Whether its file is still the one that ran.
    pub fn is_current(&self) -> bool {
        self.path.metadata().is_ok_and(|file| {
            let modified_ns = file.mtime() * 1_000_000_000 + file.mtime_nsec();
            (file.size(), modified_ns as u64) == (self.bytes, self.modified_ns)
        })
    }
}

impl AddAssign for Time {
    fn add_assign(&mut self, other: Self) {
        self.seconds += other.seconds;
        self.elapsed_seconds += other.elapsed_seconds;
        self.samples += other.samples;
    }
}

/// Scales the times. The number of samples stays, since it says how exact they are.
impl Mul<f64> for Time {
    type Output = Self;

    fn mul(self, factor: f64) -> Self {
        Self {
            seconds: self.seconds * factor,
            elapsed_seconds: self.elapsed_seconds * factor,
            ..self
        }
    }
}
