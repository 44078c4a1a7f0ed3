//! The flags that put the plugin into rustc.

use std::env;
use std::ffi::OsString;
use std::io;
use std::path::Path;
use std::process::{Command, ExitCode};

use anyhow::Result;
use heddle_report::{OPTIONS_VARIABLE, Options};

use super::libomp::{self, Triple};
use super::{Attempt, Words, joined, link, misfit};
use crate::assets::{Assets, PLUGIN_FILE};
use crate::process::{become_command, shows_colour};
use crate::toolchain::{Compiler, Tool};

/// Set by `heddle explain`, whose builds only have to show every nest to the plugin.
pub const EXPLAINING_VARIABLE: &str = "HEDDLE_EXPLAINING";

const BOOTSTRAP_VARIABLE: &str = "RUSTC_BOOTSTRAP";

pub fn run(rustc: &Compiler, options: &Options, given: &[OsString]) -> Result<ExitCode> {
    // rustup's `+toolchain` must stay first.
    let selects = |word: &&OsString| word.as_encoded_bytes().starts_with(b"+");
    let selector = given.first().filter(selects).map(OsString::as_os_str);
    let arguments = &given[selector.iter().len()..];
    let words = Words::of_rustc(arguments);
    let version = match optimizes(&words).then(|| rustc.fit(selector)).transpose()? {
        Some(Err(misfit)) => return misfit::run(rustc, misfit, options, given, true),
        fit => fit.and_then(Result::ok),
    };
    let mut options = options.clone();
    let mut shared = libomp_flags(&mut options, &words, version.is_some());
    let command = |flags: &[OsString]| {
        let mut command = rustc.command();
        command.args(selector).args(flags).args(arguments);
        command
    };
    // An unstable flag of the user's must stay refused.
    let version = version.filter(|it| is_unstable(it, &words) || !words.has_prefix(&["-Z"]));
    let assets = version.as_ref().map(|_| Assets::unpack_or_warn(&options)).transpose()?;
    let Some((version, assets)) = version.zip(assets.flatten()) else {
        return become_command(&mut command(&shared));
    };
    let sets_style = words.has_prefix(&["--color", "--error-format", "--json"]);
    if shows_colour(&io::stderr()) && !sets_style {
        shared.push("--color=always".into());
    }

    let mut with_plugin = command(&shared);
    load_plugin(&mut with_plugin, &assets.plugin())?;
    with_plugin.args(plugin_flags(&assets, &options, &words));
    with_plugin.env(OPTIONS_VARIABLE, options.to_string());
    if !is_unstable(&version, &words) {
        // `-Z` needs this variable. Unstable language features must stay
        // refused, or build scripts that probe for them would build other code.
        with_plugin.env(BOOTSTRAP_VARIABLE, "1");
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
    Attempt { with_plugin, plain: command(&shared), input: words.input() }.run(&options, |_| None)
}

/// Whether rustc takes `-Z` flags as it is. The variable may say 1, -1, or for which crates.
fn is_unstable(version: &str, words: &Words) -> bool {
    let bootstrap = env::var(BOOTSTRAP_VARIABLE).unwrap_or_default();
    let name = words.values(&["--crate-name"]).next_back();
    let is_nightly = version.contains("-nightly") || version.contains("-dev");
    bootstrap == "1"
        || bootstrap.split(',').any(|listed| Some(listed) == name)
        || (is_nightly && bootstrap != "-1")
}

/// Switches `options.parallel` off if the target has no libomp.
fn libomp_flags(options: &mut Options, words: &Words, optimizes: bool) -> Vec<OsString> {
    let host = format!("{}-unknown-linux-gnu", env::consts::ARCH);
    let target = Triple(words.values(&["--target"]).next_back().unwrap_or(&host));
    options.parallel &= target.has_threads();
    if !options.parallel {
        return Vec::new();
    }
    let features = settings(words, "target-feature").flat_map(|list| list.rsplit(','));
    let runtime = features.into_iter().find(|feature| feature.ends_with("crt-static"));
    let is_static = runtime.map_or(target.0.contains("musl"), |it| it.starts_with('+'));
    let system = format!("/usr/lib/{}", target.0.replace("-unknown", ""));
    let folders = words.values(&["-L"]).map(|it| it.split_once('=').map_or(it, |(_, path)| path));
    let folders = folders.chain([&*system, "/usr/lib64", "/usr/lib"]).map(Path::new);
    let Some(file) = libomp::find(Tool::Cc.find().ok().as_ref(), target, is_static, folders) else {
        if optimizes {
            let name = if is_static { "libomp.a" } else { "libomp.so" };
            eprintln!("heddle: warning: --parallel is ignored: found no {name} for {}", target.0);
        }
        options.parallel = false;
        return Vec::new();
    };
    // rustc links `--as-needed` by itself, and a bare path suits every kind of linker.
    let run_path = libomp::run_path(&file, target).map(|folder| joined("-rpath=", folder));
    [vec![joined("-Clink-arg=", &file)], for_linker(Vec::from_iter(run_path))].concat()
}

/// rustc splits the plugin's path at spaces and commas, so the loader must find such a one.
fn load_plugin(rustc: &mut Command, plugin: &Path) -> Result<()> {
    const SEARCH_VARIABLE: &str = "LD_LIBRARY_PATH";
    if !plugin.to_string_lossy().contains([' ', ',']) {
        rustc.arg(joined("-Zllvm-plugins=", plugin));
        return Ok(());
    }
    let given = env::var_os(SEARCH_VARIABLE).filter(|it| !it.is_empty());
    let folders =
        [plugin.with_file_name("")].into_iter().chain(given.iter().flat_map(env::split_paths));
    rustc.env(SEARCH_VARIABLE, env::join_paths(folders)?);
    rustc.arg(joined("-Zllvm-plugins=", PLUGIN_FILE));
    Ok(())
}

fn plugin_flags(assets: &Assets, options: &Options, words: &Words) -> Vec<OsString> {
    let mut flags = Vec::new();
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
    let uses_lld = words.all().any(|word| word.contains("-fuse-ld=lld"));
    if uses_lld && setting(words, "linker-plugin-lto").is_some() {
        flags.extend(for_linker(link::load_into_lld(assets, options, words)));
    }
    flags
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
    settings(words, name).next()
}

/// All its values, from the last.
fn settings<'a>(words: &'a Words, name: &str) -> impl Iterator<Item = &'a str> {
    words.values(&["-C", "--codegen"]).rev().filter_map(move |it| {
        let (key, value) = it.split_once('=').unwrap_or((it, ""));
        (key.replace('_', "-") == name).then_some(value)
    })
}

fn for_linker(arguments: Vec<OsString>) -> Vec<OsString> {
    let flag = |argument| joined("-Clink-arg=-Wl,", argument);
    arguments.into_iter().map(flag).collect()
}
