declare void @llvm.lifetime.start.p0(ptr)
declare void @llvm.lifetime.end.p0(ptr)
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @sink(ptr)

define i32 @counter_needs_a_phi(i32 %n) {
entry:
  %i = alloca i32
  %unused = alloca i32
  call void @llvm.lifetime.start.p0(ptr %i)
  store i32 0, ptr %i
  br label %loop
loop:
  %old = load i32, ptr %i
  %new = add i32 %old, 1
  store i32 %new, ptr %i
  store i32 %old, ptr %unused
  %more = icmp slt i32 %new, %n
  br i1 %more, label %loop, label %done
done:
  %last = load i32, ptr %i
  call void @llvm.lifetime.end.p0(ptr %i)
  ret i32 %last
}

define void @fields_follow_copies(ptr %from, ptr %to) {
  %a = alloca { i32, i32, ptr }
  %b = alloca { i32, i32, ptr }
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %a, ptr align 8 %from, i64 16, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %b, ptr align 8 %a, i64 16, i1 false)
  %field = getelementptr i8, ptr %b, i64 4
  store i32 7, ptr %field
  call void @llvm.memcpy.p0.p0.i64(ptr align 8 %to, ptr align 8 %b, i64 16, i1 false)
  ret void
}

define i32 @overlapping_move_gives_y(i32 %x, i32 %y) {
  %a = alloca [3 x i32]
  %second = getelementptr i32, ptr %a, i64 1
  %third = getelementptr i32, ptr %a, i64 2
  store i32 %x, ptr %a
  store i32 %y, ptr %second
  call void @llvm.memmove.p0.p0.i64(ptr %second, ptr %a, i64 8, i1 false)
  %r = load i32, ptr %third
  ret i32 %r
}

define double @cleared_is_zero() {
  %a = alloca [4 x double]
  call void @llvm.memset.p0.i64(ptr %a, i8 0, i64 32, i1 false)
  %p = getelementptr double, ptr %a, i64 2
  %r = load double, ptr %p
  ret double %r
}

define double @union_is_reinterpreted(ptr %p) {
  %u = alloca i64
  store ptr %p, ptr %u
  %r = load double, ptr %u
  ret double %r
}

define i8 @these_stay_in_memory(i32 %x) {
  %escapes = alloca i32
  %volatile = alloca i32
  %overlaps = alloca i32
  store i32 %x, ptr %escapes
  call void @sink(ptr %escapes)
  store volatile i32 %x, ptr %volatile
  store i32 %x, ptr %overlaps
  %r = load i8, ptr %overlaps
  ret i8 %r
}

; A pair of fields is passed on as one integer, and comes back as one.
define i32 @coerced(i32 %a, i16 %b) {
  %pair = alloca { i32, i16 }, align 8
  store i32 %a, ptr %pair
  %second = getelementptr i8, ptr %pair, i64 4
  store i16 %b, ptr %second
  %whole = load i64, ptr %pair
  %back = call i64 @passes(i64 %whole)
  store i64 %back, ptr %pair
  %first = load i32, ptr %pair
  ret i32 %first
}

declare i64 @passes(i64)
