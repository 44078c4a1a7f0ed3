//! Programs whose loops say in a comment what must become of them.
//!
//! `fast`: every run takes the fast path. `original`: there is one, and no run takes it.
//! `fused`: it shares its fast path with its neighbours. `rejected: TEXT`: the verdict says so.

use heddle_report::{Outcome, Verdict};

use crate::support::{Program, Run};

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
        let (fast, original) = runs(&run, name, line);
        let holds = match comment.map_or("", |(_, comment)| comment) {
            "fast" => fast > 0 && original == 0,
            "fused" => fast > 0 && own.iter().any(|v| v.reason.starts_with("fused")),
            "original" => fast == 0 && original > 0,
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

/// How often the nest at `line` took its fast path, and how often the original.
fn runs(run: &Run, name: &str, line: u32) -> (u64, u64) {
    let place = format!("{name}:{line}: fast ");
    let counts =
        run.stderr.lines().filter_map(|text| text.split_once(&place)?.1.split_once(", original "));
    counts.fold((0, 0), |(fast, original), (more, others)| {
        (fast + more.parse::<u64>().unwrap(), original + others.parse::<u64>().unwrap())
    })
}
