; Thread number 0 means nothing inside a serialized region and counts again after it; a coroutine may resume on any thread.
target triple = "x86_64-unknown-linux-gnu"

declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare void @__kmpc_serialized_parallel(ptr, i32)
declare void @__kmpc_end_serialized_parallel(ptr, i32)
declare i32 @omp_get_thread_num()
declare i8 @llvm.coro.suspend(token, i1)

define internal void @region(ptr %gtid, ptr %btid) {
any.0:
  call void @__kmpc_serialized_parallel(ptr null, i32 0)
  %inner = call i32 @omp_get_thread_num()
  call void @__kmpc_end_serialized_parallel(ptr null, i32 0)
  %inner.zero = icmp eq i32 %inner, 0
  br i1 %inner.zero, label %any.1, label %any.2
any.1:
  br label %any.2
any.2:
  %outer = call i32 @omp_get_thread_num()
  %outer.zero = icmp eq i32 %outer, 0
  br i1 %outer.zero, label %initial.0, label %any.3
initial.0:
  ret void
any.3:
  ret void
}

define internal void @after_resuming() {
any.4:
  ret void
}

define internal void @coroutine() presplitcoroutine {
any.5:
  %state = call i8 @llvm.coro.suspend(token none, i1 false)
  br label %any.6
any.6:
  call void @after_resuming()
  ret void
}

define internal void @passes_itself(ptr %function) {
any.7:
  ret void
}

define i32 @main() {
initial.1:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr null, i32 0, ptr @region)
  call void @coroutine()
  call void @passes_itself(ptr @passes_itself)
  ret i32 0
}
