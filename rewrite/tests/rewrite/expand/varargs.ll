declare void @llvm.va_start.p0(ptr)
declare void @llvm.va_end.p0(ptr)

; On x86-64 the hidden result pointer takes a register.
define [9 x i64] @start(ptr %list, double %named, ...) {
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_end.p0(ptr %list)
  ret [9 x i64] zeroinitializer
}

define i128 @pair(ptr %list) {
  %value = va_arg ptr %list, i128
  ret i128 %value
}
