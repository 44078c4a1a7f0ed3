//! A compiler's arguments, for looking at only: what we pass on is always the original.

use std::ffi::OsString;
use std::fs;
use std::os::unix::fs::FileTypeExt;
use std::path::Path;

use super::Input;

/// Response files may name each other, even in a circle.
const MAX_RESPONSE_FILES: usize = 256;

/// The flags of clang and flang, other than `-X...`, that take the next word as their value.
#[rustfmt::skip]
const CLANG_VALUED: &[&str] = &[
    "-o", "--output", "-x", "-MF", "-MT", "-MQ", "-MJ", "-D", "-U", "-I", "-L", "-l", "-B", "-F", "-J",
    "-T", "-u", "-z", "-e", "-include", "-include-pch", "-imacros", "-isystem", "-iquote", "-idirafter",
    "-isysroot", "-iprefix", "-iwithprefix", "-iwithprefixbefore", "-ivfsoverlay", "-target", "-arch",
    "--sysroot", "--param", "--config", "-module-dir", "-mllvm", "-mmlir", "--for-linker", "-rpath",
    "-serialize-diagnostics", "--serialize-diagnostics", "-dumpdir", "-working-directory",
    "-resource-dir", "-gen-cdb-fragment-path", "-index-store-path", "-dependency-file",
    "-dependency-dot", "-aux-info", "-dumpbase", "-dumpbase-ext", "-specs", "-wrapper",
];

#[rustfmt::skip]
const RUSTC_VALUED: &[&str] = &[
    "-o", "-C", "-Z", "-L", "-l", "--codegen", "--cfg", "--check-cfg", "--extern", "--out-dir",
    "--crate-name", "--remap-path-prefix", "--sysroot",
];

/// Arguments as text, with response files (`@FILE`) read.
pub struct Words {
    words: Vec<String>,
    /// Which of them are the value of the flag before. In `-Xlinker -E`, `-E` is not the driver's.
    is_value: Vec<bool>,
}

impl Words {
    /// For clang and flang, whose response files are quoted as for a shell.
    pub fn of_clang(arguments: &[OsString]) -> Self {
        Self::of_clang_in(Path::new(""), arguments)
    }

    /// The same for a command that runs in `folder`.
    pub fn of_clang_in(folder: &Path, arguments: &[OsString]) -> Self {
        // `#` starts no comment in a response file.
        let words = expand(folder, arguments, |text| {
            let text = text.replace('\r', " ").replace(" #", " \\#").replace("\n#", "\n\\#");
            shlex::Shlex::new(&text).collect()
        });
        Self::new(words, |flag| {
            CLANG_VALUED.contains(&flag)
                || (flag.starts_with("-X") && flag.len() > 2 && !flag.starts_with("-Xclang="))
        })
    }

    /// For rustc, whose response files hold an argument a line.
    pub fn of_rustc(arguments: &[OsString]) -> Self {
        let words =
            expand(Path::new(""), arguments, |text| text.lines().map(str::to_owned).collect());
        Self::new(words, |flag| RUSTC_VALUED.contains(&flag))
    }

    fn new(words: Vec<String>, takes_value: impl Fn(&str) -> bool) -> Self {
        let mut follows_flag = false;
        let is_value = words.iter().map(|word| {
            let is_value = follows_flag;
            follows_flag = !is_value && takes_value(word);
            is_value
        });
        Self { is_value: is_value.collect(), words }
    }

    /// The flags and the input files.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.with_values().map(|(word, _)| word)
    }

    /// The flags and the input files, each with the separate value that it takes.
    pub fn with_values(&self) -> impl DoubleEndedIterator<Item = (&str, Option<&str>)> {
        (0..self.words.len()).filter(|&index| !self.is_value[index]).map(|index| {
            let value = self.words.get(index + 1).filter(|_| self.is_value[index + 1]);
            (self.words[index].as_str(), value.map(String::as_str))
        })
    }

    /// Every word, values included.
    pub fn all(&self) -> impl Iterator<Item = &str> {
        self.words.iter().map(String::as_str)
    }

    /// Whether any of `flags` is a whole word.
    pub fn has(&self, flags: &[&str]) -> bool {
        self.iter().any(|word| flags.contains(&word))
    }

    /// Whether a word starts with any of `prefixes`.
    pub fn has_prefix(&self, prefixes: &[&str]) -> bool {
        self.iter().any(|word| prefixes.iter().any(|prefix| word.starts_with(prefix)))
    }

    /// The values of a flag, whether written `-Cx`, `-C x` or `--codegen=x`.
    pub fn values<'a>(&'a self, flags: &'a [&str]) -> impl DoubleEndedIterator<Item = &'a str> {
        (0..self.words.len()).filter(|&index| !self.is_value[index]).filter_map(|index| match flags
            .iter()
            .find_map(|flag| self.words[index].strip_prefix(flag))?
        {
            "" => self.words.get(index + 1).map(String::as_str),
            value => Some(value.strip_prefix('=').unwrap_or(value)),
        })
    }

    /// Where the compiler reads from.
    pub fn input(&self) -> Input {
        let names = || self.iter().map(|word| word.strip_prefix('@').unwrap_or(word));
        if names().any(|name| ["-", "/dev/stdin", "/dev/fd/0", "/proc/self/fd/0"].contains(&name)) {
            Input::Standard
        } else if names().any(|name| !name.starts_with('-') && is_pipe(Path::new(name))) {
            Input::Pipe
        } else {
            Input::Files
        }
    }
}

pub fn is_pipe(path: &Path) -> bool {
    fs::metadata(path).is_ok_and(|file| file.file_type().is_fifo())
}

fn expand(folder: &Path, arguments: &[OsString], split: fn(&str) -> Vec<String>) -> Vec<String> {
    let text = |word: &OsString| word.to_string_lossy().into_owned();
    let mut pending: Vec<String> = arguments.iter().rev().map(text).collect();
    let mut words = Vec::new();
    let mut files_left = MAX_RESPONSE_FILES;
    while let Some(word) = pending.pop() {
        // Reading a pipe would take its contents from the compiler.
        let path = word.strip_prefix('@').filter(|_| files_left > 0).map(|it| folder.join(it));
        match path.filter(|path| path.is_file()).and_then(|path| fs::read(path).ok()) {
            Some(bytes) => {
                files_left -= 1;
                let text = String::from_utf8_lossy(&bytes);
                pending.extend(split(text.trim_start_matches('\u{feff}')).into_iter().rev());
            }
            None => words.push(word),
        }
    }
    words
}
