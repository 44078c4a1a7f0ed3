//! Files that earlier releases wrote, each in the folder of its release. They must keep working.
//!
//! Never regenerate them: users' copies stay as they are too. The JSCoP files had their schedules
//! edited after the export, to interchange, tile or distribute the loops.

#[path = "../support/mod.rs"]
mod support;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;
use support::{Program, heddle, run};

fn stored(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/stored/0.1.0").join(name)
}

fn source(name: &str) -> String {
    fs::read_to_string(stored(name)).unwrap()
}

fn files_in(folder: &Path) -> BTreeSet<String> {
    let entries = fs::read_dir(folder).unwrap().map(Result::unwrap);
    entries.map(|entry| entry.file_name().into_string().unwrap()).collect()
}

/// Asserts that every file of `folder` finds its nest and is taken, and that the nest then runs in
/// the file's order. Returns what the program prints.
#[track_caller]
fn output_with(program: &Program, folder: &str) -> String {
    let folder = stored(folder);
    let path = folder.to_str().unwrap();
    let options = ["--import-jscop", path, "--export-jscop", "now", "--count-runs"];
    let verdicts = program.verdicts(&options);
    let refused: Vec<_> = verdicts.iter().filter(|it| it.reason.contains(".jscop")).collect();
    assert!(refused.is_empty(), "{refused:#?}");
    let exported = files_in(&program.scratch.path("now"));
    let ran = run(&mut program.scratch.command(program.scratch.path("heddled"))).success();
    for name in files_in(&folder) {
        assert!(exported.contains(&name), "no nest is called {name} now: {exported:?}");
        let file: Value = serde_json::from_slice(&fs::read(folder.join(&name)).unwrap()).unwrap();
        let counted = format!("{}: fast 1,", file["location"].as_str().unwrap());
        assert!(ran.stderr.contains(&counted), "no `{counted}` in:\n{}", ran.stderr);
    }
    ran.stdout
}

fn plain_output(program: &Program) -> String {
    run(&mut program.scratch.command(program.build_plain())).success().stdout
}

#[track_caller]
fn assert_schedules_apply(file: &str, flags: &[&str], folder: &str) {
    let program = Program::new(file, &source(file)).flags(flags);
    assert_eq!(output_with(&program, folder), plain_output(&program));
}

#[test]
fn schedules_for_c_apply() {
    assert_schedules_apply("kernels.c", &["-g"], "c");
}

#[test]
fn schedules_without_the_names_of_variables_apply() {
    assert_schedules_apply("kernels.c", &[], "c_without_names");
}

#[test]
fn schedules_for_cxx_apply() {
    assert_schedules_apply("kernels.cpp", &["-g"], "cpp");
}

#[test]
fn schedules_for_fortran_apply() {
    assert_schedules_apply("kernels.f90", &["-g", "-mllvm", "-inline-threshold=-9999"], "f90");
}

#[test]
fn schedules_for_rust_apply() {
    assert_schedules_apply("kernels.rs", &["-g"], "rs");
}

#[test]
fn changed_accesses_apply() {
    let written = source("kernels.c");
    let meant = written
        .replace("= 2 * a[j * n + i]", "= 2 * a[i * n + j]")
        .replace("a[j][i] / b[i][j]", "a[j][i] / a[i][j]");
    let program = Program::new("kernels.c", &written).flags(&["-g"]);
    let expected = plain_output(&Program::new("kernels.c", &meant));
    assert_eq!(output_with(&program, "changed_accesses"), expected);
}

#[test]
fn saved_verdicts_open_whole() {
    let explain = |format| {
        let arguments = ["explain", "--format", format, "verdicts"];
        run(heddle().current_dir(stored("")).args(arguments)).success().stdout
    };
    let shown: Vec<Value> = serde_json::from_str(&explain("json")).unwrap();
    let saved = files_in(&stored("verdicts")).into_iter().flat_map(|name| {
        serde_json::from_str::<Vec<Value>>(&source(&format!("verdicts/{name}"))).unwrap()
    });
    let own = saved.filter(|old| old["file"].as_str().unwrap().starts_with("kernels."));
    let own: Vec<Value> = own.collect();
    assert!(own.len() > 15);
    for old in own {
        let keeps = |new: &Value| old.as_object().unwrap().iter().all(|(key, it)| new[key] == *it);
        assert!(shown.iter().any(keeps), "{old} is not in {shown:#?}");
    }
    for format in ["text", "html"] {
        assert!(explain(format).contains("tiled, packed, jammed, vectorized"), "{format}");
    }
}
