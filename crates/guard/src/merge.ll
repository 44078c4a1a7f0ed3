; Whether no written row meets another row. It visits the rows of all tables by rising address,
; and says no if the rows of some table do not rise.
;
; A record is { first entry, last entry, step, first byte, last byte, is written, cursor, spare }.
; A plain array is a table with one null entry.
define i1 @heddle.rows.merge(ptr %records, i64 %count) nounwind noinline {
entry:
  %end = getelementptr [8 x i64], ptr %records, i64 %count
  br label %rewind

rewind:
  %unread = phi ptr [ %records, %entry ], [ %unread.next, %rewind ]
  %first = load ptr, ptr %unread
  %unread.cursor = getelementptr i64, ptr %unread, i64 6
  store ptr %first, ptr %unread.cursor
  %unread.next = getelementptr [8 x i64], ptr %unread, i64 1
  %rewound = icmp eq ptr %unread.next, %end
  br i1 %rewound, label %round, label %rewind

; Each reach is one past the highest byte so far.
round:
  %previous = phi i64 [ 0, %rewind ], [ %start, %take ]
  %reach = phi i64 [ 0, %rewind ], [ %reach.next, %take ]
  %written.reach = phi i64 [ 0, %rewind ], [ %written.reach.next, %take ]
  br label %scan

scan:
  %record = phi ptr [ %records, %round ], [ %record.next, %scanned ]
  %best = phi ptr [ null, %round ], [ %lowest, %scanned ]
  %best.start = phi i64 [ -1, %round ], [ %start, %scanned ]
  %cursor.at = getelementptr i64, ptr %record, i64 6
  %cursor = load ptr, ptr %cursor.at
  %last.at = getelementptr i64, ptr %record, i64 1
  %last = load ptr, ptr %last.at
  %is.spent = icmp ugt ptr %cursor, %last
  br i1 %is.spent, label %scanned, label %peek

peek:
  %row.raw = load i64, ptr %cursor, align 1
  %row = freeze i64 %row.raw
  %offset.at = getelementptr i64, ptr %record, i64 3
  %offset = load i64, ptr %offset.at
  %own.start = add i64 %row, %offset
  %is.lower = icmp ule i64 %own.start, %best.start
  %better = select i1 %is.lower, ptr %record, ptr %best
  %better.start = select i1 %is.lower, i64 %own.start, i64 %best.start
  br label %scanned

scanned:
  %lowest = phi ptr [ %best, %scan ], [ %better, %peek ]
  %start = phi i64 [ %best.start, %scan ], [ %better.start, %peek ]
  %record.next = getelementptr [8 x i64], ptr %record, i64 1
  %is.last = icmp eq ptr %record.next, %end
  br i1 %is.last, label %found, label %scan

found:
  %is.done = icmp eq ptr %lowest, null
  br i1 %is.done, label %leave, label %take

take:
  %step.at = getelementptr i64, ptr %lowest, i64 2
  %step = load i64, ptr %step.at
  %from.at = getelementptr i64, ptr %lowest, i64 3
  %from = load i64, ptr %from.at
  %to.at = getelementptr i64, ptr %lowest, i64 4
  %to = load i64, ptr %to.at
  %flag.at = getelementptr i64, ptr %lowest, i64 5
  %flag = load i64, ptr %flag.at
  %taken.at = getelementptr i64, ptr %lowest, i64 6
  %taken = load ptr, ptr %taken.at
  %taken.next = getelementptr i8, ptr %taken, i64 %step
  store ptr %taken.next, ptr %taken.at
  %span = sub i64 %to, %from
  %final = add i64 %start, %span
  %past = add i64 %final, 1
  %is.written = icmp ne i64 %flag, 0
  %reach.next = call i64 @llvm.umax.i64(i64 %reach, i64 %past)
  %written.past = select i1 %is.written, i64 %past, i64 0
  %written.reach.next = call i64 @llvm.umax.i64(i64 %written.reach, i64 %written.past)
  %taken.reach = select i1 %is.written, i64 %reach, i64 %written.reach
  %floor = call i64 @llvm.umax.i64(i64 %taken.reach, i64 %previous)
  %is.clear = icmp uge i64 %start, %floor
  br i1 %is.clear, label %round, label %leave

leave:
  ret i1 %is.done
}

declare i64 @llvm.umax.i64(i64, i64)
