//! The part of isl's C interface that this crate uses.

use std::ffi::{c_int, c_long, c_uint, c_ulong, c_void};

pub type Object = *mut c_void;

pub const ON_ERROR_CONTINUE: c_int = 1;
pub const ERROR_QUOTA: c_int = 6;
pub const DIM_CONSTANT: c_int = 0;
pub const DIM_PARAMETER: c_int = 1;
pub const DIM_SET: c_int = 3;
pub const DIM_DIV: c_int = 4;

unsafe extern "C" {
    pub fn isl_ctx_alloc() -> Object;
    pub fn isl_ctx_free(ctx: Object);
    pub fn isl_ctx_last_error(ctx: Object) -> c_int;
    pub fn isl_ctx_reset_error(ctx: Object);
    pub fn isl_ctx_reset_operations(ctx: Object);
    pub fn isl_ctx_set_max_operations(ctx: Object, operations: c_ulong);
    pub fn isl_options_set_on_error(ctx: Object, behaviour: c_int) -> c_int;

    pub fn isl_val_int_from_si(ctx: Object, value: c_long) -> Object;
    pub fn isl_val_free(value: Object) -> Object;
    pub fn isl_val_is_nan(value: Object) -> c_int;
    pub fn isl_val_is_int(value: Object) -> c_int;
    pub fn isl_val_cmp_si(value: Object, other: c_long) -> c_int;
    pub fn isl_val_get_num_si(value: Object) -> c_long;

    pub fn isl_mat_alloc(ctx: Object, rows: c_uint, columns: c_uint) -> Object;
    pub fn isl_mat_free(matrix: Object) -> Object;
    pub fn isl_mat_rows(matrix: Object) -> c_int;
    pub fn isl_mat_set_element_si(matrix: Object, row: c_int, column: c_int, v: c_int) -> Object;
    pub fn isl_mat_set_element_val(matrix: Object, row: c_int, column: c_int, v: Object) -> Object;
    pub fn isl_mat_get_element_val(matrix: Object, row: c_int, column: c_int) -> Object;

    pub fn isl_space_set_alloc(ctx: Object, parameters: c_uint, dimensions: c_uint) -> Object;
    pub fn isl_local_space_from_space(space: Object) -> Object;

    pub fn isl_aff_zero_on_domain(space: Object) -> Object;
    pub fn isl_aff_free(function: Object) -> Object;
    pub fn isl_aff_set_constant_val(function: Object, value: Object) -> Object;
    pub fn isl_aff_set_coefficient_val(f: Object, kind: c_int, at: c_int, v: Object) -> Object;

    pub fn isl_basic_set_from_constraint_matrices(
        space: Object,
        equalities: Object,
        inequalities: Object,
        first: c_int,
        second: c_int,
        third: c_int,
        fourth: c_int,
    ) -> Object;
    pub fn isl_basic_set_equalities_matrix(
        set: Object,
        first: c_int,
        second: c_int,
        third: c_int,
        fourth: c_int,
    ) -> Object;
    pub fn isl_basic_set_inequalities_matrix(
        set: Object,
        first: c_int,
        second: c_int,
        third: c_int,
        fourth: c_int,
    ) -> Object;
    pub fn isl_basic_set_free(set: Object) -> Object;
    pub fn isl_basic_set_is_empty(set: Object) -> c_int;
    pub fn isl_basic_set_max_val(set: Object, objective: Object) -> Object;
    pub fn isl_basic_set_remove_dims(set: Object, kind: c_int, first: c_uint, n: c_uint) -> Object;
    pub fn isl_basic_set_remove_divs(set: Object) -> Object;
    pub fn isl_basic_set_remove_redundancies(set: Object) -> Object;
}
