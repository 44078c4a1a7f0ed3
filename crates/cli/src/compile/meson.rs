//! Rewrites the flags that Meson passes and that flang would refuse. Older releases, Debian 12's
//! among them, take it for the unrelated "classic" Flang; newer ones give it clang's warnings.

use std::ffi::OsString;

use crate::toolchain::Tool;

pub fn translate(tool: Tool, arguments: Vec<OsString>) -> Vec<OsString> {
    let has = |flag: &str| arguments.iter().any(|word| word == flag);
    let compiles = tool == Tool::Fc && (has("-module") || has("-Minform=inform"));
    // A program in several languages is linked by the C or C++ driver.
    let links = has("-lflang") && has("-lpgmath");

    let mut translated = Vec::new();
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        match word.to_str() {
            Some(flag) if tool == Tool::Fc && flag.starts_with("-Werror=") => {}
            Some("-module") if compiles => translated.push("-module-dir".into()),
            Some("-Minform=inform" | "-MD") if compiles => {}
            Some("-MQ" | "-MF") if compiles => drop(words.next()),
            Some("-lflang") if links => translated.push("-lflang_rt.runtime".into()),
            Some("-lpgmath") if links => translated.push("-lm".into()),
            _ => translated.push(word),
        }
    }
    translated
}
