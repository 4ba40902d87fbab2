; Functions for the rules that their own left sides do not reach. `#0` has the features.

declare i256 @llvm.ctlz.i256(i256, i1)
declare i256 @llvm.cttz.i256(i256, i1)
declare i256 @llvm.ctpop.i256(i256)
declare { i8, i1 } @llvm.umul.with.overflow.i8(i8, i8)
declare { i128, i1 } @llvm.smul.with.overflow.i128(i128, i128)

; The steps on limbs, fields and lanes.
define void @wide_sum(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %sum = add i192 %x, %y
  %difference = sub i192 %x, %y
  store i192 %sum, ptr %p
  store i192 %difference, ptr %q
  ret void
}

define void @wide_product(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %product = mul i192 %x, %y
  store i192 %product, ptr %p
  ret void
}

define void @wide_shifts(ptr %p) #0 {
  %x = load i256, ptr %p
  %left = shl i256 %x, 70
  %right = ashr i256 %left, 3
  store i256 %right, ptr %p
  ret void
}

define i1 @wide_eq(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %result = icmp eq i192 %x, %y
  ret i1 %result
}

define i1 @wide_ne(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %result = icmp ne i192 %x, %y
  ret i1 %result
}

define i1 @wide_ult(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %result = icmp ult i192 %x, %y
  ret i1 %result
}

define i1 @wide_slt(ptr %p, ptr %q) #0 {
  %x = load i192, ptr %p
  %y = load i192, ptr %q
  %result = icmp slt i192 %x, %y
  ret i1 %result
}

define i64 @wide_ctlz(ptr %p) #0 {
  %x = load i256, ptr %p
  %count = call i256 @llvm.ctlz.i256(i256 %x, i1 false)
  %result = trunc i256 %count to i64
  ret i64 %result
}

define i64 @wide_cttz(ptr %p) #0 {
  %x = load i256, ptr %p
  %count = call i256 @llvm.cttz.i256(i256 %x, i1 false)
  %result = trunc i256 %count to i64
  ret i64 %result
}

define i64 @wide_ctpop(ptr %p) #0 {
  %x = load i256, ptr %p
  %count = call i256 @llvm.ctpop.i256(i256 %x)
  %result = trunc i256 %count to i64
  ret i64 %result
}

define i64 @odd_fields(ptr %p, ptr %q) #0 {
  %x = load i24, ptr %p
  store i24 %x, ptr %q
  %low = trunc i24 %x to i13
  %shifted = lshr i13 %low, 2
  %result = sext i13 %shifted to i64
  ret i64 %result
}

define i16 @high_lane(i8 %x) #0 {
  %lanes = insertelement <2 x i8> zeroinitializer, i8 %x, i32 1
  %result = bitcast <2 x i8> %lanes to i16
  ret i16 %result
}

define i15 @odd_lanes(i5 %x, i5 %y, i64 %lane) #0 {
  %first = insertelement <3 x i5> splat (i5 1), i5 %x, i64 1
  %second = insertelement <3 x i5> %first, i5 %y, i64 %lane
  %result = bitcast <3 x i5> %second to i15
  ret i15 %result
}

; High products.
define i1 @narrow_overflow(i8 %x, i8 %y) #0 {
  %pair = call { i8, i1 } @llvm.umul.with.overflow.i8(i8 %x, i8 %y)
  %result = extractvalue { i8, i1 } %pair, 1
  ret i1 %result
}

define i1 @pair_overflow(i128 %x, i128 %y) #0 {
  %pair = call { i128, i1 } @llvm.smul.with.overflow.i128(i128 %x, i128 %y)
  %result = extractvalue { i128, i1 } %pair, 1
  ret i1 %result
}

define i16 @narrow_quotients(i16 %x, i16 %y) #0 {
  %unsigned = udiv i16 %x, 10
  %signed = sdiv i16 %y, 10
  %result = add i16 %unsigned, %signed
  ret i16 %result
}

define i128 @signed_product(i64 %x, i64 %y) #0 {
  %a = sext i64 %x to i128
  %b = sext i64 %y to i128
  %result = mul i128 %a, %b
  ret i128 %result
}

; The halves of a long float.
define fp128 @quad_bits(fp128 %x) #0 {
  %bits = bitcast fp128 %x to i128
  %next = add i128 %bits, 1
  %result = bitcast i128 %next to fp128
  ret fp128 %result
}

define fp128 @quad_select(i1 %c, fp128 %x, fp128 %y) #0 {
  %result = select i1 %c, fp128 %x, fp128 %y
  ret fp128 %result
}

; Sums that must not overwrite their operands.
define i64 @kept_operands(i32 %x, i32 %y, ptr %p) #0 {
  %sum = add i32 %x, %y
  %next = add i32 %x, 5
  %later = add i32 %y, 7
  store volatile i32 %later, ptr %p
  %a = zext i32 %sum to i64
  %b = zext i32 %next to i64
  store volatile i64 %a, ptr %p
  store volatile i64 %b, ptr %p
  store volatile i32 %y, ptr %p
  %result = zext i32 %x to i64
  ret i64 %result
}

define ptr @no_offset(ptr %p, i64 %x) #0 {
  %zero = sub i64 %x, %x
  %result = getelementptr i8, ptr %p, i64 %zero
  ret ptr %result
}

define void @constants(ptr %p) #0 {
  store volatile i64 u0xff00ff00, ptr %p
  store volatile i64 u0xffff1234ffff5678, ptr %p
  ret void
}

; Vectors of two registers, and of half of one.
define void @long_zext(<16 x i8> %x, ptr %p) #0 {
  %wide = zext <16 x i8> %x to <16 x i16>
  store <16 x i16> %wide, ptr %p
  ret void
}

define void @long_sext(<16 x i8> %x, ptr %p) #0 {
  %wide = sext <16 x i8> %x to <16 x i16>
  store <16 x i16> %wide, ptr %p
  ret void
}

define <16 x i8> @long_trunc_i8(ptr %p) #0 {
  %x = load <16 x i16>, ptr %p
  %result = trunc <16 x i16> %x to <16 x i8>
  ret <16 x i8> %result
}

define <8 x i16> @long_trunc_i16(ptr %p) #0 {
  %x = load <8 x i32>, ptr %p
  %result = trunc <8 x i32> %x to <8 x i16>
  ret <8 x i16> %result
}

define <4 x i32> @long_trunc_i32(ptr %p) #0 {
  %x = load <4 x i64>, ptr %p
  %result = trunc <4 x i64> %x to <4 x i32>
  ret <4 x i32> %result
}

define <16 x i8> @long_trunc_i8_in_range(ptr %p) #0 {
  %x = load <16 x i16>, ptr %p
  %result = trunc nuw <16 x i16> %x to <16 x i8>
  ret <16 x i8> %result
}

define void @long_product(<16 x i8> %x, <16 x i8> %y, ptr %p) #0 {
  %a = zext <16 x i8> %x to <16 x i16>
  %b = zext <16 x i8> %y to <16 x i16>
  %product = mul <16 x i16> %a, %b
  store <16 x i16> %product, ptr %p
  ret void
}

define void @long_fpext(<4 x float> %x, ptr %p) #0 {
  %wide = fpext <4 x float> %x to <4 x double>
  store <4 x double> %wide, ptr %p
  ret void
}

define <4 x float> @long_fptrunc(ptr %p) #0 {
  %x = load <4 x double>, ptr %p
  %result = fptrunc <4 x double> %x to <4 x float>
  ret <4 x float> %result
}

define void @long_mask(<8 x i16> %x, ptr %p) #0 {
  %mask = icmp eq <8 x i16> %x, zeroinitializer
  %wide = sext <8 x i1> %mask to <8 x i32>
  store <8 x i32> %wide, ptr %p
  ret void
}

define <2 x i32> @short_mask(<2 x i64> %x) #0 {
  %mask = icmp eq <2 x i64> %x, zeroinitializer
  %result = sext <2 x i1> %mask to <2 x i32>
  ret <2 x i32> %result
}

define <4 x i32> @constant_mask(<4 x i32> %x) #0 {
  %mask = icmp eq <4 x i32> %x, zeroinitializer
  %some = xor <4 x i1> %mask, <i1 1, i1 0, i1 0, i1 1>
  %result = sext <4 x i1> %some to <4 x i32>
  ret <4 x i32> %result
}

define i4 @four_bits(<4 x i32> %x) #0 {
  %mask = icmp eq <4 x i32> %x, zeroinitializer
  %result = bitcast <4 x i1> %mask to i4
  ret i4 %result
}

define i2 @two_bits(<2 x i64> %x) #0 {
  %mask = icmp eq <2 x i64> %x, zeroinitializer
  %result = bitcast <2 x i1> %mask to i2
  ret i2 %result
}

; Only x86_64.

declare <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8>, <16 x i8>)

define <16 x i8> @look_up(<16 x i8> %table, <16 x i8> %indices) #0 {
  %result = call <16 x i8> @llvm.x86.ssse3.pshuf.b.128(<16 x i8> %table, <16 x i8> %indices)
  ret <16 x i8> %result
}

define i80 @extended_bits(x86_fp80 %x) #0 {
  %result = bitcast x86_fp80 %x to i80
  ret i80 %result
}

; Only aarch64.

declare <16 x i8> @llvm.aarch64.neon.tbl1.v16i8(<16 x i8>, <16 x i8>)
declare <16 x i8> @llvm.aarch64.neon.tbl2.v16i8(<16 x i8>, <16 x i8>, <16 x i8>)

define <16 x i8> @look_up(<16 x i8> %table, <16 x i8> %indices) #0 {
  %result = call <16 x i8> @llvm.aarch64.neon.tbl1.v16i8(<16 x i8> %table, <16 x i8> %indices)
  ret <16 x i8> %result
}

define <16 x i8> @look_up_two(<16 x i8> %low, <16 x i8> %high, <16 x i8> %indices) #0 {
  %result = call <16 x i8> @llvm.aarch64.neon.tbl2.v16i8(<16 x i8> %low, <16 x i8> %high, <16 x i8> %indices)
  ret <16 x i8> %result
}
