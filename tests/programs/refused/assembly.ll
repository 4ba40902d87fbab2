define void @f(i64 %x) {
  call void asm sideeffect "nop", ""()
  call void asm sideeffect "nop\0Anonsense $0", "r"(i64 %x)
  ret void
}
; ---
module asm "nop"
module asm ".nonsense"
; ---
target triple = "aarch64-linux-gnu"
define void @f(i64 %x) {
  call void asm sideeffect "add x0, $0", "r"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "$1", "r"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "${0:y}", "r"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "${0", "r"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "r,r"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "{ax"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "0"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "k"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "x"(<8 x i32> zeroinitializer)
  ret void
}
; ---
define void @f(i64 %x) {
  call i8 asm sideeffect "", "={@ccq}"()
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "i"(i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "I"(i64 32)
  ret void
}
; ---
target triple = "aarch64-linux-gnu"
define void @f(i64 %x) {
  call void asm sideeffect "", "L"(i64 5)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "Q,Q,Q,Q,Q"(i64 %x, i64 %x, i64 %x, i64 %x, i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "r,r,r,r,r,r,r,r,r,r,r,r,r,r,r,r"(i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x, i64 %x)
  ret void
}
; ---
define void @f(i64 %x) {
  call { i64, i32 } asm sideeffect "", "={ax},={eax}"()
  ret void
}
; ---
define void @f(i64 %x) "frame-pointer"="all" {
  call void asm sideeffect "", "~{rbp}"()
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect "", "{st(1)}"(double 1.0)
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect ".data", ""()
  ret void
}
; ---
target triple = "aarch64-linux-gnu"
define void @f(i64 %x) {
  call void asm sideeffect ".byte 1", ""()
  ret void
}
; ---
define void @f(i64 %x) {
  call void asm sideeffect ".cfi_undefined rip", ""()
  ret void
}
; ---
@g = global i8 0
define void @f(i64 %x) {
  call void asm sideeffect "g:", ""()
  ret void
}
; ---
module asm ".section a,\22ao\22,@progbits,b"
module asm ".text; b:"
; ---
declare i32 @p(...)
define void @f() personality ptr @p {
  invoke void asm unwind "", ""() to label %a unwind label %b
a:
  ret void
b:
  landingpad { ptr, i32 } cleanup
  ret void
}
