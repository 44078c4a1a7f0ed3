//! `heddle cargo`.

use crate::*;

pub fn project(main: &str) -> Scratch {
    let manifest = "[package]\nname = \"app\"\nedition = \"2021\"\n[workspace]\n";
    Scratch::with(&[("Cargo.toml", manifest), ("src/main.rs", main)])
}

#[test]
fn rebuilds_exactly_when_the_setting_changes() {
    let project = project(RUST);
    let step = |cargo: &str| {
        let ran = project.ok(&format!("{cargo} build --release; target/release/app"));
        (ran.stderr.contains("Compiling app"), ran.counted_runs().0)
    };
    let counted = format!("heddle {COUNTED} cargo");
    assert_eq!(step("cargo"), (true, 0));
    assert_eq!(step(&counted), (true, 1));
    assert_eq!(step(&counted), (false, 1));
    assert_eq!(step("heddle cargo"), (true, 0));
    assert_eq!(step(&counted).1, 1);
    assert_eq!(step("cargo").1, 0);
    assert_eq!(step(&format!("HEDDLE_OPTIONS='{COUNTED}' RUSTC=heddle-rustc cargo")).1, 1);
}

#[test]
fn keeps_the_flags_and_wrapper_of_the_user() {
    let project = project(&format!("#[cfg(not(chosen))] compile_error!(\"lost\");\n{RUST}"));
    let run = format!("heddle {COUNTED} cargo run --release");
    assert_eq!(project.fast_runs(&format!("RUSTFLAGS='--cfg chosen' {run}")), 1);

    project.script("wrap", "echo \"$@\" >> log; exec \"$@\"");
    project.write(
        ".cargo/config.toml",
        "[build]\nrustflags = ['--cfg=chosen']\nrustc-wrapper = './wrap'\ntarget-dir = 'out'\n",
    );
    assert_eq!(project.fast_runs(&run), 1);
    project.ok("grep -q src/main.rs log; test -x out/release/app");
}

#[test]
fn tests_doctests_and_benches_link_with_threads() {
    let project = project("fn main() {}");
    let library = RUST.replace("fn main", "/// ```\n/// app::check();\n/// ```\npub fn check");
    project.write("src/lib.rs", library + "#[test] fn works() { check() }\n");
    let cargo = format!("heddle {COUNTED} --parallel cargo");
    let tested = project.ok(&format!("{cargo} test --release"));
    assert_eq!(tested.stdout.matches("1 passed").count(), 2, "{}", tested.stdout);
    assert_eq!(tested.counted_runs().0, 1);
    project.ok(&format!("{cargo} bench --lib"));
}

#[test]
fn each_kind_of_lto_optimizes_a_library_and_its_program() {
    let project = project(&RUST.replace("fn main() {", "fn main() { app::check();"));
    project.write("src/lib.rs", RUST.replace("fn main", "pub fn check"));
    for lto in ["thin", "fat"] {
        let line = format!("CARGO_PROFILE_RELEASE_LTO={lto} heddle --count-runs cargo run -qr");
        let counts = project.ok(&line).stderr;
        for file in ["lib", "main"] {
            let count = format!("heddle: src/{file}.rs:3: fast 1, original 0\n");
            assert_eq!(counts.matches(&count).count(), 1, "{lto}: {counts}");
        }
    }
}

/// A program whose build script compiles `kernel.c` with the cc crate.
fn project_with_c() -> Scratch {
    let main =
        r#"extern "C" { fn check() -> i32; } fn main() { assert_eq!(unsafe { check() }, 0) }"#;
    let project = project(main);
    let manifest = String::from_utf8(project.read("Cargo.toml")).unwrap();
    project.write("Cargo.toml", manifest + "[build-dependencies]\ncc = \"1\"\n");
    project.write("build.rs", r#"fn main() { cc::Build::new().file("kernel.c").compile("k") }"#);
    project.write("kernel.c", [KERNEL, &CALLER.replace("main", "check")].concat());
    project
}

#[test]
fn c_that_a_build_script_compiles_is_optimized_unless_the_user_chose_a_compiler() {
    let project = project_with_c();
    let run = format!("heddle {COUNTED} --parallel cargo run --release --offline");
    let rerun = |setting: &str| project.ok(&format!("touch build.rs; {setting} {run}"));
    assert_eq!(rerun("").counted_runs().0, 1);
    assert_eq!(rerun("CC=gcc").counted_runs().0, 0);

    project.write(".cargo/config.toml", "[env]\nCC = 'gcc'\n");
    assert_eq!(rerun("").counted_runs().0, 0);

    project.write(".cargo/config.toml", "");
    project
        .write("kernel.c", "int check(void) { int nested(void) { return 0; } return nested(); }");
    assert_has(&rerun("").stderr, "so `cc` did it without Heddle");
}
