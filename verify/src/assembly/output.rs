//! Assembles the templates again, and finds them in the object.

use downright_ir::Module;
use downright_isa::asm::{Template, system};
use downright_proofs::certificate::AssemblySite;

use crate::elf::{Assembled, BlockAddresses, Image};

/// A site that has code.
pub(super) struct Run {
    /// Its position among the sites of its function.
    pub index: usize,
    pub claim: AssemblySite,
    /// There is at least one.
    pub templates: Vec<Template>,
}

pub(super) struct Findings {
    pub runs: Vec<Result<(), String>>,
    pub rest: Result<(), String>,
}

pub(super) fn compare(module: &Module, image: &Image, runs: &[Run], block_addresses: BlockAddresses) -> Findings {
    let templates: Vec<_> = runs.iter().flat_map(|run| &run.templates).collect();
    let everywhere = |outcome: Result<(), String>| Findings { runs: vec![outcome.clone(); runs.len()], rest: outcome };
    let output = match system::assemble(module, image.target(), &templates) {
        Ok(Some((output, _))) => output,
        Ok(None) => return everywhere(Ok(())),
        Err(error) => return everywhere(Err(error.to_string())),
    };
    let mut assembled = match Assembled::new(image, &output, block_addresses) {
        Ok(assembled) => assembled,
        Err(cause) => return everywhere(Err(format!("the assembler's output is {cause}"))),
    };

    let mut next = 0;
    let mut place = |run: &Run| {
        let numbers = next..next + run.templates.len();
        next = numbers.end;
        let function = run.templates[0].function;
        match numbers.clone().try_fold(run.claim.start, |offset, number| assembled.place(number, function, offset))? {
            end if end == run.claim.end => Ok(numbers),
            _ => Err("its code has another length than the certificate says".to_owned()),
        }
    };
    let placed: Vec<_> = runs.iter().map(&mut place).collect();
    let runs = placed.into_iter().map(|numbers| numbers?.try_for_each(|number| assembled.check_template(number)));
    Findings { runs: runs.collect(), rest: assembled.check_rest() }
}
