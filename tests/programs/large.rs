//! Modules too large to keep as files. Each has a `main` that returns 0 if all is well.

use std::fmt::Write;

use downright::Target;
use libtest_mimic::{Failed, Trial};

use crate::tools::{Workshop, run};

pub fn trials() -> Vec<Trial> {
    let modules: [(_, fn() -> String); 5] = [
        ("branches", branches),
        ("function", function),
        ("initialiser", initialiser),
        ("sections", sections),
        ("switch", switch),
    ];
    let trials = modules.into_iter().flat_map(|(name, module)| {
        Target::ALL.map(|target| {
            let name = format!("large::{name}::{}", target.name());
            Trial::test(name.clone(), move || runs(&Workshop::new(&name, target)?, module()))
        })
    });
    trials.collect()
}

fn runs(shop: &Workshop, module: String) -> Result<(), Failed> {
    shop.write("large.ll", module)?;
    run(shop.downright("large.ll", "O2", "large.o").arg("--data-sections"))?;
    run(shop.link("lld", "large").arg("large.o"))?;
    shop.execute("large")?;
    Ok(std::fs::remove_dir_all(&shop.folder)?)
}

/// A `main` that follows the pointer at `address` to a byte that must be `expected`.
fn main_following(address: &str, expected: u8) -> String {
    format!(
        "define i32 @main() {{
           %pointer = load volatile ptr, ptr {address}
           %byte = load volatile i8, ptr %pointer
           %wrong = icmp ne i8 %byte, {expected}
           %status = zext i1 %wrong to i32
           ret i32 %status
         }}"
    )
}

fn initialiser() -> String {
    const BYTES: usize = 50_000_000;
    let (text, last) = ("0123456789".repeat(BYTES / 10), BYTES - 1);
    let byte = |offset| format!("getelementptr (i8, ptr @text, i64 {offset})");
    format!("@text = constant {{ [{BYTES} x i8], ptr }} {{ [{BYTES} x i8] c\"{text}\", ptr {} }}\n", byte(last))
        + &main_following(&byte(BYTES), b'9')
}

/// More than a 16-bit section index can count.
fn sections() -> String {
    const COUNT: usize = 66_000;
    let variables: String = (1..=COUNT).map(|number| format!("@v{number} = global i8 {}\n", number % 101)).collect();
    format!("{variables}@last = global ptr @v{COUNT}\n") + &main_following("@last", (COUNT % 101) as u8)
}

/// Branches of each kind, forwards and backwards, across more than the 1 MiB that AArch64's conditional ones reach.
fn branches() -> String {
    let filler = "store volatile i64 20015998343868, ptr @sink\n".repeat(54_000);
    format!(
        "@sink = internal global i64 0
         define i32 @main() {{
           br label %top
         top:
           %turn = phi i32 [0, %0], [%next, %bottom]
           %runs = phi i32 [0, %0], [%counted, %bottom]
           %first = icmp eq i32 %turn, 0
           br i1 %first, label %bottom, label %test
         test:
           %bit = and i32 %turn, 2
           %clear = icmp eq i32 %bit, 0
           br i1 %clear, label %bottom, label %long
         long:
           {filler}
           %more = add i32 %runs, 1
           br label %bottom
         bottom:
           %counted = phi i32 [%runs, %top], [%runs, %test], [%more, %long]
           %next = add i32 %turn, 1
           %again = icmp ult i32 %next, 8
           br i1 %again, label %top, label %end
         end:
           %status = sub i32 %counted, 4
           ret i32 %status
         }}"
    )
}

/// 200,000 instructions in diamonds, with more values live throughout than there are registers.
fn function() -> String {
    const LIVE: usize = 40;
    const STEPS: usize = 25_000;
    let mut text = "@seed = global i64 1\ndefine i32 @main() {\n%seed = load volatile i64, ptr @seed\n".to_owned();
    let mut values: Vec<u64> = (0..LIVE as u64).map(|number| 1 + number).collect();
    (0..LIVE).for_each(|number| writeln!(text, "%v{number} = add i64 %seed, {number}").unwrap());
    writeln!(text, "br label %top{LIVE}").unwrap();
    for new in LIVE..LIVE + STEPS {
        let (old, recent, next) = (new - LIVE, new - 1, new + 1);
        let (a, b) = (values[old], values[recent]);
        values.push(if a < b { a.wrapping_mul(b | 1) } else { (a ^ b).wrapping_add(new as u64) });
        write!(
            text,
            "top{new}:
               %less{new} = icmp ult i64 %v{old}, %v{recent}
               %odd{new} = or i64 %v{recent}, 1
               %product{new} = mul i64 %v{old}, %odd{new}
               br i1 %less{new}, label %join{new}, label %else{new}
             else{new}:
               %mixed{new} = xor i64 %v{old}, %v{recent}
               %sum{new} = add i64 %mixed{new}, {new}
               br label %join{new}
             join{new}:
               %v{new} = phi i64 [%product{new}, %top{new}], [%sum{new}, %else{new}]
               br label %top{next}\n"
        )
        .unwrap();
    }
    let (end, last, expected) = (LIVE + STEPS, LIVE + STEPS - 1, values[LIVE + STEPS - 1]);
    text + &format!(
        "top{end}:\n%wrong = icmp ne i64 %v{last}, {expected}\n%status = zext i1 %wrong to i32\nret i32 %status\n}}"
    )
}

/// 10,000 cases, dense at first and then ever sparser. `main` sums what the switch gives for every value in range.
fn switch() -> String {
    let cases = || (0..10_000u32).map(|number| (number, number + number * number / 4000));
    let table: String = cases().map(|(number, value)| format!("i32 {value}, label %case{number}\n")).collect();
    let blocks: String = cases()
        .map(|(number, _)| format!("case{number}:\n%got{number} = xor i32 %value, {number}\nbr label %next\n"))
        .collect();
    let operands: String = cases().map(|(number, _)| format!(", [%got{number}, %case{number}]")).collect();
    let expected: u32 = cases().map(|(number, value)| number ^ value).sum();
    format!(
        "define i32 @main() {{
           br label %top
         top:
           %value = phi i32 [0, %0], [%following, %next]
           %total = phi i32 [0, %0], [%sum, %next]
           switch i32 %value, label %next [{table}]
         {blocks}
         next:
           %got = phi i32 [0, %top]{operands}
           %sum = add i32 %total, %got
           %following = add i32 %value, 1
           %again = icmp ult i32 %following, 40000
           br i1 %again, label %top, label %end
         end:
           %wrong = icmp ne i32 %sum, {expected}
           %status = zext i1 %wrong to i32
           ret i32 %status
         }}"
    )
}
