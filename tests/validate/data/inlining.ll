; Each `calls_NAME` calls `NAME`, which is small enough to inline if that is allowed.

@sink = global i32 0
@buffer = dso_local global [24 x i8] zeroinitializer
@table = private constant { i32, [2 x i16] } { i32 1, [2 x i16] [i16 2, i16 3] }
$pair = comdat any

declare i32 @setjmp(ptr) returns_twice
declare ptr @llvm.frameaddress.p0(i32)
declare i64 @llvm.objectsize.i64.p0(ptr, i1, i1, i1)
declare i1 @llvm.is.constant.i32(i32)

define internal i32 @plain(i32 %x) {
  %slot = alloca i32
  store i32 %x, ptr %slot
  %y = load i32, ptr %slot
  %z = add i32 %y, 7
  ret i32 %z
}
define i32 @calls_plain(i32 %x) {
  %y = call i32 @plain(i32 %x)
  ret i32 %y
}

define internal i32 @forced(i32 %x) alwaysinline {
  %y = add i32 %x, 9
  ret i32 %y
}
define i32 @calls_forced(i32 %x) noinline optnone {
  %y = call i32 @forced(i32 %x)
  ret i32 %y
}

define linkonce_odr i32 @paired(i32 %x) comdat($pair) {
  ret i32 %x
}
define linkonce_odr i32 @partner(i32 %x) noinline comdat($pair) {
  ret i32 %x
}
define i32 @calls_paired(i32 %x) {
  %y = call i32 @paired(i32 %x)
  %z = call i32 @partner(i32 %y)
  ret i32 %z
}

define weak i32 @weak(i32 %x) {
  ret i32 %x
}
define i32 @calls_weak(i32 %x) {
  %y = call i32 @weak(i32 %x)
  ret i32 %y
}

define i32 @preemptible(i32 %x) {
  ret i32 %x
}
define i32 @calls_preemptible(i32 %x) {
  %y = call i32 @preemptible(i32 %x)
  ret i32 %y
}

define internal i32 @apart(i32 %x) noinline {
  ret i32 %x
}
define i32 @calls_apart(i32 %x) {
  %y = call i32 @apart(i32 %x)
  ret i32 %y
}

define internal i32 @variadic(i32 %x, ...) {
  ret i32 %x
}
define i32 @calls_variadic(i32 %x) {
  %y = call i32 (i32, ...) @variadic(i32 %x)
  ret i32 %y
}

define internal i32 @featured(i32 %x) "target-features"="+crc" {
  ret i32 %x
}
define i32 @calls_featured(i32 %x) {
  %y = call i32 @featured(i32 %x)
  ret i32 %y
}

define internal i32 @protected(i32 %x) sspstrong {
  ret i32 %x
}
define i32 @calls_protected(i32 %x) {
  %y = call i32 @protected(i32 %x)
  ret i32 %y
}

define internal i32 @jumps() {
  %y = call i32 @setjmp(ptr @buffer)
  ret i32 %y
}
define i32 @calls_jumps() {
  %y = call i32 @jumps()
  ret i32 %y
}

define internal ptr @framed() {
  %y = call ptr @llvm.frameaddress.p0(i32 0)
  ret ptr %y
}
define ptr @calls_framed() {
  %y = call ptr @framed()
  ret ptr %y
}

define internal i64 @asks(ptr %p, i32 %n) alwaysinline {
  %size = call i64 @llvm.objectsize.i64.p0(ptr %p, i1 false, i1 true, i1 false)
  %known = call i1 @llvm.is.constant.i32(i32 %n)
  %answer = select i1 %known, i64 %size, i64 0
  ret i64 %answer
}
define i64 @calls_asks() {
  %p = getelementptr i8, ptr @buffer, i64 4
  %y = call i64 @asks(ptr %p, i32 3)
  ret i64 %y
}

; The callee is known only once `applies` has been inlined.
define internal i32 @applied(i32 %x) {
  %p = getelementptr i8, ptr @table, i64 6
  %three = load i16, ptr %p
  %wide = zext i16 %three to i32
  %y = add i32 %x, %wide
  ret i32 %y
}
define internal i32 @applies(ptr %f, i32 %x) {
  %y = call i32 %f(i32 %x)
  ret i32 %y
}
define i32 @calls_applied(i32 %x) {
  %y = call i32 @applies(ptr @applied, i32 %x)
  ret i32 %y
}
