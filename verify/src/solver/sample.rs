//! Looks for a model by trying values. Finding none shows nothing.

use crate::symbolic::{Formula, Model};

const TRIES: u32 = 400;

/// The same values on every run, the plainest first, since a reader will see them.
pub fn find_model(formula: &Formula) -> Option<Model> {
    let variables = formula.variables();
    let mut random = fastrand::Rng::with_seed(0);
    let mut models = (0..TRIES).map(|round| {
        let mut previous = 0;
        let mut value = |width: u32| {
            previous =
                if round < 24 { random.u128(..=u128::from(round / 4)) } else { edgy(&mut random, width, previous) };
            previous & u128::MAX >> (128 - width)
        };
        variables.iter().map(|&(variable, width)| (variable, value(width))).collect()
    });
    models.find(|model| formula.holds(model))
}

/// A value of the kinds that faults show at. Bits above the width are arbitrary.
pub fn edgy(random: &mut fastrand::Rng, width: u32, previous: u128) -> u128 {
    let near = |random: &mut fastrand::Rng, value: u128| value.wrapping_add_signed(random.i128(-1..=1));
    let (any, bit) = (random.u128(..), random.u32(..width));
    match random.u32(..9) {
        0 => 0,
        1 => near(random, 0),
        2 => bit.into(),
        3 => near(random, 1 << bit),
        4 => near(random, 1 << (width - 1)),
        5 => near(random, previous),
        6 => u128::MAX << bit,
        7 => any >> (127 - bit),
        _ => any,
    }
}
