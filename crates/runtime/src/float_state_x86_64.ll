
; The floating-point modes and flags are one word, in which `or` merges the flags of two threads
; that have the same modes. Here it is MXCSR.

define i64 @heddle.float.state() nounwind {
  %slot = alloca i32
  call void @llvm.x86.sse.stmxcsr(ptr %slot)
  %register = load i32, ptr %slot
  %state = zext i32 %register to i64
  ret i64 %state
}

define void @heddle.float.set.state(i64 %state) nounwind {
  %slot = alloca i32
  %register = trunc i64 %state to i32
  store i32 %register, ptr %slot
  call void @llvm.x86.sse.ldmxcsr(ptr %slot)
  ret void
}

define i1 @heddle.float.traps() nounwind {
  %state = call i64 @heddle.float.state()
  %masks = and i64 %state, u0x1F80
  %traps = icmp ne i64 %masks, u0x1F80
  ret i1 %traps
}
