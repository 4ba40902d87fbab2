@label = global ptr blockaddress(@taken_block_stays, %taken)

declare void @use(i32)
declare i1 @ask()

define i32 @decided_branches_give_2(i32 %x) {
entry:
  br i1 false, label %dead, label %pick
dead:
  br label %pick
pick:
  %selector = phi i32 [ 5, %entry ], [ %x, %dead ]
  %six = add i32 %selector, 1
  switch i32 %six, label %other [ i32 6, label %match ]
other:
  br label %done
match:
  br label %done
done:
  %r = phi i32 [ 1, %other ], [ 2, %match ]
  ret i32 %r
}

define void @short_circuit_is_threaded(i1 %a) {
entry:
  br i1 %a, label %second, label %join
second:
  %b = call i1 @ask()
  br label %join
join:
  %both = phi i1 [ false, %entry ], [ %b, %second ]
  br i1 %both, label %then, label %done
then:
  call void @use(i32 1)
  br label %done
done:
  ret void
}

define i32 @threading_carries_other_phis(i1 %a, i32 %x, i32 %y, i32 %z) {
entry:
  br i1 %a, label %leave, label %stay
leave:
  call void @use(i32 1)
  br label %cleanup
stay:
  call void @use(i32 2)
  br label %cleanup
cleanup:
  %where = phi i32 [ 1, %leave ], [ %z, %stay ]
  %value = phi i32 [ %x, %leave ], [ %y, %stay ]
  switch i32 %where, label %on [ i32 1, label %out ]
on:
  call void @use(i32 %value)
  ret i32 0
out:
  ret i32 %value
}

define void @dead_cycle_goes_and_endless_loop_stays() {
entry:
  br label %head
head:
  %i = phi i32 [ 0, %entry ], [ %next, %tail ]
  %next = add i32 %i, 1
  br label %tail
tail:
  br label %head
}

define void @taken_block_stays() {
entry:
  br label %taken
taken:
  call void @use(i32 1)
  ret void
}

define i32 @edge_past_two_blocks_gives_x(i1 %a, i1 %b, i1 %c, i32 %x, i32 %y) {
entry:
  br i1 %a, label %start, label %other
start:
  call void @use(i32 0)
  br label %inner
other:
  call void @use(i32 1)
  br label %inner
inner:
  %skips = phi i1 [ true, %start ], [ %b, %other ]
  %value = phi i32 [ %x, %start ], [ %y, %other ]
  br i1 %skips, label %outer, label %between
between:
  call void @use(i32 2)
  br label %outer
outer:
  %leaves = phi i1 [ true, %inner ], [ %c, %between ]
  br i1 %leaves, label %done, label %last
last:
  call void @use(i32 3)
  br label %done
done:
  %r = phi i32 [ %value, %outer ], [ 0, %last ]
  ret i32 %r
}
