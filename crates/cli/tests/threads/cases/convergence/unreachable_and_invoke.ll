; Unreachable code may use any token in a cycle, but needs one; so does an invoke.
; New anchors: 2
define void @f() convergent personality ptr null {
entry:
  %top = call token @llvm.experimental.convergence.entry()
  invoke void @op() to label %exit unwind label %caught
caught:
  %exception = landingpad i32 cleanup
  br label %exit
dead:
  call void @op() [ "convergencectrl"(token %top) ]
  call void @op()
  br label %dead
exit:
  ret void
}

declare void @op() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
declare token @llvm.experimental.convergence.loop()
