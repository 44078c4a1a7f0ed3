//! `print<heddle-execution-domain>` and its remarks.

use std::collections::{BTreeSet, HashMap};

use crate::ir::{cases, functions, heddled_ir, instructions, plain_ir, printed};
use crate::support::{Scratch, run};

const HOST: &str = include_str!("programs/host_threads.c");
const KERNELS: &str = include_str!("programs/kernels.cu");
const OFFLOAD: &str = include_str!("programs/offload.c");
pub const CUDA: &str =
    "-x cuda --cuda-device-only --cuda-gpu-arch=sm_80 --cuda-feature=+ptx80 -nocudainc -nocudalib";
pub const HIP: &str = "-x hip --offload-arch=gfx90a --offload-device-only -nogpulib -nogpuinc";

/// Whether each block, by its function's name and its own, is claimed.
fn claims(ir: &str) -> HashMap<(String, String), bool> {
    let claim = |line: &str| {
        let (place, answer) = line.rsplit_once(": ").unwrap();
        assert!(["initial-thread-only", "any-thread"].contains(&answer), "{line}");
        let (function, block) = place[1..].split_once(" %").unwrap();
        ((function.to_owned(), block.to_owned()), answer != "any-thread")
    };
    printed(ir, "print<heddle-execution-domain>").lines().map(claim).collect()
}

/// The places whose every call of `at` is claimed, and the other places.
fn places(ir: &str) -> (BTreeSet<String>, BTreeSet<String>) {
    let claims = claims(ir);
    let string = |line: &'_ str| {
        let text = line.split_once(" c\"")?.1.split_once("\\00")?.0;
        Some((line.split_once(" = ")?.0.to_owned(), text.to_owned()))
    };
    let strings: HashMap<String, String> = ir.lines().filter_map(string).collect();
    let (mut claimed, mut others) = (BTreeSet::new(), BTreeSet::new());
    for (name, body) in functions(ir) {
        for (block, call) in
            instructions(body).into_iter().filter(|(_, call)| call.contains("@at("))
        {
            let place = call.split([' ', ')']).find_map(|word| strings.get(word)).expect(call);
            let set = if claims[&(name.to_owned(), block.to_owned())] {
                &mut claimed
            } else {
                &mut others
            };
            set.insert(place.clone());
        }
    }
    (&claimed - &others, others)
}

#[track_caller]
fn assert_places(source: &str, flags: &str) -> BTreeSet<String> {
    let named = |prefix| {
        source.split('"').filter(|text| text.starts_with(prefix)).map(String::from).collect()
    };
    let found = places(&plain_ir("program.c", source, flags).stdout);
    assert_eq!(found, (named("initial_"), named("any_")), "{flags}");
    found.0
}

#[test]
fn each_case_claims_the_blocks_that_it_names_initial() {
    for (name, ir) in cases("domain") {
        for ((function, block), is_claimed) in claims(&ir) {
            assert_eq!(is_claimed, block.starts_with("initial."), "{name}: @{function} %{block}");
        }
    }
}

#[test]
fn host_claims_hold_when_the_program_runs() {
    let claimed = assert_places(HOST, "-fopenmp -O0");
    assert_places(HOST, "-fopenmp -O0 -g");
    assert_places(
        HOST,
        "-fopenmp -O1 -fno-inline -mllvm -simplifycfg-sink-common=false -mllvm -sink-common-insts=false",
    );

    let scratch = Scratch::new();
    scratch.write("host.c", HOST);
    scratch.write("recorder.c", include_str!("programs/recorder.c"));
    run(scratch.heddle().args(["cc", "-O2", "-fopenmp", "host.c", "recorder.c"])).success();
    let record = run(&mut scratch.command(scratch.path("a.out"))).success().stdout;
    let reached = |place: &str, thread| record.contains(&format!("{place} {thread}\n"));
    for place in &claimed {
        assert!(reached(place, "initial") && !reached(place, "other"), "{place}\n{record}");
    }
    // The runtime chooses who runs a task or a `single`, and how many teams there are.
    let certain = HOST.split('"').filter(|place| {
        place.starts_with("any_") && !["any_task", "any_single", "any_teams"].contains(place)
    });
    for place in certain {
        assert!(reached(place, "other"), "{place}\n{record}");
    }
}

#[test]
fn cuda_and_hip_need_all_three_ids() {
    for language in [CUDA, HIP] {
        for level in ["-O0", "-O2"] {
            assert_places(KERNELS, &format!("{language} {level}"));
        }
    }
}

#[test]
fn only_generic_openmp_kernels_have_sequential_code() {
    for device in ["gfx90a", "sm_80 --cuda-feature=+ptx80"] {
        for debug in ["", "-g"] {
            let flags = "-fopenmp --offload-device-only -nogpulib -nogpuinc --offload-arch";
            assert_places(OFFLOAD, &format!("{debug} {flags}={device}"));
        }
    }
}

#[test]
fn remarks_show_where_initial_code_begins() {
    let line_of =
        |source: &str, text| 1 + source.lines().position(|line| line.contains(text)).unwrap();
    for level in ["-O0", "-O2"] {
        let flags = format!("{level} -Rpass-analysis=heddle");
        let host = heddled_ir("host.c", HOST, &format!("-fopenmp {flags}")).stderr;
        let about = |place| {
            host.lines()
                .find(|remark| remark.starts_with(&format!("host.c:{}:", line_of(HOST, place))))
        };
        assert!(
            about("initial_orphaned").unwrap().contains("only the initial thread runs this branch")
        );
        assert_eq!(about("any_pthread"), None);
        let device = heddled_ir("kernels.cu", KERNELS, &format!("{CUDA} {flags}")).stderr;
        let place = format!("kernels.cu:{}:", line_of(KERNELS, "initial_three_axes"));
        let mut remarks = device.lines().filter(|remark| remark.starts_with(&place));
        assert!(
            remarks.any(|remark| remark.contains("only the initial thread of each block")),
            "{device}"
        );
    }
}
