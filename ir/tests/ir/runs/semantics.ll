@table = constant { i8, [2 x i16], ptr } { i8 1, [2 x i16] [i16 2, i16 3], ptr @cell }
@cell = global i32 40

declare ptr @malloc(i64)
declare ptr @realloc(ptr, i64)
declare void @free(ptr)

define i32 @factorial(i32 %n) {
  %done = icmp eq i32 %n, 0
  br i1 %done, label %base, label %step
base:
  ret i32 1
step:
  %m = sub i32 %n, 1
  %rest = call i32 @factorial(i32 %m)
  %product = mul i32 %n, %rest
  ret i32 %product
}

define void @overwrite(ptr byval(i32) %copy) {
  store i32 0, ptr %copy
  ret void
}

define i64 @second(i32 %fixed, ...) {
  %list = alloca [3 x i64]
  call void @llvm.va_start.p0(ptr %list)
  %field = getelementptr i8, ptr %list, i64 8
  %area = load ptr, ptr %field
  %place = getelementptr i64, ptr %area, i64 1
  %value = load i64, ptr %place
  ret i64 %value
}

define i32 @gives.120.recursion() {
  %r = call i32 @factorial(i32 5)
  ret i32 %r
}

define i32 @gives.40.initialiser() {
  %f = getelementptr i8, ptr @table, i64 8
  %p = load ptr, ptr %f
  call void @overwrite(ptr byval(i32) %p)
  %v = load i32, ptr %p
  ret i32 %v
}

define i16 @gives.3.aggregate() {
  %s = load { i8, [2 x i16] }, ptr @table
  %m = extractvalue { i8, [2 x i16] } %s, 1, 1
  ret i16 %m
}

define i64 @gives.9.variadic() {
  %r = call i64 (i32, ...) @second(i32 0, i64 8, i64 9)
  ret i64 %r
}

define i8 @gives.7.lane() {
  %s = alloca <2 x i8>
  store <2 x i8> <i8 poison, i8 7>, ptr %s
  %v = load <2 x i8>, ptr %s
  %l = extractelement <2 x i8> %v, i32 1
  ret i8 %l
}

define i8 @gives.5.heap() {
  %p = call ptr @malloc(i64 1)
  store i8 5, ptr %p
  %q = call ptr @realloc(ptr %p, i64 9)
  %v = load i8, ptr %q
  ret i8 %v
}

define i32 @gives.42.atomic() {
  %old = atomicrmw add ptr @cell, i32 2 seq_cst
  %r = cmpxchg ptr @cell, i32 0, i32 1 seq_cst seq_cst
  %v = extractvalue { i32, i1 } %r, 0
  ret i32 %v
}

define i16 @poison.byte() {
  %s = alloca i16
  store <2 x i8> <i8 poison, i8 7>, ptr %s
  %v = load i16, ptr %s
  ret i16 %v
}

define ptr @poison.inbounds() {
  %p = getelementptr inbounds i8, ptr @cell, i64 5
  ret ptr %p
}

define i32 @poison.range() {
  %v = load i32, ptr @cell, !range !{i32 0, i32 40}
  ret i32 %v
}

define void @undefined.provenance() {
  %a = alloca i8
  %b = alloca i8
  %x = ptrtoint ptr %a to i64
  %y = ptrtoint ptr %b to i64
  %d = sub i64 %y, %x
  %p = getelementptr i8, ptr %a, i64 %d
  store i8 0, ptr %p ; here
  ret void
}

define void @undefined.freed() {
  %p = call ptr @malloc(i64 1)
  call void @free(ptr %p)
  store i8 0, ptr %p ; here
  ret void
}

define void @undefined.lifetime() {
  %s = alloca i8
  store i8 0, ptr %s ; here
  call void @llvm.lifetime.start.p0(ptr %s)
  ret void
}

define void @undefined.constant() {
  store i8 0, ptr @table ; here
  ret void
}

define void @undefined.misaligned() {
  %s = alloca [8 x i8], align 2
  store i32 0, ptr %s, align 4 ; here
  ret void
}

define void @undefined.overlap() {
  %p = getelementptr i8, ptr @cell, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr @cell, i64 2, i1 false) ; here
  ret void
}

define void @undefined.noundef() {
  %r = call i32 @factorial(i32 noundef poison) ; here
  ret void
}

define i64 @gives.3.stride() {
  %p = getelementptr <2 x i24>, ptr null, i64 0, i64 1
  %offset = ptrtoint ptr %p to i64
  ret i64 %offset
}
