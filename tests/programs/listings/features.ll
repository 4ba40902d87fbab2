; An instruction of an extension is chosen only where the function has it.

define i32 @count(i32 %x) "target-features"="+popcnt,+lzcnt" {
  %ones = call i32 @llvm.ctpop.i32(i32 %x)
  %zeros = call i32 @llvm.ctlz.i32(i32 %ones, i1 false)
  ret i32 %zeros
}

define i64 @field(i64 %x, i64 %start, i64 %width) "target-features"="+bmi2" {
  %shifted = lshr i64 %x, %start
  %above = shl i64 -1, %width
  %mask = xor i64 %above, -1
  %field = and i64 %shifted, %mask
  ret i64 %field
}

define <4 x i32> @least(<4 x i32> %a, <4 x i32> %b) "target-features"="+avx" {
  %least = call <4 x i32> @llvm.smin.v4i32(<4 x i32> %a, <4 x i32> %b)
  ret <4 x i32> %least
}

define <4 x i32> @least_turned_off(<4 x i32> %a, <4 x i32> %b) "target-features"="+sse4.2,-ssse3" {
  %least = call <4 x i32> @llvm.smin.v4i32(<4 x i32> %a, <4 x i32> %b)
  ret <4 x i32> %least
}

define i32 @fetch(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw add ptr %p, i32 %x acquire
  ret i32 %old
}

define i16 @matches(ptr %group, i8 %tag) {
  %bytes = load <16 x i8>, ptr %group
  %first = insertelement <16 x i8> poison, i8 %tag, i64 0
  %tags = shufflevector <16 x i8> %first, <16 x i8> poison, <16 x i32> zeroinitializer
  %equal = icmp eq <16 x i8> %bytes, %tags
  %bits = bitcast <16 x i1> %equal to i16
  ret i16 %bits
}
