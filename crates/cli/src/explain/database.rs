//! Reads a `compile_commands.json`.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;

use crate::source::compiler_for;
use crate::toolchain::Tool;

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
    let mut entries = Vec::new();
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
        entries.push(Entry { tool, directory, arguments: flags_of(words) });
    }
    Ok(entries)
}

fn flags_of(command: Vec<String>) -> Vec<OsString> {
    let is_named =
        |word: &String, names: &[&str]| names.iter().any(|it| Path::new(word).ends_with(it));
    let words = command.into_iter();
    let mut words = words.skip_while(|word| is_named(word, &["ccache", "sccache", "distcc"]));
    if words.next().is_some_and(|program| is_named(&program, &["heddle"])) {
        words.find(|word| Tool::compiler_named(word).is_some());
    }
    let mut flags = Vec::new();
    while let Some(word) = words.next() {
        match word.as_str() {
            "-o" | "-MF" | "-MT" | "-MQ" | "-MJ" => drop(words.next()),
            "-c" | "--" | "-MD" | "-MMD" | "-MP" | "-save-temps" | "--coverage" => {}
            // The build's Fortran modules are still read, but ours are written elsewhere.
            "-module-dir" => flags.push("-I".into()),
            _ if word.starts_with("-Wp,-M") => {}
            _ => match word.strip_prefix("-J").or(word.strip_prefix("-module-dir")) {
                Some(folder) => flags.push(format!("-I{folder}").into()),
                None => flags.push(word.into()),
            },
        }
    }
    flags
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_compiler_and_its_outputs_are_dropped() {
        for program in ["gcc", "ccache /bin/cc", "/bin/heddle --parallel cc"] {
            let command = format!("{program} -O2 -MD -MF a.d -Jmods -o a.o -c 'a b.c'");
            assert_eq!(flags_of(shlex::split(&command).unwrap()), ["-O2", "-Imods", "a b.c"]);
        }
    }
}
