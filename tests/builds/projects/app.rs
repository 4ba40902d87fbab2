use std::collections::BTreeMap;

fn main() {
    let mut counts = BTreeMap::<_, u128>::new();
    std::env::args().skip(1).for_each(|word| *counts.entry(word).or_default() += 1);
    let panicked = std::thread::spawn(|| panic!("on purpose")).join().is_err();
    println!("{counts:?} {panicked}");
}
