define i32 @twice(i32 %x) {
  %y = mul i32 %x, 2
  ret i32 %y
}
