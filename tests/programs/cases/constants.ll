; Initialisers that front ends seldom write, byte by byte.
; linkers: bfd lld
; lacks: .Lprivate

@bits = global <10 x i1> <i1 1, i1 0, i1 1, i1 1, i1 0, i1 0, i1 0, i1 0, i1 0, i1 1>
@nibbles = global <4 x i4> <i4 1, i4 -1, i4 3, i4 8>
@straddling = global <2 x i12> <i12 -1348, i12 291>
@odd = global [2 x i24] [i24 -2, i24 66051]
@huge = global i200 -2
@floats = global <{ half, float, fp128 }> <{ half 1.0, float -2.0, fp128 0xL00000000000000014000000000000000 }>
@padded = global { i8, i32, <3 x i16>, i8 } { i8 1, i32 2, <3 x i16> <i16 3, i16 4, i16 5>, i8 6 }
@cast = global <2 x i32> bitcast (i64 72623859790382856 to <2 x i32>)
@offset = global i64 ptrtoint (ptr getelementptr ({ i8, i64 }, ptr null, i32 3, i32 1) to i64)
@span = global i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @huge, i64 7) to i64), i64 ptrtoint (ptr @huge to i64)) to i32)

@private = private constant [8 x i8] c"private\00"
@0 = private unnamed_addr constant [8 x i8] c"unnamed\00"
@1 = internal global [9 x i8] c"internal\00"
@"\01exact" = global [6 x i8] c"exact\00"
@pointers = global <2 x ptr> <ptr @private, ptr getelementptr (i8, ptr @0, i64 2)>
@relative = internal constant [3 x i32] [
  i32 trunc (i64 sub (i64 ptrtoint (ptr @0 to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr @private to i64), i64 ptrtoint (ptr @relative to i64)) to i32),
  i32 trunc (i64 sub (i64 ptrtoint (ptr getelementptr (i8, ptr @1, i64 2) to i64), i64 ptrtoint (ptr @relative to i64)) to i32)
]
@backwards = internal constant { i64, i64 } { i64 0, i64 sub (i64 ptrtoint (ptr @1 to i64), i64 ptrtoint (ptr getelementptr (i8, ptr @backwards, i64 16) to i64)) }
@inner = alias i8, getelementptr (i8, ptr @"\01exact", i64 2)
@chained = internal alias i8, getelementptr (i8, ptr @inner, i64 1)

@hex = private unnamed_addr constant [5 x i8] c"%02x\00"
@empty = private unnamed_addr constant [1 x i8] zeroinitializer

declare i32 @printf(ptr, ...)
declare i32 @"\01puts"(ptr)

define private void @dump(ptr %start, i64 %size) {
entry:
  br label %next
next:
  %at = phi i64 [ 0, %entry ], [ %after, %next ]
  %pointer = getelementptr i8, ptr %start, i64 %at
  %byte = load i8, ptr %pointer
  %word = zext i8 %byte to i32
  call i32 (ptr, ...) @printf(ptr @hex, i32 %word)
  %after = add i64 %at, 1
  %more = icmp ult i64 %after, %size
  br i1 %more, label %next, label %done
done:
  call i32 @"\01puts"(ptr @empty)
  ret void
}

define private void @follow(i64 %index) {
  %entry = getelementptr i32, ptr @relative, i64 %index
  %distance = load volatile i32, ptr %entry
  %text = getelementptr i8, ptr @relative, i32 %distance
  call i32 @"\01puts"(ptr %text)
  ret void
}

define i32 @main() {
  call void @dump(ptr @bits, i64 2)
  call void @dump(ptr @nibbles, i64 2)
  call void @dump(ptr @straddling, i64 3)
  call void @dump(ptr @odd, i64 8)
  call void @dump(ptr @huge, i64 25)
  call void @dump(ptr @floats, i64 22)
  call void @dump(ptr @padded, i64 17)
  call void @dump(ptr @cast, i64 8)
  call void @dump(ptr @offset, i64 8)
  call void @dump(ptr @span, i64 4)
  %first = load volatile ptr, ptr @pointers
  call i32 @"\01puts"(ptr %first)
  %second = load volatile ptr, ptr getelementptr (i8, ptr @pointers, i64 8)
  call i32 @"\01puts"(ptr %second)
  call void @follow(i64 0)
  call void @follow(i64 1)
  call void @follow(i64 2)
  %distance = load volatile i64, ptr getelementptr (i8, ptr @backwards, i64 8)
  %text = getelementptr i8, ptr getelementptr (i8, ptr @backwards, i64 16), i64 %distance
  call i32 @"\01puts"(ptr %text)
  call i32 @"\01puts"(ptr @inner)
  call i32 @"\01puts"(ptr @chained)
  ret i32 0
}
