declare void @use(i32)
declare void @use_wide(i64)

define i1 @truth_survives_promotion(i8 %c) {
  %wide = sext i8 %c to i32
  %is = icmp eq i32 %wide, 65
  %int = zext i1 %is to i32
  %true = icmp ne i32 %int, 0
  %not = xor i1 %true, true
  ret i1 %not
}

define i32 @next_element(ptr %p, i32 %i) {
  %next = add nsw i32 %i, 1
  %index = sext i32 %next to i64
  %address = getelementptr inbounds i32, ptr %p, i64 %index
  %r = load i32, ptr %address
  ret i32 %r
}

define i32 @index_that_may_wrap_stays(ptr %p, i32 %i) {
  %flagged = add nsw i32 %i, 1
  %next = add i32 %i, 1
  %index = sext i32 %next to i64
  %address = getelementptr inbounds i32, ptr %p, i64 %index
  %r = load i32, ptr %address
  ret i32 %r
}

define i32 @refinement_goes_one_way(i32 %x, i32 %y) {
  %sum = add i32 %x, %y
  %back = sub i32 %sum, %y
  call void @use(i32 %back)
  ret i32 %x
}

define i32 @flag_does_not_spread_through_a_union(i32 %x) {
  %flagged = mul nsw i32 %x, 4
  call void @use(i32 %flagged)
  %plain = shl i32 %x, 2
  ret i32 %plain
}

define i32 @constants_gather(i32 %x) {
  %a = add i32 5, %x
  %b = sub i32 %a, 2
  %c = mul i32 %b, 8
  ret i32 %c
}

define i32 @shifts_rotate(i32 %x) {
  %left = shl i32 %x, 5
  %right = lshr i32 %x, 27
  %r = or i32 %left, %right
  ret i32 %r
}

define i32 @known_bits_drop_a_mask(i8 %x) {
  %wide = zext i8 %x to i32
  %r = and i32 %wide, 255
  ret i32 %r
}

define i32 @extension_is_made_only_where_it_is_still_needed(i8 %x) {
entry:
  %early = zext i8 %x to i32
  %is_rare = icmp eq i32 %early, 7
  br i1 %is_rare, label %rare, label %usual
rare:
  %late = zext i8 %x to i32
  ret i32 %late
usual:
  ret i32 0
}
