
; The floating-point modes and flags are one word, in which `or` merges the flags of two threads
; that have the same modes. Here it is FPCR above FPSR.

define i64 @heddle.float.state() nounwind {
  %modes = call i64 @llvm.aarch64.get.fpcr()
  %flags = call i64 @llvm.aarch64.get.fpsr()
  %high = shl i64 %modes, 32
  %state = or i64 %high, %flags
  ret i64 %state
}

define void @heddle.float.set.state(i64 %state) nounwind {
  %modes = lshr i64 %state, 32
  %flags = and i64 %state, u0x0FFFFFFFF
  call void @llvm.aarch64.set.fpcr(i64 %modes)
  call void @llvm.aarch64.set.fpsr(i64 %flags)
  ret void
}

define i1 @heddle.float.traps() nounwind {
  %modes = call i64 @llvm.aarch64.get.fpcr()
  %enabled = and i64 %modes, u0x09F00
  %traps = icmp ne i64 %enabled, 0
  ret i1 %traps
}
