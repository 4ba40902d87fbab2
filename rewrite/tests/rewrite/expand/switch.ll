define i32 @table(i32 %x) "no-jump-tables"="false" optsize {
entry:
  switch i32 %x, label %other [ i32 -1, label %a  i32 0, label %b  i32 1, label %c  i32 3, label %d ]
a: br label %other
b: br label %other
c: br label %other
d: br label %other
other:
  %r = phi i32 [ 0, %entry ], [ 1, %a ], [ 2, %b ], [ 3, %c ], [ 4, %d ]
  ret i32 %r
}

define i32 @table_without_default(i8 %x) optsize {
  switch i8 %x, label %never [ i8 1, label %a  i8 2, label %b  i8 3, label %c  i8 4, label %d ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
never: unreachable
}

define i1 @bit_test(i8 %x) {
  switch i8 %x, label %no [ i8 9, label %yes  i8 10, label %yes  i8 13, label %yes  i8 32, label %yes ]
yes: ret i1 true
no: ret i1 false
}

define i32 @three_way(i64 %x) {
  switch i64 %x, label %other [
    i64 100, label %a  i64 101, label %a  i64 2000, label %b  i64 3000, label %c  i64 4000, label %a  i64 5000, label %b ]
a: ret i32 1
b: ret i32 2
c: ret i32 3
other: ret i32 0
}

define i32 @hot_case_first(i32 %x) optsize {
  switch i32 %x, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %c  i32 3, label %d ], !prof !0
a: ret i32 1
b: ret i32 2
c: ret i32 3
d: ret i32 4
other: ret i32 0
}

define i32 @wide(i200 %x) {
  switch i200 %x, label %other [ i200 -1, label %a  i200 7, label %b ]
a: ret i32 1
b: ret i32 2
other: ret i32 0
}

!0 = !{!"branch_weights", i32 1, i32 5, i32 5, i32 900, i32 20}
