declare void @llvm.va_start.p0(ptr)
declare i32 @llvm.eh.sjlj.setjmp(ptr)
declare void @llvm.x86.sse2.pause()
declare i32 @llvm.vector.reverse.i32(i32)

define void @bundle(ptr %f) {
  call void %f() [ "kcfi"(i32 7) ]
  ret void
}

define void @unknown(ptr %buffer) {
  %again = call i32 @llvm.eh.sjlj.setjmp(ptr %buffer)
  ret void
}

define void @of_one_target() {
  call void @llvm.x86.sse2.pause()
  ret void
}

define void @not_variadic(ptr %list) {
  call void @llvm.va_start.p0(ptr %list)
  ret void
}

define void @aggregate_argument(ptr %list) {
  %pair = va_arg ptr %list, { i64, i64 }
  ret void
}

define void @no_vector() {
  %reversed = call i32 @llvm.vector.reverse.i32(i32 0)
  ret void
}
