//! The privacy analysis, `heddle-mark-private` and `heddle-verify`.

use crate::ir::{printed, transformed};
use crate::support::opt;

/// Each access that is to be judged has the start of its answer in a comment.
const HOST: &str = r#"
@of_main = internal global i32 0
@exported = global i32 0
@published = internal global i32 0
@of_handler = internal thread_local global i32 0
@of_master = internal global i32 0
@table = internal constant i32 0

declare ptr @malloc(i64)
declare noalias ptr @fopen(ptr, ptr)
declare void @free(ptr)
declare void @keeps(ptr)
declare void @borrows(ptr captures(none))
declare void @reads(ptr captures(none)) nosync
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare i32 @omp_get_thread_num()

define internal void @handler() {
  store i32 0, ptr @of_handler ; shared (code that any thread may run touches the global)
  ret void
}

define internal void @region() {
  %id = call i32 @omp_get_thread_num()
  switch i32 %id, label %done [ i32 0, label %master ]
master:
  store i32 0, ptr @of_master ; private (an internal global that only the initial thread touches)
  ret void
done:
  ret void
}

define void @locals(ptr %p, i1 %c) {
  %slot = alloca [2 x i32]
  %lent = alloca i32
  %kept = alloca i32
  %heap = call ptr @malloc(i64 4)
  %file = call ptr @fopen(ptr null, ptr null)
  %second = getelementptr i32, ptr %slot, i64 1
  %either = select i1 %c, ptr %slot, ptr %heap
  %mixed = select i1 %c, ptr %slot, ptr %p
  call void @reads(ptr %slot)
  call void @borrows(ptr %lent)
  store i32 0, ptr %second ; private (a stack object whose address does not escape)
  %was = atomicrmw add ptr %heap, i32 1 seq_cst ; private (a heap object whose address does not escape)
  store i32 0, ptr %either ; private
  store i32 0, ptr %mixed ; shared (the object is unknown)
  store i32 0, ptr %file ; shared (the object is unknown)
  store i32 0, ptr %lent ; shared (a call may show the object to other threads until it returns)
  store i32 0, ptr %kept ; shared (the object's address escapes)
  store ptr %kept, ptr %p, !thread.private !0 ; private (tagged)
  call void @free(ptr %heap)
  ret void
}

define void @coroutine() presplitcoroutine {
  %slot = alloca i32
  store i32 0, ptr %slot ; shared (the coroutine may resume on another thread)
  ret void
}

define i32 @main() {
  call void @keeps(ptr @handler)
  call void @keeps(ptr @published)
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @region)
  store i32 0, ptr @of_main ; private (an internal global that only the initial thread touches)
  store i32 0, ptr @exported ; shared (other modules can reach the global)
  store i32 0, ptr @published ; shared (the object's address escapes)
  store i32 0, ptr @of_handler ; shared (code that any thread may run touches the global)
  %entry = load i32, ptr @table ; shared (the linker may merge the constant with others)
  ret i32 0
}

!0 = !{}
"#;

const DEVICE: &str = r#"
target triple = "nvptx64-nvidia-cuda"
@count = internal addrspace(1) global i32 0

define ptx_kernel void @kernel() "nvvm.reqntid"="32" {
  %id = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  switch i32 %id, label %done [ i32 0, label %leader ]
leader:
  store i32 0, ptr addrspace(1) @count ; shared (each block of GPU threads has an initial thread of its own)
  ret void
done:
  ret void
}
"#;

fn expected(ir: &str) -> Vec<&str> {
    ir.lines().filter_map(|line| Some(line.split_once(" ; ")?.1)).collect()
}

#[test]
fn each_answer_has_its_reason() {
    for ir in [HOST, DEVICE] {
        let answers = printed(ir, "print<heddle-thread-private>");
        assert_eq!(answers.lines().count(), expected(ir).len());
        for (answer, expected) in answers.lines().zip(expected(ir)) {
            assert!(answer.contains(&format!(": {expected}")), "{answer}, not {expected}");
        }
    }
}

#[test]
fn the_private_accesses_are_tagged() {
    let marked = transformed(HOST, "heddle-mark-private");
    let accesses = marked.lines().filter(|line| {
        ["  store ", "= load ", "= atomicrmw "].iter().any(|kind| line.contains(kind))
    });
    let tagged: Vec<bool> = accesses.map(|access| access.contains("!thread.private")).collect();
    assert_eq!(
        tagged,
        expected(HOST).iter().map(|answer| answer.starts_with("private")).collect::<Vec<_>>()
    );
}

#[test]
fn a_function_pass_infers_for_itself() {
    let ir = "@x = internal global i32 0
              define internal void @f() {
                store i32 1, ptr @x
                fence seq_cst
                store i32 2, ptr @x
                ret void
              }
              define void @main() {
                call void @f()
                ret void
              }";
    assert!(!transformed(ir, "function(heddle-dse)").contains("store i32 1"));
    assert!(
        transformed(&ir.replace("@main", "@other"), "function(heddle-dse)").contains("store i32 1")
    );
}

#[test]
fn the_verifier_names_each_misplaced_tag() {
    let ir = "@g = global i32 0, !thread.private !0
              define void @f(ptr %p) !thread.private !0 {
                %fine = cmpxchg ptr %p, i32 0, i32 1 seq_cst seq_cst, !thread.private !0
                %full = load i32, ptr %p, !thread.private !1
                fence seq_cst, !thread.private !0
                call void @f(ptr %p), !thread.private !0
                ret void
              }
              !0 = !{}
              !1 = !{i32 1}";
    let errors = opt(ir, "heddle-verify", "", &[]).failure().stderr;
    for fault in [
        "atomicrmw, not on @g",
        "atomicrmw, not on @f",
        "must be an empty node, in @f: %full = load",
        "atomicrmw, in @f: fence",
        "atomicrmw, in @f: call void @f",
    ] {
        assert!(errors.contains(fault), "{fault}\n{errors}");
    }
    assert!(!errors.contains("%fine"));
}
