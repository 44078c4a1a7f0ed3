; The same as @heddle.rows.hulls for rows in any order: if that says no, and the nest has enough
; instances for each row to repay it, sorted copies of the tables are merged.
define i1 @heddle.rows.sort(ptr %records, i64 %count, i64 %work.per.row) nounwind noinline {
entry:
  %end = getelementptr [8 x i64], ptr %records, i64 %count
  %in.order = call i1 @heddle.rows.hulls(ptr %records, i64 %count, i64 %work.per.row)
  %is.too.small = icmp ult i64 %work.per.row, 8000
  %is.settled = or i1 %in.order, %is.too.small
  br i1 %is.settled, label %leave, label %measure

measure:
  %measured = phi ptr [ %records, %entry ], [ %measured.next, %measure ]
  %total = phi i64 [ 0, %entry ], [ %total.next, %measure ]
  %low = load i64, ptr %measured
  %high.at = getelementptr i64, ptr %measured, i64 1
  %high = load i64, ptr %high.at
  %distance.at = getelementptr i64, ptr %measured, i64 2
  %distance = load i64, ptr %distance.at
  %length = sub i64 %high, %low
  %gaps = udiv i64 %length, %distance
  %rows = add i64 %gaps, 1
  %total.next = add i64 %total, %rows
  %measured.next = getelementptr [8 x i64], ptr %measured, i64 1
  %all.measured = icmp eq ptr %measured.next, %end
  br i1 %all.measured, label %allocate, label %measure

allocate:
  %bytes = shl i64 %total.next, 3
  %copies = call ptr @malloc(i64 %bytes)
  %is.refused = icmp eq ptr %copies, null
  br i1 %is.refused, label %leave, label %table

table:
  %record = phi ptr [ %records, %allocate ], [ %record.next, %sort ]
  %copy = phi ptr [ %copies, %allocate ], [ %copy.next, %sort ]
  %first = load ptr, ptr %record
  %last.at = getelementptr i64, ptr %record, i64 1
  %last = load ptr, ptr %last.at
  %step.at = getelementptr i64, ptr %record, i64 2
  %step = load i64, ptr %step.at
  br label %fill

fill:
  %index = phi i64 [ 0, %table ], [ %filled, %fill ]
  %source = phi ptr [ %first, %table ], [ %source.next, %fill ]
  %row.raw = load i64, ptr %source, align 1
  %row = freeze i64 %row.raw
  %target = getelementptr i64, ptr %copy, i64 %index
  store i64 %row, ptr %target
  %filled = add i64 %index, 1
  %source.next = getelementptr i8, ptr %source, i64 %step
  %is.full = icmp ugt ptr %source.next, %last
  br i1 %is.full, label %sort, label %fill

sort:
  call void @qsort(ptr %copy, i64 %filled, i64 8, ptr @heddle.rows.compare)
  store ptr %copy, ptr %record
  store ptr %target, ptr %last.at
  store i64 8, ptr %step.at
  %copy.next = getelementptr i64, ptr %copy, i64 %filled
  %record.next = getelementptr [8 x i64], ptr %record, i64 1
  %all.sorted = icmp eq ptr %record.next, %end
  br i1 %all.sorted, label %again, label %table

again:
  %once.sorted = call i1 @heddle.rows.merge(ptr %records, i64 %count)
  call void @free(ptr %copies)
  br label %leave

leave:
  %are.apart = phi i1 [ %in.order, %entry ], [ false, %allocate ], [ %once.sorted, %again ]
  ret i1 %are.apart
}

define internal i32 @heddle.rows.compare(ptr %left, ptr %right) nounwind {
  %a = load i64, ptr %left
  %b = load i64, ptr %right
  %order = call i32 @llvm.ucmp.i32.i64(i64 %a, i64 %b)
  ret i32 %order
}

declare ptr @malloc(i64)
declare void @free(ptr)
declare void @qsort(ptr, i64, i64, ptr)
declare i32 @llvm.ucmp.i32.i64(i64, i64)
