//! `heddle-fix-convergence`.

use std::collections::HashSet;
use std::ops::Range;

use fastrand::Rng;

use crate::flow::{CHOOSE, Flow};
use crate::ir::{cases, function, functions, heddled_ir, plain_ir};
use crate::support::{heddle, opt, run_with_input};

const SPIRV: &str = "--target=spirv-unknown-vulkan1.3-compute";
const OP: &str = "__attribute__((convergent)) void op(int);\n";
const JUMPS: [&str; 3] = [
    "void into_loop(int n, int skip) {
       int i = 0;
       if (skip) goto inside;
       for (; i < n; i++) { op(1); inside: op(2); }
       op(3);
     }",
    "void duff(int n) {
       int rounds = (n + 3) / 4;
       switch (n % 4) {
         case 0: do { op(0); case 3: op(3); case 2: op(2); case 1: op(1); } while (--rounds > 0);
       }
     }",
    "void around_loop(int n, int tries) {
       again: for (int i = 0; i < n; i++) op(i);
       op(-1);
       if (tries--) goto again;
       op(-2);
     }",
];

pub const DECLARATIONS: &str = "
declare void @op() convergent
declare i32 @vote() convergent
declare i32 @count()
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
declare token @llvm.experimental.convergence.loop()
";

fn unrepaired(ir: &str) -> String {
    opt(ir, "no-op-module", "", &["-disable-verify"]).success().stdout
}

fn repaired(ir: &str) -> String {
    let passes = "function(heddle-fix-convergence),verify";
    opt(ir, passes, "--force", &["-disable-verify"]).success().stdout
}

fn verifies(ir: &str) -> bool {
    opt(ir, "verify", "", &["-disable-output"]).code == Some(0)
}

fn anchors(ir: &str) -> usize {
    ir.matches("call token @llvm.experimental.convergence.anchor").count()
}

/// The calls other than those that make tokens, without their bundles.
fn calls(ir: &str) -> Vec<&str> {
    let calls = ir.lines().filter(|line| line.contains("call ") && !line.contains("@llvm."));
    calls.map(|call| call.split(" [").next().unwrap()).collect()
}

#[test]
fn each_case_gets_the_anchors_that_it_states() {
    for (name, ir) in cases("convergence") {
        let (before, after) = (unrepaired(&ir), repaired(&ir));
        let stated = ir.lines().find_map(|line| line.strip_prefix("; New anchors: "));
        let expected = stated.map_or(0, |count| count.parse().unwrap());
        assert_eq!(anchors(&after) - anchors(&before), expected, "{name}");
        assert_eq!(calls(&after), calls(&before), "{name}");
        assert_eq!(after == before, name.starts_with("valid_"), "{name}");
    }
}

#[test]
fn a_rebuilt_call_keeps_all_but_its_token() {
    let after = repaired(&format!(
        "declare fastcc i32 @sum(i32) convergent
         define i32 @f() convergent {{
           %top = call token @llvm.experimental.convergence.entry()
           %sum = tail call fastcc noundef i32 @sum(i32 inreg 1) cold [ \"other\"(i32 2) ], !note !0
           ret i32 %sum
         }}
         !0 = !{{}}{DECLARATIONS}"
    ));
    let call = "%sum = tail call fastcc noundef i32 @sum(i32 inreg 1) #2 \
                [ \"other\"(i32 2), \"convergencectrl\"(token %1) ], !note !0";
    assert!(after.contains(call) && after.contains("#2 = { cold }"), "{after}");
}

#[test]
fn jumps_that_clang_gets_wrong_verify() {
    for jump in JUMPS {
        let source = [OP, jump].concat();
        assert!(!verifies(&plain_ir("jump.c", &source, SPIRV).stdout), "{jump}");
        for flags in ["-O0", "-O0 -g", "-O2"] {
            let ir = heddled_ir("jump.c", &source, &format!("{SPIRV} {flags}")).stdout;
            assert!(verifies(&ir), "{flags} {ir}");
        }
    }
}

#[test]
fn an_entry_token_survives_optimization() {
    let ir = heddled_ir("jump.c", &[OP, JUMPS[2]].concat(), &format!("{SPIRV} -O2")).stdout;
    let first = function(&ir, "around_loop").lines().nth(2).unwrap();
    assert!(first.contains("@llvm.experimental.convergence.entry"), "{ir}");
}

#[test]
fn tokens_that_unrolling_strands_fall_back_to_their_parents() {
    let source = "void f(int n) {
        op(0);
        for (int i = 0; i < 2; i++) for (int j = 0; j < 2; j++) op(i + j);
        while (n--) { op(n); for (int i = 0; i < 3; i++) op(i); }
      }";
    let ir = heddled_ir("loops.c", &[OP, source].concat(), &format!("{SPIRV} -O3")).stdout;
    assert!(verifies(&ir) && anchors(&ir) == 0, "{ir}");

    let ir = include_str!("programs/unrolled_loop_token.ll");
    let ir = run_with_input(heddle().args(["--force", "opt", "-"]), ir).success().stdout;
    assert!(verifies(&ir) && anchors(&ir) == 0, "{ir}");
    assert_eq!(ir.matches("(token %top)").count(), 3, "{ir}");
}

#[test]
fn a_stranded_token_becomes_an_anchor_where_its_parent_would_close_a_region() {
    let after = repaired(&format!(
        "define void @f() convergent {{
           %top = call token @llvm.experimental.convergence.entry()
           %harmless = call token @llvm.experimental.convergence.loop() [ \"convergencectrl\"(token %top) ]
           call void @op() [ \"convergencectrl\"(token %harmless) ]
           %open = call token @llvm.experimental.convergence.anchor()
           %closing = call token @llvm.experimental.convergence.loop() [ \"convergencectrl\"(token %top) ]
           call void @op() [ \"convergencectrl\"(token %closing) ]
           call void @op() [ \"convergencectrl\"(token %open) ]
           ret void
         }}{DECLARATIONS}"
    ));
    let tokens = after.split("(token %").skip(1).map(|rest| rest.split(')').next().unwrap());
    assert_eq!(tokens.collect::<Vec<_>>(), ["top", "closing", "open"], "{after}");
    assert_eq!(anchors(&after), 2, "{after}");
}

#[test]
fn structured_loops_are_as_clang_made_them() {
    let source =
        [OP, "void f(int n) { while (n--) for (int i = 0; i < n; i++) op(i); op(0); }"].concat();
    assert_eq!(heddled_ir("loops.c", &source, SPIRV), plain_ir("loops.c", &source, SPIRV));
}

#[test]
fn a_repair_is_reported_at_its_line() {
    let flags = format!("{SPIRV} -Rpass=heddle");
    let remarks = heddled_ir("jump.c", &[OP, JUMPS[0]].concat(), &flags).stderr;
    assert!(
        remarks.contains("jump.c:5:44: remark: this convergent call had no valid token"),
        "{remarks}"
    );
}

#[test]
fn heddle_opt_accepts_invalid_tokens() {
    let invalid = plain_ir(
        "jumps.c",
        &[OP, &JUMPS.concat()].concat(),
        &format!("{SPIRV} -g -O1 -Xclang -disable-llvm-passes"),
    )
    .stdout;
    for passes in [&[][..], &["--passes", "heddle-fix-convergence"]] {
        let done = run_with_input(heddle().args(["--force", "opt", "-"]).args(passes), &invalid);
        assert!(verifies(&done.success().stdout));
    }
}

#[test]
fn random_functions() {
    check_random(0..2000);
}

#[test]
#[ignore = "takes minutes"]
fn many_random_functions() {
    for batch in 1..=30 {
        check_random(batch * 2000..(batch + 1) * 2000);
    }
}

fn check_random(seeds: Range<u64>) {
    let module = seeds.clone().map(random_function).collect::<String>() + DECLARATIONS + CHOOSE;
    let (before, after) = (unrepaired(&module), repaired(&module));
    assert!(repaired(&after) == after, "a second run changed something");
    assert!(calls(&after) == calls(&before), "a call was lost or moved");

    // Each of the verifier's complaints shows an instruction, and every name holds its seed.
    let complaints = opt(&module, "no-op-module", "", &["-disable-output"]).failure().stderr;
    let invalid: HashSet<&str> =
        complaints.split("%f").filter_map(|name| Some(name.split_once('.')?.0)).collect();
    let mut valid = 0;
    for ((name, before), (_, after)) in functions(&before).into_iter().zip(functions(&after)) {
        let is_valid = !invalid.contains(&name[1..]);
        assert_eq!(before == after, is_valid, "{before}\n{after}");
        valid += usize::from(is_valid);
    }
    println!("seeds {seeds:?}: {valid} valid");
    assert!((400..1600).contains(&valid), "{valid} functions were valid");
}

/// A careful function mostly follows the rules, so that it is valid or nearly so.
fn random_function(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let flow = Flow::random(&mut random);
    let is_careful = random.u8(..3) != 0;
    let attribute = if random.u8(..20) == 0 { "" } else { "convergent" };
    let (mut tokens, mut count) = (Vec::<String>::new(), 0);
    let body = flow.text(|block| {
        let mut text = String::new();
        for position in 0..random.usize(..3) + usize::from(block == 0) {
            count += 1;
            let name = format!("%f{seed}.{count}");
            let is_sloppy = !is_careful && random.u8(..4) == 0;
            let reach =
                if is_sloppy || random.u8(..6) == 0 { tokens.len() } else { tokens.len().min(1) };
            let token = random.choice(&tokens[tokens.len() - reach..]);
            let token = if is_sloppy && random.u8(..10) == 0 {
                Some("poison")
            } else {
                token.map(String::as_str)
            };
            let bundle = token
                .map_or(String::new(), |token| format!("[ \"convergencectrl\"(token {token}) ]"));
            let source =
                |kind, bundle| format!("token @llvm.experimental.convergence.{kind}() {bundle}");
            let call = match (random.u8(..10), is_sloppy) {
                (_, false) if (block, position) == (0, 0) => source("entry", ""),
                (0, true) => source("entry", ""),
                (1, true) => source("anchor", &bundle),
                (2, true) => source("loop", ""),
                (3, true) => "i32 @vote()".to_owned(),
                (0..=4, _) if is_sloppy || position == 0 => source("loop", &bundle),
                (5..=7, _) => source("anchor", ""),
                (8, _) => format!("i32 @count() {bundle}"),
                _ => format!("i32 @vote() {bundle}"),
            };
            text += &format!("  {name} = call {call}\n");
            tokens.extend(call.starts_with("token").then_some(name));
        }
        text
    });

    format!("define void @f{seed}() {attribute} {{\n{body}}}\n")
}
