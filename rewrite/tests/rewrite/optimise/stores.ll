declare void @look(ptr)

; Only the last stays. The first is overwritten by a wider one, past a store to other bytes.
define void @overwritten(ptr %p, i32 %x) {
  %square = mul i32 %x, %x
  store i32 %square, ptr %p
  %high = getelementptr i8, ptr %p, i64 4
  store i32 1, ptr %high
  store i64 3, ptr %p
  ret void
}

; Only the store to `%own` goes, which the load cannot see.
define i32 @read_between(ptr %p, ptr %q, ptr noalias %own) {
  store i32 1, ptr %p
  store i32 1, ptr %own
  %x = load i32, ptr %q
  store i32 2, ptr %p
  store i32 2, ptr %own
  ret i32 %x
}

; All stay.
define void @seen(ptr %p) {
  store i32 1, ptr %p
  call void @look(ptr null)
  store i32 2, ptr %p
  fence release
  store volatile i32 3, ptr %p
  store i32 4, ptr %p
  store i16 5, ptr %p
  ret void
}

define void @local_ends() {
  %local = alloca i32
  call void @look(ptr %local)
  store i32 1, ptr %local
  ret void
}
