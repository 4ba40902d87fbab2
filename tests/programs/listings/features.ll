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

define void @product(ptr %p, ptr %q) "target-features"="+avx" {
  %a = load <4 x i32>, ptr %p
  %b = load <4 x i32>, ptr %q
  %product = mul <4 x i32> %a, %b
  store <4 x i32> %product, ptr %p
  ret void
}

define void @product_turned_off(ptr %p, ptr %q) "target-features"="+sse4.2,-ssse3" {
  %a = load <4 x i32>, ptr %p
  %b = load <4 x i32>, ptr %q
  %product = mul <4 x i32> %a, %b
  store <4 x i32> %product, ptr %p
  ret void
}

define i32 @fetch(ptr %p, i32 %x) "target-features"="+lse" {
  %old = atomicrmw add ptr %p, i32 %x acquire
  ret i32 %old
}
