//! The flags that put the plugin into clang and flang.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use anyhow::Result;
use heddle_report::{OPTIONS_VARIABLE, Options};

use super::attempt::Retry;
use super::libomp::{self, Triple};
use super::link::{LinkFlags, for_linker};
use super::{Attempt, Words, end_of_flags, joined, misfit};
use crate::assets::Assets;
use crate::process::{become_command, shows_colour};
use crate::toolchain::{Compiler, Tool};

/// With one of these, no pass runs.
const NO_CODE: [&str; 8] =
    ["-E", "-M", "-MM", "-fsyntax-only", "--version", "--help", "-dumpmachine", "-dumpversion"];

/// Any remark flag makes the front end track lines without writing debug
/// information. This one matches no pass, and the user's own comes later and wins.
const TRACK_LINES: &str = "-Rpass-analysis=^$";

pub fn run(compiler: &Compiler, options: &Options, arguments: &[OsString]) -> Result<ExitCode> {
    let words = Words::of_clang(arguments);
    let first = words.iter().next().unwrap_or_default();
    if first.is_empty() || first.starts_with("-cc1") || first == "-fc1" {
        return become_command(compiler.command().args(arguments));
    }
    let makes_code =
        !words.has(&NO_CODE) && words.iter().any(|it| it == "-" || !it.starts_with('-'));
    if let Err(misfit) = compiler.fit(None)? {
        return misfit::run(compiler, misfit, options, arguments, makes_code);
    }
    let Some(assets) = Assets::unpack_or_warn(options)? else {
        return become_command(compiler.command().args(arguments));
    };
    let command = |flags: &[OsString], link_flags: &[OsString]| {
        let (before, after) = arguments.split_at(end_of_flags(arguments));
        let mut command = compiler.command();
        if compiler.tool == Tool::Fc {
            command.args(flags);
        } else {
            command.arg("--start-no-unused-arguments").args(flags);
            command.arg("-idirafter").arg(assets.include_folder());
            command.arg("--end-no-unused-arguments");
        }
        command.args(before).args(link_flags).args(after);
        command
    };
    if words.has(&NO_CODE) {
        return become_command(&mut command(&[], &[]));
    }

    let mut options = options.clone();
    let link = LinkFlags::for_driver(compiler, &mut options, &assets, arguments, &words)?;
    // The compiler writes to a pipe, where it would not colour its messages.
    let coloured = shows_colour(&io::stderr());
    let shared = Vec::from_iter(coloured.then(|| "-fcolor-diagnostics".into()));

    let mut flags = shared.clone();
    flags.push(joined("-fpass-plugin=", assets.plugin()));
    flags.extend(options.needs_lines().then(|| TRACK_LINES.into()));
    if compiler.tool != Tool::Fc && !options.force {
        flags.push("-fno-crash-diagnostics".into());
    }
    let with_plugin = |more: Vec<OsString>| {
        let mut command = command(&flags, &[&link.always[..], &link.plugin, &more].concat());
        command.env(OPTIONS_VARIABLE, options.to_string());
        command
    };
    let plain = || command(&shared, &link.always);
    let attempt =
        Attempt { with_plugin: with_plugin(Vec::new()), plain: plain(), input: words.input() };
    attempt.run(&options, |failed| match &link.lacks_libomp {
        Some(target) if libomp::is_missed(failed) => Some(Retry {
            command: with_plugin(for_linker(vec![libomp::one_thread(Triple(target)).ok()?.into()])),
            warning: "objects that were compiled with --parallel will run on one thread".into(),
        }),
        _ => link.replaces_linker.then(|| Retry {
            command: plain(),
            warning: "lld cannot do this link, so ThinLTO ran without Heddle".into(),
        }),
    })
}
