//! Reading IR: the cases on disk, what clang emits, and the parts of a module's text.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use crate::support::{Run, Scratch, opt, run};

/// The name and the text of each file in `cases/FOLDER`.
pub fn cases(folder: &str) -> Vec<(String, String)> {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/threads/cases").join(folder);
    let read = |path: &Path| {
        (path.file_stem().unwrap().to_string_lossy().into(), fs::read_to_string(path).unwrap())
    };
    let cases: Vec<_> =
        folder.read_dir().unwrap().map(|file| read(&file.unwrap().path())).collect();
    assert!(!cases.is_empty());
    cases
}

/// The IR after `passes`, which must verify.
#[track_caller]
pub fn transformed(ir: &str, passes: &str) -> String {
    opt(ir, &format!("{passes},heddle-verify"), "--force", &[]).success().stdout
}

/// What a printer says about `ir`.
#[track_caller]
pub fn printed(ir: &str, passes: &str) -> String {
    opt(ir, passes, "--force", &["-disable-output"]).success().stderr
}

/// Runs plain clang on a source file. The IR is in `stdout`.
#[track_caller]
pub fn plain_ir(name: &str, source: &str, flags: &str) -> Run {
    let scratch = Scratch::new();
    emit(&mut scratch.command("clang-22"), &scratch, name, source, flags)
}

/// The same with `heddle cc`.
#[track_caller]
pub fn heddled_ir(name: &str, source: &str, flags: &str) -> Run {
    let scratch = Scratch::new();
    emit(scratch.heddle().args(["--force", "cc"]), &scratch, name, source, flags)
}

#[track_caller]
fn emit(
    compiler: &mut std::process::Command,
    scratch: &Scratch,
    name: &str,
    source: &str,
    flags: &str,
) -> Run {
    scratch.write(name, source);
    compiler.args(["-S", "-emit-llvm", "-fno-discard-value-names", "-fno-caret-diagnostics"]);
    run(compiler.args(flags.split_whitespace()).args([name, "-o", "-"])).success()
}

/// The name and the text of each function that is defined.
pub fn functions(ir: &str) -> Vec<(&str, &str)> {
    let definitions = ir.split("\ndefine ").skip(1);
    let bodies = definitions.map(|text| text.split("\n}").next().unwrap());
    bodies
        .map(|body| {
            (
                body.split(['@', '('])
                    .nth(1 + body.split('@').next().unwrap().matches('(').count())
                    .unwrap(),
                body,
            )
        })
        .collect()
}

/// The text of one function.
#[track_caller]
pub fn function<'a>(ir: &'a str, name: &str) -> &'a str {
    let found = functions(ir).into_iter().find(|&(candidate, _)| candidate == name);
    found.unwrap_or_else(|| panic!("no @{name} in {ir}")).1
}

/// Each instruction of a function, with the name of its block.
pub fn instructions(function: &str) -> Vec<(&str, &str)> {
    let mut block = "";
    let mut instructions = Vec::new();
    for line in function.lines().skip(1) {
        match line.strip_prefix("  ") {
            Some(instruction) => instructions.push((block, instruction)),
            None => block = line.split(':').next().unwrap(),
        }
    }
    instructions
}

/// The operands of each numbered metadata node.
pub fn nodes(ir: &str) -> HashMap<&str, Vec<&str>> {
    let node = |line| {
        let (name, text) = str::split_once(line, " = ")?;
        let operands =
            text.trim_start_matches("distinct ").strip_prefix("!{")?.strip_suffix('}')?;
        Some((name, operands.split(", ").filter(|operand| !operand.is_empty()).collect()))
    };
    ir.lines().filter_map(node).collect()
}

/// The node that an instruction has attached under `kind`.
pub fn attachment<'a>(instruction: &'a str, kind: &str) -> Option<&'a str> {
    instruction.split_once(&format!(", !{kind} "))?.1.split(',').next()
}
