//! How long the JIT takes from the text of a function of 20 instructions to a call of it, and to free it again.

use std::hint::black_box;
use std::time::Instant;

use downright::{Jit, JitError, JitOptions, Level};

const REPEATS: usize = 5000;

const TEXT: &str = "define i64 @hash(ptr %bytes, i64 %length) {
entry:
  %empty = icmp eq i64 %length, 0
  br i1 %empty, label %done, label %loop
loop:
  %index = phi i64 [ 0, %entry ], [ %next, %loop ]
  %state = phi i64 [ 5381, %entry ], [ %mixed, %loop ]
  %address = getelementptr i8, ptr %bytes, i64 %index
  %byte = load i8, ptr %address
  %wide = zext i8 %byte to i64
  %combined = xor i64 %state, %wide
  %product = mul i64 %combined, 1099511628211
  %high = lshr i64 %product, 29
  %mixed = add i64 %product, %high
  %next = add nuw i64 %index, 1
  %more = icmp ult i64 %next, %length
  br i1 %more, label %loop, label %done
done:
  %last = phi i64 [ 5381, %entry ], [ %mixed, %loop ]
  %shifted = lshr i64 %last, 32
  %folded = xor i64 %last, %shifted
  %zero = icmp eq i64 %folded, 0
  %result = select i1 %zero, i64 1, i64 %folded
  ret i64 %result
}";

fn main() -> Result<(), JitError> {
    println!("level   first  median    90th  (microseconds)");
    for level in [Level::O0, Level::O2] {
        let mut options = JitOptions::default();
        options.compile.level = level;
        let mut times = Vec::new();
        for _ in 0..REPEATS {
            let start = Instant::now();
            // SAFETY: the module has no constructors, and the function has this type and reads only the three bytes.
            unsafe {
                let jit = Jit::new(black_box(TEXT.as_bytes()), &options)?;
                let hash = jit.get::<extern "C" fn(*const u8, usize) -> u64>("hash").expect("the module defines it");
                black_box(hash(b"abc".as_ptr(), 3));
            }
            times.push(start.elapsed().as_secs_f64() * 1e6);
        }
        let first = times[0];
        times.sort_by(f64::total_cmp);
        println!("-{level:?}   {first:7.0} {:7.0} {:7.0}", times[REPEATS / 2], times[REPEATS * 9 / 10]);
    }
    Ok(())
}
