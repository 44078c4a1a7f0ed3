; Goes on where @heddle.rows.hulls has said no: if the nest has enough instances for each row to
; repay it, sorted copies of the tables are merged.
define i1 @heddle.rows.sort(ptr %records, i64 %count, i64 %work.per.row, i1 %in.order, ptr %merge, ptr %malloc, ptr %free) nounwind noinline {
entry:
  %end = getelementptr [8 x i64], ptr %records, i64 %count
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
  %copies = call ptr %malloc(i64 %bytes)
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
  call void @heddle.rows.heapsort(ptr %copy, i64 %filled)
  store ptr %copy, ptr %record
  store ptr %target, ptr %last.at
  store i64 8, ptr %step.at
  %copy.next = getelementptr i64, ptr %copy, i64 %filled
  %record.next = getelementptr [8 x i64], ptr %record, i64 1
  %all.sorted = icmp eq ptr %record.next, %end
  br i1 %all.sorted, label %again, label %table

again:
  %once.sorted = call i1 %merge(ptr %records, i64 %count)
  call void %free(ptr %copies)
  br label %leave

leave:
  %are.apart = phi i1 [ %in.order, %entry ], [ false, %allocate ], [ %once.sorted, %again ]
  ret i1 %are.apart
}

; The library's `qsort` may allocate, and so change `errno`. The first half of the steps build the
; heap, and each of the rest moves its top to the end.
define void @heddle.rows.heapsort(ptr %rows, i64 %count) nounwind {
entry:
  %half = lshr i64 %count, 1
  br label %step

step:
  %unbuilt = phi i64 [ %half, %entry ], [ %root, %place ]
  %unsorted = phi i64 [ %count, %entry ], [ %size, %place ]
  %is.sorted = icmp ult i64 %unsorted, 2
  br i1 %is.sorted, label %leave, label %pick

pick:
  %is.built = icmp eq i64 %unbuilt, 0
  %taken = zext i1 %is.built to i64
  %root = call i64 @llvm.usub.sat.i64(i64 %unbuilt, i64 1)
  %size = sub i64 %unsorted, %taken
  %source = select i1 %is.built, i64 %size, i64 %root
  %source.at = getelementptr i64, ptr %rows, i64 %source
  %root.at = getelementptr i64, ptr %rows, i64 %root
  %row = load i64, ptr %source.at
  %top = load i64, ptr %root.at
  store i64 %top, ptr %source.at
  br label %sift

sift:
  %hole = phi i64 [ %root, %pick ], [ %child, %raise ]
  %hole.at = getelementptr i64, ptr %rows, i64 %hole
  %twice = shl i64 %hole, 1
  %left = add i64 %twice, 1
  %has.child = icmp ult i64 %left, %size
  br i1 %has.child, label %compare, label %place

compare:
  %next = add i64 %left, 1
  %has.two = icmp ult i64 %next, %size
  %right = select i1 %has.two, i64 %next, i64 %left
  %left.at = getelementptr i64, ptr %rows, i64 %left
  %right.at = getelementptr i64, ptr %rows, i64 %right
  %left.row = load i64, ptr %left.at
  %right.row = load i64, ptr %right.at
  %is.right = icmp ugt i64 %right.row, %left.row
  %child = select i1 %is.right, i64 %right, i64 %left
  %child.row = select i1 %is.right, i64 %right.row, i64 %left.row
  %sinks = icmp ugt i64 %child.row, %row
  br i1 %sinks, label %raise, label %place

raise:
  store i64 %child.row, ptr %hole.at
  br label %sift

place:
  store i64 %row, ptr %hole.at
  br label %step

leave:
  ret void
}
