target triple = "aarch64-unknown-linux-gnu"

define void @double_double(ptr %p) {
  %x = load ppc_fp128, ptr %p
  ret void
}

define bfloat @brain(bfloat %x) {
  %sum = fadd bfloat %x, %x
  ret bfloat %sum
}

define i8 @other_space(ptr addrspace(1) %p) {
  %byte = load i8, ptr addrspace(1) %p
  ret i8 %byte
}

define void @x87(ptr %p) {
  %x = load x86_fp80, ptr %p
  ret void
}

define i128 @atomic(ptr %p) {
  %x = load atomic i128, ptr %p seq_cst, align 16
  ret i128 %x
}
