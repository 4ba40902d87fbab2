declare void @use(i32)
declare void @use_pointer(ptr)
declare void @use_double(double)

define void @shared_sum_loses_its_flag(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  call void @use(i32 %a)
  %b = add i32 %x, %y
  call void @use(i32 %b)
  ret void
}

define void @commuted_product_is_shared(i32 %x, i32 %y) {
  %a = mul i32 %x, %y
  call void @use(i32 %a)
  %b = mul i32 %y, %x
  call void @use(i32 %b)
  ret void
}

define void @siblings_share_nothing(i1 %c, i32 %x, i32 %y) {
  br i1 %c, label %left, label %right
left:
  %a = udiv i32 %x, %y
  call void @use(i32 %a)
  ret void
right:
  %b = udiv i32 %x, %y
  call void @use(i32 %b)
  ret void
}

define void @addresses_stay_by_their_users(i1 %c, ptr %p) {
  %a = getelementptr i8, ptr %p, i64 8
  call void @use_pointer(ptr %a)
  br i1 %c, label %again, label %done
again:
  %b = getelementptr i8, ptr %p, i64 8
  call void @use_pointer(ptr %b)
  br label %done
done:
  ret void
}

define void @only_safe_and_regular_work_is_hoisted(i32 %n, i32 %x, i32 %y, double %f) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %latch ]
  call void @use(i32 %i)
  %product = mul i32 %x, %y
  %quotient = sdiv i32 %product, %y
  %sum = add i32 %quotient, %x
  call void @use(i32 %sum)
  %square = fmul double %f, %f
  call void @use_double(double %square)
  %is_rare = icmp eq i32 %i, 100
  br i1 %is_rare, label %rare, label %latch
rare:
  %seldom = xor i32 %x, %y
  call void @use(i32 %seldom)
  br label %latch
latch:
  %next = add i32 %i, 1
  %more = icmp slt i32 %next, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define i32 @constants_and_known_bits_give_43(i8 %x) {
  %wide = zext i8 %x to i32
  %small = icmp ult i32 %wide, 256
  %one = zext i1 %small to i32
  %product = mul i32 6, 7
  %r = add i32 %product, %one
  ret i32 %r
}

define i32 @facts_stop_at_freeze(i32 %x) {
  %even = shl nuw i32 %x, 1
  %frozen = freeze i32 %even
  %r = and i32 %frozen, 1
  ret i32 %r
}

define i32 @division_by_zero_is_not_folded() {
  %r = udiv i32 1, 0
  ret i32 %r
}
