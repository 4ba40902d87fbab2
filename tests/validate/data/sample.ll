@table = constant [3 x i32] [i32 1, i32 10, i32 100]

define i32 @next(i32 %x) {
  %y = add i32 %x, 1
  ret i32 %y
}

define i32 @sum(ptr %items, i64 %count) {
entry:
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %j, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i32, ptr %items, i64 %i
  %item = load i32, ptr %at
  %more = add i32 %total, %item
  %j = add i64 %i, 1
  %again = icmp ult i64 %j, %count
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}
