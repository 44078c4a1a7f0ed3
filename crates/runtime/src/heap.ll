; The C library's heap, through weak references, so that a link with no library succeeds.
; A static link has `__errno_location` only if the program itself reads `errno`.
; LLVM believes that `malloc` leaves `errno` alone, so the accesses to it are volatile.

define ptr @heddle.allocate(i64 %bytes) nounwind noinline {
entry:
  %spare = alloca i32
  %has.malloc = icmp ne ptr @malloc, null
  %has.free = icmp ne ptr @free, null
  %has.heap = and i1 %has.malloc, %has.free
  br i1 %has.heap, label %allocate, label %refuse

allocate:
  %errno = call ptr @heddle.heap.errno(ptr %spare)
  %saved = load volatile i32, ptr %errno
  %block = call ptr @malloc(i64 %bytes)
  store volatile i32 %saved, ptr %errno
  ret ptr %block

refuse:
  ret ptr null
}

define void @heddle.release(ptr %block) nounwind noinline {
entry:
  %spare = alloca i32
  %exists = icmp ne ptr %block, null
  br i1 %exists, label %release, label %leave

release:
  %errno = call ptr @heddle.heap.errno(ptr %spare)
  %saved = load volatile i32, ptr %errno
  call void @free(ptr %block)
  store volatile i32 %saved, ptr %errno
  br label %leave

leave:
  ret void
}

define ptr @heddle.heap.errno(ptr %spare) nounwind {
entry:
  %has.errno = icmp ne ptr @__errno_location, null
  br i1 %has.errno, label %ask, label %substitute

ask:
  %errno = call ptr @__errno_location()
  ret ptr %errno

substitute:
  store i32 0, ptr %spare
  ret ptr %spare
}

declare extern_weak ptr @malloc(i64)
declare extern_weak void @free(ptr)
declare extern_weak ptr @__errno_location()
