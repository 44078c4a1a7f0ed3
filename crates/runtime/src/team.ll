; Only libomp's `__kmpc_` entry points are called. The `omp_` ones may come from libgomp, or be the
; program's own stubs.

; What a team shares: the worker, its argument, the most threads, the caller's floating-point
; state, the flags and the `errno` that workers raised, whether the team is to count processors,
; the caller's signal mask, the processors that the threads may run on, and the team's size.
%heddle.team = type { ptr, ptr, i64, i64, i64, i32, i1, [16 x i64], [16 x i64], i64 }

; The runtime's `ident_t`, whose flag 2 marks a call in its own convention.
@heddle.team.source = private constant [23 x i8] c";unknown;unknown;0;0;;\00"
@heddle.team.place = private constant { i32, i32, i32, i32, ptr }
    { i32 0, i32 2, i32 0, i32 0, ptr @heddle.team.source }

; The runtime has no call that tells these, so teams note them. Before the first, both are 0.
@heddle.team.wanted = internal global i64 0
@heddle.team.processors = internal global i64 0
; What stands in for the second until then. The C library reads a file for it.
@heddle.team.online = internal global i64 0

; Teams never nest. A floating-point trap must reach the thread that would have taken it.
define i64 @heddle.team.available(i64 %least.processors, i64 %most) nounwind noinline {
entry:
  %errno = call ptr @__errno_location()
  %saved = load volatile i32, ptr %errno
  %nested = call i32 @__kmpc_in_parallel(ptr @heddle.team.place)
  %wanted = load atomic i64, ptr @heddle.team.wanted monotonic, align 8
  %counted = load atomic i64, ptr @heddle.team.processors monotonic, align 8
  %is.first = icmp eq i64 %counted, 0
  br i1 %is.first, label %guess, label %limit

guess:
  %known = load atomic i64, ptr @heddle.team.online monotonic, align 8
  %is.unknown = icmp eq i64 %known, 0
  br i1 %is.unknown, label %ask, label %limit

ask:
  %online = call i64 @sysconf(i32 84) ; _SC_NPROCESSORS_ONLN
  store atomic i64 %online, ptr @heddle.team.online monotonic, align 8
  br label %limit

limit:
  %team = phi i64 [ %wanted, %entry ], [ 64, %guess ], [ 64, %ask ]
  %processors = phi i64 [ %counted, %entry ], [ %known, %guess ], [ %online, %ask ]
  store volatile i32 %saved, ptr %errno
  %room = call i64 @llvm.smax.i64(i64 %processors, i64 %least.processors)
  %fitting = call i64 @llvm.smin.i64(i64 %team, i64 %room)
  %capped = call i64 @llvm.smin.i64(i64 %fitting, i64 %most)
  %threads = call i64 @llvm.smax.i64(i64 %capped, i64 1)
  %is.nested = icmp ne i32 %nested, 0
  %traps = call i1 @heddle.float.traps()
  %stays.alone = or i1 %is.nested, %traps
  %available = select i1 %stays.alone, i64 0, i64 %threads
  ret i64 %available
}

define void @heddle.team.run(ptr %worker, ptr %argument, i64 %threads, i1 %sets.errno) nounwind noinline {
entry:
  %team = alloca %heddle.team
  %blocked = alloca [16 x i64]
  %errno = call ptr @__errno_location()
  %saved = load volatile i32, ptr %errno
  %state = call i64 @heddle.float.state()
  %wanted = load atomic i64, ptr @heddle.team.wanted monotonic, align 8
  %counted = load atomic i64, ptr @heddle.team.processors monotonic, align 8
  %is.first = icmp eq i64 %counted, 0
  %argument.at = getelementptr %heddle.team, ptr %team, i64 0, i32 1
  %threads.at = getelementptr %heddle.team, ptr %team, i64 0, i32 2
  %state.at = getelementptr %heddle.team, ptr %team, i64 0, i32 3
  %flags.at = getelementptr %heddle.team, ptr %team, i64 0, i32 4
  %raised.at = getelementptr %heddle.team, ptr %team, i64 0, i32 5
  %counts.at = getelementptr %heddle.team, ptr %team, i64 0, i32 6
  %mask.at = getelementptr %heddle.team, ptr %team, i64 0, i32 7
  %processors.at = getelementptr %heddle.team, ptr %team, i64 0, i32 8
  store %heddle.team zeroinitializer, ptr %team
  store ptr %worker, ptr %team
  store ptr %argument, ptr %argument.at
  store i64 %threads, ptr %threads.at
  store i64 %state, ptr %state.at
  store i1 %is.first, ptr %counts.at

  ; New threads inherit this mask, so they never take a signal that the program blocks later.
  ; It leaves out those that an instruction raises (4, 5, 7, 8, 11, 31) and a profiler's (27).
  store [16 x i64] zeroinitializer, ptr %blocked
  call i32 @sigfillset(ptr %blocked)
  %all = load i64, ptr %blocked
  %asynchronous = and i64 %all, u0xFFFFFFFFBBFFFB27
  store i64 %asynchronous, ptr %blocked
  call i32 @pthread_sigmask(i32 0, ptr %blocked, ptr %mask.at) ; SIG_BLOCK
  %exceeds = icmp sgt i64 %wanted, %threads
  %exceeds.processors = icmp sgt i64 %wanted, %counted
  %is.crowded = and i1 %exceeds, %exceeds.processors
  br i1 %is.crowded, label %shrink, label %fork

shrink:
  %id = call i32 @__kmpc_global_thread_num(ptr @heddle.team.place)
  %count = trunc i64 %threads to i32
  call void @__kmpc_push_num_threads(ptr @heddle.team.place, i32 %id, i32 %count)
  br label %fork

fork:
  call void (ptr, i32, ptr, ...) @__kmpc_fork_call(ptr @heddle.team.place, i32 1, ptr @heddle.team.member, ptr %team)
  %flags = load i64, ptr %flags.at
  %merged = or i64 %state, %flags
  call void @heddle.float.set.state(i64 %merged)
  %raised = load i32, ptr %raised.at
  %is.raised = icmp ne i32 %raised, 0
  %is.set = and i1 %is.raised, %sets.errno
  %last = select i1 %is.set, i32 %raised, i32 %saved
  store volatile i32 %last, ptr %errno
  br i1 %is.crowded, label %leave, label %note

note:
  %size.at = getelementptr %heddle.team, ptr %team, i64 0, i32 9
  %size = load i64, ptr %size.at
  store atomic i64 %size, ptr @heddle.team.wanted monotonic, align 8
  br i1 %is.first, label %sum, label %leave

sum:
  %set = load i1024, ptr %processors.at, align 8
  %members = call i1024 @llvm.ctpop.i1024(i1024 %set)
  %processors = trunc i1024 %members to i64
  %is.unknown = icmp eq i64 %processors, 0
  %known = select i1 %is.unknown, i64 %size, i64 %processors
  store atomic i64 %known, ptr @heddle.team.processors monotonic, align 8
  br label %leave

leave:
  ret void
}

define void @heddle.team.member(ptr %global.id, ptr %local.id, ptr %team) nounwind noinline {
entry:
  %own = alloca [16 x i64]
  %argument.at = getelementptr %heddle.team, ptr %team, i64 0, i32 1
  %threads.at = getelementptr %heddle.team, ptr %team, i64 0, i32 2
  %state.at = getelementptr %heddle.team, ptr %team, i64 0, i32 3
  %flags.at = getelementptr %heddle.team, ptr %team, i64 0, i32 4
  %raised.at = getelementptr %heddle.team, ptr %team, i64 0, i32 5
  %counts.at = getelementptr %heddle.team, ptr %team, i64 0, i32 6
  %mask.at = getelementptr %heddle.team, ptr %team, i64 0, i32 7
  %processors.at = getelementptr %heddle.team, ptr %team, i64 0, i32 8
  %size.at = getelementptr %heddle.team, ptr %team, i64 0, i32 9
  %number = call i32 @__kmpc_bound_thread_num(ptr @heddle.team.place)
  %members = call i32 @__kmpc_bound_num_threads(ptr @heddle.team.place)
  %thread = sext i32 %number to i64
  %size = sext i32 %members to i64
  %is.caller = icmp eq i32 %number, 0
  br i1 %is.caller, label %unblock, label %look

unblock:
  store i64 %size, ptr %size.at
  call i32 @pthread_sigmask(i32 2, ptr %mask.at, ptr null) ; SIG_SETMASK
  br label %look

look:
  %counts = load i1, ptr %counts.at
  br i1 %counts, label %ask, label %decide

; The runtime may have bound each thread to one processor, so only their union tells.
ask:
  store [16 x i64] zeroinitializer, ptr %own
  call i32 @sched_getaffinity(i32 0, i64 128, ptr %own)
  br label %unite

unite:
  %word = phi i64 [ 0, %ask ], [ %word.next, %unite ]
  %own.at = getelementptr i64, ptr %own, i64 %word
  %all.at = getelementptr i64, ptr %processors.at, i64 %word
  %bits = load i64, ptr %own.at
  atomicrmw or ptr %all.at, i64 %bits monotonic
  %word.next = add i64 %word, 1
  %is.united = icmp eq i64 %word.next, 16
  br i1 %is.united, label %decide, label %unite

decide:
  %threads = load i64, ptr %threads.at
  %working = call i64 @llvm.smin.i64(i64 %size, i64 %threads)
  %works = icmp slt i64 %thread, %working
  br i1 %works, label %work, label %leave

work:
  %errno = call ptr @__errno_location()
  %saved = load volatile i32, ptr %errno
  store volatile i32 0, ptr %errno
  %before = call i64 @heddle.float.state()
  %state = load i64, ptr %state.at
  call void @heddle.float.set.state(i64 %state)
  %worker = load ptr, ptr %team
  %argument = load ptr, ptr %argument.at
  call void %worker(ptr %argument, i64 %thread, i64 %working)
  %after = call i64 @heddle.float.state()
  atomicrmw or ptr %flags.at, i64 %after monotonic
  call void @heddle.float.set.state(i64 %before)
  %raised = load volatile i32, ptr %errno
  store volatile i32 %saved, ptr %errno
  atomicrmw umax ptr %raised.at, i32 %raised monotonic
  br label %leave

leave:
  ret void
}

define void @heddle.team.yield() nounwind {
  call i32 @sched_yield()
  ret void
}

declare ptr @__errno_location()
declare i32 @__kmpc_bound_num_threads(ptr)
declare i32 @__kmpc_bound_thread_num(ptr)
declare void @__kmpc_fork_call(ptr, i32, ptr, ...)
declare i32 @__kmpc_global_thread_num(ptr)
declare i32 @__kmpc_in_parallel(ptr)
declare void @__kmpc_push_num_threads(ptr, i32, i32)
declare i32 @pthread_sigmask(i32, ptr, ptr)
declare i32 @sched_getaffinity(i32, i64, ptr)
declare i32 @sched_yield()
declare i32 @sigfillset(ptr)
declare i64 @sysconf(i32)
