; A loop with no token, a late entry and an entry in a function that is not convergent become anchors; a stranded loop gives way to its parent; an anchor loses its token.
; New anchors: 3
define void @f() convergent {
entry:
  %top = call token @llvm.experimental.convergence.entry()
  br label %bare
bare:
  %orphan = call token @llvm.experimental.convergence.loop()
  %second = call token @llvm.experimental.convergence.loop() [ "convergencectrl"(token %orphan) ]
  %fed = call token @llvm.experimental.convergence.anchor() [ "convergencectrl"(token %top) ]
  call void @op() [ "convergencectrl"(token %second) ]
  br label %late
late:
  %again = call token @llvm.experimental.convergence.entry()
  ret void
}

define void @g() {
entry:
  %top = call token @llvm.experimental.convergence.entry()
  call void @op() [ "convergencectrl"(token %top) ]
  ret void
}

declare void @op() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
declare token @llvm.experimental.convergence.loop()
