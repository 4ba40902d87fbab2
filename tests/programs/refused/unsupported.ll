target triple = "riscv64-unknown-linux-gnu"
; ---
define ghccc void @f() {
  ret void
}
; ---
define ppc_fp128 @f(ppc_fp128 %x) {
  %y = fadd ppc_fp128 %x, %x
  ret ppc_fp128 %y
}
; ---
declare void @llvm.made.up()
define void @f() {
  call void @llvm.made.up()
  ret void
}
