//! An object's certificate, matched up with the functions of the source.

use downright_ir::{Block, Function, GlobalId, Module, SecondaryMap, print};
use downright_proofs::certificate::{self, Certificate, Hint, Unreadable, UserRules};
use rustc_hash::FxHashMap;

use super::Refusal;

pub(super) struct Hints {
    functions: SecondaryMap<GlobalId, Option<Vec<Hint>>>,
    /// Nothing where two hints name one block, since code and data could then be checked against different ones.
    block_addresses: FxHashMap<(GlobalId, u32), Option<u32>>,
    pub rules: Vec<UserRules>,
}

impl Hints {
    /// Gives nothing for a damaged certificate, since the globals can be checked without one.
    pub fn read(bytes: Option<&[u8]>, module: &Module, functions: &[GlobalId]) -> Result<Option<Self>, Refusal> {
        let certificate = match Certificate::from_bytes(bytes.ok_or(Refusal::NoCertificate)?) {
            Ok(certificate) => certificate,
            Err(Unreadable::Damaged) => return Ok(None),
            Err(cause) => return Err(Refusal::Object(cause.to_string())),
        };
        // A numbered function and a named one can share their digits, and are then paired off in order.
        let mut unmatched = FxHashMap::<&[u8], Vec<GlobalId>>::default();
        functions.iter().rev().for_each(|&id| unmatched.entry(&module.globals[id].name).or_default().push(id));

        let mut this =
            Self { functions: SecondaryMap::new(), block_addresses: FxHashMap::default(), rules: certificate.rules };
        for function in certificate.functions {
            let id = unmatched.get_mut(&*function.name).and_then(Vec::pop);
            let id = id.ok_or_else(|| Refusal::ExtraFunction(print::escaped(&function.name)))?;
            for hint in &function.hints {
                if let Hint::BlockAddress { block, offset } = *hint {
                    this.block_addresses.entry((id, block)).and_modify(|known| *known = None).or_insert(Some(offset));
                }
            }
            this.functions[id] = Some(function.hints);
        }
        match unmatched.into_values().flatten().filter(|&id| !module.globals[id].is_discardable()).min() {
            Some(id) => Err(Refusal::MissingFunction(print::escaped(&module.globals[id].name))),
            None => Ok(Some(this)),
        }
    }

    pub fn of(&self, function: GlobalId) -> &[Hint] {
        self.functions[function].as_deref().unwrap_or_default()
    }

    /// A function that the certificate lacks is said to have been left out.
    pub fn has(&self, function: GlobalId) -> bool {
        self.functions[function].is_some()
    }

    pub fn block_address(&self, function: GlobalId, block: Block) -> Option<u32> {
        *self.block_addresses.get(&(function, block.as_u32()))?
    }

    pub fn are_for_another_body(&self, module: &Module, function: &Function) -> bool {
        let own = certificate::digest(module, function);
        self.of(function.id).iter().any(|hint| matches!(*hint, Hint::Source { digest } if digest != own))
    }
}
