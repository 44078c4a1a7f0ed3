; Thread 0 is a worker in a generic kernel, so thread ids prove nothing there or in what it calls.
target triple = "amdgcn-amd-amdhsa"

@environment = weak_odr protected addrspace(1) constant { { i8, i8, i8 } } { { i8, i8, i8 } { i8 1, i8 1, i8 1 } }

declare i32 @__kmpc_target_init(ptr, ptr)
declare i32 @llvm.amdgcn.workitem.id.x()

define internal void @helper() {
any.0:
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %any.1, label %any.2
any.1:
  ret void
any.2:
  ret void
}

define amdgpu_kernel void @generic() !reqd_work_group_size !0 {
any.3:
  %role = call i32 @__kmpc_target_init(ptr addrspacecast (ptr addrspace(1) @environment to ptr), ptr null)
  %worker = icmp ne i32 -1, %role
  br i1 %worker, label %any.4, label %initial.0
initial.0:
  ret void
any.4:
  call void @helper()
  %x = call i32 @llvm.amdgcn.workitem.id.x()
  %zero = icmp eq i32 %x, 0
  br i1 %zero, label %any.5, label %any.6
any.5:
  ret void
any.6:
  ret void
}

define amdgpu_kernel void @plain() !reqd_work_group_size !0 {
any.7:
  call void @helper()
  ret void
}

!0 = !{i32 64, i32 1, i32 1}
