//! Which bits of which piece of a call each scalar of a value travels in.

use downright_ir::passing::for_each_leaf;
use downright_ir::{Attribute, Module, Param, Signature, Type};
use downright_isa::{Isa, Placement};
use smallvec::SmallVec;

use crate::Flaw;

/// Some bits of one scalar, in one piece.
#[derive(Clone, Copy)]
pub struct Field {
    /// Among the scalars and lanes of the value.
    pub scalar: usize,
    /// How wide the sender makes the scalar, and whether by its sign.
    pub extension: Option<(u32, bool)>,
    /// In the extended scalar.
    pub low: u32,
    pub width: u32,
    pub piece: usize,
    pub low_in_piece: u32,
}

/// In the order of the value's bits.
pub type Route = SmallVec<[Field; 1]>;

/// How everything crosses a call.
pub struct Crossing {
    pub placement: Placement,
    pub routes: Vec<Route>,
    /// `None` if the result goes through memory, whose address is the first piece of the arguments.
    pub result: Option<Route>,
}

impl Crossing {
    pub fn new(module: &Module, isa: &dyn Isa, signature: &Signature) -> Result<Self, Flaw> {
        let demoted = downright_ir::passing::demoted(module, isa, signature);
        let placement = isa.place(module, demoted.as_ref().unwrap_or(signature)).map_err(Flaw::unknown)?;
        let mut pieces = usize::from(demoted.is_some());
        let routes = signature.params.iter().map(|&param| route(module, isa, param, &mut pieces)).collect();
        let result = demoted.is_none().then(|| route(module, isa, signature.result, &mut 0));
        Ok(Self { placement, routes, result })
    }
}

/// `pieces` counts those before this value's, and then its own too. The value has been placed, so it has a carrier.
fn route(module: &Module, isa: &dyn Isa, param: Param, pieces: &mut usize) -> Route {
    let (attributes, mut route, mut scalar) = (module.attributes(param.attrs), Route::new(), 0);
    for_each_leaf(module, param.ty, &mut |leaf| {
        let Some(carrier) = isa.carrier(leaf, attributes) else { return };
        let is_extended = leaf == Type::I1 || leaf.is_int() && attributes.has(Attribute::ZEROEXT | Attribute::SIGNEXT);
        let extension = is_extended.then(|| (carrier.container.bits(), attributes.has(Attribute::SIGNEXT)));
        let (lanes, piece_bits) = (leaf.lanes().unwrap_or(1), carrier.piece.bits());
        let stride = match carrier.container.lanes() {
            Some(_) => carrier.container.element().bits(),
            None => carrier.container.bits() / lanes,
        };
        for lane in 0..lanes {
            let (mut low, bits) = (0, extension.map_or(leaf.element().bits(), |(bits, _)| bits));
            while low < bits {
                let (piece, low_in_piece) = ((lane * stride + low) / piece_bits, (lane * stride + low) % piece_bits);
                let width = (bits - low).min(piece_bits - low_in_piece);
                route.push(Field { scalar, extension, low, width, piece: *pieces + piece as usize, low_in_piece });
                low += width;
            }
            scalar += 1;
        }
        *pieces += carrier.count as usize;
    });
    route
}
