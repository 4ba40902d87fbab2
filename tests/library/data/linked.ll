; @sum reaches each of its terms in another way, and gives 1246.

@far = external dso_local global i32
@absent = extern_weak global i32
@counter = dso_local global i32 0
@shared = common global i32 0
@fixed = dso_local constant i32 20
@hidden = internal global i64 3, align 8192
@pointers = constant [2 x ptr] [ptr @far, ptr @fixed]
@distance = dso_local constant i32 trunc (i64 sub (i64 ptrtoint (ptr @counter to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@llvm.global_ctors = appending global [1 x {i32, ptr, ptr}] [{i32, ptr, ptr} {i32 65535, ptr @start, ptr null}]
@chosen = ifunc i32 (), ptr @choose

declare i64 @labs(i64)

define internal void @start() {
  store i32 100, ptr @counter
  store i32 5, ptr @shared
  ret void
}

define internal ptr @choose() {
  ret ptr @eight
}

define internal i32 @eight() {
  ret i32 8
}

define i32 @table(i32 %x) noinline {
  switch i32 %x, label %other [ i32 1, label %a  i32 2, label %b  i32 3, label %c  i32 4, label %d  i32 5, label %e ]
a:
  %va = load volatile i32, ptr @counter
  ret i32 %va
b:
  %vb = load volatile i32, ptr @fixed
  ret i32 %vb
c:
  %vc = call i32 @eight()
  ret i32 %vc
d:
  ret i32 4
e:
  %real = sitofp i32 %x to double
  %scaled = fmul double %real, 2.01
  %ve = fptosi double %scaled to i32
  ret i32 %ve
other:
  ret i32 0
}

define i32 @sum() {
  %far = load i32, ptr @far
  %counter = load i32, ptr @counter
  %shared = load i32, ptr @shared
  %second = getelementptr ptr, ptr @pointers, i64 1
  %pointer = load volatile ptr, ptr %second
  %fixed = load i32, ptr %pointer
  %distance = load volatile i32, ptr @distance
  %near = getelementptr i8, ptr @distance, i32 %distance
  %same = icmp eq ptr %near, @counter
  %missing = icmp eq ptr @absent, null
  %both = and i1 %same, %missing
  %hundred = select i1 %both, i32 100, i32 0
  %hidden = load volatile i64, ptr @hidden
  %negated = sub i64 0, %hidden
  %long = call i64 @labs(i64 %negated)
  %three = trunc i64 %long to i32
  %chosen = call i32 @chosen()
  %ten = call i32 @table(i32 %shared)
  %s1 = add i32 %far, %counter
  %s2 = add i32 %s1, %shared
  %s3 = add i32 %s2, %fixed
  %s4 = add i32 %s3, %hundred
  %s5 = add i32 %s4, %three
  %s6 = add i32 %s5, %chosen
  %s7 = add i32 %s6, %ten
  ret i32 %s7
}
