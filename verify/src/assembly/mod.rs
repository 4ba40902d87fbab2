//! Inline and module assembly.
//!
//! Inline assembly is an opaque effect that keeps its constraints. A certificate says which bytes are the template and
//! where the operands are. Neither is believed: the operands must [keep the constraints](operands), and the template,
//! assembled again with those operands, must give [the same bytes and relocations](output).

mod operands;
mod output;

use downright_ir::{Block, Detail, Function, GlobalId, Module, Op, Source, Symbol, Value};
use downright_isa::asm::{Alias, Template, template};
use downright_isa::{Reg, Target};
use downright_proofs::certificate::{AssemblySite, Hint, Named};
use rustc_hash::FxHashMap;

use self::output::Run;
use crate::Flaw;
use crate::elf::{BlockAddresses, Image};
use crate::validate::inlined::{self, Spliced};

/// The code of one call of inline assembly. It leaves the flags undefined.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Site {
    /// The position of the call in the source.
    pub instruction: u32,
    pub end: u32,
    /// What must hold at the start, of each argument by its number. None is left out.
    pub inputs: Vec<(usize, Input)>,
    /// Where each result is at the end, by its number. The code includes the reading of any flags into registers.
    pub outputs: Vec<(usize, Output)>,
    /// The registers that it may change besides. One may also be among the outputs, which then count.
    pub clobbered: Vec<Reg>,
    /// Whether it may push and call, and so needs an aligned stack with nothing below the stack pointer.
    pub uses_stack: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Input {
    /// The argument is in its low bits.
    Reg(Reg),
    /// The low and the high half of an `i128`.
    Pair(Reg, Reg),
    /// It is this far from the top of the x87 stack. Unless it is popped, it ends up under the results there.
    X87 { place: u8, popped: bool },
    /// The argument is its low bits.
    Number(i64),
    /// The argument is the register plus the offset.
    Based(Reg, i32),
    /// The argument is the symbol's address plus the offset.
    Symbol(Symbol, i32),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Output {
    Reg(Reg),
    Pair(Reg, Reg),
    X87(u8),
}

/// The offset of a site's start, and the site if the claim holds.
pub type Claimed = (u32, Result<Site, Flaw>);

/// The sites of a module.
#[derive(Default)]
pub struct Assembly {
    sites: FxHashMap<GlobalId, Vec<Claimed>>,
    rest: Option<Flaw>,
}

impl Assembly {
    /// Runs the system's assembler once, unless all the text is blank.
    pub fn new<'h>(
        source: &Source,
        image: &Image,
        hints: impl Fn(GlobalId) -> &'h [Hint],
        block_addresses: BlockAddresses,
    ) -> Self {
        let (module, target) = (source.module(), image.target());
        let (mut this, mut runs) = (Self::default(), Vec::new());
        for id in module.globals.keys() {
            // A fault in the source is reported when the function is read to be checked.
            let read = || inlined::splice(source, inlined::read(source, id, target).ok()?, hints(id), target).ok();
            let has_claims = hints(id).iter().any(|hint| matches!(hint, Hint::Assembly(_)));
            let Some(Spliced { function, hints: own }) = has_claims.then(read).flatten() else { continue };
            let claim = |hint| if let Hint::Assembly(claim) = hint { Some(claim) } else { None };
            let mut claims: Vec<_> = own.into_iter().filter_map(claim).collect();
            let insts: Vec<_> = function.insts().collect();
            claims.sort_by_key(|claim| (claim.start, claim.end));
            let sites = this.sites.entry(id).or_default();
            for claim in claims {
                let call = insts.get(claim.instruction as usize).copied();
                let line = call.map(|call| function[call].origin.line);
                let site = instantiate(module, &function, call, &claim, target).map(|(site, templates)| {
                    runs.extend((!templates.is_empty()).then_some(Run {
                        index: sites.len(),
                        claim: claim.clone(),
                        templates,
                    }));
                    site
                });
                sites.push((claim.start, site.map_err(|cause| flaw(line, &cause))));
            }
        }

        let findings = output::compare(module, image, &runs, block_addresses);
        for (run, finding) in runs.iter().zip(findings.runs) {
            if let (Err(cause), Some(sites)) = (finding, this.sites.get_mut(&run.templates[0].function)) {
                sites[run.index].1 = Err(flaw(Some(run.templates[0].line), &cause));
            }
        }
        let line = module.assembly.first().map(|&(line, _)| line);
        Self { rest: findings.rest.err().map(|cause| flaw(line, &cause)), ..this }
    }

    /// In the order of the code. Several empty ones may share an offset.
    pub fn sites(&self, function: GlobalId) -> &[Claimed] {
        self.sites.get(&function).map_or(&[], Vec::as_slice)
    }

    /// The last site that starts here, which is the one with bytes if there is such a one.
    pub fn site(&self, function: GlobalId, offset: u32) -> Option<&Result<Site, Flaw>> {
        let sites = self.sites(function);
        let (start, site) = sites[..sites.partition_point(|&(start, _)| start <= offset)].last()?;
        (*start == offset).then_some(site)
    }

    /// Whether the object has all else that the assembler makes: the module's own assembly, other sections, symbols.
    pub fn check_rest(&self) -> Result<(), Flaw> {
        self.rest.clone().map_or(Ok(()), Err)
    }
}

fn flaw(line: Option<u32>, cause: &str) -> Flaw {
    Flaw { line, ..Flaw::unknown(format!("assembly: {cause}")) }
}

/// Checks a claim's operands, and fills them in.
fn instantiate(
    module: &Module,
    function: &Function,
    call: Option<Value>,
    claim: &AssemblySite,
    target: Target,
) -> Result<(Site, Vec<Template>), String> {
    let call = call.filter(|&call| function[call].op == Op::Call);
    let (Some(call), Some(Detail::Asm(asm))) = (call, call.map(|call| function[function.args(call)[0]].detail)) else {
        return Err("the certificate takes another instruction for it".to_owned());
    };
    let asm = &function.asms[asm];
    let symbol = |Named { global, block, offset }| {
        let global = Some(GlobalId::from_bits(global)).filter(|&id| module.globals.is_valid(id))?;
        let block = block.map(Block::from_bits);
        Some((block.map_or(Symbol::Global(global), |block| Symbol::Block(global, block)), offset))
    };
    let claims: Option<Vec<_>> = claim.operands.iter().map(|operand| operand.try_map(symbol)).collect();
    let claims = claims.ok_or("the certificate names a global that there is not")?;
    let site = operands::check(module, function, (call, asm), &claims, target)?;

    let spell = |(symbol, offset)| Some(template::displaced(Alias::spell(module, symbol, asm.intel_dialect), offset));
    let spelled: Vec<_> = claims.iter().filter_map(|claim| claim.try_map(spell)).collect();
    let templates = template::instantiate(asm, &spelled, function[call].origin.line, function.id, target)?;
    if templates.is_empty() && claim.start != claim.end {
        return Err("the certificate gives bytes to an empty template".to_owned());
    }
    Ok((Site { instruction: claim.instruction, end: claim.end, ..site }, templates))
}
