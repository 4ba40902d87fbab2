// A panic drops what it passes, and can be caught and resumed.
use std::hint::black_box;
use std::panic;

struct Noisy(&'static str);

impl Drop for Noisy {
    fn drop(&mut self) {
        println!("drop {} {}", self.0, std::thread::panicking());
    }
}

#[inline(never)]
fn pick(index: usize) -> u32 {
    let _guard = Noisy("inner");
    [1, 2, 3][index]
}

fn main() {
    panic::set_hook(Box::new(|_| println!("hook")));
    for index in [1, 5] {
        let result = panic::catch_unwind(|| {
            let _guard = Noisy("outer");
            pick(black_box(index))
        });
        match result {
            Ok(value) => println!("{value}"),
            Err(payload) => println!("{:?}", payload.downcast_ref::<String>()),
        }
    }
    let resumed = panic::catch_unwind(|| panic::resume_unwind(Box::new(7u8)));
    println!("{:?}", resumed.map(|()| 0).unwrap_err().downcast_ref::<u8>());
}
