; Two `indirectbr`s share their targets, and give the phis there different values.

@targets = constant [3 x ptr] [ptr blockaddress(@main, %double), ptr blockaddress(@main, %bump), ptr blockaddress(@main, %done)]
@program = global [6 x i8] c"\00\01\01\00\00\02"
@format = constant [8 x i8] c"%d %ld\0A\00"

declare i32 @printf(ptr, ...)

define internal ptr @target(i64 %step) noinline {
  %at = getelementptr i8, ptr @program, i64 %step
  %code = load volatile i8, ptr %at
  %entry = getelementptr ptr, ptr @targets, i8 %code
  %target = load ptr, ptr %entry
  ret ptr %target
}

define i32 @main() {
entry:
  %first = call ptr @target(i64 0)
  indirectbr ptr %first, [label %double, label %bump]

double:
  %d = phi i32 [ 1, %entry ], [ %doubled, %double ], [ %bumped, %bump ]
  %d.step = phi i64 [ 0, %entry ], [ %d.next, %double ], [ %b.next, %bump ]
  %doubled = shl i32 %d, 1
  %d.next = add i64 %d.step, 1
  %d.target = call ptr @target(i64 %d.next)
  indirectbr ptr %d.target, [label %double, label %bump, label %done]

bump:
  %b = phi i32 [ 100, %entry ], [ %doubled, %double ], [ %bumped, %bump ]
  %b.step = phi i64 [ 0, %entry ], [ %d.next, %double ], [ %b.next, %bump ]
  %bumped = add i32 %b, 3
  %b.next = add i64 %b.step, 1
  %b.target = call ptr @target(i64 %b.next)
  indirectbr ptr %b.target, [label %double, label %bump, label %done]

done:
  %result = phi i32 [ %doubled, %double ], [ %bumped, %bump ]
  %steps = phi i64 [ %d.next, %double ], [ %b.next, %bump ]
  call i32 (ptr, ...) @printf(ptr @format, i32 %result, i64 %steps)
  ret i32 0
}

; A mask lives across both branches.
@exits = constant [2 x ptr] [ptr blockaddress(@masked, %again), ptr blockaddress(@masked, %out)]

define <4 x i32> @masked(<4 x i32> %a, <4 x i32> %b, ptr %first, ptr %second) {
  %less = icmp slt <4 x i32> %a, %b
  indirectbr ptr %first, [label %again, label %out]
again:
  %printed = call i32 (ptr, ...) @printf(ptr @format, i32 0, i64 0)
  indirectbr ptr %second, [label %again, label %out]
out:
  %kept = select <4 x i1> %less, <4 x i32> %a, <4 x i32> zeroinitializer
  ret <4 x i32> %kept
}
