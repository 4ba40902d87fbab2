target triple = "x86_64-unknown-linux-gnu"

define i128 @add(i128 %a, i128 %b) {
  %sum = add i128 %a, %b
  ret i128 %sum
}

define i64 @high_product(i64 %a, i64 %b) {
  %x = zext i64 %a to i128
  %y = zext i64 %b to i128
  %product = mul nuw i128 %x, %y
  %high = lshr i128 %product, 64
  %result = trunc i128 %high to i64
  ret i64 %result
}

define i128 @signed_product(i64 %a, i64 %b) {
  %x = sext i64 %a to i128
  %y = sext i64 %b to i128
  %product = mul nsw i128 %x, %y
  ret i128 %product
}

define i128 @divide(i128 %a, i128 %b) {
  %quotient = sdiv i128 %a, %b
  ret i128 %quotient
}

define void @three_bytes(ptr %from, ptr %to) {
  %value = load i24, ptr %from, align 4
  %half = ashr i24 %value, 1
  store volatile i24 %half, ptr %to, align 4
  ret void
}

define i8 @bit(ptr %p, i32 %count) {
  %fixed = alloca i8, i32 4
  %variable = alloca i8, i32 %count
  %bit = load i1, ptr %p
  %flipped = add i1 %bit, true
  store i1 %flipped, ptr %variable
  %byte = load i8, ptr %variable
  ret i8 %byte
}

; The loop of the division splits a block that is its own successor.
define void @wide_division(ptr %p, i1 %again) {
entry:
  br label %loop
loop:
  %value = phi i192 [ -1, %entry ], [ %next, %loop ], [ %dead, %unreached ]
  %next = udiv i192 %value, 10
  br i1 %again, label %loop, label %done
unreached:
  %dead = add i192 %dead, 1
  br label %loop
done:
  store i192 %next, ptr %p
  ret void
}
