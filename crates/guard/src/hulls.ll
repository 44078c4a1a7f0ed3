; The same as @heddle.rows.merge, and quick in the usual case: the rows of each written table rise
; with room between them, and no other table lies among them. Otherwise it asks for the merge, if
; the nest has enough instances for each row to repay that.
;
; A record's last two words hold the lowest and the highest byte of its table meanwhile.
define i1 @heddle.rows.hulls(ptr %records, i64 %count, i64 %work.per.row) nounwind noinline {
entry:
  %end = getelementptr [8 x i64], ptr %records, i64 %count
  br label %table

table:
  %record = phi ptr [ %records, %entry ], [ %record.next, %compared ]
  %first = load ptr, ptr %record
  %last.at = getelementptr i64, ptr %record, i64 1
  %last = load ptr, ptr %last.at
  %step.at = getelementptr i64, ptr %record, i64 2
  %step = load i64, ptr %step.at
  %from.at = getelementptr i64, ptr %record, i64 3
  %from = load i64, ptr %from.at
  %to.at = getelementptr i64, ptr %record, i64 4
  %to = load i64, ptr %to.at
  %flag.at = getelementptr i64, ptr %record, i64 5
  %flag = load i64, ptr %flag.at
  %is.written = icmp ne i64 %flag, 0
  %span = sub i64 %to, %from
  br label %row

row:
  %cursor = phi ptr [ %first, %table ], [ %cursor.next, %row ]
  %least = phi i64 [ -1, %table ], [ %low, %row ]
  %greatest = phi i64 [ 0, %table ], [ %high, %row ]
  %rose = phi i1 [ true, %table ], [ %rises, %row ]
  %base.raw = load i64, ptr %cursor, align 1
  %base = freeze i64 %base.raw
  %start = add i64 %base, %from
  %final = add i64 %start, %span
  %is.above = icmp ugt i64 %start, %greatest
  %rises = and i1 %rose, %is.above
  %low = call i64 @llvm.umin.i64(i64 %least, i64 %start)
  %high = call i64 @llvm.umax.i64(i64 %greatest, i64 %final)
  %cursor.next = getelementptr i8, ptr %cursor, i64 %step
  %is.spent = icmp ugt ptr %cursor.next, %last
  br i1 %is.spent, label %measured, label %row

measured:
  %low.at = getelementptr i64, ptr %record, i64 6
  store i64 %low, ptr %low.at
  %high.at = getelementptr i64, ptr %record, i64 7
  store i64 %high, ptr %high.at
  %is.orderly = select i1 %is.written, i1 %rises, i1 true
  br i1 %is.orderly, label %earlier, label %unclear

earlier:
  %other = phi ptr [ %records, %measured ], [ %other.next, %compare ]
  %is.own = icmp eq ptr %other, %record
  br i1 %is.own, label %compared, label %compare

compare:
  %other.flag.at = getelementptr i64, ptr %other, i64 5
  %other.flag = load i64, ptr %other.flag.at
  %other.low.at = getelementptr i64, ptr %other, i64 6
  %other.low = load i64, ptr %other.low.at
  %other.high.at = getelementptr i64, ptr %other, i64 7
  %other.high = load i64, ptr %other.high.at
  %flags = or i64 %flag, %other.flag
  %are.read = icmp eq i64 %flags, 0
  %is.before = icmp ult i64 %high, %other.low
  %is.after = icmp ugt i64 %low, %other.high
  %are.apart = or i1 %is.before, %is.after
  %is.clear = or i1 %are.read, %are.apart
  %other.next = getelementptr [8 x i64], ptr %other, i64 1
  br i1 %is.clear, label %earlier, label %unclear

compared:
  %record.next = getelementptr [8 x i64], ptr %record, i64 1
  %is.last = icmp eq ptr %record.next, %end
  br i1 %is.last, label %leave, label %table

unclear:
  %is.affordable = icmp uge i64 %work.per.row, 600
  br i1 %is.affordable, label %merge, label %leave

merge:
  %merged = call i1 @heddle.rows.merge(ptr %records, i64 %count)
  br label %leave

leave:
  %answer = phi i1 [ true, %compared ], [ false, %unclear ], [ %merged, %merge ]
  ret i1 %answer
}

declare i64 @llvm.umin.i64(i64, i64)
