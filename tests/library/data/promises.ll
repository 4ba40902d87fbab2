; Each function tempts the optimiser to do what is right only for machine code.

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
declare i32 @llvm.ctpop.i32(i32)

; The quotient is made of two uses of the dividend.
define i32 @may_be_undef(ptr %p) {
  %x = load i32, ptr %p
  %y = sdiv i32 %x, 4
  ret i32 %y
}

define i32 @cannot_be_undef(i32 noundef %x) {
  %y = sdiv i32 %x, 4
  ret i32 %y
}

; An integer would lose a pointer's provenance, and spread one byte's poison.
define void @copied_through(ptr noalias %to, ptr %from) {
  %local = alloca i64
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %from, i64 8, i1 false)
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %local, i64 8, i1 false)
  ret void
}

define i8 @lanes(<2 x i8> %pair) {
  %local = alloca i16
  store i16 0, ptr %local
  store <2 x i8> %pair, ptr %local
  %again = load <2 x i8>, ptr %local
  %first = extractelement <2 x i8> %again, i32 0
  ret i8 %first
}

; These bytes are seen at one type only.
define i32 @copied_in(ptr %from) {
  %local = alloca [2 x i32]
  call void @llvm.memcpy.p0.p0.i64(ptr %local, ptr %from, i64 8, i1 false)
  %first = load i32, ptr %local
  ret i32 %first
}

; What the first of each pair promises does not hold for the second.
define i32 @shared(ptr %p, i32 %x, ptr %out) {
  %narrow = load i32, ptr %p, !range !0
  %any = load i32, ptr %p
  %few = call i32 @llvm.ctpop.i32(i32 %x), !range !0
  %count = call i32 @llvm.ctpop.i32(i32 %x)
  store i32 %narrow, ptr %out
  %sum = add i32 %any, %count
  ret i32 %sum
}

define i64 @high_product(i64 noundef %x) {
  %y = udiv i64 %x, 10
  ret i64 %y
}

!0 = !{i32 0, i32 2}
