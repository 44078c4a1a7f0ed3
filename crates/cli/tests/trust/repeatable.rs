//! The same input gives the same code, whatever was compiled before it.

use heddle_fuzz::Campaign;
use heddle_toolchain::Language;

use crate::support::Program;
use crate::targets::PRODUCT;

#[test]
fn two_builds_give_the_same_object_file() {
    let kernels = include_str!("programs/kernels.c").to_owned();
    let random = (0..6).map(|seed| Campaign::show(seed, Some(Language::C)));
    for source in random.chain([kernels]) {
        let program = Program::new("same.c", &source).flags(&["-c", "-emit-llvm"]);
        let build = || std::fs::read(program.build(&["--force", "--parallel"])).unwrap();
        assert!(build() == build(), "{source}");
    }
}

#[test]
fn a_nest_is_planned_alike_after_many_others() {
    let copy = |number| PRODUCT.replace("multiply", &format!("multiply{number}"));
    let source: String = (0..20).map(copy).collect();
    let verdicts = Program::new("copies.c", &source).flags(&["-c", "-emit-llvm"]).verdicts(&[]);
    assert!(verdicts.len() == 20 && verdicts[0].loops.is_some(), "{verdicts:#?}");
    for later in &verdicts {
        assert_eq!((&later.loops, &later.guard), (&verdicts[0].loops, &verdicts[0].guard));
    }
}
