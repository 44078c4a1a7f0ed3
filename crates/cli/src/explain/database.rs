//! Reads a `compile_commands.json`, whichever compiler it was written for.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Stdio;

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::compile::Words;
use crate::process::capture;
use crate::source::compiler_for;
use crate::toolchain::Tool;

/// Programs that stand before the compiler in a command.
const LAUNCHERS: [&str; 5] = ["ccache", "sccache", "distcc", "icecc", "env"];

/// The starts of the flags, less their dashes, that write a file or choose what a step makes.
#[rustfmt::skip]
const OUTPUTS: &[&str] = &[
    "o", "M", "write-", "dependencies", "user-dependencies", "dependency-", "save-", "serialize-diag",
    "coverage", "ftest-coverage", "fprofile-arcs", "fprofile-note", "ftime-trace", "fstack-usage",
    "fsave-optimization-record", "foptimization-record-", "gsplit-dwarf", "split-dwarf-",
    "fmodule-output", "precompile", "fproc-stat-report", "fthin-link-bitcode", "gen-cdb-fragment-path",
    "index-store-path", "header-include-file", "diagnostic-log-file", "stack-usage-file", "stats-file",
    "emit-", "dump", "aux-info", "fdump-", "fopt-info", "fcallgraph-info", "fdeps-", "fplugin",
    "fsyntax-only", "wrapper",
];

/// One file's compilation, without the flags that write to the user's build folder.
pub struct Entry {
    pub tool: Tool,
    pub directory: PathBuf,
    pub arguments: Vec<OsString>,
}

#[derive(Deserialize)]
struct Record {
    directory: PathBuf,
    file: PathBuf,
    command: Option<String>,
    arguments: Option<Vec<String>>,
}

/// A flag with its separate value, or an input file.
type Item = Vec<String>;

/// The database that `input` is or holds.
pub fn find(input: &Path) -> Option<PathBuf> {
    let path = if input.is_dir() { input.join("compile_commands.json") } else { input.to_owned() };
    (path.extension()?.eq_ignore_ascii_case("json") && path.is_file()).then_some(path)
}

/// The entries for C, C++ and Fortran.
pub fn read(path: &Path) -> Result<Vec<Entry>> {
    let name = path.display();
    let text = fs::read_to_string(path).with_context(|| format!("cannot read {name}"))?;
    let records: Vec<Record> = serde_json::from_str(text.trim_start_matches('\u{feff}'))
        .with_context(|| format!("{name} is not a compilation database"))?;
    let (mut entries, mut trials) = (Vec::new(), Trials::default());
    for record in records {
        let Some(tool) = compiler_for(&record.file).filter(|&tool| tool != Tool::Rustc) else {
            continue;
        };
        let words = record.arguments.or_else(|| shlex::split(&record.command?));
        let words = words.with_context(|| {
            let file = record.file.display();
            format!("{name}: the entry for {file} has no `arguments` and no well-quoted `command`")
        })?;
        let directory = Path::new(".").join(path).with_file_name("").join(record.directory);
        let (compiler, arguments) = split_compiler(&words);
        // g++ reads a .c file as C++.
        let is_cxx = compiler.contains("++") || compiler.ends_with("cxx");
        let tool = if tool == Tool::Cc && is_cxx { Tool::Cxx } else { tool };
        let mut items = Vec::from_iter(cross_target(compiler));
        items.extend(without_outputs(&Words::of_clang_in(&directory, &arguments)));
        trials.drop_refused(tool, &directory, &mut items)?;
        // gcc only warns of some things that clang takes for errors.
        items.extend((tool != Tool::Fc).then(|| vec!["-Wno-everything".into()]));
        let arguments = items.into_iter().flatten().map(OsString::from).collect();
        entries.push(Entry { tool, directory, arguments });
    }
    let dropped =
        BTreeSet::from_iter(trials.refused.into_values().flatten().map(|it| it.join(" ")));
    if !dropped.is_empty() {
        let dropped = Vec::from_iter(dropped).join(" ");
        eprintln!("heddle: note: left out these flags, which LLVM's compilers refuse: {dropped}");
    }
    Ok(entries)
}

/// The compiler's name, and its arguments.
fn split_compiler(command: &[String]) -> (&str, Vec<OsString>) {
    fn name(word: &str) -> &str {
        word.rsplit('/').next().unwrap_or_default()
    }
    let words = command.iter().map(String::as_str);
    let mut words = words.skip_while(|word| LAUNCHERS.contains(&name(word)) || word.contains('='));
    let mut compiler = words.next().map_or("", name);
    if compiler == "heddle" {
        compiler = words.find(|word| Tool::compiler_named(word).is_some()).unwrap_or_default();
    }
    (compiler, words.map(OsString::from).collect())
}

/// A cross compiler has its target in its name, as in `aarch64-linux-gnu-gcc`.
fn cross_target(compiler: &str) -> Option<Item> {
    let name = compiler.trim_end_matches(|c: char| c.is_ascii_digit() || "-.".contains(c));
    let (triple, _) = name.rsplit_once('-')?;
    let is_foreign = triple.contains('-') && !triple.starts_with(std::env::consts::ARCH);
    is_foreign.then(|| vec![format!("--target={triple}")])
}

fn without_outputs(words: &Words) -> Vec<Item> {
    let is_output = |word: &str| {
        let name = word.trim_start_matches('-');
        name != word
            && (OUTPUTS.iter().any(|it| name.starts_with(it))
                || ["c", "S", "E", ""].contains(&name))
    };
    // The front end's own flags come one word at a time, so a file follows in the next pair.
    let mut follows_output = false;
    let mut items = Vec::new();
    for (word, value) in words.with_values() {
        let passed_on = value.filter(|_| word.starts_with("-X")).or(word.strip_prefix("-Xclang="));
        let is_its_file = follows_output && passed_on.is_some_and(|it| !it.starts_with('-'));
        follows_output = passed_on.is_some_and(is_output);
        if let Some(list) = word.strip_prefix("-Wp,") {
            let macros =
                list.split(',').filter(|it| ["-D", "-U", "-I"].iter().any(|f| it.starts_with(f)));
            items.extend(macros.map(|flag| vec![flag.to_owned()]));
        } else if let Some(folder) = word.strip_prefix("-J").or(word.strip_prefix("-module-dir")) {
            // The build's Fortran modules are still read, but ours are written elsewhere.
            items.push(vec![format!("-I{}", value.unwrap_or(folder))]);
        } else if !(is_output(word) || follows_output || is_its_file || word.starts_with("-W")) {
            items.push([word].into_iter().chain(value).map(str::to_owned).collect());
        }
    }
    items
}

/// Which flags clang and flang refuse. Only they know, so they are asked, once for each set.
#[derive(Default)]
struct Trials {
    refused: HashMap<(&'static str, Vec<Item>), Vec<Item>>,
}

impl Trials {
    fn drop_refused(&mut self, tool: Tool, directory: &Path, items: &mut Vec<Item>) -> Result<()> {
        let is_doubtful = |item: &&Item| {
            let is_plain =
                ["-I", "-D", "-U", "-i", "-x", "-X"].iter().any(|it| item[0].starts_with(it));
            item[0].starts_with('-') && !is_plain
        };
        let mut doubtful: Vec<Item> = items.iter().filter(is_doubtful).cloned().collect();
        // Whether a flag is taken may depend on the target.
        doubtful.sort_by_key(|item| !item[0].contains("-target"));
        let key = (tool.word(), doubtful);
        if !self.refused.contains_key(&key) {
            let refused = refused_among(tool, directory, &key.1)?;
            self.refused.insert(key.clone(), refused);
        }
        items.retain(|item| !self.refused[&key].contains(item));
        Ok(())
    }
}

fn refused_among(tool: Tool, directory: &Path, items: &[Item]) -> Result<Vec<Item>> {
    let compiler = tool.find()?;
    let language = match tool {
        Tool::Cxx => "c++",
        Tool::Fc => "f95",
        _ => "c",
    };
    let accepts = |items: &[Item]| {
        let mut trial = compiler.command();
        trial.args(items.concat()).args(["-w", "-S", "-emit-llvm", "-o", "-", "-x", language, "-"]);
        capture(trial.current_dir(directory).stdin(Stdio::null()))
            .is_ok_and(|it| it.status.success())
    };
    let (mut accepted, mut refused) = (Vec::new(), Vec::new());
    if !accepts(items) && accepts(&[]) {
        for item in items {
            accepted.push(item.clone());
            if !accepts(&accepted) {
                refused.extend(accepted.pop());
            }
        }
    }
    Ok(refused)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compiler_and_its_outputs_are_dropped() {
        for program in ["gcc", "env A=1 ccache /bin/cc", "/bin/heddle --parallel cc"] {
            let command = format!(
                "{program} -O2 -MD -MF a.d -MFb.d -Jmods -oa.o -Wp,-DX,-MD,c.d -save-temps=obj \
                 -Xclang -dependency-file -Xclang d.d -Xclang -ffoo -D -o -c 'a b.c'"
            );
            let (_, arguments) = split_compiler(&shlex::split(&command).unwrap());
            let kept = without_outputs(&Words::of_clang(&arguments)).concat();
            assert_eq!(kept, ["-O2", "-Imods", "-DX", "-Xclang", "-ffoo", "-D", "-o", "a b.c"]);
        }
    }

    #[test]
    fn a_cross_compiler_names_its_target() {
        assert_eq!(
            cross_target("riscv64-linux-gnu-g++-12").unwrap(),
            ["--target=riscv64-linux-gnu"]
        );
        assert_eq!(["gcc-12", "heddle-cc", "clang++-22"].map(cross_target), [None, None, None]);
    }
}
