; Loops, for every trip count. Each name starts with its verdict.

declare void @see(i32)

define i32 @src.refuted.count_masked(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}
define i32 @tgt.refuted.count_masked(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  %m = and i32 %i, 255
  ret i32 %m
}

define i32 @src.refuted.count_replaced(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}
define i32 @tgt.refuted.count_replaced(i32 %n) {
  %m = and i32 %n, 255
  ret i32 %m
}

define i32 @src.unknown.wrong_beyond_any_run(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}
define i32 @tgt.unknown.wrong_beyond_any_run(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  %m = and i32 %i, 2147483647
  ret i32 %m
}

define void @src.unknown.loop_added(i32 %n) {
  ret void
}
define void @tgt.unknown.loop_added(i32 %n) {
entry:
  br label %loop
loop:
  %stuck = icmp eq i32 0, 0
  br i1 %stuck, label %loop, label %done
done:
  ret void
}

define i32 @src.proved.twins_merged(i32 %n) {
entry:
  br label %loop
loop:
  %a = phi i32 [ 0, %entry ], [ %b, %loop ]
  %c = phi i32 [ 0, %entry ], [ %d, %loop ]
  %b = add i32 %a, 1
  %d = add i32 %c, 1
  %more = icmp ult i32 %a, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %c
}
define i32 @tgt.proved.twins_merged(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %j = add i32 %i, 1
  %more = icmp ult i32 %i, %n
  br i1 %more, label %loop, label %done
done:
  ret i32 %i
}

define i32 @src.proved.promoted(i32 %n) {
entry:
  %i = alloca i32
  %sum = alloca i32
  store i32 0, ptr %i
  store i32 0, ptr %sum
  br label %test
test:
  %a = load i32, ptr %i
  %more = icmp slt i32 %a, %n
  br i1 %more, label %body, label %done
body:
  %s = load i32, ptr %sum
  %t = add i32 %s, %a
  store i32 %t, ptr %sum
  call void @see(i32 %t)
  %b = add nsw i32 %a, 1
  store i32 %b, ptr %i
  br label %test
done:
  %r = load i32, ptr %sum
  ret i32 %r
}
define i32 @tgt.proved.promoted(i32 %n) {
entry:
  br label %test
test:
  %s = phi i32 [ 0, %entry ], [ %t, %body ]
  %a = phi i32 [ 0, %entry ], [ %b, %body ]
  %more = icmp slt i32 %a, %n
  br i1 %more, label %body, label %done
body:
  %t = add i32 %s, %a
  call void @see(i32 %t)
  %b = add nuw nsw i32 %a, 1
  br label %test
done:
  ret i32 %s
}

define void @src.proved.strength_reduced(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %x = mul i32 %i, 12
  call void @see(i32 %x)
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}
define void @tgt.proved.strength_reduced(i32 %n) {
entry:
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %j, %loop ]
  %x = phi i32 [ 0, %entry ], [ %y, %loop ]
  call void @see(i32 %x)
  %y = add i32 %x, 12
  %j = add i32 %i, 1
  %more = icmp ult i32 %j, %n
  br i1 %more, label %loop, label %done
done:
  ret void
}

define void @src.unknown.freeze_sunk(i32 %x) {
entry:
  %f = freeze i32 %x
  br label %loop
loop:
  call void @see(i32 %f)
  br label %loop
}
define void @tgt.unknown.freeze_sunk(i32 %x) {
entry:
  br label %loop
loop:
  %f = freeze i32 %x
  call void @see(i32 %f)
  br label %loop
}

define void @src.refuted.load_hoisted(ptr %p) {
entry:
  br label %loop
loop:
  %v = load i32, ptr %p
  call void @see(i32 %v)
  br label %loop
}
define void @tgt.refuted.load_hoisted(ptr %p) {
entry:
  %v = load i32, ptr %p
  br label %loop
loop:
  call void @see(i32 %v)
  br label %loop
}

define void @src.proved.load_sunk(ptr %p) {
entry:
  %first = load ptr, ptr %p
  br label %loop
loop:
  %node = phi ptr [ %first, %entry ], [ %next, %loop ]
  call void @see(i32 0)
  %next = load ptr, ptr %node
  br label %loop
}
define void @tgt.proved.load_sunk(ptr %p) {
entry:
  br label %loop
loop:
  %link = phi ptr [ %p, %entry ], [ %node, %loop ]
  %node = load ptr, ptr %link
  call void @see(i32 0)
  br label %loop
}
