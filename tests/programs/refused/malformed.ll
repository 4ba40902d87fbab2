define i32 @f() {
  ret i32 %missing
}
; ---
define void @f() {
  frobnicate
}
; ---
@g = global i32 1

define void @f() {
  ret void
; ---
@g = global i32 1
@g = global i32 2
; ---
int main(void) { return 0; }
