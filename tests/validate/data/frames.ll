declare void @use(ptr)
declare void @other()
declare i32 @setjmp(ptr) returns_twice
declare i32 @__gxx_personality_v0(...)
declare void @llvm.fake.use(...)
declare ptr @llvm.stacksave()
declare void @llvm.stackrestore(ptr)

define void @buffer() #0 {
  %bytes = alloca [64 x i8]
  call void @use(ptr %bytes)
  ret void
}

define void @scalar() #0 {
  %word = alloca i64
  call void @use(ptr %word)
  ret void
}

define void @large() #0 {
  %bytes = alloca [100000 x i8]
  call void @use(ptr %bytes)
  ret void
}

define void @dynamic(i64 %size) #0 {
entry:
  br label %again
again:
  %top = call ptr @llvm.stacksave()
  %words = alloca i32, i64 %size
  call void @use(ptr %words)
  %more = load i1, ptr %words
  call void @llvm.stackrestore(ptr %top)
  br i1 %more, label %again, label %done
done:
  ret void
}

define void @indirect(ptr %callee) #0 {
  call void %callee()
  ret void
}

define i32 @twice(ptr %buffer) #0 {
  %result = call i32 @setjmp(ptr %buffer)
  ret i32 %result
}

define void @catching() #0 personality ptr @__gxx_personality_v0 {
  invoke void @other() to label %done unwind label %pad
pad:
  %exception = landingpad { ptr, i32 } cleanup
  resume { ptr, i32 } %exception
done:
  ret void
}

define i32 @computed(i1 %which) #0 {
  %target = select i1 %which, ptr blockaddress(@computed, %one), ptr blockaddress(@computed, %two)
  call void @use(ptr %target)
  indirectbr ptr %target, [label %one, label %two]
one:
  ret i32 1
two:
  ret i32 2
}

define ptr @foreign() #0 {
  ret ptr blockaddress(@computed, %two)
}

define void @retaining(i64 %secret, i64 %other) #0 {
  call void @other()
  call void (...) @llvm.fake.use(i64 %secret)
  ret void
}

define void @naked(i64 %argument) naked #0 {
  call void asm sideeffect "ret", ""()
  unreachable
}

define void @by_value(ptr byval([4 x i64]) align 8 %a, ptr byval([4 x i64]) align 8 %b) #0 {
  musttail call void @by_value_too(ptr byval([4 x i64]) align 8 %b, ptr byval([4 x i64]) align 8 %a)
  ret void
}
declare void @by_value_too(ptr byval([4 x i64]) align 8, ptr byval([4 x i64]) align 8)

define [20 x i64] @in_memory(i64 %x) #0 {
  %result = musttail call [20 x i64] @in_memory_too(i64 %x)
  ret [20 x i64] %result
}
declare [20 x i64] @in_memory_too(i64)

attributes #0 = { uwtable }
