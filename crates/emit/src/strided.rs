//! Lanes that are every second, third or fourth element, as the fields of small records are.

use heddle_llvm::{Type, Value};

use crate::generator::Generator;
use crate::memory::{ALIGNMENT, Element, Spread};

impl Generator<'_> {
    /// Whether masks are the cheapest way to leave out the gaps.
    pub fn masks_gaps(&self) -> bool {
        self.unit.site.target.has_fast_masks()
    }

    /// A sanitizer would take a load of the gaps for a fault.
    pub fn is_sanitized(&self) -> bool {
        ["sanitize_address", "sanitize_thread"].iter().any(|name| self.function.has_attribute(name))
    }

    /// Loads whole vectors from the first lane's element to the last one's, and drops the gaps.
    pub fn load_strided(&mut self, element: &Element, ty: Type, stride: u32) -> Value {
        let width = self.tile.width as u32;
        let (start, vector) = (self.address(element, 0, None), ty.vector(width));
        let span = (width - 1) * stride + 1;
        let firsts = (0..span).step_by(width as usize).map(|first| first.min(span - width));
        firsts.fold(vector.poison(), |gathered, first| {
            let part = self.builder.load(vector, self.further(start, ty, first), ALIGNMENT);
            self.take_lanes(
                gathered,
                self.mark_access(part, Some(element.access.array)),
                first,
                stride,
            )
        })
    }

    /// Loads only the lanes of `mask`, and none of the gaps.
    pub fn load_between_gaps(
        &mut self,
        element: &Element,
        ty: Type,
        stride: u32,
        mask: Option<Value>,
    ) -> Value {
        let width = self.tile.width as u32;
        let (start, vector) =
            (self.start(element, &Spread::Strided(stride), mask), ty.vector(width));
        (0..stride).map(|part| part * width).fold(vector.poison(), |gathered, first| {
            let places = self.places_of(mask, first, stride);
            let part = self.masked_load(vector, self.further(start, ty, first), places);
            self.take_lanes(
                gathered,
                self.mark_access(part, Some(element.access.array)),
                first,
                stride,
            )
        })
    }

    pub fn store_between_gaps(
        &mut self,
        element: &Element,
        value: Value,
        stride: u32,
        mask: Option<Value>,
    ) {
        let (width, ty) = (self.tile.width as u32, value.ty().element().expect("it has lanes"));
        let start = self.start(element, &Spread::Strided(stride), None);
        for first in (0..stride).map(|part| part * width) {
            let lanes: Vec<u32> = (first..first + width).map(|place| place / stride).collect();
            let data = self.builder.shuffle(value, value.ty().poison(), &lanes);
            let places = self.places_of(mask, first, stride);
            let store = self.masked_store(data, self.further(start, ty, first), places);
            self.mark_access(store, Some(element.access.array));
        }
    }

    fn further(&self, start: Value, ty: Type, elements: u32) -> Value {
        self.builder.gep(ty, start, &[self.int(elements.into())])
    }

    /// The places that hold a lane of `mask`, in the vector that starts `first` elements on.
    fn places_of(&self, mask: Option<Value>, first: u32, stride: u32) -> Value {
        let width = self.tile.width as u32;
        let mask = self.broadcast(mask.unwrap_or(self.truth(true)));
        let lane_at =
            |place: u32| if place.is_multiple_of(stride) { place / stride } else { width };
        let lanes: Vec<u32> = (first..first + width).map(lane_at).collect();
        self.builder.shuffle(mask, mask.ty().null(), &lanes)
    }

    /// `gathered`, with the lanes that lie in `part`, which starts `first` elements on.
    fn take_lanes(&self, gathered: Value, part: Value, first: u32, stride: u32) -> Value {
        let width = self.tile.width as u32;
        let pick = |lane: u32| match (lane * stride).checked_sub(first) {
            Some(place) if place < width => width + place,
            _ => lane,
        };
        self.builder.shuffle(gathered, part, &(0..width).map(pick).collect::<Vec<_>>())
    }
}
