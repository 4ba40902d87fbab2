$shared = comdat any
%record = type { i8, i32, ptr }

@numbers = constant [3 x i16] [i16 1, i16 2, i16 3]
@text = private unnamed_addr constant [6 x i8] c"hello\00"
@literal = private unnamed_addr constant i64 7
@tmp = private constant i32 9, align 32
@record = global %record { i8 1, i32 undef, ptr @text }
@table = dso_local constant [3 x ptr] [ptr @thrower, ptr getelementptr (i8, ptr @numbers, i64 2), ptr @absent]
@distance = internal constant i32 trunc (i64 sub (i64 ptrtoint (ptr @zeros to i64), i64 ptrtoint (ptr @distance to i64)) to i32)
@lanes = hidden global <4 x i3> <i3 1, i3 2, i3 3, i3 -1>
@wide = protected global i200 -2
@zeros = internal global [64 x i8] zeroinitializer
@tentative = common global i32 0, align 4
@mine = thread_local global i32 5
@shared = linkonce_odr global i32 6, comdat
@placed = global i32 8, section "own", align 4
@absent = extern_weak global i8
@first_type = external constant ptr
@second_type = external constant ptr

@middle = alias i16, getelementptr (i8, ptr @numbers, i64 2)
@chosen = ifunc void (), ptr @resolver

@llvm.global_ctors = appending global [2 x { i32, ptr, ptr }] [{ i32, ptr, ptr } { i32 101, ptr @start, ptr null }, { i32, ptr, ptr } { i32 65535, ptr @start, ptr @shared }]
@llvm.used = appending global [1 x ptr] [ptr @placed], section "llvm.metadata"

declare void @thrower()
declare i32 @__gxx_personality_v0(...)

define internal void @start() {
  call void @thrower()
  call void @thrower()
  ret void
}

define internal ptr @resolver() nounwind {
  ret ptr @start
}

define i32 @catcher() personality ptr @__gxx_personality_v0 {
  call void @thrower()
  invoke void @thrower() to label %done unwind label %pad
done:
  ret i32 0
pad:
  %caught = landingpad { ptr, i32 } cleanup catch ptr @first_type filter [1 x ptr] [ptr @second_type] catch ptr null
  %selector = extractvalue { ptr, i32 } %caught, 1
  ret i32 %selector
}
