//! `heddle compare`.

use crate::*;

#[test]
fn passes_arguments_and_input_to_a_program_in_several_languages() {
    let main = r#"
        #include <stdio.h>
        void twice_(int *);
        int main(int argc, char **argv) {
          int x;
          if (argc != 3 || scanf("%d", &x) != 1) return 1;
          twice_(&x);
          printf("%s%d\n", argv[2], x);
        }"#;
    let twice = "module m\nend\nsubroutine twice(x)\n  integer x\n  x = 2 * x\nend\n";
    let scratch = Scratch::with(&[("my main.c", main), ("twice.f90", twice), ("in", "500")]);
    let compared =
        scratch.ok("heddle compare 'my main.c' twice.f90 --runs 2 --input in --args \"-n 'a b'\"");
    assert_has(&compared.stdout, "outputs match: 8 bytes of standard output, and exit status: 0");
    assert_has(&compared.stdout, "median and range of 2");
    assert_has(&compared.stderr, "run 2 of 2");
    assert_eq!(scratch.ok("ls").stdout, "in\nmy main.c\ntwice.f90\n");
}

#[test]
fn fails_when_output_or_status_differ() {
    let source = r#"
        #include <stdio.h>
        #if __has_include(<heddle.h>)
        int x = 1;
        #else
        int x = 0;
        #endif
        int main(int argc, char **argv) {
          if (argc > 1) return x;
          printf("same\n%d\n", x);
        }"#;
    let scratch = Scratch::with(&[("a.c", source)]);
    for (arguments, difference) in [
        ("", "line 2\n  plain   \"0\\n\"\n  Heddle  \"1\\n\""),
        ("--args status", "plain exit status: 0, Heddle exit status: 1"),
    ] {
        let compared = scratch.sh(&format!("heddle compare --runs 1 a.c {arguments}"));
        assert_eq!(compared.code, Some(1));
        assert_has(&compared.stdout, difference);
    }
    assert_eq!(scratch.sh("heddle compare a.c -- -Dmain=other").code, Some(2));
}

#[test]
fn builds_a_cargo_project_both_ways() {
    let main = r#"fn main() { println!("{}", option_env!("HEDDLE_OPTIONS").is_some()) }"#;
    let project = crate::cargo::project(main);
    let compared = project.sh("heddle compare --runs 1 .").failure();
    assert_has(&compared.stdout, "plain   \"false\\n\"\n  Heddle  \"true\\n\"");
    project.write("src/main.rs", RUST);
    let silent = project.ok("heddle compare --runs 1 Cargo.toml").stdout;
    assert_has(&silent, "no output to compare; both builds end with exit status: 0");
    assert!(!silent.contains("match"), "{silent}");
}

#[test]
fn compares_the_files_that_the_program_writes() {
    let source = r#"
        #include <stdio.h>
        int main(void) {
          int is_heddled = 0;
        #if __has_include(<heddle.h>)
          is_heddled = 1;
        #endif
          fputs("same\n", fopen("my log", "w"));
          fwrite((int[]){0, is_heddled}, 4, 2, fopen("field.bin", "w"));
        }"#;
    let scratch = Scratch::with(&[("a.c", source), ("old", "from an earlier run")]);
    let compare = |files: &str| scratch.sh(&format!("heddle compare --runs 2 a.c {files}"));
    assert_has(&compare("--output 'my log'").success().stdout, "outputs match: 5 bytes of my log");
    let differing = compare("--output 'my log' --output field.bin").failure();
    assert_has(&differing.stdout, "outputs DIFFER: field.bin, at offset 4");
    assert_has(&compare("--output old").failure().stderr, "the program did not write old");
}
