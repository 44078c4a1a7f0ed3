; A join is initial only if every edge is, in either order; `nvvm.reqntid` exempts an axis and `nvvm.maxntid` does not.
target triple = "nvptx64-nvidia-cuda"

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.tid.y()

define ptx_kernel void @joins(i1 %flag) "nvvm.reqntid"="64,1,1" {
any.0:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %zero = icmp eq i32 0, %x
  br i1 %zero, label %any.2, label %any.1
any.1:
  br label %any.2
any.2:
  br i1 %flag, label %any.4, label %any.3
any.3:
  br i1 %zero, label %any.4, label %any.5
any.4:
  br i1 %zero, label %any.5, label %any.5
any.5:
  %others = xor i1 %zero, true
  %leaves = select i1 %flag, i1 true, i1 %others
  br i1 %leaves, label %any.6, label %initial.0
initial.0:
  br i1 %flag, label %initial.0, label %initial.1
any.6:
  br i1 %zero, label %initial.1, label %any.7
initial.1:
  br label %any.7
any.7:
  %either = or i1 %zero, %flag
  br i1 %either, label %any.8, label %any.9
any.8:
  br i1 true, label %any.9, label %any.10
any.9:
  %not.both = and i1 %others, %flag
  br i1 %not.both, label %any.10, label %any.11
any.10:
  ret void
any.11:
  ret void
}

define ptx_kernel void @bounded() "nvvm.maxntid"="64,1,1" {
any.12:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %any.13, label %any.14
any.13:
  ret void
any.14:
  ret void
}

define ptx_kernel void @column() "nvvm.reqntid"="1,32" {
any.15:
  %y = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()
  switch i32 %y, label %any.17 [ i32 0, label %initial.2
                                 i32 1, label %any.16 ]
initial.2:
  ret void
any.16:
  ret void
any.17:
  ret void
}

define internal void @under_both_shapes() {
any.18:
  %x = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %any.19, label %any.20
any.19:
  ret void
any.20:
  ret void
}

define ptx_kernel void @row() "nvvm.reqntid"="32" {
any.21:
  call void @under_both_shapes()
  ret void
}

define ptx_kernel void @square() "nvvm.reqntid"="8,8" {
any.22:
  call void @under_both_shapes()
  ret void
}
