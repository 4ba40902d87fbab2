; Prints the start below a million whose Collatz sequence is the longest.

@format = private constant [22 x i8] c"%llu takes %u steps.\0A\00"

declare i32 @printf(ptr, ...)

define i32 @steps(i64 %start) {
entry:
  br label %test

test:
  %n = phi i64 [ %start, %entry ], [ %next, %step ]
  %count = phi i32 [ 0, %entry ], [ %more, %step ]
  %done = icmp eq i64 %n, 1
  br i1 %done, label %exit, label %step

step:
  %parity = urem i64 %n, 2
  %even = icmp eq i64 %parity, 0
  %half = udiv i64 %n, 2
  %triple = mul i64 %n, 3
  %up = add i64 %triple, 1
  %next = select i1 %even, i64 %half, i64 %up
  %more = add i32 %count, 1
  br label %test

exit:
  ret i32 %count
}

define i32 @main() {
entry:
  br label %try

try:
  %start = phi i64 [ 1, %entry ], [ %following, %try ]
  %best = phi i64 [ 1, %entry ], [ %new.best, %try ]
  %most = phi i32 [ 0, %entry ], [ %new.most, %try ]
  %taken = call i32 @steps(i64 %start)
  %longer = icmp ugt i32 %taken, %most
  %new.best = select i1 %longer, i64 %start, i64 %best
  %new.most = select i1 %longer, i32 %taken, i32 %most
  %following = add i64 %start, 1
  %again = icmp ult i64 %following, 1000000
  br i1 %again, label %try, label %report

report:
  call i32 (ptr, ...) @printf(ptr @format, i64 %new.best, i32 %new.most)
  ret i32 0
}
