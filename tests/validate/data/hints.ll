; Between them, these functions need every kind of hint.

@targets = constant [2 x ptr] [ptr blockaddress(@dispatch, %step), ptr blockaddress(@dispatch, %stop)]

declare void @use(ptr)
declare i1 @more()

define void @locals() sspreq {
  %plain = alloca i64
  %promoted = alloca i32
  %aligned = alloca [64 x i8], align 64
  store i32 0, ptr %promoted
  call void @use(ptr %plain)
  call void @use(ptr %aligned)
  ret void
}

define void @variadic(i32 %first, ...) {
  %list = alloca [32 x i8], align 8
  call void @llvm.va_start.p0(ptr %list)
  call void @use(ptr %list)
  ret void
}

define i64 @answers(i32 %x) {
  %buffer = alloca [24 x i8]
  %size = call i64 @llvm.objectsize.i64.p0(ptr %buffer, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i32(i32 %x)
  %result = select i1 %known, i64 0, i64 %size
  ret i64 %result
}

define i128 @runtime(i128 %x, i128 %y) {
  call void @use(ptr null)
  %quotient = udiv i128 %x, %y
  ret i128 %quotient
}

define void @nested() {
entry:
  br label %outer
outer:
  call void @use(ptr null)
  br label %inner
inner:
  %stay = call i1 @more()
  br i1 %stay, label %inner, label %latch
latch:
  %again = call i1 @more()
  br i1 %again, label %outer, label %done
done:
  ret void
}

define internal void @repeats(ptr %p) {
entry:
  call void @use(ptr %p)
  %again = call i1 @more()
  br i1 %again, label %recur, label %done
recur:
  tail call void @repeats(ptr %p)
  ret void
done:
  ret void
}

define void @dispatch(ptr %code) {
entry:
  br label %fetch
fetch:
  %at = phi ptr [ %code, %entry ], [ %after, %step ]
  %target = load ptr, ptr %at
  indirectbr ptr %target, [label %step, label %stop]
step:
  call void @use(ptr %at)
  %after = getelementptr ptr, ptr %at, i64 1
  br label %fetch
stop:
  ret void
}
