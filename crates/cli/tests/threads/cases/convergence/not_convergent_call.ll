; A call that is not convergent loses its invalid token, and a rejected use closes no region: %inner stays usable.
; New anchors: 0
define void @f(i1 %again) convergent {
entry:
  %top = call token @llvm.experimental.convergence.entry()
  br label %head
head:
  %inner = call token @llvm.experimental.convergence.anchor()
  call void @plain() [ "convergencectrl"(token %top) ]
  call void @op() [ "convergencectrl"(token %inner) ]
  br i1 %again, label %head, label %exit
exit:
  call void @plain() [ "convergencectrl"(token %top) ]
  ret void
}

declare void @plain()

declare void @op() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
declare token @llvm.experimental.convergence.loop()
