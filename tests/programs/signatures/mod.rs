//! Calls functions of random signatures from Downright's code into LLVM's, and back.
//!
//! The two modules are alike but for their names. Each argument and result is a stretch of the driver's `noise`, which
//! both sides read, so a narrow value has other bits above it and nothing can be folded away.

mod generate;
mod write;

use downright::Target;
use libtest_mimic::{Failed, Trial};

use self::generate::Signature;
use crate::tools::{LEVELS, Workshop, run, source_path};

const SIGNATURES: usize = 60;

pub fn trials() -> Vec<Trial> {
    let seeds = std::env::var("DOWNRIGHT_SEEDS").map_or(2, |count| count.parse().unwrap());
    let trial = |seed, target: Target| {
        let name = format!("signatures::{}::seed-{seed}", target.name());
        Trial::test(name.clone(), move || interoperates(&Workshop::new(&name, target)?, seed))
    };
    (0..seeds).flat_map(|seed| Target::ALL.map(|target| trial(seed, target))).collect()
}

/// A module that defines a callee of each signature, and `@call_from_{own}`, which calls the other module's.
pub fn module(seed: u64, target: Target, own: &str, other: &str) -> String {
    let mut random = fastrand::Rng::with_seed(seed);
    let signatures: Vec<_> = (0..SIGNATURES).map(|_| Signature::random(&mut random, target)).collect();
    write::module(&signatures, own, other)
}

fn interoperates(shop: &Workshop, seed: u64) -> Result<(), Failed> {
    shop.write("ours.ll", module(seed, shop.target, "ours", "theirs"))?;
    shop.write("theirs.ll", module(seed, shop.target, "theirs", "ours"))?;
    run(&mut shop.llc("theirs.ll", "O1", "theirs.o"))?;
    let driver = shop.companion(&source_path("signatures/driver.c"))?;
    for level in LEVELS {
        let object = format!("{level}.o");
        run(&mut shop.downright("ours.ll", level, &object))?;
        run(shop.link("lld", level).args([&object, "theirs.o", &driver]))?;
        let calls = format!("{SIGNATURES} calls each way\n");
        assert_eq!(shop.execute(level)?, calls, "at -{level}");
    }
    Ok(())
}
