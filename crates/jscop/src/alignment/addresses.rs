//! Accesses as the addresses that they reach at a few scattered instances. That makes
//! `a[i][j % 2]` and `MemRef0[512i + j - 2*floor(j/2)]` equal without any algebra.

use heddle_isl::Floor;
use heddle_scop::{Access, Affine, Array, ParameterId, Storage, Stride, Subscript, Variable};

const SAMPLES: usize = 24;

/// One function's value at each instance. The parameters are the same in all.
type Samples = [i64; SAMPLES];

/// The subscripts of an access; none if data or isl's pieces decide them.
pub struct Sampled(Option<Vec<Samples>>);

/// How far one access lies from another: in each dimension with a run-time stride, and then in bytes.
pub type Distance = Vec<i64>;

impl Sampled {
    pub fn of_model(access: &Access) -> Self {
        let affine = |function: &Affine| -> Samples {
            std::array::from_fn(|sample| {
                function.terms().fold(function.offset(), |sum, (variable, factor)| {
                    sum.wrapping_add(factor.wrapping_mul(value(variable, sample)))
                })
            })
        };
        let subscripts = access.subscripts.iter().map(|subscript| match subscript {
            Subscript::Affine(position) => Some(affine(position)),
            Subscript::Modulo(position, by) => Some(affine(position).map(|it| it.rem_euclid(*by))),
            Subscript::Computed { .. } => None,
        });
        Self(subscripts.collect())
    }

    /// `parameters` are those of the floors.
    pub fn of_file(subscripts: Option<&[Floor]>, parameters: &[ParameterId]) -> Self {
        let samples = |floor| std::array::from_fn(|sample| evaluate(floor, parameters, sample));
        Self(subscripts.map(|subscripts| subscripts.iter().map(samples).collect()))
    }

    pub fn is_unknown(&self) -> bool {
        self.0.is_none()
    }

    /// The distance from `other`, if it is the same at every instance.
    pub fn distance(
        &self,
        strides: &[Option<i64>],
        other: &Self,
        other_strides: &[Option<i64>],
    ) -> Option<Distance> {
        let (ends, starts) = (self.coordinates(strides)?, other.coordinates(other_strides)?);
        let constant = |(end, start): (&Samples, &Samples)| {
            let at = |sample: usize| end[sample].wrapping_sub(start[sample]);
            (1..SAMPLES).all(|sample| at(sample) == at(0)).then(|| at(0))
        };
        (ends.len() == starts.len()).then(|| ends.iter().zip(&starts).map(constant).collect())?
    }

    /// The subscripts with run-time strides, and then the bytes that all the others add.
    fn coordinates(&self, strides: &[Option<i64>]) -> Option<Vec<Samples>> {
        let (mut coordinates, mut bytes) = (Vec::new(), [0_i64; SAMPLES]);
        for (subscript, stride) in self.0.as_ref()?.iter().zip(strides) {
            match *stride {
                None => coordinates.push(*subscript),
                Some(stride) => {
                    let term = |sample: usize| subscript[sample].wrapping_mul(stride);
                    bytes = std::array::from_fn(|it| bytes[it].wrapping_add(term(it)));
                }
            }
        }
        coordinates.push(bytes);
        Some(coordinates)
    }
}

/// In bytes, and none for a dimension whose neighbours lie no constant apart.
pub fn strides_of(array: &Array) -> Vec<Option<i64>> {
    let is_flat = matches!(array.storage, Storage::Flat(_));
    let constant = |(dimension, stride): (usize, &Stride)| match *stride {
        Stride::Constant(bytes) if is_flat || dimension > 0 => Some(bytes),
        _ => None,
    };
    array.strides.iter().enumerate().map(constant).collect()
}

fn evaluate(floor: &Floor, parameters: &[ParameterId], sample: usize) -> i64 {
    let parameters_at = parameters.iter().map(|&id| value(Variable::Parameter(id), sample));
    let counters = (0..).map(|depth| value(Variable::Counter(depth), sample));
    let inner = floor.floors.iter().map(|(by, inner)| (evaluate(inner, parameters, sample), by));
    let terms =
        parameters_at.zip(&floor.parameters).chain(counters.zip(&floor.inputs)).chain(inner);
    let numerator =
        terms.fold(floor.constant, |sum, (term, &by)| sum.wrapping_add(term.wrapping_mul(by)));
    numerator.div_euclid(floor.denominator)
}

fn value(variable: Variable, sample: usize) -> i64 {
    let seed = match variable {
        Variable::Parameter(id) => id.0 * (SAMPLES + 1) + SAMPLES,
        Variable::Counter(depth) => depth * (SAMPLES + 1) + sample,
    };
    fastrand::Rng::with_seed(seed as u64).i64(0..1 << 20)
}
