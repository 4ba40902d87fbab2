; Memory has no types, and a callee may write to what it does not capture. Each name starts with its verdict.

declare void @borrow(ptr captures(none))

define i8 @src.refuted.written_though_not_captured() {
  %s = alloca i8
  store i8 1, ptr %s
  call void @borrow(ptr %s)
  %v = load i8, ptr %s
  ret i8 %v
}
define i8 @tgt.refuted.written_though_not_captured() {
  %s = alloca i8
  store i8 1, ptr %s
  call void @borrow(ptr %s)
  ret i8 1
}

define ptr @src.refuted.integer_read_as_pointer(ptr %p) {
  store i64 8, ptr %p
  %v = load ptr, ptr %p
  ret ptr %v
}
define ptr @tgt.refuted.integer_read_as_pointer(ptr %p) {
  store i64 8, ptr %p
  ret ptr poison
}
