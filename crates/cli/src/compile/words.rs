//! A compiler's arguments, for looking at only: what we pass on is always the original.

use std::ffi::OsString;
use std::fs;

/// Response files may name each other, even in a circle.
const MAX_RESPONSE_FILES: usize = 256;

/// Arguments as text, with response files (`@FILE`) read.
pub struct Words(Vec<String>);

impl Words {
    /// For clang and flang, whose response files are quoted as for a shell.
    pub fn of_clang(arguments: &[OsString]) -> Self {
        // `#` starts no comment in a response file.
        Self::new(arguments, |text| {
            let text = text.replace('\r', " ").replace(" #", " \\#");
            shlex::Shlex::new(&text).collect()
        })
    }

    /// For rustc, whose response files hold an argument a line.
    pub fn of_rustc(arguments: &[OsString]) -> Self {
        Self::new(arguments, |text| text.lines().map(str::to_owned).collect())
    }

    fn new(arguments: &[OsString], split: fn(&str) -> Vec<String>) -> Self {
        let text = |word: &OsString| word.to_string_lossy().into_owned();
        let mut pending: Vec<String> = arguments.iter().rev().map(text).collect();
        let mut words = Vec::new();
        let mut files_left = MAX_RESPONSE_FILES;
        while let Some(word) = pending.pop() {
            // Reading a pipe would take its contents from the compiler.
            let path = word.strip_prefix('@').filter(|_| files_left > 0);
            let path = path.filter(|path| fs::metadata(path).is_ok_and(|file| file.is_file()));
            match path.and_then(|path| fs::read(path).ok()) {
                Some(bytes) => {
                    files_left -= 1;
                    let text = String::from_utf8_lossy(&bytes);
                    pending.extend(split(text.trim_start_matches('\u{feff}')).into_iter().rev());
                }
                None => words.push(word),
            }
        }
        Self(words)
    }

    pub fn iter(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.0.iter().map(String::as_str)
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
        self.0.iter().enumerate().filter_map(|(index, word)| {
            match flags.iter().find_map(|flag| word.strip_prefix(flag))? {
                "" => self.0.get(index + 1).map(String::as_str),
                value => Some(value.strip_prefix('=').unwrap_or(value)),
            }
        })
    }

    /// Whether an input file is standard input.
    pub fn reads_standard_input(&self) -> bool {
        let previous = std::iter::once("").chain(self.iter());
        previous.zip(self.iter()).any(|(previous, word)| {
            matches!(word, "-" | "/dev/stdin" | "@/dev/stdin") && !matches!(previous, "-o" | "-MF")
        })
    }
}
