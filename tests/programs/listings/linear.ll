; What the linear form does with control flow.

declare void @less()
declare void @same()
declare void @more()
declare void @fail() cold noreturn

; One comparison serves both branches.
define void @three_way(i32 %a, i32 %b) {
  %below = icmp slt i32 %a, %b
  br i1 %below, label %low, label %rest
rest:
  %equal = icmp eq i32 %a, %b
  br i1 %equal, label %middle, label %high
low:
  tail call void @less()
  ret void
middle:
  tail call void @same()
  ret void
high:
  tail call void @more()
  ret void
}

; The cold side goes last, and the branch is inverted to fall into the other.
define i32 @checked(i32 %n) {
  %fits = icmp ult i32 %n, 100
  br i1 %fits, label %fine, label %wrong
wrong:
  call void @fail()
  unreachable
fine:
  ret i32 %n
}

; A self tail call jumps to just after the prologue, and a leaf has no frame.
define internal i64 @gcd(i64 %a, i64 %b) {
  %done = icmp eq i64 %b, 0
  br i1 %done, label %end, label %again
again:
  %rest = urem i64 %a, %b
  %result = tail call i64 @gcd(i64 %b, i64 %rest)
  ret i64 %result
end:
  ret i64 %a
}

define void @table(i32 %n) {
  switch i32 %n, label %end [
    i32 1, label %low    i32 2, label %middle  i32 3, label %high  i32 4, label %again
    i32 5, label %middle i32 6, label %low     i32 7, label %high  i32 9, label %again
  ]
low:
  tail call void @less()
  ret void
middle:
  tail call void @same()
  ret void
high:
  tail call void @more()
  ret void
again:
  tail call void @three_way(i32 0, i32 0)
  ret void
end:
  ret void
}

@llvm.compiler.used = appending global [1 x ptr] [ptr @gcd], section "llvm.metadata"
