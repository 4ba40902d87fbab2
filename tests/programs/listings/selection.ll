; What rules may cover, and what they must leave alone.

define i32 @scaled_load(ptr %base, i64 %index, i32 %x) {
  %element = getelementptr [2 x i32], ptr %base, i64 %index, i64 1
  %loaded = load i32, ptr %element
  %sum = add i32 %x, %loaded
  ret i32 %sum
}

; The load must not move past the store.
define i32 @store_between(ptr %p, ptr %q, i32 %x) {
  %loaded = load i32, ptr %p
  store i32 0, ptr %q
  %sum = add i32 %x, %loaded
  ret i32 %sum
}

; The comparison is repeated for each user, so the load that it reads is not.
define i32 @shared_compare(ptr %p, i32 %a, i32 %b) {
  %loaded = load i32, ptr %p
  %small = icmp ult i32 %loaded, 10
  %first = select i1 %small, i32 %a, i32 %b
  %second = select i1 %small, i32 %b, i32 7
  %sum = sub i32 %first, %second
  ret i32 %sum
}

define i32 @"a name\0Athat stays text"(i32 %x) {
  %tenth = udiv i32 %x, 10
  ret i32 %tenth
}

declare void @llvm.fake.use(...)
declare void @work()

; A retained value is computed, and kept across the call, though nothing reads it.
define void @retained(i32 %x) {
  %kept = mul i32 %x, %x
  call void @work()
  call void (...) @llvm.fake.use(i32 %kept)
  ret void
}

define i32 @at_zero() null_pointer_is_valid {
  %loaded = load i32, ptr null
  ret i32 %loaded
}

; The factor is made before the loop.
define i64 @hash_each(ptr %next, ptr %end) {
entry:
  br label %loop
loop:
  %at = phi ptr [ %next, %entry ], [ %after, %loop ]
  %hash = phi i64 [ 0, %entry ], [ %mixed, %loop ]
  %word = load i64, ptr %at
  %sum = add i64 %hash, %word
  %mixed = mul i64 %sum, 81985529216486895
  %after = getelementptr i8, ptr %at, i64 8
  %done = icmp eq ptr %after, %end
  br i1 %done, label %exit, label %loop
exit:
  ret i64 %mixed
}
