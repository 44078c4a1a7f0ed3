; A function with no token is left alone, even beside one that has tokens.
define void @f(i1 %again) convergent {
entry:
  br label %head
head:
  call void @op()
  br i1 %again, label %head, label %exit
exit:
  ret void
}

define void @g() convergent {
entry:
  %top = call token @llvm.experimental.convergence.entry()
  call void @op() [ "convergencectrl"(token %top) ]
  ret void
}

declare void @op() convergent
declare token @llvm.experimental.convergence.entry()
declare token @llvm.experimental.convergence.anchor()
declare token @llvm.experimental.convergence.loop()
