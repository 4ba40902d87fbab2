; A value that may be `undef` is another at each use. Each name starts with its verdict.

declare void @touch(ptr)
declare void @take(i8)
declare i8 @pure(i8) nounwind willreturn memory(none)

define i8 @src.proved.rewritten_once(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %d = mul i8 %u, 2
  ret i8 %d
}
define i8 @tgt.proved.rewritten_once(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %d = shl i8 %u, 1
  ret i8 %d
}

define i8 @src.unknown.doubled(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %d = shl i8 %u, 1
  ret i8 %d
}
define i8 @tgt.unknown.doubled(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %d = add i8 %u, %u
  ret i8 %d
}

define i8 @src.unknown.doubled_with_as_many_uses(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %dead = add i8 %u, %u
  %d = shl i8 %u, 1
  ret i8 %d
}
define i8 @tgt.unknown.doubled_with_as_many_uses(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %d = add i8 %u, %u
  ret i8 %d
}

define i8 @src.unknown.doubled_by_select(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %m = call i8 @llvm.umin.i8(i8 %u, i8 9)
  ret i8 %m
}
define i8 @tgt.unknown.doubled_by_select(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %b = icmp ult i8 %u, 9
  %m = select i1 %b, i8 %u, i8 9
  ret i8 %m
}

define i8 @src.proved.combined_alike(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %a = mul i8 %u, 4
  %d = sub i8 %a, %u
  ret i8 %d
}
define i8 @tgt.proved.combined_alike(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %a = shl i8 %u, 2
  %d = sub i8 %a, %u
  ret i8 %d
}

define i16 @src.unknown.doubled_in_lanes(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %w = zext i8 %u to i16
  %d = mul i16 %w, 257
  ret i16 %d
}
define i16 @tgt.unknown.doubled_in_lanes(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %v = insertelement <2 x i8> poison, i8 %u, i32 0
  %s = shufflevector <2 x i8> %v, <2 x i8> poison, <2 x i32> zeroinitializer
  %d = bitcast <2 x i8> %s to i16
  ret i16 %d
}

define i16 @src.unknown.doubled_in_memory(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %w = zext i8 %u to i16
  %d = mul i16 %w, 257
  ret i16 %d
}
define i16 @tgt.unknown.doubled_in_memory(i1 %c, i8 %x) {
entry:
  %s = alloca i16
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  store i8 %u, ptr %s
  %h = getelementptr i8, ptr %s, i64 1
  store i8 %u, ptr %h
  %d = load i16, ptr %s
  ret i16 %d
}

define i8 @src.unknown.uninitialised_doubled(i1 %c) {
  %s = alloca [2 x i8]
  %p = getelementptr i8, ptr %s, i1 %c
  store i8 1, ptr %p
  %u = load i8, ptr %s
  %d = shl i8 %u, 1
  ret i8 %d
}
define i8 @tgt.unknown.uninitialised_doubled(i1 %c) {
  %s = alloca [2 x i8]
  %p = getelementptr i8, ptr %s, i1 %c
  store i8 1, ptr %p
  %u = load i8, ptr %s
  %d = add i8 %u, %u
  ret i8 %d
}

define i8 @src.unknown.doubled_after_loop(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %u = phi i8 [ 0, %entry ], [ undef, %loop ]
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %done
done:
  %d = shl i8 %u, 1
  ret i8 %d
}
define i8 @tgt.unknown.doubled_after_loop(i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %u = phi i8 [ 0, %entry ], [ undef, %loop ]
  %next = add i8 %i, 1
  %more = icmp ult i8 %next, %n
  br i1 %more, label %loop, label %done
done:
  %d = add i8 %u, %u
  ret i8 %d
}

define i8 @src.unknown.array_doubled(i64 %n) {
entry:
  %s = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %s, i64 %i
  store i8 1, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr i8, ptr %s, i64 7
  %u = load i8, ptr %q
  %d = shl i8 %u, 1
  call void @touch(ptr %s)
  ret i8 %d
}
define i8 @tgt.unknown.array_doubled(i64 %n) {
entry:
  %s = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %s, i64 %i
  store i8 1, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr i8, ptr %s, i64 7
  %u = load i8, ptr %q
  %d = add i8 %u, %u
  call void @touch(ptr %s)
  ret i8 %d
}

define i8 @src.proved.array_combined_alike(i64 %n) {
entry:
  %s = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %s, i64 %i
  store i8 1, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr i8, ptr %s, i64 7
  %u = load i8, ptr %q
  %v = load i8, ptr %s
  %d = add i8 %u, %v
  call void @touch(ptr %s)
  ret i8 %d
}
define i8 @tgt.proved.array_combined_alike(i64 %n) {
entry:
  %s = alloca [8 x i8]
  br label %loop
loop:
  %i = phi i64 [ 0, %entry ], [ %next, %loop ]
  %p = getelementptr inbounds i8, ptr %s, i64 %i
  store i8 1, ptr %p
  %next = add i64 %i, 1
  %more = icmp ult i64 %next, %n
  br i1 %more, label %loop, label %done
done:
  %q = getelementptr i8, ptr %s, i64 7
  %u = load i8, ptr %q
  %v = load i8, ptr %s
  %d = add i8 %v, %u
  call void @touch(ptr %s)
  ret i8 %d
}

define i8 @src.unknown.unfrozen_beside_another(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %z = and i8 %u, 0
  %f = freeze i8 %u
  %r = or i8 %f, %z
  ret i8 %r
}
define i8 @tgt.unknown.unfrozen_beside_another(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  ret i8 %u
}

define i8 @src.proved.frozen_alike(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %f = freeze i8 %u
  %d = shl i8 %f, 1
  ret i8 %d
}
define i8 @tgt.proved.frozen_alike(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %f = freeze i8 %u
  %d = add i8 %f, %f
  ret i8 %d
}

define i8 @src.unknown.new_branch(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %z = and i8 %u, 0
  call void @take(i8 noundef %z)
  %b = icmp eq i8 %u, 3
  %r = zext i1 %b to i8
  ret i8 %r
}
define i8 @tgt.unknown.new_branch(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  call void @take(i8 noundef 0)
  %b = icmp eq i8 %u, 3
  br i1 %b, label %yes, label %no
yes:
  ret i8 1
no:
  ret i8 0
}

define i8 @src.proved.inverted_branch(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %b = icmp eq i8 %u, 3
  br i1 %b, label %yes, label %no
yes:
  ret i8 1
no:
  ret i8 0
}
define i8 @tgt.proved.inverted_branch(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %b = icmp ne i8 %u, 3
  br i1 %b, label %no, label %yes
yes:
  ret i8 1
no:
  ret i8 0
}

define void @src.unknown.new_noundef(i1 %c, i8 noundef %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  call void @take(i8 %u)
  ret void
}
define void @tgt.unknown.new_noundef(i1 %c, i8 noundef %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  call void @take(i8 noundef %u)
  ret void
}

define i8 @src.unknown.call_repeated(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %a = call i8 @pure(i8 %u)
  call void @take(i8 %a)
  ret i8 %a
}
define i8 @tgt.unknown.call_repeated(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  %a = call i8 @pure(i8 %u)
  call void @take(i8 %a)
  %b = call i8 @pure(i8 %u)
  ret i8 %b
}

define i8 @src.refuted.wrong_where_set(i1 %c, i8 %x) {
entry:
  br i1 %c, label %set, label %join
set:
  br label %join
join:
  %u = phi i8 [ undef, %entry ], [ %x, %set ]
  ret i8 %u
}
define i8 @tgt.refuted.wrong_where_set(i1 %c, i8 %x) {
  ret i8 0
}
