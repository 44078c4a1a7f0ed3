//! `heddle-dse`.

use crate::ir::{cases, transformed};

const FIRST: &str = "store i32 1, ptr @x, !thread.private !0";
const SECOND: &str = "store i32 2, ptr @x";

/// Whether `first` goes when `rest` follows it. Nothing else may go.
#[track_caller]
fn is_removed(first: &str, rest: &str) -> bool {
    let ir = format!(
        "@x = global i64 0
         @flag = global i32 0
         declare void @opaque() nounwind
         declare void @throws() memory(none)
         declare void @locks() nounwind memory(inaccessiblemem: readwrite)
         define void @f(i1 %c, ptr %q) {{
         entry:\n {first}\n {rest}\n ret void
         }}
         !0 = !{{}}"
    );
    let (before, after) =
        (transformed(&ir, "no-op-module"), transformed(&ir, "function(heddle-dse)"));
    let gone: Vec<&str> =
        before.lines().filter(|line| line.starts_with(' ') && !after.contains(line)).collect();
    assert!(gone.iter().all(|line| line.contains("i32 1, ptr @x")), "{after}");
    !gone.is_empty()
}

#[test]
fn each_case_loses_its_first_store() {
    for (name, ir) in cases("privacy").into_iter().filter(|(name, _)| name.starts_with("dead_")) {
        let after = transformed(&ir, "function(heddle-dse)");
        assert!(!after.contains("store i32 1,") && after.contains("store i32 2,"), "{name}");
    }
}

#[test]
fn synchronization_does_not_protect_a_private_store() {
    for between in [
        "fence seq_cst",
        "store atomic i32 3, ptr @flag release, align 4",
        "%was = cmpxchg ptr @flag, i32 0, i32 3 seq_cst seq_cst",
        "call void @locks()",
    ] {
        let rest = format!("{between}\n {SECOND}");
        assert!(is_removed(FIRST, &rest), "{between}");
        assert!(!is_removed("store i32 1, ptr @x", &rest), "{between}");
    }
}

#[test]
fn this_thread_may_read_or_unwind() {
    for between in [
        "%seen = load i8, ptr @x",
        "%seen = load i32, ptr %q",
        "%seen = atomicrmw add ptr %q, i32 3 monotonic",
        "call void @opaque()",
        "call void @throws()",
    ] {
        assert!(!is_removed(FIRST, &format!("{between}\n {SECOND}")), "{between}");
    }
}

#[test]
fn every_byte_must_be_overwritten_on_every_path() {
    let branches =
        |other| format!("br i1 %c, label %a, label %b\n a:\n {SECOND}\n ret void\n b:\n {other}");
    assert!(is_removed(FIRST, &branches("store i64 3, ptr @x")));
    assert!(is_removed(FIRST, &branches("call void @llvm.memset(ptr @x, i8 0, i64 8, i1 false)")));
    assert!(is_removed(FIRST, &branches("fence seq_cst\n br i1 %c, label %b, label %a\n dead:")));
    assert!(!is_removed(FIRST, &branches("store i16 3, ptr @x")));
    assert!(!is_removed(FIRST, &branches("")));
}

#[test]
fn volatile_and_atomic_stores_stay() {
    assert!(!is_removed("store volatile i32 1, ptr @x, !thread.private !0", SECOND));
    assert!(!is_removed(
        "store atomic i32 1, ptr @x unordered, align 4, !thread.private !0",
        SECOND
    ));
}

#[test]
fn the_next_iteration_overwrites_another_element() {
    let ir = "define void @f(ptr %p, i64 %n) {
              entry:
                br label %loop
              loop:
                %i = phi i64 [ 0, %entry ], [ %next, %body ]
                %element = getelementptr i32, ptr %p, i64 %i
                store i32 2, ptr %element
                %more = icmp ult i64 %i, %n
                br i1 %more, label %body, label %exit
              body:
                store i32 1, ptr %element, !thread.private !0
                %next = add i64 %i, 1
                br label %loop
              exit:
                ret void
              }
              !0 = !{}";
    assert!(transformed(ir, "function(heddle-dse)").contains("store i32 1,"));
}
