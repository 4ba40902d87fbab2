define i32 @f(i64 %x) {
  ret i32 %x
}
; ---
define float @f(float %x) {
  %y = add float %x, %x
  ret float %y
}
; ---
define i32 @f(i1 %c) {
  br i1 %c, label %a, label %b
a:
  %x = add i32 1, 2
  br label %b
b:
  ret i32 %x
}
; ---
@g = global [2 x i8] c"abc"
