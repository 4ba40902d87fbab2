; Memory, provenance, lifetimes, calls and attributes. Each name starts with its verdict.

@counter = global i32 0
@squares = constant [4 x i8] c"\00\01\04\09"

declare void @touch(ptr)
declare i32 @look(ptr) nounwind willreturn memory(read)

define i32 @src.proved.forwarded(ptr %p, i32 %x) {
  store i32 %x, ptr %p
  %q = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %q
  %v = load i32, ptr %p
  ret i32 %v
}
define i32 @tgt.proved.forwarded(ptr %p, i32 %x) {
  %q = getelementptr i8, ptr %p, i64 4
  store i32 0, ptr %q
  store i32 %x, ptr %p
  ret i32 %x
}

define i8 @src.refuted.forwarded_past_alias(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt.refuted.forwarded_past_alias(ptr %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

define i8 @src.proved.forwarded_past_noalias(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt.proved.forwarded_past_noalias(ptr noalias %p, ptr %q) {
  store i8 1, ptr %p
  store i8 2, ptr %q
  ret i8 1
}

define i32 @src.refuted.forwarded_past_call() {
  store i32 7, ptr @counter
  call void @touch(ptr null)
  %v = load i32, ptr @counter
  ret i32 %v
}
define i32 @tgt.refuted.forwarded_past_call() {
  store i32 7, ptr @counter
  call void @touch(ptr null)
  ret i32 7
}

define void @src.proved.stores_merged(ptr %p, i1 %c) {
  br i1 %c, label %a, label %b
a:
  store i16 1, ptr %p
  ret void
b:
  store i16 2, ptr %p
  ret void
}
define void @tgt.proved.stores_merged(ptr %p, i1 %c) {
  %v = select i1 %c, i16 1, i16 2
  store i16 %v, ptr %p
  ret void
}

define i8 @src.refuted.load_widened(ptr %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt.refuted.load_widened(ptr %p) {
  %w = load i16, ptr %p, align 1
  %v = trunc i16 %w to i8
  ret i8 %v
}

define i8 @src.unknown.poison_spread(ptr dereferenceable(2) %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt.unknown.poison_spread(ptr dereferenceable(2) %p) {
  %w = load i16, ptr %p, align 1
  %v = trunc i16 %w to i8
  ret i8 %v
}

define ptr @src.refuted.new_inbounds(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 100
  ret ptr %q
}
define ptr @tgt.refuted.new_inbounds(ptr %p) {
  %q = getelementptr inbounds i8, ptr %p, i64 100
  ret ptr %q
}

define ptr @src.unknown.provenance_regained(ptr %p) {
  %i = ptrtoint ptr %p to i64
  %q = inttoptr i64 %i to ptr
  ret ptr %q
}
define ptr @tgt.unknown.provenance_regained(ptr %p) {
  ret ptr %p
}

define i8 @src.proved.table(i2 %i) {
  %w = zext i2 %i to i8
  %s = mul i8 %w, %w
  ret i8 %s
}
define i8 @tgt.proved.table(i2 %i) {
  %w = zext i2 %i to i64
  %f = freeze i64 %w
  %m = and i64 %f, 3
  %p = getelementptr i8, ptr @squares, i64 %m
  %s = load i8, ptr %p
  ret i8 %s
}

define void @src.refuted.life_ended_early() {
  %s = alloca i8
  store i8 1, ptr %s
  ret void
}
define void @tgt.refuted.life_ended_early() {
  %s = alloca i8
  call void @llvm.lifetime.end.p0(ptr %s)
  store i8 1, ptr %s
  ret void
}

define void @src.refuted.store_to_lent_slot_dropped() {
  %s = alloca i8
  store i8 1, ptr %s
  call void @touch(ptr %s)
  ret void
}
define void @tgt.refuted.store_to_lent_slot_dropped() {
  %s = alloca i8
  call void @touch(ptr %s)
  ret void
}

define i32 @src.proved.reading_call_repeated(ptr %p) {
  %a = call i32 @look(ptr %p)
  %b = call i32 @look(ptr %p)
  %s = add i32 %a, %b
  ret i32 %s
}
define i32 @tgt.proved.reading_call_repeated(ptr %p) {
  %a = call i32 @look(ptr %p)
  %s = shl i32 %a, 1
  ret i32 %s
}

define i32 @src.unknown.reading_call_moved(ptr %p) {
  store i8 0, ptr %p
  %a = call i32 @look(ptr %p)
  ret i32 %a
}
define i32 @tgt.unknown.reading_call_moved(ptr %p) {
  %a = call i32 @look(ptr %p)
  store i8 0, ptr %p
  ret i32 %a
}

define void @src.refuted.call_dropped(ptr %p) {
  call void @touch(ptr %p)
  ret void
}
define void @tgt.refuted.call_dropped(ptr %p) {
  ret void
}

define i8 @src.refuted.load_before_call(ptr %p) {
  call void @touch(ptr null)
  %v = load i8, ptr %p
  ret i8 0
}
define i8 @tgt.refuted.load_before_call(ptr %p) {
  %v = load i8, ptr %p
  call void @touch(ptr null)
  ret i8 0
}

define void @src.refuted.new_noundef(ptr %p) {
  call void @touch(ptr %p)
  ret void
}
define void @tgt.refuted.new_noundef(ptr %p) {
  call void @touch(ptr noundef %p)
  ret void
}

define void @src.unknown.new_nounwind(ptr %p) {
  call void @touch(ptr %p)
  ret void
}
define void @tgt.unknown.new_nounwind(ptr %p) nounwind {
  call void @touch(ptr %p)
  ret void
}

define void @src.unknown.new_noalias(ptr %p, ptr %q) {
  store i8 0, ptr %p
  store i8 0, ptr %q
  ret void
}
define void @tgt.unknown.new_noalias(ptr noalias %p, ptr %q) {
  store i8 0, ptr %p
  store i8 0, ptr %q
  ret void
}

define i8 @src.unknown.new_metadata(ptr %p) {
  %v = load i8, ptr %p
  ret i8 %v
}
define i8 @tgt.unknown.new_metadata(ptr %p) {
  %v = load i8, ptr %p, !invariant.load !{}
  ret i8 %v
}

define void @src.unknown.volatile_dropped(ptr %p) {
  %v = load volatile i8, ptr %p
  ret void
}
define void @tgt.unknown.volatile_dropped(ptr %p) {
  ret void
}
