declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare void @llvm.memmove.p0.p0.i32(ptr, ptr, i32, i1)
declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
declare void @llvm.memset.inline.p0.i64(ptr, i8, i64, i1)
declare void @use(ptr)

define void @overlapping_tail(ptr %to, ptr %from) {
  call void @llvm.memcpy.p0.p0.i64(ptr align 16 %to, ptr align 4 %from, i64 23, i1 false)
  ret void
}

define void @volatile_bytes_once(ptr %to) {
  call void @llvm.memset.p0.i64(ptr %to, i8 1, i64 7, i1 true)
  ret void
}

define void @move_loads_first(ptr %to, ptr %from) noimplicitfloat {
  call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %from, i32 20, i1 false)
  ret void
}

define void @variable_byte(ptr %to, i8 %byte) {
  call void @llvm.memset.p0.i64(ptr align 4 %to, i8 %byte, i64 19, i1 false)
  ret void
}

define void @calls(ptr %to, ptr %from, i32 %size) {
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 0, i1 false)
  call void @llvm.memset.p0.i64(ptr %to, i8 0, i64 -1, i1 false)
  tail call void @llvm.memmove.p0.p0.i32(ptr %to, ptr %from, i32 %size, i1 false)
  ret void
}

; The slot after the loop must stay in the entry block.
define void @inline_loop(ptr %to) {
  call void @llvm.memset.inline.p0.i64(ptr %to, i8 0, i64 5000, i1 false)
  %late = alloca i32
  call void @use(ptr %late)
  ret void
}

define void @allocas(i32 %count) {
  %fixed = alloca [3 x i32], align 64
  %sized = alloca i32, i32 %count, align 32
  call void @use(ptr %fixed)
  call void @use(ptr %sized)
  br label %later
later:
  %each_time = alloca i64
  call void @use(ptr %each_time)
  ret void
}

define void @realigned() "stackrealign" {
  %slot = alloca i128, align 16
  call void @use(ptr %slot)
  ret void
}
