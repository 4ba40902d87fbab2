; Integers, floats, vectors, aggregates, poison and undef. Each name starts with its verdict.

define i32 @src.proved.reassociate(i32 %x, i32 %y) {
  %a = add nsw i32 %x, %y
  %b = sub i32 %a, %x
  ret i32 %b
}
define i32 @tgt.proved.reassociate(i32 %x, i32 %y) {
  ret i32 %y
}

define i8 @src.refuted.new_flag(i8 %x) {
  %a = add i8 %x, 100
  ret i8 %a
}
define i8 @tgt.refuted.new_flag(i8 %x) {
  %a = add nsw i8 %x, 100
  ret i8 %a
}

define i1 @src.refuted.one_input(i32 %x) {
  %a = mul i32 %x, 2654435761
  %b = icmp eq i32 %a, 77
  ret i1 %b
}
define i1 @tgt.refuted.one_input(i32 %x) {
  ret i1 false
}

define i1 @src.refuted.select_as_or(i1 %a, i1 %b) {
  %c = select i1 %a, i1 true, i1 %b
  ret i1 %c
}
define i1 @tgt.refuted.select_as_or(i1 %a, i1 %b) {
  %c = or i1 %a, %b
  ret i1 %c
}

define i1 @src.proved.select_as_frozen_or(i1 %a, i1 %b) {
  %c = select i1 %a, i1 true, i1 %b
  ret i1 %c
}
define i1 @tgt.proved.select_as_frozen_or(i1 %a, i1 %b) {
  %f = freeze i1 %b
  %c = or i1 %a, %f
  ret i1 %c
}

define i8 @src.refuted.freeze_dropped(i8 %x) {
  %f = freeze i8 %x
  ret i8 %f
}
define i8 @tgt.refuted.freeze_dropped(i8 %x) {
  ret i8 %x
}

define i8 @src.proved.freeze_settled() {
  %f = freeze i8 poison
  ret i8 %f
}
define i8 @tgt.proved.freeze_settled() {
  ret i8 9
}

define i8 @src.unknown.freeze_duplicated(i8 %x) {
  %f = freeze i8 %x
  %d = sub i8 %f, %f
  ret i8 %d
}
define i8 @tgt.unknown.freeze_duplicated(i8 %x) {
  %f = freeze i8 %x
  %g = freeze i8 %x
  %d = sub i8 %f, %g
  ret i8 %d
}

define <2 x i8> @src.refuted.freeze_settled_twice() {
  %f = freeze i8 poison
  %a = insertelement <2 x i8> poison, i8 %f, i32 0
  %b = insertelement <2 x i8> %a, i8 %f, i32 1
  ret <2 x i8> %b
}
define <2 x i8> @tgt.refuted.freeze_settled_twice() {
  ret <2 x i8> <i8 1, i8 2>
}

define i16 @src.proved.undef_settled() {
  ret i16 undef
}
define i16 @tgt.proved.undef_settled() {
  ret i16 3
}

define i16 @src.unknown.undef_to_poison() {
  ret i16 undef
}
define i16 @tgt.unknown.undef_to_poison() {
  ret i16 poison
}

define i16 @src.unknown.undef_unfrozen() {
  %f = freeze i16 undef
  ret i16 %f
}
define i16 @tgt.unknown.undef_unfrozen() {
  ret i16 undef
}

define i16 @src.unknown.undef_used_twice() {
  %u = or i16 undef, 1
  %d = shl i16 %u, 1
  ret i16 %d
}
define i16 @tgt.unknown.undef_used_twice() {
  %u = or i16 undef, 1
  %d = add i16 %u, %u
  ret i16 %d
}

define i32 @src.refuted.division_hoisted(i32 %x, i32 %y) {
  %z = icmp eq i32 %y, 0
  br i1 %z, label %no, label %yes
yes:
  %q = udiv i32 %x, %y
  ret i32 %q
no:
  ret i32 0
}
define i32 @tgt.refuted.division_hoisted(i32 %x, i32 %y) {
  %z = icmp eq i32 %y, 0
  %q = udiv i32 %x, %y
  %r = select i1 %z, i32 0, i32 %q
  ret i32 %r
}

define i32 @src.proved.assumed(i32 %x) {
  %c = icmp ult i32 %x, 8
  call void @llvm.assume(i1 %c)
  %m = and i32 %x, 15
  ret i32 %m
}
define i32 @tgt.proved.assumed(i32 %x) {
  ret i32 %x
}

define i8 @src.refuted.new_range(i8 %x) {
  ret i8 %x
}
define range(i8 0, 100) i8 @tgt.refuted.new_range(i8 %x) {
  ret i8 %x
}

define float @src.proved.negative_zero_added(float %x) {
  %a = fadd float %x, -0.0
  ret float %a
}
define float @tgt.proved.negative_zero_added(float %x) {
  ret float %x
}

define float @src.refuted.zero_added(float %x) {
  %a = fadd float %x, 0.0
  ret float %a
}
define float @tgt.refuted.zero_added(float %x) {
  ret float %x
}

define float @src.proved.zero_added_unsigned(float %x) {
  %a = fadd nsz float %x, 0.0
  ret float %a
}
define float @tgt.proved.zero_added_unsigned(float %x) {
  ret float %x
}

define float @src.unknown.fast_reassociation(float %x) {
  %a = fadd reassoc float %x, 1.0
  %b = fadd reassoc float %a, 2.0
  ret float %b
}
define float @tgt.unknown.fast_reassociation(float %x) {
  %b = fadd reassoc float %x, 3.0
  ret float %b
}

define <2 x i8> @src.refuted.lanes_swapped(<2 x i8> %v) {
  ret <2 x i8> %v
}
define <2 x i8> @tgt.refuted.lanes_swapped(<2 x i8> %v) {
  %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> <i32 1, i32 0>
  ret <2 x i8> %s
}

define i8 @src.proved.three_way(i32 %x, i32 %y) {
  %l = icmp ult i32 %x, %y
  %n = icmp ne i32 %x, %y
  %z = zext i1 %n to i8
  %r = select i1 %l, i8 -1, i8 %z
  ret i8 %r
}
define i8 @tgt.proved.three_way(i32 %x, i32 %y) {
  %r = call range(i8 -1, 2) i8 @llvm.ucmp.i8.i32(i32 %x, i32 %y)
  ret i8 %r
}

define i16 @src.proved.member({ i8, [2 x i16] } %s, i16 %x) {
  %t = insertvalue { i8, [2 x i16] } %s, i16 %x, 1, 1
  %m = extractvalue { i8, [2 x i16] } %t, 1, 1
  ret i16 %m
}
define i16 @tgt.proved.member({ i8, [2 x i16] } %s, i16 %x) {
  ret i16 %x
}
