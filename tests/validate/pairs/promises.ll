; What attributes, metadata and lifetimes promise. Each name starts with its verdict.

declare void @take(i32)
declare i8 @copying(ptr byval(i8)) nounwind willreturn memory(none)
declare ptr @llvm.stacksave.p0() nocallback nofree nosync nounwind willreturn
declare void @llvm.stackrestore.p0(ptr) nocallback nofree nosync nounwind willreturn

define void @src.unknown.captured_for_poison(ptr captures(none) %p, ptr %q, i1 %c) {
  %dead = ptrtoint ptr %p to i64
  store i64 poison, ptr %q
  ret void
}
define void @tgt.unknown.captured_for_poison(ptr captures(none) %p, ptr %q, i1 %c) {
  %a = ptrtoint ptr %p to i64
  store i64 %a, ptr %q
  ret void
}

define void @src.unknown.captured_for_undef(ptr captures(none) %p, ptr %q, i1 %c) {
  %dead = ptrtoint ptr %p to i64
  store i64 undef, ptr %q
  ret void
}
define void @tgt.unknown.captured_for_undef(ptr captures(none) %p, ptr %q, i1 %c) {
  %a = ptrtoint ptr %p to i64
  store i64 %a, ptr %q
  ret void
}

define void @src.unknown.captured_through_select(ptr captures(none) %p, ptr %q, i1 %c) {
  %s = select i1 %c, ptr %p, ptr %q
  store i8 0, ptr %s
  store ptr poison, ptr %q
  ret void
}
define void @tgt.unknown.captured_through_select(ptr captures(none) %p, ptr %q, i1 %c) {
  %s = select i1 %c, ptr %p, ptr %q
  store i8 0, ptr %s
  store ptr %s, ptr %q
  ret void
}

define i8 @src.unknown.captured_by_branch(ptr captures(none) %p, ptr %q) {
  %b = icmp eq ptr %p, %q
  ret i8 poison
}
define i8 @tgt.unknown.captured_by_branch(ptr captures(none) %p, ptr %q) {
  %b = icmp eq ptr %p, %q
  br i1 %b, label %yes, label %no
yes:
  ret i8 1
no:
  ret i8 0
}

define i8 @src.proved.only_accessed(ptr captures(none) %p, ptr %q, i1 %c) {
  %s = select i1 %c, ptr %p, ptr %q
  %v = load i8, ptr %s
  %r = add nsw i8 %v, 1
  ret i8 %r
}
define i8 @tgt.proved.only_accessed(ptr captures(none) %p, ptr %q, i1 %c) {
  %s = select i1 %c, ptr %p, ptr %q
  %v = load i8, ptr %s
  %r = add i8 %v, 1
  ret i8 %r
}

define ptr @src.proved.returned_as_allowed(ptr captures(ret: address, provenance) %p) {
  %a = getelementptr i8, ptr %p, i64 1
  %b = getelementptr i8, ptr %a, i64 1
  ret ptr %b
}
define ptr @tgt.proved.returned_as_allowed(ptr captures(ret: address, provenance) %p) {
  %b = getelementptr i8, ptr %p, i64 2
  ret ptr %b
}

define void @src.unknown.store_widened_under_noalias(ptr noalias dereferenceable(2) %p, ptr %q) {
  %h = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %h
  store i8 2, ptr %q
  ret void
}
define void @tgt.unknown.store_widened_under_noalias(ptr noalias dereferenceable(2) %p, ptr %q) {
  %old = load i8, ptr %p
  %h = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %h
  store i8 2, ptr %q
  store i8 %old, ptr %p
  ret void
}

define i8 @src.unknown.read_through_equal_noalias(ptr noalias dereferenceable(1) %p, ptr %q) {
  %old = load i8, ptr %q
  store i8 2, ptr %q
  %b = icmp eq ptr %p, %q
  br i1 %b, label %same, label %other
same:
  ret i8 %old
other:
  ret i8 0
}
define i8 @tgt.unknown.read_through_equal_noalias(ptr noalias dereferenceable(1) %p, ptr %q) {
  %old = load i8, ptr %q
  store i8 2, ptr %q
  %b = icmp eq ptr %p, %q
  br i1 %b, label %same, label %other
same:
  %v = load i8, ptr %p
  ret i8 %v
other:
  ret i8 0
}

define i8 @src.proved.hoisted_under_noalias(ptr noalias dereferenceable(2) %p, ptr %q, i1 %c) {
  store i8 2, ptr %q
  br i1 %c, label %yes, label %no
yes:
  %v = load i8, ptr %p
  ret i8 %v
no:
  ret i8 0
}
define i8 @tgt.proved.hoisted_under_noalias(ptr noalias dereferenceable(2) %p, ptr %q, i1 %c) {
  %v = load i8, ptr %p
  store i8 2, ptr %q
  br i1 %c, label %yes, label %no
yes:
  ret i8 %v
no:
  ret i8 0
}

define void @src.proved.merged_under_noalias(ptr noalias %p) {
  %h = getelementptr i8, ptr %p, i64 1
  store i8 1, ptr %p
  store i8 2, ptr %h
  ret void
}
define void @tgt.proved.merged_under_noalias(ptr noalias %p) {
  store i16 513, ptr %p, align 1
  ret void
}

define i32 @src.unknown.type_of_earlier_access(ptr %p, ptr %q, i32 %x) {
  %old = load i32, ptr %p, !tbaa !3
  call void @take(i32 %old)
  store i32 %x, ptr %q, !tbaa !4
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @tgt.unknown.type_of_earlier_access(ptr %p, ptr %q, i32 %x) {
  %old = load i32, ptr %p, !tbaa !3
  call void @take(i32 %old)
  store i32 %x, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define i32 @src.proved.types_kept(ptr %p, ptr %q, i32 %x) {
  %y = mul i32 %x, 2
  store i32 %y, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}
define i32 @tgt.proved.types_kept(ptr %p, ptr %q, i32 %x) {
  %y = shl i32 %x, 1
  store i32 %y, ptr %q, !tbaa !4
  %v = load i32, ptr %p, !tbaa !3
  ret i32 %v
}

define i8 @src.unknown.copied_argument_changed(ptr %p) {
  store i8 1, ptr %p
  %r = call i8 @copying(ptr byval(i8) %p)
  store i8 2, ptr %p
  ret i8 %r
}
define i8 @tgt.unknown.copied_argument_changed(ptr %p) {
  store i8 2, ptr %p
  %r = call i8 @copying(ptr byval(i8) %p)
  ret i8 %r
}

define i1 @src.unknown.lives_made_disjoint() {
  %a = alloca i8
  %b = alloca i8
  %r = icmp eq ptr %a, %b
  ret i1 %r
}
define i1 @tgt.unknown.lives_made_disjoint() {
  %a = alloca i8
  %b = alloca i8
  call void @llvm.lifetime.start.p0(ptr %a)
  call void @llvm.lifetime.end.p0(ptr %a)
  call void @llvm.lifetime.start.p0(ptr %b)
  %r = icmp eq ptr %a, %b
  ret i1 %r
}

define i8 @src.refuted.read_after_restore(i32 %n) {
  %t = call ptr @llvm.stacksave.p0()
  %s = alloca i8, i32 %n
  store i8 1, ptr %s
  %v = load i8, ptr %s
  call void @llvm.stackrestore.p0(ptr %t)
  ret i8 %v
}
define i8 @tgt.refuted.read_after_restore(i32 %n) {
  %t = call ptr @llvm.stacksave.p0()
  %s = alloca i8, i32 %n
  store i8 1, ptr %s
  call void @llvm.stackrestore.p0(ptr %t)
  %v = load i8, ptr %s
  ret i8 %v
}

define i8 @src.refuted.allocated_after_save(i32 %n) {
  %s = alloca i8, i32 %n
  store i8 1, ptr %s
  %t = call ptr @llvm.stacksave.p0()
  call void @llvm.stackrestore.p0(ptr %t)
  %v = load i8, ptr %s
  ret i8 %v
}
define i8 @tgt.refuted.allocated_after_save(i32 %n) {
  %t = call ptr @llvm.stacksave.p0()
  %s = alloca i8, i32 %n
  store i8 1, ptr %s
  call void @llvm.stackrestore.p0(ptr %t)
  %v = load i8, ptr %s
  ret i8 %v
}

define void @src.unknown.tail_copy_of_local(ptr %p) {
  %s = alloca i8
  store i8 1, ptr %s
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %s, i64 1, i1 false)
  ret void
}
define void @tgt.unknown.tail_copy_of_local(ptr %p) {
  %s = alloca i8
  store i8 1, ptr %s
  tail call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %s, i64 1, i1 false)
  ret void
}

define void @src.unknown.copy_to_readonly(ptr %p) {
  %s = alloca i8
  store i8 1, ptr %s
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %s, i64 1, i1 false)
  ret void
}
define void @tgt.unknown.copy_to_readonly(ptr %p) {
  %s = alloca i8
  store i8 1, ptr %s
  call void @llvm.memcpy.p0.p0.i64(ptr readonly %p, ptr %s, i64 1, i1 false)
  ret void
}

define void @src.unknown.side_effect_dropped() mustprogress {
  br label %loop
loop:
  call void @llvm.sideeffect()
  br label %loop
}
define void @tgt.unknown.side_effect_dropped() mustprogress {
  br label %loop
loop:
  br label %loop
}

!0 = !{!"root"}
!1 = !{!"one", !0, i64 0}
!2 = !{!"other", !0, i64 0}
!3 = !{!1, !1, i64 0}
!4 = !{!2, !2, i64 0}
