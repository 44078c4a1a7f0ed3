//! What Heddle models and what it refuses: the rows of `docs/coverage.md`.

mod expectations;
mod guard;
mod spellings;
#[path = "../support/mod.rs"]
mod support;

use expectations::check;

#[test]
fn counters_bounds_and_subscripts() {
    check("loops.c", include_str!("programs/loops.c"), &[]);
}

#[test]
fn the_same_when_integers_wrap() {
    check("loops.c", include_str!("programs/loops.c"), &["-fwrapv", "-fno-strict-aliasing"]);
}

#[test]
fn arrays_and_their_sizes() {
    check("memory.c", include_str!("programs/memory.c"), &[]);
}

#[test]
fn branches_edges_and_calls() {
    check("conditions.c", include_str!("programs/conditions.c"), &[]);
}

#[test]
fn sweeps_of_applications() {
    check("sweeps.c", include_str!("programs/sweeps.c"), &["-w"]);
}

#[test]
fn iterations_in_lanes() {
    check("lanes.c", include_str!("programs/lanes.c"), &[]);
}

#[test]
fn temporaries_that_are_only_searched() {
    check("temporaries.c", include_str!("programs/temporaries.c"), &[]);
}

#[test]
fn worksharing_loops() {
    check("worksharing.c", include_str!("programs/worksharing.c"), &["-fopenmp"]);
}

#[test]
fn containers_and_classes() {
    check("classes.cpp", include_str!("programs/classes.cpp"), &[]);
}

#[test]
fn slices_and_iterators() {
    check("slices.rs", include_str!("programs/slices.rs"), &["-Ccodegen-units=1"]);
}

#[test]
fn views_and_error_exits() {
    check("views.c", include_str!("programs/views.c"), &["-fwrapv"]);
}

#[test]
fn running_indices_and_checks_of_data() {
    check("running.c", include_str!("programs/running.c"), &[]);
}

#[test]
fn iterators_of_libraries() {
    check("iterators.rs", include_str!("programs/iterators.rs"), &["-Ccodegen-units=1"]);
}

#[test]
fn descriptors_and_array_syntax() {
    check("arrays.f90", include_str!("programs/arrays.f90"), &["-ffp-contract=off"]);
}

#[test]
fn pointer_arrays() {
    check("pointers.f90", include_str!("programs/pointers.f90"), &["-ffp-contract=off"]);
}

#[test]
fn each_obstacle_is_named() {
    check("obstacles.c", include_str!("programs/obstacles.c"), &[]);
}

#[test]
fn a_false_assumption_runs_the_original() {
    check("fallbacks.c", include_str!("programs/fallbacks.c"), &[]);
}

#[test]
fn the_manual_names_only_kernels_that_are_tested() {
    let manual = include_str!("../../../../docs/coverage.md");
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/coverage/programs");
    let rows = manual.lines().filter(|line| line.starts_with("| ") && line.ends_with("` |"));
    let cells: Vec<&str> = rows.filter_map(|row| row.rsplit('|').nth(1)).collect();
    assert!(cells.len() > 20);
    for name in cells.iter().flat_map(|cell| cell.split(',')) {
        let (file, kernel) = name.trim().trim_matches('`').split_once(':').unwrap();
        let source = std::fs::read_to_string(format!("{folder}/{file}")).unwrap();
        assert!(source.contains(&format!(" {kernel}(")), "{file} has no {kernel}");
    }
}
