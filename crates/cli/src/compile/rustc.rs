//! The flags that put the plugin into rustc.

use std::env;
use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::{Result, ensure};
use heddle_report::{OPTIONS_VARIABLE, Options};

use super::{Attempt, Words, joined, link};
use crate::assets::Assets;
use crate::process::{become_command, shows_colour};
use crate::toolchain::{Compiler, Tool};

/// Set by `heddle explain`, whose builds only have to show every nest to the plugin.
pub const EXPLAINING_VARIABLE: &str = "HEDDLE_EXPLAINING";

pub fn run(rustc: &Compiler, options: &Options, arguments: &[OsString]) -> Result<ExitCode> {
    // rustup's `+toolchain` must stay first.
    let selects = |word: &&OsString| word.as_encoded_bytes().starts_with(b"+");
    let selector = arguments.first().filter(selects).map(OsString::as_os_str);
    let arguments = &arguments[selector.iter().len()..];
    let words = Words::of_rustc(arguments);
    let mut options = options.clone();

    let mut shared: Vec<OsString> = Vec::new();
    if options.parallel {
        let clang = Tool::Cc.find().ok();
        let target = words.values(&["--target"]).next_back();
        let is_static = target.is_some_and(|target| target.contains("musl"))
            || setting(&words, "target-feature").is_some_and(|it| it.contains("+crt-static"));
        shared = for_linker(link::libomp(clang.as_ref(), &mut options, target, is_static));
    }
    let command = |flags: &[OsString]| {
        let mut command = rustc.command();
        command.args(selector).args(flags).args(arguments);
        command
    };
    if !optimizes(&words) {
        return become_command(&mut command(&shared));
    }
    let version = rustc.require_llvm_once(selector)?;
    let assets = Assets::unpack()?;
    let sets_style = words.has_prefix(&["--color", "--error-format", "--json"]);
    if shows_colour(&io::stderr()) && !sets_style {
        shared.push("--color=always".into());
    }

    let mut with_plugin = command(&shared);
    with_plugin.args(plugin_flags(&assets, &options, &words)?);
    with_plugin.env(OPTIONS_VARIABLE, options.to_string());
    if env::var_os("RUSTC_BOOTSTRAP").is_none() && !version.contains("-nightly") {
        // `-Z` needs this variable. Unstable language features must stay
        // refused, or build scripts that probe for them would build other code.
        with_plugin.env("RUSTC_BOOTSTRAP", "1");
        with_plugin.arg("-Zallow-features=");
        // In this release the variable also switches symbols to nightly's mangling.
        let chooses = |name| setting(&words, name).is_some();
        if version.starts_with("rustc 1.95.")
            && !chooses("symbol-mangling-version")
            && !chooses("instrument-coverage")
        {
            with_plugin.args(["-Zunstable-options", "-Csymbol-mangling-version=legacy"]);
        }
    }
    let attempt = Attempt {
        with_plugin,
        plain: command(&shared),
        reads_standard_input: words.reads_standard_input(),
    };
    // rustup may have switched toolchains since the remembered check.
    attempt.run(&options, || rustc.require_llvm(selector).map(drop))
}

fn plugin_flags(assets: &Assets, options: &Options, words: &Words) -> Result<Vec<OsString>> {
    let plugin = assets.plugin();
    ensure!(
        !plugin.to_string_lossy().contains([' ', ',']),
        "rustc cannot load {}; set XDG_CACHE_HOME to a folder without spaces or commas",
        plugin.display()
    );
    let mut flags = vec![joined("-Zllvm-plugins=", plugin)];
    let has_lines = match setting(words, "debuginfo") {
        Some(level) => !matches!(level, "0" | "none"),
        None => words.has(&["-g"]),
    };
    if !has_lines && (options.needs_lines() || setting(words, "remark").is_some()) {
        flags.push("-Cdebuginfo=line-tables-only".into());
    }
    if options.parallel && words.values(&["--crate-type"]).any(|it| matches!(it, "lib" | "rlib")) {
        // Recorded in the library, this reaches links that we do not see, such as rustdoc's.
        flags.push("-ldylib=omp".into());
    }
    if setting(words, "incremental").is_some() {
        flags.push(joined("-Cllvm-args=", link::cache_key(options)));
    }
    if env::var_os(EXPLAINING_VARIABLE).is_some() {
        // rustc would leave a library's small functions to be compiled by their callers.
        flags.push("-Zcross-crate-inline-threshold=never".into());
    }
    let uses_lld = words.iter().any(|word| word.contains("-fuse-ld=lld"));
    if uses_lld && setting(words, "linker-plugin-lto").is_some() {
        flags.extend(for_linker(link::load_into_lld(assets, options, words)));
    }
    Ok(flags)
}

/// Whether this run makes machine code or IR at `-O2` or `-O3`.
fn optimizes(words: &Words) -> bool {
    let fast = match setting(words, "opt-level") {
        Some(level) => matches!(level, "2" | "3"),
        None => words.has(&["-O"]),
    };
    let mut kinds = words.values(&["--emit"]).flat_map(|it| it.split(',')).peekable();
    let is_code = |kind: &str| !kind.starts_with("dep-info") && !kind.starts_with("metadata");
    let only_asks =
        words.values(&["--print"]).any(|what| !matches!(what, "native-static-libs" | "link-args"));
    fast && !only_asks && (kinds.peek().is_none() || kinds.any(is_code))
}

/// The last value of a `-C` option; empty if it has none.
pub fn setting<'a>(words: &'a Words, name: &str) -> Option<&'a str> {
    words.values(&["-C", "--codegen"]).rev().find_map(|it| {
        let (key, value) = it.split_once('=').unwrap_or((it, ""));
        (key.replace('_', "-") == name).then_some(value)
    })
}

fn for_linker(arguments: Vec<OsString>) -> Vec<OsString> {
    let flag = |argument| joined("-Clink-arg=-Wl,", argument);
    arguments.into_iter().map(flag).collect()
}
