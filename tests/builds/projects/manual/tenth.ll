define i32 @tenth(ptr %base, i64 %index) {
  %at = getelementptr i32, ptr %base, i64 %index
  %value = load i32, ptr %at
  %tenth = udiv i32 %value, 10
  ret i32 %tenth
}
