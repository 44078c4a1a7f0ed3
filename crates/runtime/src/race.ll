; Times a fast path against the original, and keeps the winner. `race.rs` has the rules.
; Threads share a race without locks: a lost update only costs a vote.
; There is no floating-point arithmetic here, which would raise flags.

; The verdict is 0 while the race is on, -1 once the fast path has won, and else the time of the
; next race. The paces are the last ones of the original and of the fast path, in 1/256 tick for
; each unit of work, or 0 once they have voted.
; The turn is the number of runs before the next one that is timed.
;                   verdict, runs, score, ticks spent, paces, turn, runs timed
%heddle.race = type { i64, i64, i64, i64, [2 x i64], i64, i64 }
; The ticket is that of the last timed run to start. The address of a stack tells whose it is.
;                     start or 0, work, whether it is the fast path, race, stack
%heddle.ticket = type { i64, i64, i64, ptr, i64 }

; This part is inlined.
define i1 @heddle.race.start(ptr %races, i64 %work, i64 %first.turn, ptr %ticket) nounwind {
entry:
  %zeros = call i64 @llvm.ctlz.i64(i64 %work, i1 false)
  %half = lshr i64 %zeros, 1
  %class = and i64 %half, 15
  %race = getelementptr %heddle.race, ptr %races, i64 %class
  %verdict = load atomic i64, ptr %race monotonic, align 8
  %has.won = icmp eq i64 %verdict, -1
  br i1 %has.won, label %fast, label %undecided, !prof !{!"branch_weights", i32 1000, i32 1}

undecided:
  %choice = call preserve_mostcc i1 @heddle.race.choose(ptr %race, i64 %verdict, i64 %work, i64 %first.turn, ptr %ticket)
  ret i1 %choice

fast:
  ret i1 true
}

define preserve_mostcc i1 @heddle.race.choose(ptr %race, i64 %verdict, i64 %work, i64 %first.turn, ptr %ticket) nounwind noinline {
entry:
  %is.on = icmp eq i64 %verdict, 0
  br i1 %is.on, label %count, label %paused

paused:
  %time = call i64 @llvm.readcyclecounter()
  %is.early = icmp ult i64 %time, %verdict
  br i1 %is.early, label %original, label %resume

resume:
  store atomic i64 0, ptr %race monotonic, align 8
  br label %original

count:
  %runs.at = getelementptr %heddle.race, ptr %race, i64 0, i32 1
  %runs = load atomic i64, ptr %runs.at monotonic, align 8
  %more = add i64 %runs, 1
  store atomic i64 %more, ptr %runs.at monotonic, align 8
  %next.at = getelementptr %heddle.race, ptr %race, i64 0, i32 5
  %next.turn = load atomic i64, ptr %next.at monotonic, align 8
  %due = call i64 @llvm.umax.i64(i64 %next.turn, i64 %first.turn)
  %is.due = icmp uge i64 %runs, %due
  br i1 %is.due, label %judge, label %fast

judge:
  %score.at = getelementptr %heddle.race, ptr %race, i64 0, i32 2
  %score = load atomic i64, ptr %score.at monotonic, align 8
  %lead = call i64 @llvm.abs.i64(i64 %score, i1 false)
  %is.clear = icmp uge i64 %lead, 320
  %timed.at = getelementptr %heddle.race, ptr %race, i64 0, i32 6
  %timed = load atomic i64, ptr %timed.at monotonic, align 8
  %is.long = icmp uge i64 %timed, 64
  %is.over = or i1 %is.clear, %is.long
  br i1 %is.over, label %decide, label %measure

decide:
  %has.lost = icmp slt i64 %score, 0
  br i1 %has.lost, label %pause, label %win

win:
  store atomic i64 -1, ptr %race monotonic, align 8
  br label %fast

pause:
  %spent.at = getelementptr %heddle.race, ptr %race, i64 0, i32 3
  %spent = load atomic i64, ptr %spent.at monotonic, align 8
  %wait = shl i64 %spent, 5
  %now = call i64 @llvm.readcyclecounter()
  %next = add i64 %now, %wait
  store atomic i64 %next, ptr %race monotonic, align 8
  store atomic i64 0, ptr %timed.at monotonic, align 8
  store atomic i64 0, ptr %score.at monotonic, align 8
  br label %original

; The Thue-Morse sequence gives each pair of runs one of each, and shares no period with a program.
measure:
  %more.timed = add i64 %timed, 1
  store atomic i64 %more.timed, ptr %timed.at monotonic, align 8
  %ones = call i64 @llvm.ctpop.i64(i64 %timed)
  %turn = and i64 %ones, 1
  %work.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 1
  store atomic i64 %work, ptr %work.at monotonic, align 8
  %turn.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 2
  store atomic i64 %turn, ptr %turn.at monotonic, align 8
  %race.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 3
  store atomic ptr %race, ptr %race.at monotonic, align 8
  %stack = call ptr @llvm.addressofreturnaddress.p0()
  %owner = ptrtoint ptr %stack to i64
  %owner.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 4
  store atomic i64 %owner, ptr %owner.at monotonic, align 8
  call void @llvm.x86.sse2.lfence()
  %start = call i64 @llvm.readcyclecounter()
  store atomic i64 %start, ptr %ticket release, align 8
  %is.fast = trunc i64 %turn to i1
  ret i1 %is.fast

fast:
  ret i1 true

original:
  ret i1 false
}

define void @heddle.race.finish(ptr %ticket) nounwind noinline cold {
entry:
  %start = load atomic i64, ptr %ticket acquire, align 8
  %owner.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 4
  %owner = load atomic i64, ptr %owner.at monotonic, align 8
  %stack = call ptr @llvm.addressofreturnaddress.p0()
  %here = ptrtoint ptr %stack to i64
  ; The clock was started at most one guard's frame deeper. No thread has a smaller stack than this.
  %depth = sub i64 %here, %owner
  %distance = call i64 @llvm.abs.i64(i64 %depth, i1 false)
  %is.own = icmp ult i64 %distance, 16384
  %is.timed = icmp ne i64 %start, 0
  %is.due = and i1 %is.own, %is.timed
  br i1 %is.due, label %stop, label %leave

stop:
  call void @llvm.x86.sse2.lfence()
  %now = call i64 @llvm.readcyclecounter()
  store atomic i64 0, ptr %ticket monotonic, align 8
  %work.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 1
  %given.work = load atomic i64, ptr %work.at monotonic, align 8
  %work = call i64 @llvm.umax.i64(i64 %given.work, i64 1)
  %turn.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 2
  %turn = load atomic i64, ptr %turn.at monotonic, align 8
  %race.at = getelementptr %heddle.ticket, ptr %ticket, i64 0, i32 3
  %race = load atomic ptr, ptr %race.at monotonic, align 8
  ; The clocks of two processors may differ.
  %elapsed = sub i64 %now, %start
  %ticks = call i64 @llvm.umin.i64(i64 %elapsed, i64 1099511627776)
  %spent.at = getelementptr %heddle.race, ptr %race, i64 0, i32 3
  %spent = atomicrmw add ptr %spent.at, i64 %ticks monotonic, align 8
  %scaled = shl i64 %ticks, 8
  %quotient = udiv i64 %scaled, %work
  %pace = add i64 %quotient, 1
  %other = xor i64 %turn, 1
  %rival.at = getelementptr %heddle.race, ptr %race, i64 0, i32 4, i64 %other
  %rival = atomicrmw xchg ptr %rival.at, i64 0 monotonic, align 8
  %is.first = icmp eq i64 %rival, 0
  br i1 %is.first, label %keep, label %vote

keep:
  %pace.at = getelementptr %heddle.race, ptr %race, i64 0, i32 4, i64 %turn
  store atomic i64 %pace, ptr %pace.at monotonic, align 8
  ret void

vote:
  %slower = call i64 @llvm.umax.i64(i64 %pace, i64 %rival)
  %gap = sub i64 %rival, %pace
  %scaled.gap = shl i64 %gap, 8
  %saving = sdiv i64 %scaled.gap, %slower
  %at.most = call i64 @llvm.smin.i64(i64 %saving, i64 128)
  %for.this = call i64 @llvm.smax.i64(i64 %at.most, i64 -128)
  %against = sub i64 0, %for.this
  %is.fast = trunc i64 %turn to i1
  %for.fast = select i1 %is.fast, i64 %for.this, i64 %against
  %score.at = getelementptr %heddle.race, ptr %race, i64 0, i32 2
  %score = atomicrmw add ptr %score.at, i64 %for.fast monotonic, align 8
  %total = add i64 %score, %for.fast
  %least = call i64 @llvm.smin.i64(i64 %total, i64 %for.fast)
  %is.ahead = icmp sge i64 %least, 64
  br i1 %is.ahead, label %postpone, label %leave

postpone:
  %runs.at = getelementptr %heddle.race, ptr %race, i64 0, i32 1
  %runs = load atomic i64, ptr %runs.at monotonic, align 8
  %later = mul i64 %runs, 3
  %next.at = getelementptr %heddle.race, ptr %race, i64 0, i32 5
  store atomic i64 %later, ptr %next.at monotonic, align 8
  br label %leave

leave:
  ret void
}

declare i64 @llvm.readcyclecounter()
declare ptr @llvm.addressofreturnaddress.p0()
declare void @llvm.x86.sse2.lfence()
declare i64 @llvm.abs.i64(i64, i1)
declare i64 @llvm.ctlz.i64(i64, i1)
declare i64 @llvm.ctpop.i64(i64)
declare i64 @llvm.smax.i64(i64, i64)
declare i64 @llvm.smin.i64(i64, i64)
declare i64 @llvm.umax.i64(i64, i64)
declare i64 @llvm.umin.i64(i64, i64)
