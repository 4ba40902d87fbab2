//! The identities that terms are built under. They are trusted, so there are few: enough to fold constants, and to see
//! through the packing of narrow values into registers.

use downright_ir::semantics::{Bits, Concrete, Domain, Primitive, Term};
use smallvec::SmallVec;

use super::{Node, Symbolic};

impl Symbolic {
    /// An equal term that is simpler than this application, whose operands have any commuting constant last.
    pub(super) fn simpler(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Option<Term> {
        use Primitive::*;
        if operands.iter().all(|&operand| self.value(operand).is_some()) {
            return self.fold(primitive, width, operands);
        }
        let (first, last) = (Bits::new(self, operands[0]), Bits::new(self, operands[operands.len() - 1]));
        let constant = self.value(last.term);
        let all_ones = constant.is_some_and(|value| value.count_ones() == last.width());
        let same = first.term == last.term;
        let simpler = match (primitive, self.node(first.term)) {
            (Or | Xor | Add | Sub | Shl | LShr | AShr, _) if constant == Some(0) => first,
            (And | Mul, _) if constant == Some(0) => last,
            (Mul, _) if constant == Some(1) => first,
            (And, _) if all_ones || same => first,
            (Or, _) if all_ones || same => last,
            (Xor, _) if all_ones => !first,
            (Xor | Sub, _) if same => first.like(0),
            (Eq | Ult | Slt, _) if same => first.domain.truth(primitive == Eq),
            (Eq, _) if first.width() == 1 && constant.is_some() => first ^ !last,
            (Not, Node::Apply(Not, inner)) => Bits::new(self, inner[0]),
            (Select, Node::Constant(holds)) => Bits::new(self, operands[if holds == 1 { 1 } else { 2 }]),
            (Select, _) if operands[1] == last.term => last,
            (Concat, _) if constant == Some(0) => first.zext(width),
            (Concat, _) => self.rejoined(first.term, last.term)?,
            (ZeroExtend | SignExtend, Node::Apply(ZeroExtend, inner)) => Bits::new(self, inner[0]).zext(width),
            (SignExtend, Node::Apply(SignExtend, inner)) => Bits::new(self, inner[0]).sext(width),
            (Extract { low }, Node::Apply(inner, operands)) => self.extracted(inner, &operands, low, width)?,
            _ => return None,
        };
        Some(simpler.term)
    }

    /// The value of an application to constants, if a constant node can hold it.
    fn fold(&self, primitive: Primitive, width: u32, operands: &[Term]) -> Option<Term> {
        let concrete = Concrete::new();
        let constant = |&operand: &Term| Some(concrete.constant(operand.width, self.value(operand)?));
        let operands: SmallVec<[Term; 3]> = operands.iter().map(constant).collect::<Option<_>>()?;
        let value = concrete.number(concrete.apply(primitive, width, &operands));
        Some(self.constant(width, value.try_into().ok()?))
    }

    /// Two adjacent parts of one term, as one part.
    fn rejoined(&self, below: Term, above: Term) -> Option<Bits<'_>> {
        match (self.node(below), self.node(above)) {
            (Node::Apply(Primitive::Extract { low }, a), Node::Apply(Primitive::Extract { low: next }, b))
                if a == b && next == low + below.width =>
            {
                Some(Bits::new(self, a[0]).extract(low, below.width + above.width))
            }
            _ => None,
        }
    }

    fn extracted(&self, from: Primitive, operands: &[Term], low: u32, width: u32) -> Option<Bits<'_>> {
        use Primitive::*;
        let first = Bits::new(self, operands[0]);
        let (within, beyond) = (low + width <= first.width(), low >= first.width());
        Some(match from {
            Extract { low: below } => first.extract(below + low, width),
            Concat | ZeroExtend | SignExtend if within => first.extract(low, width),
            Concat if beyond => Bits::new(self, operands[1]).extract(low - first.width(), width),
            Concat if low == 0 => first.concat(Bits::new(self, operands[1]).low(width - first.width())),
            ZeroExtend if beyond => first.domain.int(width, 0),
            ZeroExtend if low == 0 => first.zext(width),
            SignExtend if low == 0 => first.sext(width),
            _ => return None,
        })
    }
}
