@a = external global i8
@b = external global i8
@g = global i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))
; ---
@a = global i8 0
@g = global i64 xor (i64 ptrtoint (ptr @a to i64), i64 1)
; ---
@a = thread_local global i8 0
@g = global ptr @a
; ---
@g = global i8 1, section ".bss"
; ---
@g = global i8 1
@"\01g" = global i8 2
; ---
$g = comdat largest
@g = global i8 1, comdat
; ---
@g = appending global [1 x i8] [i8 1]
; ---
@g = global { [4000000000 x i8], i8 } { [4000000000 x i8] zeroinitializer, i8 1 }
; ---
@g = constant [4000000000 x i8] zeroinitializer
; ---
@g = common global i32 0
@a = alias i32, ptr @g
