//! `heddle-promote`.

use fastrand::Rng;

use crate::flow::{CHOOSE, Flow};
use crate::ir::{cases, function, functions, instructions, transformed};
use crate::support::{Scratch, opt, run};

const PASSES: &str = "function(heddle-promote,heddle-dse)";

/// A loop that adds to `%p` in some iterations. `TAG` stands for the metadata.
#[derive(Clone, Copy)]
struct Case {
    parameter: &'static str,
    attributes: &'static str,
    before: &'static str,
    header: &'static str,
    update: &'static str,
}

const UNTAGGED: Case = Case {
    parameter: "ptr %p",
    attributes: "",
    before: "",
    header: "",
    update: "%old = load i32, ptr %p\n %new = add i32 %old, %i\n store i32 %new, ptr %p",
};
const AFTER_STORE: Case = Case { before: "store i32 0, ptr %p TAG", ..UNTAGGED };
const MAY_NOT_RUN: Case = Case {
    parameter: "ptr dereferenceable(4) align 4 %p",
    update: "%old = load i32, ptr %p TAG\n %new = add i32 %old, %i\n store i32 %new, ptr %p",
    ..UNTAGGED
};
const TAGGED_LOAD: Case = Case { header: "%seen = load i32, ptr %p TAG", ..UNTAGGED };

#[derive(Debug, PartialEq)]
enum Outcome {
    Stored,
    Flagged,
    Kept,
}
use Outcome::*;

impl Case {
    /// A `parameter` that names a global stands for `%p`.
    fn text(self) -> String {
        let Self { parameter, attributes, before, header, update } = self;
        let is_global = parameter.starts_with('@');
        let text = format!(
            "@total = global i32 0
             @flag = global i32 0
             @weak = weak global i32 0
             @elsewhere = external global i32
             @per_thread = thread_local global i32 0
             declare void @opaque() nounwind
             declare void @throws() memory(none)
             declare void @quiet() nounwind nosync nofree memory(inaccessiblemem: readwrite)
             declare void @locks() nounwind memory(inaccessiblemem: readwrite)
             declare void @borrows(ptr captures(none))
             declare void @keeps(ptr)
             declare noalias ptr @malloc(i64)
             define i32 @f({}, ptr %q, i32 %n) {attributes} {{
             entry:\n {before}\n br label %loop
             loop:
               %i = phi i32 [ 0, %entry ], [ %next, %latch ]\n {header}
               %hit = icmp ugt i32 %i, 7
               br i1 %hit, label %update, label %latch
             update:\n {update}\n br label %latch
             latch:
               %next = add i32 %i, 1
               %more = icmp ult i32 %next, %n
               br i1 %more, label %loop, label %exit
             exit:
               %result = load i32, ptr %p
               ret i32 %result
             }}
             !0 = !{{}}",
            if is_global { "i32 %unused" } else { parameter }
        );
        text.replace(" TAG", ", !thread.private !0")
            .replace("%p", if is_global { parameter } else { "%p" })
    }

    #[track_caller]
    fn is(self, expected: Outcome) {
        let after = transformed(&self.text(), "function(heddle-promote)");
        assert_eq!(outcome(&after), expected, "{after}");
    }
}

fn outcome(ir: &str) -> Outcome {
    let instructions = instructions(function(ir, "f"));
    let stores_in = |name| {
        instructions.iter().any(|&(block, text)| block == name && text.starts_with("store "))
    };
    match (stores_in("update"), stores_in("exit.promoted")) {
        (true, _) => Kept,
        (false, true) => Stored,
        (false, false) => Flagged,
    }
}

#[test]
fn each_case_is_promoted_as_its_name_says() {
    for (name, ir) in cases("privacy").into_iter().filter(|(name, _)| !name.starts_with("dead_")) {
        let expected = match name.starts_with("keep_") {
            true => Kept,
            false if name.contains("flagged") || name.contains("alignment") => Flagged,
            false => Stored,
        };
        assert_eq!(outcome(&transformed(&ir, PASSES)), expected, "{name}");
    }
}

#[test]
fn privacy_needs_a_tag_on_the_same_bytes() {
    AFTER_STORE.is(Stored);
    Case { before: "%was = atomicrmw add ptr %p, i32 1 seq_cst TAG", ..UNTAGGED }.is(Stored);
    Case { before: "store i64 0, ptr %p TAG", ..UNTAGGED }.is(Stored);
    Case { before: "store i16 0, ptr %p TAG", ..UNTAGGED }.is(Kept);
    Case { before: "store i32 0, ptr %p", ..UNTAGGED }.is(Kept);
    Case { parameter: "@per_thread", ..UNTAGGED }.is(Kept);
}

#[test]
fn memory_that_may_be_read_only_gets_no_new_store() {
    TAGGED_LOAD.is(Flagged);
    Case { parameter: "@total", ..TAGGED_LOAD }.is(Stored);
    Case { parameter: "@weak", ..TAGGED_LOAD }.is(Flagged);
    Case { parameter: "@elsewhere", ..TAGGED_LOAD }.is(Flagged);
    Case { parameter: "ptr writable dereferenceable(4) align 4 %p", ..TAGGED_LOAD }.is(Stored);
    Case { before: "store i32 0, ptr %p\n call void @quiet()", ..TAGGED_LOAD }.is(Stored);
    Case { before: "store i32 0, ptr %p\n call void @opaque()", ..TAGGED_LOAD }.is(Flagged);
}

#[test]
fn new_accesses_claim_only_the_known_alignment() {
    let after_byte_store = Case { before: "store i32 0, ptr %p, align 1 TAG", ..UNTAGGED };
    for (case, alignment) in [
        (Case { parameter: "ptr dereferenceable(4) %p", ..MAY_NOT_RUN }, 1),
        (Case { parameter: "ptr dereferenceable(4) align 2 %p", ..MAY_NOT_RUN }, 2),
        (Case { parameter: "ptr dereferenceable(4) align 16 %p", ..MAY_NOT_RUN }, 4),
        (after_byte_store, 1),
    ] {
        let after = transformed(&case.text(), "function(heddle-promote)");
        assert_ne!(outcome(&after), Kept, "{after}");
        let accesses = after.lines().filter(|it| it.contains("%p, ") && !it.contains("%result"));
        let accesses: Vec<&str> = accesses.filter(|it| it.starts_with("  ")).collect();
        let claim = format!("align {alignment}");
        assert!(accesses.len() >= 2 && accesses.iter().all(|it| it.contains(&claim)), "{after}");
    }
    let update = "store atomic i32 %i, ptr %p unordered, align 4 TAG";
    Case { parameter: "ptr dereferenceable(4) %p", update, ..UNTAGGED }.is(Kept);
}

#[test]
fn the_address_must_be_valid_before_the_loop() {
    Case { before: "store i32 0, ptr %p TAG\n call void @opaque()", ..UNTAGGED }.is(Kept);
    Case { parameter: "ptr dereferenceable(2) align 4 %p", ..MAY_NOT_RUN }.is(Kept);
    // The call may never return.
    Case { header: "call void @quiet()\n %seen = load i32, ptr %p TAG", ..UNTAGGED }.is(Kept);
}

#[test]
fn synchronization_is_harmless_only_once_privacy_is_certain() {
    let synchronizing = [
        "fence seq_cst",
        "store atomic i32 1, ptr @flag release, align 4",
        "%was = atomicrmw add ptr @flag, i32 1 acq_rel",
        "call void @locks()",
    ];
    for header in synchronizing {
        Case { parameter: "@total", header, ..AFTER_STORE }.is(Stored);
        Case { parameter: "@total", header, ..MAY_NOT_RUN }.is(Kept);
    }
    Case { parameter: "@total", header: "call void @quiet()", ..MAY_NOT_RUN }.is(Flagged);
}

#[test]
fn thread_sanitizer_sees_no_load_that_may_race() {
    Case { attributes: "sanitize_thread", ..MAY_NOT_RUN }.is(Kept);
    Case { attributes: "sanitize_thread", ..AFTER_STORE }.is(Stored);
}

#[test]
fn nothing_else_may_touch_the_location() {
    for header in [
        "%other = load i32, ptr %q",
        "store i32 0, ptr %q",
        "%byte = load i8, ptr %p",
        "call void @opaque()",
    ] {
        Case { header, ..AFTER_STORE }.is(Kept);
    }
    Case { parameter: "ptr noalias %p", header: "store i32 0, ptr %q", ..AFTER_STORE }.is(Stored);
}

#[test]
fn a_store_that_only_its_type_sets_apart_is_not_overwritten() {
    let types = "!1 = !{!3, !3, i64 0}\n !2 = !{!4, !4, i64 0}
                 !3 = !{!\"int\", !5, i64 0}\n !4 = !{!\"float\", !5, i64 0}\n !5 = !{!\"root\"}";
    for (header, expected) in [
        ("store float 1.0, ptr %q, !tbaa !2", Flagged),
        ("%other = load float, ptr %q, !tbaa !2", Stored),
    ] {
        let ir = Case { header, update: "store i32 %i, ptr %p, !tbaa !1", ..AFTER_STORE }.text();
        assert_eq!(outcome(&transformed(&[&ir, types].join("\n"), PASSES)), expected, "{header}");
    }
}

#[test]
fn accesses_must_be_alike_and_unordered() {
    for header in [
        "%other = load float, ptr %p",
        "%other = load volatile i32, ptr %p",
        "%other = load atomic i32, ptr %p unordered, align 4",
        "%other = atomicrmw add ptr %p, i32 1 monotonic",
    ] {
        Case { header, ..AFTER_STORE }.is(Kept);
    }
    Case { update: "store atomic i32 %i, ptr %p monotonic, align 4", ..AFTER_STORE }.is(Kept);
    let unordered =
        Case { update: "store atomic i32 %i, ptr %p unordered, align 4", ..AFTER_STORE };
    unordered.is(Stored);
    assert_eq!(transformed(&unordered.text(), PASSES).matches("store atomic").count(), 1);
}

#[test]
fn only_an_object_that_dies_may_be_left_by_an_exception() {
    let header = "call void @throws()";
    Case { header, ..AFTER_STORE }.is(Kept);
    Case { parameter: "i32 %unused", before: "%p = alloca i32", header, ..UNTAGGED }.is(Stored);
}

#[test]
fn objects_that_do_not_escape_need_no_tag() {
    let local =
        |before| Case { parameter: "i32 %unused", before, header: "fence seq_cst", ..UNTAGGED };
    local("%p = alloca i32").is(Stored);
    local("%p = call ptr @malloc(i64 4)\n store i32 0, ptr %p").is(Stored);
    local("%p = alloca i32\n call void @keeps(ptr %p)").is(Kept);
    let lent = local("%p = alloca i32\n call void @borrows(ptr %p)\n store i32 0, ptr %p");
    lent.is(Stored);
    assert!(!transformed(&lent.text(), PASSES).contains("thread.private"));
}

#[test]
fn a_refusal_gives_its_reason() {
    let ir = Case { header: "call void @opaque()", ..AFTER_STORE }.text();
    let remarks = opt(&ir, PASSES, "", &["-pass-remarks-analysis=heddle"]).success().stderr;
    assert!(
        remarks.contains("stays in memory: a call in the loop may read or write it"),
        "{remarks}"
    );
}

#[test]
fn threaded_programs_are_free_of_races() {
    let scratch = Scratch::new();
    scratch.write("owners.c", include_str!("programs/owners.c"));
    // LICM hoists the load of `of_first` by itself, and is reported for it without Heddle too.
    let build =
        "--force cc -O2 -fsanitize=thread -Rpass=heddle -mllvm -disable-licm-promotion owners.c";
    let remarks = run(scratch.heddle().args(build.split(' '))).success().stderr;
    assert_eq!(remarks.matches("stays in a register").count(), 3, "{remarks}");
    let sanitized = run(&mut scratch.command(scratch.path("a.out"))).success();
    assert_eq!((&*sanitized.stdout, &*sanitized.stderr), ("1 1 1 1\n", ""));
}

#[test]
fn random_functions_compute_the_same() {
    const COUNT: u64 = 400;
    let table: Vec<String> = (0..COUNT).map(|seed| format!("ptr @f{seed}")).collect();
    let module = format!(
        "@a = global i32 0\n@b = global i32 0\n@flag = global i32 0
         @functions = constant [{} x ptr] [{}, ptr null]
         declare void @observe() nounwind
         declare void @record(i32) nounwind willreturn nosync nofree memory(inaccessiblemem: readwrite)
         {CHOOSE}{}!0 = !{{}}",
        COUNT + 1,
        table.join(", "),
        (0..COUNT).map(random_function).collect::<String>()
    );
    let before = transformed(&module, "no-op-module");
    let output = |ir: &str| {
        let scratch = Scratch::new();
        scratch.write("functions.ll", ir);
        scratch.write("driver.c", include_str!("programs/random_driver.c"));
        run(scratch.command("clang-22").args(["-w", "driver.c", "functions.ll"])).success();
        run(&mut scratch.command(scratch.path("a.out"))).success().stdout
    };
    let expected = output(&before);
    for passes in ["function(heddle-promote)", "function(heddle-dse)"] {
        let after = transformed(&before, passes);
        let pairs: Vec<_> = functions(&before).into_iter().zip(functions(&after)).collect();
        assert!(pairs.iter().filter(|(before, after)| before != after).count() > 50, "{passes}");
        let actual = output(&after);
        for ((expected, actual), ((_, before), (_, after))) in
            expected.lines().zip(actual.lines()).zip(pairs)
        {
            assert_eq!(actual, expected, "{before}\n{after}");
        }
    }
}

/// `%p` may be `@a`, and `%r` is read-only in the runs that never store to it.
fn random_function(seed: u64) -> String {
    let mut random = Rng::with_seed(seed);
    let targets = ["@a", "@b", "%p", "%r", "%slot"];
    let targets: Vec<&str> = (0..3).map(|_| targets[random.usize(..5)]).collect();
    let mut count = 0;
    let body = Flow::random(&mut random).text(|block| {
        let mut text = String::from(if block == 0 { "  %slot = alloca i32\n  store i32 5, ptr %slot\n" } else { "" });
        for _ in 0..random.usize(..3) {
            count += 1;
            let target = targets[random.usize(..3)];
            let tag = if random.u8(..3) == 0 { "" } else { ", !thread.private !0" };
            let load = format!("%old{count} = load i32, ptr {target}{tag}");
            let statement = match random.u8(..16) {
                0 => "call void @observe()".to_owned(),
                1 => "fence seq_cst".to_owned(),
                2 => format!("store i8 {count}, ptr {target}{tag}"),
                3 => format!("{load}\n  store atomic i32 %old{count}, ptr @flag release, align 4"),
                4..=6 => format!("{load}\n  call void @record(i32 %old{count})"),
                7..=10 => format!("store i32 {count}, ptr {target}{tag}"),
                _ => format!("{load}\n  %new{count} = add i32 %old{count}, {count}\n  store i32 %new{count}, ptr {target}{tag}"),
            };
            text += &format!("  {statement}\n");
        }
        text
    });
    format!(
        "define void @f{seed}(ptr %p, ptr noalias dereferenceable(4) align 4 %r) {{\n{body}}}\n"
    )
}
