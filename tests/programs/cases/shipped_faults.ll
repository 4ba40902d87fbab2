; Programs that other compilers got wrong, where the fault lay in no one rule. `examples/gallery` has those that did.
; with: shipped_faults.ll clobbers.c

@sign = global i32 u0x80000000
@cells = global [3 x <4 x i32>] [<4 x i32> splat (i32 1), <4 x i32> <i32 7, i32 8, i32 9, i32 10>, <4 x i32> splat (i32 1)]
@bytes = global [16 x i8] zeroinitializer, align 16
@format = private constant [15 x i8] c"%lx is not %lx\00"

declare void @exit(i32)
declare i32 @printf(ptr, ...)
declare void @clobber()
declare i128 @last_wide(i64, i64, i64, i64, i64, i128, i64)
declare { i64, i128 } @three_words()
declare i128 @sum_of_our_three_words()
declare i64 @call_with_narrow_arguments()
declare i7 @llvm.fshl.i7(i7, i7, i7)
declare i9 @llvm.fshr.i9(i9, i9, i9)

define void @is(i64 %found, i64 %wanted) noinline {
  %same = icmp eq i64 %found, %wanted
  br i1 %same, label %fine, label %wrong
fine:
  ret void
wrong:
  call i32 (ptr, ...) @printf(ptr @format, i64 %found, i64 %wanted)
  call void @exit(i32 1)
  unreachable
}

define void @halves_are(i128 %found, i64 %high, i64 %low) {
  %shifted = lshr i128 %found, 64
  %upper = trunc i128 %shifted to i64
  %lower = trunc i128 %found to i64
  call void @is(i64 %upper, i64 %high)
  call void @is(i64 %lower, i64 %low)
  ret void
}

; More words than a callee keeps registers for, whose reloads must not copy the sign.
define void @spilled_words() noinline {
  %h0 = load volatile i32, ptr @sign
  %h1 = load volatile i32, ptr @sign
  %h2 = load volatile i32, ptr @sign
  %h3 = load volatile i32, ptr @sign
  %h4 = load volatile i32, ptr @sign
  %h5 = load volatile i32, ptr @sign
  %h6 = load volatile i32, ptr @sign
  %h7 = load volatile i32, ptr @sign
  %h8 = load volatile i32, ptr @sign
  %h9 = load volatile i32, ptr @sign
  %h10 = load volatile i32, ptr @sign
  %h11 = load volatile i32, ptr @sign
  %h12 = load volatile i32, ptr @sign
  %h13 = load volatile i32, ptr @sign
  call void @clobber()
  %w0 = zext i32 %h0 to i64
  call void @is(i64 %w0, i64 u0x80000000)
  %w1 = zext i32 %h1 to i64
  call void @is(i64 %w1, i64 u0x80000000)
  %w2 = zext i32 %h2 to i64
  call void @is(i64 %w2, i64 u0x80000000)
  %w3 = zext i32 %h3 to i64
  call void @is(i64 %w3, i64 u0x80000000)
  %w4 = zext i32 %h4 to i64
  call void @is(i64 %w4, i64 u0x80000000)
  %w5 = zext i32 %h5 to i64
  call void @is(i64 %w5, i64 u0x80000000)
  %w6 = zext i32 %h6 to i64
  call void @is(i64 %w6, i64 u0x80000000)
  %w7 = zext i32 %h7 to i64
  call void @is(i64 %w7, i64 u0x80000000)
  %w8 = zext i32 %h8 to i64
  call void @is(i64 %w8, i64 u0x80000000)
  %w9 = zext i32 %h9 to i64
  call void @is(i64 %w9, i64 u0x80000000)
  %w10 = zext i32 %h10 to i64
  call void @is(i64 %w10, i64 u0x80000000)
  %w11 = zext i32 %h11 to i64
  call void @is(i64 %w11, i64 u0x80000000)
  %w12 = zext i32 %h12 to i64
  call void @is(i64 %w12, i64 u0x80000000)
  %w13 = zext i32 %h13 to i64
  call void @is(i64 %w13, i64 u0x80000000)
  ret void
}

; Only the low halves of v8 to v15 outlive a call.
define i64 @vector_across_call() noinline {
  %at = getelementptr <4 x i32>, ptr @cells, i64 1
  %before = load volatile <4 x i32>, ptr %at
  %doubled = add <4 x i32> %before, %before
  call void @clobber()
  %after = add <4 x i32> %doubled, %doubled
  %top = extractelement <4 x i32> %after, i64 3
  %wide = zext i32 %top to i64
  ret i64 %wide
}

; One comparison of a load serves a choice and a truth value.
define i64 @shared_comparison(ptr %p, i64 %x, i64 %y) noinline {
  %loaded = load i32, ptr %p
  %less = icmp ult i32 %loaded, 5
  %chosen = select i1 %less, i64 %x, i64 %y
  %truth = zext i1 %less to i64
  %sum = add i64 %chosen, %truth
  ret i64 %sum
}

; The lane is taken after the store, from what was loaded before it.
define i64 @lane_after_store(ptr %p) noinline {
  %old = load <4 x i32>, ptr %p
  store <4 x i32> zeroinitializer, ptr %p
  %first = extractelement <4 x i32> %old, i64 0
  %wide = zext i32 %first to i64
  ret i64 %wide
}

; A lane that does not exist gives poison, and writes nowhere.
define i64 @absent_lane(ptr %p, i64 %lane) noinline {
  %neighbour = alloca i64
  store volatile i64 0, ptr %neighbour
  %old = load <16 x i8>, ptr %p
  %new = insertelement <16 x i8> %old, i8 -1, i64 %lane
  store <16 x i8> %new, ptr %p
  %kept = load volatile i64, ptr %neighbour
  ret i64 %kept
}

; The quotient is poison, which must not spread to the remainder.
define i64 @remainder_beside_exact(i64 %x, ptr %p) noinline {
  %quotient = sdiv exact i64 %x, 256
  %remainder = srem i64 %x, 256
  store i64 %quotient, ptr %p
  ret i64 %remainder
}

; The product is also a shift, and a truncation passes through only one of the two.
define i64 @truncated_product(i8 %x) noinline {
  %wide = zext i8 %x to i64
  %product = mul i64 %wide, 256
  %low = trunc i64 %product to i8
  %result = zext i8 %low to i64
  ret i64 %result
}

define i64 @odd_funnels(i7 %x, i7 %m, i9 %y, i9 %n) noinline {
  %left = call i7 @llvm.fshl.i7(i7 %x, i7 0, i7 %m)
  %right = call i9 @llvm.fshr.i9(i9 %y, i9 %y, i9 %n)
  %a = zext i7 %left to i64
  %b = zext i9 %right to i64
  %high = shl i64 %a, 16
  %both = or i64 %high, %b
  ret i64 %both
}

; The argument is less aligned than its type, so the local must be a copy.
define i64 @misalignment(i64, i64, i64, i64, i64, i64, i64, i64, i64, ptr byval(<8 x i64>) align 8 %argument) noinline {
  %local = alloca <8 x i64>, align 64
  %value = load <8 x i64>, ptr %argument, align 8
  store <8 x i64> %value, ptr %local, align 64
  %slot = alloca ptr
  store volatile ptr %local, ptr %slot
  %address = load volatile i64, ptr %slot
  %low = and i64 %address, 63
  ret i64 %low
}

define { i64, i128 } @our_three_words() {
  ret { i64, i128 } { i64 7, i128 u0x10000000000000002 }
}

define i64 @less_truth(i64 %y, i1 signext %truth) {
  %one = zext i1 %truth to i64
  %less = sub i64 %y, %one
  ret i64 %less
}

define i64 @widened(i8 signext %x) {
  %wide = sext i8 %x to i64
  ret i64 %wide
}

define i32 @main() {
  %block = alloca <8 x i64>
  store <8 x i64> zeroinitializer, ptr %block
  %middle = getelementptr <4 x i32>, ptr @cells, i64 1
  call void @spilled_words()
  %vector = call i64 @vector_across_call()
  call void @is(i64 %vector, i64 40)
  %shared = call i64 @shared_comparison(ptr @cells, i64 10, i64 20)
  call void @is(i64 %shared, i64 11)
  %lane = call i64 @lane_after_store(ptr %middle)
  call void @is(i64 %lane, i64 7)
  %beyond = call i64 @absent_lane(ptr @bytes, i64 16)
  call void @is(i64 %beyond, i64 0)
  %far = call i64 @absent_lane(ptr @cells, i64 u0x4000000000)
  call void @is(i64 %far, i64 0)
  %remainder = call i64 @remainder_beside_exact(i64 2, ptr @bytes)
  call void @is(i64 %remainder, i64 2)
  %product = call i64 @truncated_product(i8 1)
  call void @is(i64 %product, i64 0)
  %funnels = call i64 @odd_funnels(i7 8, i7 103, i9 50, i9 273)
  call void @is(i64 %funnels, i64 134)
  %offset = call i64 @misalignment(i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, i64 0, ptr byval(<8 x i64>) align 8 %block)
  call void @is(i64 %offset, i64 0)

  ; With one register left, an `i128` goes wholly on the stack.
  %wide = call i128 @last_wide(i64 0, i64 0, i64 0, i64 0, i64 0, i128 u0x30000000000000004, i64 1)
  call void @halves_are(i128 %wide, i64 3, i64 5)
  ; LLVM returns a third word in a register that the psABI does not name.
  %all = call { i64, i128 } @three_words()
  %rest = extractvalue { i64, i128 } %all, 1
  call void @halves_are(i128 %rest, i64 1, i64 2)
  %ours = call i128 @sum_of_our_three_words()
  call void @halves_are(i128 %ours, i64 1, i64 9)
  %narrow = call i64 @call_with_narrow_arguments()
  call void @is(i64 %narrow, i64 -2)
  ret i32 0
}
