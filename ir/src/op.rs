//! The one table of operations.

use serde::{Deserialize, Serialize};

use crate::Effects;

/// How an operation's types relate. `T` is its *principal* type, the one that rules write after its name. All but
/// `Other` work lane by lane on vectors.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// This many operands of the integer type `T`, giving `T`.
    Int(u8),
    /// This many operands of the float type `T`, giving `T`.
    Float(u8),
    /// Two integers of type `T`, giving `i1`. `icmp` takes pointers too.
    IntTest,
    /// Two floats of type `T`, giving `i1`.
    FloatTest,
    /// One operand of another type, giving `T`.
    Cast,
    /// The operation's own comment says.
    Other,
}

macro_rules! operations {
    ($($(#[$doc:meta])* $op:ident $name:literal $shape:expr, $($effect:ident)|+ $(, swaps $swapped:ident)?;)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub enum Op { $($(#[$doc])* $op,)* }

        impl Op {
            pub const ALL: &[Op] = &[$(Op::$op),*];

            /// The name in rules and messages: LLVM's, without any `llvm.`.
            pub const fn name(self) -> &'static str {
                match self { $(Op::$op => $name,)* }
            }

            pub fn from_name(name: &str) -> Option<Op> {
                match name { $($name => Some(Op::$op),)* _ => None }
            }

            #[inline]
            pub const fn shape(self) -> Shape {
                use Shape::*;
                match self { $(Op::$op => $shape,)* }
            }

            /// The effects of a plain instance; see [`Function::effects`](crate::Function::effects).
            #[inline]
            pub const fn effects(self) -> Effects {
                match self { $(Op::$op => Effects::NONE$(.union(Effects::$effect))+,)* }
            }

            /// The operation that means the same with the first two operands exchanged.
            pub const fn swapped(self) -> Option<Op> {
                match self { $($(Op::$op => Some(Op::$swapped),)?)* _ => None }
            }
        }
    };
}

operations! {
    // Leaves. They lie in no block.
    /// A parameter, by `Detail::Index`.
    Param "param" Other, NONE;
    /// A scalar's bits, in `Detail::Bits` up to 64 of them and `Detail::Limbs` beyond. `null` is a constant 0.
    /// Legalisation also makes them for vectors, with the first lane lowest.
    Const "const" Other, NONE;
    /// `zeroinitializer` of a vector or aggregate.
    Zero "zeroinitializer" Other, NONE;
    Undef "undef" Other, NONE;
    Poison "poison" Other, NONE;
    /// A constant vector, array or struct, whose members are its operands and are all leaves.
    Aggregate "aggregate" Other, NONE;
    /// The address in `Detail::Symbol`.
    Symbol "symbol" Other, NONE;
    /// Inline assembly, in `Detail::Asm`; only ever a callee.
    Asm "asm" Other, NONE;
    /// A `metadata` argument of an intrinsic, as text in `Detail::Name`.
    Metadata "metadata" Other, NONE;
    /// The address of a part of the frame, in `Detail::Area`. Only legalisation makes it.
    Area "area" Other, NONE;

    // Integers.
    Add "add" Int(2), NONE, swaps Add;
    Sub "sub" Int(2), NONE;
    Mul "mul" Int(2), NONE, swaps Mul;
    UDiv "udiv" Int(2), MAY_TRAP;
    SDiv "sdiv" Int(2), MAY_TRAP;
    URem "urem" Int(2), MAY_TRAP;
    SRem "srem" Int(2), MAY_TRAP;
    Shl "shl" Int(2), NONE;
    LShr "lshr" Int(2), NONE;
    AShr "ashr" Int(2), NONE;
    And "and" Int(2), NONE, swaps And;
    Or "or" Int(2), NONE, swaps Or;
    Xor "xor" Int(2), NONE, swaps Xor;
    /// The high half of the unsigned product. LLVM writes it as a wide `mul`.
    UMulHigh "umulh" Int(2), NONE, swaps UMulHigh;
    /// The high half of the signed product.
    SMulHigh "smulh" Int(2), NONE, swaps SMulHigh;
    UMin "umin" Int(2), NONE, swaps UMin;
    UMax "umax" Int(2), NONE, swaps UMax;
    SMin "smin" Int(2), NONE, swaps SMin;
    SMax "smax" Int(2), NONE, swaps SMax;
    UAddSat "uadd.sat" Int(2), NONE, swaps UAddSat;
    SAddSat "sadd.sat" Int(2), NONE, swaps SAddSat;
    USubSat "usub.sat" Int(2), NONE;
    SSubSat "ssub.sat" Int(2), NONE;
    UShlSat "ushl.sat" Int(2), NONE;
    SShlSat "sshl.sat" Int(2), NONE;
    /// The intrinsic's second argument is `Flags::EDGE_POISON`, as it is for `ctlz` and `cttz`.
    Abs "abs" Int(1), NONE;
    Ctlz "ctlz" Int(1), NONE;
    Cttz "cttz" Int(1), NONE;
    Ctpop "ctpop" Int(1), NONE;
    Bswap "bswap" Int(1), NONE;
    BitReverse "bitreverse" Int(1), NONE;
    Fshl "fshl" Int(3), NONE;
    Fshr "fshr" Int(3), NONE;

    Eq "icmp.eq" IntTest, NONE, swaps Eq;
    Ne "icmp.ne" IntTest, NONE, swaps Ne;
    Ult "icmp.ult" IntTest, NONE, swaps Ugt;
    Ule "icmp.ule" IntTest, NONE, swaps Uge;
    Ugt "icmp.ugt" IntTest, NONE, swaps Ult;
    Uge "icmp.uge" IntTest, NONE, swaps Ule;
    Slt "icmp.slt" IntTest, NONE, swaps Sgt;
    Sle "icmp.sle" IntTest, NONE, swaps Sge;
    Sgt "icmp.sgt" IntTest, NONE, swaps Slt;
    Sge "icmp.sge" IntTest, NONE, swaps Sle;
    /// The flag of `uadd.with.overflow`. The reader makes the intrinsic's pair from this and a plain `add`.
    UAddOverflow "uadd.overflow" IntTest, NONE, swaps UAddOverflow;
    SAddOverflow "sadd.overflow" IntTest, NONE, swaps SAddOverflow;
    USubOverflow "usub.overflow" IntTest, NONE;
    SSubOverflow "ssub.overflow" IntTest, NONE;
    UMulOverflow "umul.overflow" IntTest, NONE, swaps UMulOverflow;
    SMulOverflow "smul.overflow" IntTest, NONE, swaps SMulOverflow;

    // Floats. Arithmetic chooses the sign and payload of a NaN.
    FAdd "fadd" Float(2), CHOOSES, swaps FAdd;
    FSub "fsub" Float(2), CHOOSES;
    FMul "fmul" Float(2), CHOOSES, swaps FMul;
    FDiv "fdiv" Float(2), CHOOSES;
    FRem "frem" Float(2), CHOOSES;
    FNeg "fneg" Float(1), NONE;
    FAbs "fabs" Float(1), NONE;
    CopySign "copysign" Float(2), NONE;
    Sqrt "sqrt" Float(1), CHOOSES;
    Fma "fma" Float(3), CHOOSES;
    FMulAdd "fmuladd" Float(3), CHOOSES;
    MinNum "minnum" Float(2), CHOOSES;
    MaxNum "maxnum" Float(2), CHOOSES;
    Minimum "minimum" Float(2), CHOOSES;
    Maximum "maximum" Float(2), CHOOSES;
    Floor "floor" Float(1), CHOOSES;
    Ceil "ceil" Float(1), CHOOSES;
    /// `llvm.trunc`.
    FTrunc "ftrunc" Float(1), CHOOSES;
    Round "round" Float(1), CHOOSES;
    RoundEven "roundeven" Float(1), CHOOSES;

    FFalse "fcmp.false" FloatTest, NONE;
    FOeq "fcmp.oeq" FloatTest, NONE, swaps FOeq;
    FOgt "fcmp.ogt" FloatTest, NONE, swaps FOlt;
    FOge "fcmp.oge" FloatTest, NONE, swaps FOle;
    FOlt "fcmp.olt" FloatTest, NONE, swaps FOgt;
    FOle "fcmp.ole" FloatTest, NONE, swaps FOge;
    FOne "fcmp.one" FloatTest, NONE, swaps FOne;
    FOrd "fcmp.ord" FloatTest, NONE, swaps FOrd;
    FUno "fcmp.uno" FloatTest, NONE, swaps FUno;
    FUeq "fcmp.ueq" FloatTest, NONE, swaps FUeq;
    FUgt "fcmp.ugt" FloatTest, NONE, swaps FUlt;
    FUge "fcmp.uge" FloatTest, NONE, swaps FUle;
    FUlt "fcmp.ult" FloatTest, NONE, swaps FUgt;
    FUle "fcmp.ule" FloatTest, NONE, swaps FUge;
    FUne "fcmp.une" FloatTest, NONE, swaps FUne;
    FTrue "fcmp.true" FloatTest, NONE;

    // Casts.
    Trunc "trunc" Cast, NONE;
    ZExt "zext" Cast, NONE;
    SExt "sext" Cast, NONE;
    FpTrunc "fptrunc" Cast, CHOOSES;
    FpExt "fpext" Cast, CHOOSES;
    FpToUi "fptoui" Cast, NONE;
    FpToSi "fptosi" Cast, NONE;
    FpToUiSat "fptoui.sat" Cast, NONE;
    FpToSiSat "fptosi.sat" Cast, NONE;
    UiToFp "uitofp" Cast, NONE;
    SiToFp "sitofp" Cast, NONE;
    PtrToInt "ptrtoint" Cast, NONE;
    IntToPtr "inttoptr" Cast, NONE;
    /// Unlike the other casts, it may change the number of lanes.
    Bitcast "bitcast" Cast, NONE;
    AddrSpaceCast "addrspacecast" Cast, NONE;
    /// The low 64 bits of an `fp128` or `x86_fp80`. Only legalisation makes it, as with `high` and `pack`.
    Low "low" Cast, NONE;
    /// The bits above those, zero-extended to 64.
    High "high" Cast, NONE;
    /// `(low, high)`: the inverse of those two.
    Pack "pack" Other, NONE;

    /// `(low, high)`, two integers of one width, as one of twice that. Legalisation sees wide integers this way.
    Concat "concat" Other, NONE;
    /// `(pointer, i64 bytes)`, both scalars or both vectors. The reader writes every `getelementptr` with it.
    PtrAdd "ptradd" Other, NONE;
    /// `(condition, if true, if false)`.
    Select "select" Other, NONE;
    Freeze "freeze" Other, CHOOSES;

    /// `(vector, index)`.
    ExtractElement "extractelement" Other, NONE;
    /// `(vector, element, index)`.
    InsertElement "insertelement" Other, NONE;
    /// `(first, second)` with the mask in `Detail::Indices`, where `u32::MAX` is a poison lane.
    ShuffleVector "shufflevector" Other, NONE;
    /// `(first, second, indices)`: each lane is the one of `first` and then `second` that its index names, or 0 if
    /// there is none. The indices are integers of the vectors' shape.
    Permute "permute" Other, NONE;
    /// `(scalar)` in every lane. Only legalisation makes it, as with the next six.
    Splat "splat" Other, NONE;
    /// `(vector)` with more or fewer lanes, of which the added ones are poison. A scalar counts as one lane.
    Resize "resize" Other, NONE;
    /// `(vector)`: the second half of its lanes.
    Upper "upper" Other, NONE;
    /// `(first, second)`: the lanes of two vectors of one type.
    Join "join" Other, NONE;
    /// `(vector, count)`: a shift of every lane by one scalar.
    ShlAll "shl.all" Other, NONE;
    LShrAll "lshr.all" Other, NONE;
    AShrAll "ashr.all" Other, NONE;
    /// `(aggregate)` with the path in `Detail::Indices`.
    ExtractValue "extractvalue" Other, NONE;
    /// `(aggregate, member)` with the path in `Detail::Indices`.
    InsertValue "insertvalue" Other, NONE;

    // Memory. All that touch it have a `Detail::Access`.
    /// `(count)` of the elements in `Detail::Alloca`.
    Alloca "alloca" Other, PINNED;
    /// `(pointer)`.
    Load "load" Other, LOAD;
    /// `(value, pointer)`.
    Store "store" Other, STORE;
    /// `(pointer, expected, replacement)`, giving the old value and whether it was replaced.
    CmpXchg "cmpxchg" Other, ORDERED;
    /// A strong `cmpxchg` that gives only the old value. Only legalisation makes it.
    CompareSwap "cas" Other, ORDERED;
    /// `(pointer, value)`, giving the old value. `Access::update` says what is stored.
    AtomicRmw "atomicrmw" Other, ORDERED;
    Fence "fence" Other, ORDERED;
    /// `(va_list pointer)`.
    VaArg "va_arg" Other, ORDERED;
    /// `llvm.fake.use`: no instruction, but it keeps its place and its operands stay alive to there.
    Retain "retain" Other, WRITES | REQUIRED;

    /// One operand for each distinct predecessor in `Detail::Incoming`.
    Phi "phi" Other, PINNED;
    /// `(callee, arguments...)` with `Detail::Call`. Intrinsics with no operation of their own stay calls.
    Call "call" Other, ANYTHING;
    /// With `Detail::Pad`.
    LandingPad "landingpad" Other, PINNED | REQUIRED;
    /// `(call, invoke or landingpad)`: the piece of its result at `Detail::Index`. See [`passing`](crate::passing).
    Piece "piece" Other, PINNED;

    // Terminators. Their targets are the block's successors.
    /// `(value)` or nothing.
    Ret "ret" Other, TERMINATOR;
    /// To the one successor.
    Jump "jump" Other, TERMINATOR;
    /// `(condition)`: to the first successor if true, else the second.
    Br "br" Other, TERMINATOR;
    /// `(value, case constants...)`: the successors are the default, then one for each case.
    Switch "switch" Other, TERMINATOR;
    /// `(i64 index)`: to the successor of that index, which must exist. Only legalisation makes it.
    JumpTable "jumptable" Other, TERMINATOR;
    /// `(address)`.
    IndirectBr "indirectbr" Other, TERMINATOR;
    /// A call; the successors are the normal one, then the landing pad.
    Invoke "invoke" Other, TERMINATOR | ANYTHING;
    /// `(exception)`.
    Resume "resume" Other, TERMINATOR;
    Unreachable "unreachable" Other, TERMINATOR;
}

impl Op {
    /// Whether values of this kind lie in no block, and are available everywhere.
    pub const fn is_leaf(self) -> bool {
        self as u8 <= Op::Area as u8
    }

    pub const fn is_terminator(self) -> bool {
        self as u8 >= Op::Ret as u8
    }

    /// The number of operands, for the operations that [`semantics::evaluate`](crate::semantics::evaluate) defines:
    /// those that make a scalar from scalars.
    pub const fn scalar_arity(self) -> Option<usize> {
        match (self.shape(), self) {
            (_, Op::AddrSpaceCast) => None,
            (Shape::Int(arity) | Shape::Float(arity), _) => Some(arity as usize),
            (Shape::Cast, _) | (_, Op::Freeze) => Some(1),
            (Shape::IntTest | Shape::FloatTest, _) | (_, Op::Concat | Op::Pack | Op::PtrAdd) => Some(2),
            (_, Op::Select) => Some(3),
            _ => None,
        }
    }

    /// The number of operands, for the operations that [`semantics::evaluate_lanes`](crate::semantics::evaluate_lanes)
    /// defines: those on scalars, and those that move lanes.
    pub const fn lane_arity(self) -> Option<usize> {
        match self {
            Op::Splat | Op::Resize | Op::Upper => Some(1),
            Op::ExtractElement | Op::Join | Op::ShlAll | Op::LShrAll | Op::AShrAll => Some(2),
            Op::InsertElement | Op::Permute => Some(3),
            _ => self.scalar_arity(),
        }
    }

    /// The operation that is done in each lane.
    pub const fn in_each_lane(self) -> Op {
        match self {
            Op::ShlAll => Op::Shl,
            Op::LShrAll => Op::LShr,
            Op::AShrAll => Op::AShr,
            _ => self,
        }
    }

    /// Whether the principal type is that of the first operand, not of the result.
    pub const fn is_typed_by_operand(self) -> bool {
        matches!(self.shape(), Shape::IntTest | Shape::FloatTest) || matches!(self, Op::Store | Op::Br)
    }

    /// The flags that LLVM allows on the operation. Casts between floats, `select`, `phi` and calls take fast-math
    /// flags only at a float type.
    pub const fn allowed_flags(self) -> Flags {
        use Op::*;
        match self {
            Add | Sub | Mul | Shl | Trunc => Flags::NUW.union(Flags::NSW),
            UDiv | SDiv | LShr | AShr => Flags::EXACT,
            Or => Flags::DISJOINT,
            Alloca => Flags::DYNAMIC,
            ZExt | UiToFp => Flags::NNEG,
            Abs | Ctlz | Cttz => Flags::EDGE_POISON,
            Eq | Ne | Ult | Ule | Ugt | Uge | Slt | Sle | Sgt | Sge => Flags::SAMESIGN,
            PtrAdd => Flags::INBOUNDS.union(Flags::NSW).union(Flags::NUW),
            FpTrunc | FpExt | Select | Phi | Call => Flags::FAST,
            _ if matches!(self.shape(), Shape::Float(_) | Shape::FloatTest) => Flags::FAST,
            _ => Flags::empty(),
        }
    }
}

bitflags::bitflags! {
    /// Promises about an operation. Dropping one always refines it. Each name, in lower case, is the keyword.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
    pub struct Flags: u16 {
        const NUW = 1 << 0;
        /// On a `ptradd` it is LLVM's `nusw`, which `inbounds` always comes with.
        const NSW = 1 << 1;
        const EXACT = 1 << 2;
        const DISJOINT = 1 << 3;
        const NNEG = 1 << 4;
        const SAMESIGN = 1 << 5;
        const INBOUNDS = 1 << 6;
        /// `abs` of the least integer, or `ctlz` or `cttz` of 0, is poison.
        const EDGE_POISON = 1 << 7;
        const NNAN = 1 << 8;
        const NINF = 1 << 9;
        const NSZ = 1 << 10;
        const ARCP = 1 << 11;
        const CONTRACT = 1 << 12;
        const AFN = 1 << 13;
        const REASSOC = 1 << 14;
        /// An `alloca` moves the stack pointer, even once its size has become a constant. The text has no word for it.
        const DYNAMIC = 1 << 15;
    }
}

impl Flags {
    pub const FAST: Self = Self::from_bits_retain(0x7f << 8);
}
