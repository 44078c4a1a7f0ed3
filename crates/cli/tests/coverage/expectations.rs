//! Programs whose loops say in a comment what must become of them.
//!
//! `fast`: every run takes the fast path. `original`: there is one, and no run takes it.
//! `fast and original`: the test has runs for both.
//! `fused`: it shares its fast path with its neighbours. `rejected: TEXT`: the verdict says so.
//! `lanes: TEXT`: it runs in lanes, and the verdict says so. `never fast`: no run takes a fast path.
//! `left out`, `kept`: whether the search after it does without the array that it fills.

use heddle_report::{Outcome, Verdict};

use crate::support::Program;

/// Builds a program with `--force`, compares its output, and checks each comment.
pub fn check(name: &str, source: &str, flags: &[&str]) {
    let level = if name.ends_with(".rs") { "-Copt-level=3" } else { "-O3" };
    let program = Program::new(name, source).flags(&[level]).flags(flags);
    program.scratch.write("harness.h", include_str!("programs/harness.h"));
    let folder = program.scratch.path("verdicts");
    let options = ["--force", "--count-runs", "--save-verdicts", folder.to_str().unwrap()];
    let run = program.assert_same_output(&options, &[&[]]).remove(0).success();
    let verdicts = Verdict::load_all(&folder).unwrap();

    let (mut expected, mut unmet) = (0, Vec::new());
    for (text, line) in source.lines().zip(1..) {
        let comment = text.split_once(" // ").or(text.split_once(" ! "));
        let own: Vec<_> =
            verdicts.iter().filter(|v| v.line == line && v.file.ends_with(name)).collect();
        let (fast, original) = run.counted_runs_at(&format!("{name}:{line}"));
        let holds = match comment.map_or("", |(_, comment)| comment) {
            "fast" => fast > 0 && original == 0,
            "fused" => fast > 0 && own.iter().any(|v| v.reason.starts_with("fused")),
            "left out" => own.iter().any(|v| v.reason.starts_with("left out")),
            "kept" => !own.is_empty() && own.iter().all(|v| !v.reason.starts_with("left out")),
            "fast and original" => fast > 0 && original > 0,
            "original" => fast == 0 && original > 0,
            "never fast" => fast == 0,
            lanes if let Some(reason) = lanes.strip_prefix("lanes: ") => {
                fast > 0 && own.iter().any(|v| v.reason.contains(reason))
            }
            other => {
                let Some(reason) = other.strip_prefix("rejected: ") else { continue };
                own.iter().any(|v| v.verdict == Outcome::Rejected && v.reason.contains(reason))
            }
        };
        expected += 1;
        if !holds {
            unmet.push(format!(
                "{name}:{line}: {text}\n  fast {fast}, original {original}, {own:?}"
            ));
        }
    }
    assert!(expected > 0 && unmet.is_empty(), "{}", unmet.join("\n"));
}
